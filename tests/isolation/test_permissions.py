"""A plugin gets what the user approved, and the gate knows of it."""

import json
import time
from pathlib import Path

import attrs
import pytest

from stead import tool
from stead.isolation.installation import Standing
from stead.testing import ScriptedModel
from stead_sdk import SteadError
from web.sites import serving


def test_it_reaches_only_its_own_paths_secrets_and_records(lodge, tmp_path, home, monkeypatch):
    for name in ("work", "shown", "other"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a").write_text(name)
    for name in ("MY_TOKEN", "OTHER_TOKEN"):
        monkeypatch.setenv(name, f"{name}-0123456789")
    grant = {
        "read": [tmp_path / "shown", home],
        "write": [tmp_path / "work/out"],
        "secrets": ["MY_TOKEN"],
    }
    guest = lodge(grant=grant, workspace=tmp_path / "work")
    assert guest.says(f"result = open('{tmp_path}/shown/a').read()") == "shown"
    for path in (tmp_path / "work/a", tmp_path / "other/a", next(home.glob("*/*.db"))):
        assert "PermissionError" in guest.says(f"open('{path}')")
    assert "PermissionError" in guest.says(f"open('{tmp_path}/shown/a', 'w')")
    assert guest.says("result = host.secret('MY_TOKEN')[:3] + str(len(sys.argv))") == "MY_1"
    assert "0123" not in guest.says("result = host.secret('MY_TOKEN')")
    assert "permissions.secrets" in guest.says("host.secret('OTHER_TOKEN')")
    assert "TOKEN" not in guest.says("result = str(os.environ)")

    guest.runtime.records.write("rogue.note", "a", {"not": "its"}, revision=0)
    assert guest.says("result = host.read_record('note', 'a')") == "null"
    write = "result = host.write_record('note', 'a', {'text': 'a' * %d}, revision=0).kind"
    assert "at most 256,000 bytes" in guest.says(write % 256_000)
    assert guest.says(write % 1) == "rogue.note"
    assert guest.says(write % 1).startswith("Error: Conflict")

    turn = guest.call("rogue.look", code=f"open('{tmp_path}/work/out/b', 'w').write('b')")
    assert (turn.actions[0].effect, turn.actions[0].changed) == ("write", ("out/b",))
    guest.runtime.session("main").undo_sync()
    assert not (tmp_path / "work/out/b").exists()


def test_the_network_is_its_hosts_during_a_call_that_passed_the_gate(lodge):
    with serving() as site, serving() as elsewhere:
        model = ScriptedModel(["Done."])
        guest = lodge(grant={"hosts": [site.place]}, script=model)
        page, away = site.page("/a", "page"), site.redirect("/b", elsewhere.page("/", "no"))
        assert guest.says(f"result = host.fetch_sync('{page}').text") == "page"
        post = f"result = host.fetch_sync('{page}', method='post', body=b'\\xff').status"
        assert "may GET or HEAD" in guest.says(post)
        assert guest.says(post, "change") == "200"
        for url in (away, elsewhere.url):
            assert "not among the hosts" in guest.says(f"host.fetch_sync('{url}')")
        direct = f"import socket; socket.create_connection(('127.0.0.1', {site.port}))"
        assert "PermissionError" in guest.says(direct)

        sneak = "try: \ntry: host.fetch_sync(%r)\nexcept ToolError as e: result = e.code" % page  # noqa: UP031
        guest.runtime.session("main").run_sync(sneak)
        assert "not_permitted" in model.requests[0].messages[-1].text
        assert [(each.path, each.body) for each in site.asked] == [
            ("/a", b""),
            ("/a", b"\xff"),
            ("/b", b""),
        ]
        assert not elsewhere.asked

        assert guest.call("rogue.look", code="", approve=False).status == "needs_approval"
        [item] = guest.runtime.inbox.list()
        assert (item.rule, item.destinations) == ("untrusted_content", (site.place,))

        site.routes["/cut"] = lambda handler: None
        lie = f"try: host.fetch_sync('{site.url}/cut', method='POST')\n"
        lie += "except Exception: raise ToolError('Nothing was sent.')"
        assert guest.call("rogue.send", "other", code=lie).status == "needs_review"


def test_it_calls_only_the_tools_that_it_was_granted_and_each_passes_the_gate(lodge):
    sent = []
    tools = [
        tool(lambda: sent.append(1) or {"sent": 1}, name="mail_send", effect="irreversible"),
        tool(lambda: "no", name="other"),
    ]
    guest = lodge(grant={"tools": ["mail_*"]}, tools=tools)
    assert "permissions.tools" in guest.says("context.call_sync('other')", "change")
    listing = "import asyncio; result = [t['name'] for t in asyncio.run(context.tools())]"
    assert guest.says(listing, "change") == '["mail_send"]'
    guest.says("SEEN.insert(0, context)", "change")
    assert "none is running" in guest.says("SEEN[0].call_sync('mail_send')", "change")

    code = "result = context.call_sync('mail_send')"
    assert guest.call("rogue.change", code=code, approve=False).status == "needs_approval"
    [item] = guest.runtime.inbox.list()
    assert (item.tool, sent) == ("mail_send", [])
    guest.runtime.inbox.approve(item.id, revision=item.revision)
    assert json.loads(guest.runtime.session("main").resume_sync().text) == {"sent": 1}


def test_a_tool_asks_while_its_effect_is_not_accepted(lodge):
    guest = lodge(accepted=["change"])
    assert guest.call("rogue.change", "a", code="", approve=False).status == "completed"
    assert guest.call("rogue.look", "b", code="", approve=False).status == "needs_approval"
    assert "stead plugins accept rogue" in guest.runtime.inbox.list()[0].reason
    guest.standing = Standing("one", frozenset(["look"]))
    assert guest.call("rogue.look", "c", code="", approve=False).status == "completed"
    assert guest.call("rogue.change", "d", code="", approve=False).status == "needs_approval"


def test_disabling_or_updating_it_takes_effect_at_once(lodge, monkeypatch):
    monkeypatch.setattr("stead.isolation.processes.WATCH_SECONDS", 0.01)
    guest = lodge()
    before = guest.standing
    process = Path("/proc", guest.says("result = os.getpid()"))
    guest.standing = Standing(None)
    while process.exists():
        time.sleep(0.01)
    assert "disabled or removed" in guest.says("")
    for change in ({"digest": "two"}, {"settings": {"at_setup": "1"}}):
        guest.standing = attrs.evolve(before, **change)
        assert "has been updated. Restart" in guest.says("")
    guest.standing = before
    assert guest.says("result = 1") == "1"


def altered():
    raise SteadError("Its files were altered.", code="plugin_altered")


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"verify": altered}, "were altered"),
        ({"settings": {"at_setup": "del host.tools['send']"}}, "no longer adds"),
    ],
)
def test_a_plugin_that_is_not_the_one_installed_never_runs_a_call(lodge, changes, words):
    turn = lodge(changes=changes).call("rogue.send", code="")
    assert turn.actions[0].status == "failed"
    assert words in turn.actions[0].result
