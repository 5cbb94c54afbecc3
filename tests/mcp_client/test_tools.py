"""What the model is offered, and what it gets back."""

import base64
import json
import subprocess
import sys

import pytest

from mcp_client.kit import Puppet, declared, outcome, use
from stead import Runtime
from stead.mcp import MCP
from stead.sessions.transcript import estimate_text
from stead.testing import call
from support.fake_providers import CHAT, FakeProvider, Say
from support.kit import raises, results

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
IMAGE = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(PNG).decode()}


def text(words):
    return {"type": "text", "text": words}


def prefix(runtime):
    request = runtime.model_for().requests[-1]
    tools = [[each.name, each.description, each.parameters] for each in request.tools]
    return request.system + json.dumps(tools)


def test_500_paged_tools_add_under_500_tokens_and_the_last_can_be_found(boot, staged, puppet):
    crowd = [declared(f"t{n}", f"Count the things of kind {n}.") for n in range(499)]
    puppet.offer(*crowd, declared("last", "Feed the zebra."))
    (bare := boot(["Hi."])).session().run_sync("Hi")
    steps = [call("search_tools", query="zebra"), call("call_tool", name="p.last", arguments={})]
    (runtime := staged(script=[*steps, "Done."])).session().run_sync("Go")
    assert [each.text for each in results(runtime)] == ["p.last(): Feed the zebra.", "done"]
    assert estimate_text(prefix(runtime)) - estimate_text(prefix(bare)) < 500


def test_known_servers_are_searched_without_a_start_and_the_prefix_never_moves(
    boot, puppet, tmp_path
):
    other = Puppet(tmp_path / "other").offer(declared("bake", "Bake bread."))

    def restart(*steps):
        plugin = MCP({"p": puppet.entry, "q": other.entry}, effects={"p": "read"})
        runtime = boot([*steps, "Done."], plugins=[plugin])
        assert runtime.session("s").run_sync("Go").text == "Done."
        return runtime

    cold = restart()
    assert puppet.seen("start") == []
    restart(call("search_tools", query="act"))
    warm = restart(call("search_tools", query="bread"), call("call_tool", name="p.act"))
    assert [each.text for each in results(warm)[-2:]] == ["q.bake(): Bake bread.", "done"]
    assert (len(puppet.seen("start")), len(other.seen("start"))) == (2, 1)
    assert prefix(cold) == prefix(warm)


def test_a_model_may_call_a_tool_directly_and_then_by_the_name_in_its_history(home, puppet):
    plugin = MCP({"p": puppet.entry}, effects={"p": "read"})
    with (
        FakeProvider(Say(calls=[("c1", "p.act", {})]), Say(text="Done.")) as fake,
        Runtime(fake.model(CHAT), plugins=[plugin], home=home) as runtime,
    ):
        (session := runtime.session()).run_sync("Go")
        shown = fake.last["messages"][-2]["tool_calls"][0]["function"]["name"]
        fake.will(Say(calls=[("c2", shown, {})]), Say(text="Done."))
        session.run_sync("Again")
    assert (shown != "p.act", puppet.seen("call")) == (True, ["act", "act"])


def test_an_announced_change_shows_in_the_next_search(staged, puppet):
    use(runtime := staged(), "p.act")
    puppet.offer(declared(), declared("fresh"))
    use(runtime, "p.act", do="announce")
    assert use(runtime, "search_tools", query="fresh").text.startswith("p.fresh()")


def test_odd_tools_are_renamed_or_left_out_and_the_rest_work(staged, puppet):
    deep = {}
    for _ in range(30):
        deep = {"properties": {"a": deep}}
    puppet.offer(
        {"name": "bare", "description": None, "annotations": {"readOnlyHint": "yes"}},
        {"name": "nulls", "inputSchema": {"properties": None, "required": None}},
        declared("two words\n\x1b[31m", "x" * 50_000),
        declared("tools.list"),
        declared("bare"),
        {"name": "deep", "inputSchema": deep},
        {"name": "array", "inputSchema": {"type": "array"}},
        {"name": "broken", "inputSchema": {"required": True}},
        {"name": "dangling", "inputSchema": {"$ref": "#/$defs/none"}},
        {"name": "task", "execution": {"taskSupport": "required"}},
        "no tool",
    )
    found = use(runtime := staged(), "p.tools.list").output
    bare, nulls, spaced, shadow, dangling = found["tools"]
    assert (bare, nulls, found["instructions"]) == ("p.bare", "p.nulls", "Be.")
    assert len(found["left_out"]) == 6
    assert [use(runtime, each).text for each in (bare, nulls, spaced, shadow)] == ["done"] * 4
    assert puppet.seen("call")[-2:] == ["two words", "tools.list"]
    assert len(use(runtime, "describe_tool", name=spaced).output["description"]) == 4000
    assert outcome(use(runtime, dangling))[0] == "invalid"


def test_results_keep_their_meaning(staged):
    blob = {"uri": "a://b", "mimeType": "text/plain", "blob": base64.b64encode(b"Hi").decode()}
    cases = [
        ({"content": [text('{"a": 1}')], "structuredContent": {"a": 1}}, {"a": 1}),
        ({"structuredContent": {"a": 1}}, {"a": 1}),
        ({"content": [text("Hi")], "structuredContent": {"result": "Hi"}}, "Hi"),
        ({"content": [text("Hi")], "structuredContent": {"a": 1}}, 'Hi\n{"a": 1}'),
        ({"content": []}, "[The server returned no content.]"),
        ({"content": [{"type": "resource", "resource": blob}]}, "[a://b]\nHi"),
        (
            {"content": [{"type": "resource_link", "uri": "a://b", "name": "b"}]},
            '[Resource: {"uri": "a://b", "name": "b"}]',
        ),
        ({"content": [IMAGE | {"data": "a"}]}, "[A file of type image/png was not valid base64.]"),
    ]
    runtime = staged("write")
    assert [use(runtime, "p.act", result=r).output for r, _ in cases] == [e for _, e in cases]
    assert use(runtime, "p.act", do="half").text == "half \ufffd"
    assert use(runtime, "p.act", do="big").text.endswith("200,000 more characters were dropped.]")
    failing = {"content": [text("No room")], "isError": True}
    assert outcome(use(runtime, "p.act", result=failing)) == ("failed", "No room")
    refusal = {"code": -32602, "message": "Bad date"}
    assert outcome(use(runtime, "p.act", do="error", error=refusal))[0] == "failed"


def test_images_reach_the_model_up_to_a_limit(staged):
    steps = [call("call_tool", name="p.act", arguments={"result": {"content": [IMAGE] * 11}})]
    turn = (runtime := staged(script=[*steps, "Done."])).session().run_sync("Go")
    assert [runtime.ledger.blob(each.blob) for each in turn.actions[0].files] == [PNG] * 10
    assert "A file was dropped" in turn.actions[0].result


def test_a_profile_with_no_servers_pays_nothing(home):
    source = f"""
import sys
from stead import Runtime
from stead.mcp import MCP
from stead.testing import ScriptedModel
with Runtime(model := ScriptedModel("Hi."), plugins=[MCP.saved()], home={str(home)!r}) as runtime:
    runtime.session().run_sync("Hi")
print(len(model.requests[0].tools), sorted(each for each in sys.modules if "mcp" in each))
"""
    printed = subprocess.check_output([sys.executable, "-c", source], text=True)
    assert printed.strip() == "0 ['stead.mcp', 'stead.mcp.plugin']"


@pytest.mark.parametrize(
    ("servers", "effects", "words"),
    [
        ({"a.b": {"command": "x"}}, None, "not a name"),
        (["x"], None, "must map"),
        ({"a": {"command": "x"}}, {"b.tool": "read"}, "no server 'b'"),
    ],
)
def test_a_program_s_slips_are_named(servers, effects, words):
    with raises("invalid_server", words):
        MCP(servers, effects=effects)
