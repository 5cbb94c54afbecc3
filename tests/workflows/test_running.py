import sys
from datetime import timedelta

import pytest

from stead import Conflict, InvalidInput, NotFound, ToolError, sandbox, tool
from stead.code import Code, Scripts
from stead.testing import FakeClock, call
from stead_studio.workflows import InvalidWorkflow, Workflows
from support.graphs import statuses
from support.kit import add, approve_all

confined = pytest.mark.skipif(not sandbox.status().available, reason="There is no sandbox here.")

DOUBLE = """
name: double
input:
  properties:
    n: {type: integer}
    note: {type: string, default: "${{ plain }}"}
  required: [n]
nodes:
  sum:
    tool: add
    arguments: {a: "${{ input.n }}", b: "${{ input.n }}"}
output: ${{ [nodes.sum, input.note] }}
"""
CALLER = """
name: caller
nodes:
  ok: {approval: "Go on?"}
  all:
    needs: ok
    map: [1, 2]
    each:
      workflow: double
      input: {n: "${{ item }}"}
output: ${{ nodes.all.map(x, x[0]) }}
"""


@pytest.fixture
def launch(boot):
    def open_both(script=(), plugins=(), **options):
        options = {"tools": [add], "plugins": [flows := Workflows(), *plugins], **options}
        return boot(script, **options), flows

    return open_both


def run(flows, nodes, given=None, **more):
    return flows.run_sync(flows.check_sync({"name": "w", "nodes": nodes, **more}), given)


def test_input_gets_its_defaults_and_is_checked(launch):
    runtime, flows = launch()
    flows.save_sync(DOUBLE)
    assert flows.run_sync("double", {"n": 2}).output == [4, "${{ plain }}"]
    for given, said in (({}, "'n' is a required"), ({"n": 1, "not": ""}, "Did you mean note?")):
        with pytest.raises(InvalidInput, match=said):
            flows.start("double", given)
    first = flows.start("double", {"n": 1}, request_id="r")
    flows.save_sync(DOUBLE + "parallel: 2", revision=1)
    assert flows.start("double", {"n": 1}, request_id="r").id == first.id
    assert len(runtime.runs.list(source="double")) == 2


@pytest.mark.parametrize(("n", "taken", "left"), [(5, "big", "small"), (1.5, "small", "big")])
def test_a_condition_chooses_a_branch_and_reading_a_node_waits_for_it(launch, n, taken, left):
    nodes = {
        "both": {
            "join": "any",
            "value": "${{ nodes.big != null ? nodes.big : nodes.small }}",
        },
        "big": {"value": "big"},
        "small": {"value": "small", "when": "true || false"},
        "test": {"condition": "input.n > 2", "then": "big", "else": ["small"]},
    }
    result = run(launch()[1], nodes, {"n": n})
    assert (result.output["both"], statuses(result)[left]) == (taken, "skipped")


def test_a_group_in_a_map_waits_for_what_it_reads_outside(launch):
    inner = {"a": {"tool": "add", "arguments": {"a": "${{ item }}", "b": "${{ nodes.base }}"}}}
    each = {"nodes": inner, "output": "${{ index }}:${{ nodes.a }}"}
    nodes = {"all": {"map": "[1, 2]", "each": each}, "base": {"value": 10}}
    assert run(launch()[1], nodes).output["all"] == ["0:11", "1:12"]


def test_retries_waits_and_a_fallback_follow_lengths_of_time(launch):
    @tool(effect="read")
    def fetch() -> str:
        """Fetch."""
        raise ToolError("Busy.")

    runtime, flows = launch(tools=[fetch], clock=(clock := FakeClock()))
    fallback = {"value": "${{ error.message.contains('Busy') }}"}
    nodes = {
        "get": {"tool": "fetch", "retries": 1, "backoff": "10 min", "fallback": fallback},
        "rest": {"needs": "get", "wait": "${{ input.n }} hours"},
    }
    started, seen = run(flows, nodes, {"n": 2}), []
    for minutes in (8, 2, 118, 2):
        clock.advance(timedelta(minutes=minutes).total_seconds())
        seen.append([*statuses(result := runtime.runs.resume_sync(started.id)).values()])
    assert [(each[0], each[-1]) for each in seen] == [
        ("waiting", "pending"),
        ("completed", "waiting"),
        ("completed", "waiting"),
        ("completed", "completed"),
    ]
    assert (result.output["get"], result.node("get").attempts) == (True, 2)


def test_a_wait_ends_on_a_real_clock(launch):
    result = run(launch()[1], {"a": {"wait": "50ms"}, "b": {"until": "2020-01-01T00:00:00Z"}})
    assert result.status == "completed"
    assert result.node("a").ended - result.node("a").started >= timedelta(milliseconds=40)


def test_a_run_keeps_its_revisions_through_an_edit_a_removal_and_a_restart(launch):
    runtime, flows = launch()
    flows.save_sync(DOUBLE)
    flows.save_sync(CALLER)
    waiting = flows.run_sync("caller")
    flows.save_sync(DOUBLE.replace('b: "${{ input.n }}"', "b: 100"), revision=1)
    later = flows.run_sync("caller")
    with pytest.raises(Conflict, match="double is called by caller"):
        flows.remove("double", revision=2)
    flows.remove("caller", revision=1)
    flows.remove("double", revision=2)
    runtime.close()

    runtime, flows = launch()
    approve_all(runtime)
    ended = [runtime.runs.resume_sync(each.id) for each in (waiting, later)]
    assert [(each.revision, each.output) for each in ended] == [(1, [2, 4]), (1, [101, 102])]
    assert flows.list() == []
    assert flows.get("double", revision=1).text == DOUBLE
    flows.restore("caller", revision=2)
    with pytest.raises(InvalidWorkflow, match="Line 9: The workflow double was removed"):
        flows.start("caller")


@confined
def test_a_run_calls_a_changed_script_only_once_it_is_reloaded(launch):
    runtime, flows = launch(plugins=[Code()])
    (scripts := Scripts(runtime.records)).add("it", "'old'")
    nodes = {"a": {"script": "it"}, "b": {"python": "tools.script.it()"}}
    started = flows.start(flows.check_sync({"name": "w", "nodes": nodes}))
    scripts.add("it", "'new'")
    refused = runtime.runs.resume_sync(started.id)
    for name in nodes:
        assert "script.it has changed since the run started" in refused.node(name).error.message
    runtime.runs.reload(started.id)
    runtime.runs.retry(started.id)
    assert runtime.runs.resume_sync(started.id).output == {"a": "new", "b": "new"}


def test_a_write_names_the_revision_that_it_read(launch):
    _, flows = launch()
    assert [flows.save_sync(DOUBLE).revision for _ in range(2)] == [1, 1]
    for write in (
        lambda: flows.save_sync(DOUBLE + "#"),
        lambda: flows.remove("double", revision=2),
    ):
        with pytest.raises(Conflict, match="is at revision 1"):
            write()
    flows.remove("double", revision=1)
    assert [each.name for each in flows.list(removed=True)] == ["double"]
    assert flows.save_sync(DOUBLE + "#").text == DOUBLE + "#"
    assert [each.removed for each in flows.history("double")] == [False, True, False, False]


def test_owners_have_workflows_of_their_own(launch):
    runtime, flows = launch()
    saved = flows.save_sync(DOUBLE, owner="ann")
    assert flows.run_sync("double", {"n": 1}, owner="ann").owner == "ann"
    for other in ("bob", None):
        assert flows.list(owner=other) == []
        with pytest.raises(NotFound):
            flows.history("double", owner=other)
        with pytest.raises(InvalidWorkflow, match="no workflow 'double'"):
            flows.check_sync(CALLER, owner=other)
    with pytest.raises(NotFound):
        flows.start(saved, {"n": 1}, owner="bob")
    seen = [runtime.session(owner=e).call_sync("workflows.list", {}).output for e in ("ann", "bob")]
    assert [len(each) for each in seen] == [1, 0]


def test_a_workflow_stays_in_the_folder_that_it_was_saved_in(launch, tmp_path):
    here, there = tmp_path / "here", tmp_path / "there"
    here.mkdir(), there.mkdir()
    text = "name: w\nnodes: {a: {tool: write_file, arguments: {path: out.txt, content: 1.10}}}"
    launch(workspace=here)[1].save_sync(text)
    launch()[1].save_sync("name: nowhere\nnodes: {a: {agent: Hi}}")
    runtime, flows = launch(["Hello."], workspace=there)
    flows.save_sync(text + " # edited", revision=1)
    assert flows.run_sync("w").status == "completed"
    assert ((here / "out.txt").read_text(), [*there.iterdir()]) == ("1.10", [])
    session = flows.run_sync("nowhere").node("a").session
    assert runtime.sessions(name=session)[0].workspace is None


def test_tools_and_a_budget_hold_inside_a_sub_workflow(launch):
    offered = []

    def model(request):
        offered.append({each.name for each in request.tools})
        return call("add", a=1, b=1)

    _, flows = launch(model, tools=[add, tool(lambda: "", name="other", description="Other.")])
    flows.save_sync("name: inner\ntools: a*\nbudget: {steps: 2}\nnodes: {a: {agent: Add}}")
    result = run(flows, {"sub": {"workflow": "inner"}}, tools=["add", "other"])
    assert (result.error.code, len(offered)) == ("budget_exhausted", 2)
    assert offered[0] & {"add", "other"} == {"add"}


@confined
@pytest.mark.skipif(sys.platform == "win32", reason="It needs a POSIX shell.")
def test_values_reach_commands_and_code_as_data(launch, tmp_path):
    (work := tmp_path / "work").mkdir()
    runtime, flows = launch(plugins=[Code()], workspace=work)
    Scripts(runtime.records).add("sum", "tools.add(a=1, b=2)", language="python")
    text = 'it\'s "$(touch made)" `ls` ${{ run.id }} \\\n*'
    nodes = {
        "sh": {"shell": 'printf %s "$A|$B"', "env": {"A": "${{ input.t }}", "B": "n${{ [1] }}'"}},
        "py": {"python": "args['t'] + '${{ x }}'", "arguments": {"t": "${{ input.t }}"}},
        "barred": {"script": "sum", "fallback": {"value": "${{ error.message }}"}},
    }
    output = run(flows, nodes, {"t": text}, tools=[]).output
    assert (output["sh"], output["py"]) == (f"{text}|n[1]'", text + "${{ x }}")
    assert "add" in output["barred"]
    assert [*work.iterdir()] == []


def test_an_agent_can_check_a_workflow_and_cannot_save_one(launch):
    runtime, flows = launch()
    session = runtime.session()
    checked = session.call_sync("workflows.check", {"text": DOUBLE.replace("l: add", "l: ad")})
    assert "Line 10: There is no tool 'ad'. Did you mean add?" in checked.text
    assert "no faults" in session.call_sync("workflows.check", {"text": DOUBLE}).text
    assert flows.list() == []
