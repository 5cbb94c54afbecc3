"""What the test kit does beyond what `test_contract.py` compares with a runtime."""

import asyncio
import sys
import types
import urllib.request
from pathlib import Path
from typing import get_args

import httpx
import pytest
import tomlkit

from kit.adding import Adding
from stead_sdk import (
    Ask,
    CallFailed,
    File,
    Footprint,
    ModelReply,
    Passage,
    Polled,
    Question,
    SearchHit,
    Skill,
    ToolContext,
    Withdrawal,
    WithFiles,
    tool,
)
from stead_sdk.manifest import Adds
from stead_sdk.plugin import Topic
from stead_sdk.testing import Harness
from support.kit import add, raises
from web.sites import serving


def with_tool(given, **options):
    return Harness(Adding(lambda host: host.add_tool(given)), **options)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Load a folder whose plugin is set up by a function of the test's."""

    def loading(register, adds=None, name="acme", **options):
        class Acme(Adding):
            def __init__(self):
                super().__init__(register)

        (file := tmp_path / "acme_plugin.py").touch()
        module = types.SimpleNamespace(__file__=str(file), __spec__=None, Acme=Acme)
        monkeypatch.setitem(sys.modules, "acme_plugin", module)
        project = {"version": "1", "entry-points": {"stead.plugins": {name: "acme_plugin:Acme"}}}
        manifest = {"project": project, "tool": {"stead": {"adds": adds or {}}}}
        (tmp_path / "pyproject.toml").write_text(tomlkit.dumps(manifest))
        return Harness.load(tmp_path, **options)

    return loading


def everything(host):
    host.add_tool(add)
    host.add_command(tool(lambda: "tidied", name="tidy"))
    host.add_catalog(lambda: [tool(lambda: "rare", name="rare")])
    host.add_skill(Skill(name="how", files={"SKILL.md": b"How."}))
    host.add_model("echo", lambda request: ModelReply(text=request.messages[0].text))
    host.add_search("finder", lambda query, limit: [SearchHit(title=query, url="u")] * limit)
    host.add_compaction(lambda text: text[:3] if len(text) > 3 else None)
    host.add_trigger("news", lambda cursor: Polled())
    host.add_channel("sms", send=lambda to, text: f"{to}:{text}", receive=lambda _: [])
    host.add_instructions("Be brief.")
    host.add_instructions(lambda about: f"Serve {about['owner']}.")
    host.add_context(lambda turn: [Passage(text=turn["prompt"], ref="acme:1@1")])
    host.track_passages(lambda about: [Withdrawal(key=about["since"])])
    host.observe("turn_ended", lambda news: host.write_record("seen", "1", news, revision=0))


DECLARED = {
    "tools": {"add": "read"},
    "commands": {"tidy": "write"},
    **dict.fromkeys(["catalog", "instructions", "context", "passages", "compaction"], True),
    "skills": ["how"],
    "models": ["echo"],
    "search": ["finder"],
    "triggers": ["news"],
    "channels": ["sms"],
    "observes": ["turn_ended"],
}


def test_all_that_a_plugin_can_add_can_be_tried(load):
    with load(everything, DECLARED, owner="ada") as plugin:
        assert sorted(plugin.tools()) == ["add", "rare", "tidy"]
        assert [plugin.call_sync(name) for name in ("tidy", "rare")] == ["tidied", "rare"]
        assert [each.name for each in plugin.skills()] == ["how"]
        assert plugin.respond("echo", "Hi").text == "Hi"
        assert [hit.title for hit in plugin.search("finder", "tea", 2)] == ["tea", "tea"]
        assert [plugin.summarise(each) for each in ("long one", "no")] == ["lon", None]
        assert plugin.poll("news", "7").cursor == "7"
        assert plugin.send("sms", "sam", "Hi") == "sam:Hi"
        assert plugin.instructions() == "Be brief.\n\nServe ada."
        assert plugin.context("Hi") == [Passage(text="Hi", ref="acme:1@1")]
        assert plugin.withdrawals(since="then") == [Withdrawal(key="then")]
        plugin.notify("compacted")
        plugin.notify("turn_ended", status="failed")
        seen = plugin.host.read_record("seen", "1").data
        assert (seen["owner"], seen["status"]) == ("ada", "failed")
        with pytest.raises(TypeError, match="not a Polled"):
            plugin.receive("sms")
        with raises("not_found", "It has: news"):
            plugin.poll("olds")


def test_the_test_above_declares_every_kind_of_addition():
    assert DECLARED.keys() == Adds.model_fields.keys()


@pytest.mark.parametrize("left_out", DECLARED)
def test_an_undeclared_addition_is_refused_with_the_line_to_add(load, left_out):
    adds = {key: value for key, value in DECLARED.items() if key != left_out}
    with raises("invalid_plugin", f"declare: {left_out} = "):
        load(everything, adds)


def test_a_manifest_must_have_the_plugins_name_and_its_effects(load):
    with raises("invalid_plugin", "entry point is named other"):
        load(lambda host: host.add_tool(add), name="other")
    with raises("invalid_plugin", 'add = "read"'):
        load(lambda host: host.add_tool(add), {"tools": {"add": "write"}})


def test_a_loaded_plugin_that_goes_round_fetch_fails_its_test_and_sends_nothing(load):
    def plain(url: str) -> int:
        with urllib.request.urlopen(url) as response:
            return response.status

    async def stream(port: int) -> None:
        await asyncio.open_connection("127.0.0.1", port)

    def register(host):
        host.add_tool(plain)
        host.add_tool(stream)
        host.add_tool(tool(lambda: asyncio.run(asyncio.sleep(0, "ran")), name="looping"))

    tools = dict.fromkeys(["plain", "stream", "looping"], "write")
    with serving() as site, load(register, {"tools": tools}) as plugin:
        site.page("/", "Hello")
        given = {"plain": {"url": site.url}, "stream": {"port": httpx.URL(site.url).port}}
        for name, arguments in given.items():
            with pytest.raises(AssertionError, match=r"Use host\.fetch"):
                plugin.call_sync(name, arguments)
        with pytest.raises(AssertionError, match=r"Use host\.fetch"):
            load(lambda host: plain(site.url))
        assert (plugin.call_sync("looping"), site.asked) == ("ran", [])
        with with_tool(plain) as unheld:
            assert (unheld.call_sync("plain", given["plain"]), plain(site.url)) == (200, 200)


def test_observers_get_the_fields_that_a_runtime_gives_them(boot):
    topics, heard = get_args(Topic), {}

    def register(host):
        host.add_tool(add)
        host.add_compaction(lambda text: "They met.")
        for topic in topics:
            host.observe(topic, lambda news, topic=topic: heard.update({topic: set(news)}))

    session = boot(["Hello"], plugins=[Adding(register)]).session()
    session.call_sync("add", {"a": 1, "b": 2})
    session.run_sync("Hi")
    session.compact_sync()
    session.close_sync()
    real = {topic: heard.pop(topic) for topic in topics}
    with Harness(Adding(register)) as plugin:
        for topic in topics:
            plugin.notify(topic)
    assert heard == real


@pytest.mark.anyio
async def test_an_async_plugin_keeps_one_loop_from_sync_and_async_tests():
    loops = set()

    @tool
    async def look() -> int:
        loops.add(asyncio.get_running_loop())
        return len(loops)

    with with_tool(look) as plugin:
        assert (await plugin.call("look"), plugin.call_sync("look")) == (1, 1)
    assert loops.pop().is_closed()
    with raises("invalid_input", "closed"):
        plugin.call_sync("look")


@pytest.mark.parametrize(
    "result",
    [
        Ask(questions=[Question(text="Which?")]),
        WithFiles(text="A picture", files=[File(name="a.png", content=b"\x89\xff")]),
        [Passage(text="One", ref="acme:1@1")],
    ],
)
def test_the_sdks_results_keep_their_types(result):
    with with_tool(tool(lambda: result, name="give")) as plugin:
        assert plugin.call_sync("give") == result


def test_a_result_with_no_json_form_fails_the_test():
    plugin = with_tool(tool(lambda: [object()], name="give"))
    with plugin, pytest.raises(ValueError, match="serialize"):
        plugin.call_sync("give")


def test_hooks_are_given_the_call_that_they_are_about(tmp_path):
    booked = {}

    def check(context: ToolContext):
        return ("happened", "It is there.") if context.action_id in booked else "not_happened"

    @tool(
        effect="irreversible",
        footprint=lambda room: Footprint(writes=[room]),
        undo=lambda room, result: f"{booked.pop(result)} is free, and was {room}",
        reconcile=check,
    )
    def book(context: ToolContext, room: str) -> str:
        assert context.paths == (tmp_path.resolve() / room,)
        booked[context.action_id] = room
        return context.action_id if room != "lost" else {}["reply"]

    with with_tool(book, workspace=tmp_path) as plugin:
        assert (plugin.footprint("book", {"room": "a"}).writes, booked) == (("a",), {})
        assert plugin.call_sync("book", {"room": "a"}, action_id="mine") == "mine"
        plugin.call_sync("book", {"room": "b"})
        with pytest.raises(CallFailed) as caught:
            plugin.call_sync("book", {"room": "lost"})
        assert (caught.value.status, plugin.reconcile("book")) == ("unknown", "happened")
        assert plugin.reconcile("book", {"room": "c"}) == "not_happened"
        assert [plugin.undo(), plugin.undo()] == ["b is free, and was b", "a is free, and was a"]
        with raises("invalid_input", "no call"):
            plugin.undo()


def test_replies_are_matched_by_url_parameters_and_method_and_used_in_order():
    with with_tool(add) as plugin:
        network, fetch = plugin.network, plugin.host.fetch_sync
        network.reply("https://a.example/x?q=café", status=503)
        network.reply("https://a.example/x?q=café", json={"n": 1})
        network.reply("https://a.example/x", method="post", body="made")
        network.fail("https://down.example")
        url = "https://a.example/x?page=2&q=caf%C3%A9"
        assert [fetch(url).status for _ in range(3)] == [503, 200, 200]
        assert network.requests[0].query == {"page": "2", "q": "café"}
        assert fetch("https://a.example/x", method="POST", json=[1]).text == "made"
        assert network.requests[-1].json == [1]
        with raises("host_unreachable", "down.example could not be reached"):
            fetch("https://down.example/")
        with pytest.raises(AssertionError, match=r"no reply for GET https://a\.example/x\?q=tea"):
            fetch("https://a.example/x?q=tea")


def test_a_gap_in_the_test_does_not_pass_for_a_failure_of_the_tool():
    @tool
    def relay(context: ToolContext, ask: bool) -> None:
        context.ask_sync([Question(text="Sure?")]) if ask else context.call_sync("other")

    with with_tool(relay) as plugin:
        for ask, words in ((True, "no answer to 'Sure"), (False, "no tool other")):
            with pytest.raises(AssertionError, match=words):
                plugin.call_sync("relay", {"ask": ask})


def test_a_loaded_plugin_is_closed_and_leaves_no_trace(tmp_path):
    for folder in (tmp_path / "one", tmp_path / "two"):
        (folder / "src").mkdir(parents=True)
        (folder / "pyproject.toml").write_text(
            '[project]\nversion = "1"\nentry-points."stead.plugins".tidy = "tidy_one:Tidy"\n'
        )
        (folder / "src" / "tidy_one.py").write_text(
            "from stead_sdk import Plugin\n"
            "class Tidy(Plugin):\n"
            "    name = 'tidy'\n"
            "    def setup(self, host): self.host = host\n"
            "    def close(self): self.host.write_record('closed', '1', {}, revision=0)\n"
        )
    before = [*sys.path]
    with Harness.load(tmp_path / "one") as plugin:
        assert Path(plugin.host.folder).is_dir()
    assert (plugin.host.read_record("closed", "1").revision, sys.path) == (1, before)
    assert not plugin.host.folder.exists()
    with raises("invalid_plugin", "was imported from"):
        Harness.load(tmp_path / "two")
    assert sys.path == before
