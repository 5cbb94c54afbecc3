"""What the test kit does beyond what `test_contract.py` compares with a runtime."""

import asyncio
import sys
from pathlib import Path

import pytest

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
from stead_sdk.manifest import Manifest
from stead_sdk.testing import Harness
from support.kit import add, raises


def with_tool(given, **options):
    return Harness(Adding(lambda host: host.add_tool(given)), **options)


def manifest(**fields):
    return Manifest(**{"name": "acme", "entry": "a:A", "version": "1"} | fields)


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


def test_all_that_a_plugin_can_add_can_be_tried():
    with Harness(Adding(everything), manifest=manifest(adds=DECLARED), owner="ada") as plugin:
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
    assert DECLARED.keys() == type(manifest().adds).model_fields.keys()


@pytest.mark.parametrize("left_out", DECLARED)
def test_an_undeclared_addition_is_refused_with_the_line_to_add(left_out):
    adds = {key: value for key, value in DECLARED.items() if key != left_out}
    with raises("invalid_plugin", f"declare: {left_out} = "):
        Harness(Adding(everything), manifest=manifest(adds=adds))


def test_a_manifest_must_have_the_plugins_name_and_its_effects():
    with raises("invalid_plugin", "entry point is named other"):
        with_tool(add, manifest=manifest(name="other"))
    with raises("invalid_plugin", 'add = "read"'):
        with_tool(add, manifest=manifest(adds={"tools": {"add": "write"}}))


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
