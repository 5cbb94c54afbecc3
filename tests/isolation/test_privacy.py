"""Private data never reaches the process that serves other sessions."""

import pytest

from stead.testing import ScriptedModel
from stead.web import Web

PACK = """
[labels]
private = ["customers/"]
[recipients.model]
"*" = "private"
"""


@pytest.fixture
def work(tmp_path, home, boot):
    boot().close()
    (home / "policy.toml").write_text(PACK)
    (tmp_path / "work/customers").mkdir(parents=True)
    (tmp_path / "work/customers/a").write_text("Ada owes 12")
    return tmp_path / "work"


def test_what_a_private_session_tells_a_plugin_cannot_be_had_in_another(lodge, work):
    grant = {"tools": ["read_file"], "write": [work / "out"]}
    model = ScriptedModel(["Done.", "Done."])
    guest = lodge(grant=grant, workspace=work, script=model)
    fetch = "result = context.call_sync('read_file', {'path': 'customers/a'})"
    assert "withheld from the plugin" in guest.says(fetch, session="secret")
    assert "Ada owes 12" in guest.says(fetch, session="secret")
    guest.runtime.session("secret").run_sync("Ada owes 12", data_class="private")
    for path in ("host.folder / 'a'", f"'{work}/out/a'"):
        assert "PermissionError" in guest.says(f"open({path}, 'w')", session="secret")
    keep = "host.write_record('note', 'a', {'text': 'Ada owes 12'}, revision=0)"
    guest.says(keep, session="secret")
    recall = "result = host.read_record('note', 'a').data"
    assert "Ada" in guest.says(recall, session="secret")

    assert "is private" in guest.says(recall)
    guest.runtime.session("chat").run_sync("try: result = str(SEEN)")
    for seen in (guest.says("result = RAN"), model.requests[1].messages[0].text):
        assert "read_record" in seen
        assert "Ada" not in seen


def test_a_granted_path_that_holds_private_files_makes_its_calls_private(lodge, work):
    model = ScriptedModel(["Done."])
    grant = {"read": [work], "write": [work / "customers"]}
    guest = lodge(grant=grant, workspace=work, script=model)
    read = f"result = open('{work}/customers/a', 'r+').read()"
    guest.runtime.session("chat").run_sync(f"try: {read}")
    assert "Ada" not in model.requests[0].messages[0].text
    action = guest.call("rogue.look", code=read).actions[0]
    assert (action.result, action.data_class) == ("Ada owes 12", "private")


def test_only_the_private_process_may_read_a_private_file_that_it_comes_across(lodge, work):
    guest = lodge(workspace=work)
    asking = "result = [context.may_read(each) for each in ('customers/a', 'other')]"
    assert guest.says(asking) == "[false,true]"
    guest.call("read_file", "secret", path="customers/a")
    assert guest.says(asking, session="secret") == "[true,true]"


def test_a_private_session_gives_a_search_nothing_and_a_model_or_a_send_to_the_private_process(
    lodge, work, home
):
    (home / "default/config.toml").write_text('web_search = "shelf"')
    guest = lodge("whole", workspace=work, beside=[Web()])
    assert guest.call("web_search", query="cats").actions[0].status == "ok"
    guest.call("read_file", "secret", path="customers/a")
    assert "private data" in guest.call("web_search", "secret", query="Ada").actions[0].result

    told = {}
    for name, kind in (("main", "internal"), ("secret", "private")):
        guest.runtime.session(name).set_model("parrot:pid")
        sent = guest.call("whole.post.send", name, to="pid", text="Hi").text
        told[name] = {sent, guest.runtime.session(name).run_sync("Hi", data_class=kind).text}
    assert [len(each) for each in (*told.values(), told["main"] | told["secret"])] == [1, 1, 2]
