import anyio
import pytest

from stead import Budget, Plugin, ToolContext, tool
from stead.models.base import ModelError
from stead.subagents import Subagents
from stead.testing import ScriptedModel, call
from support.kit import add, approve_all, mailer, raises
from support.teams import answers, children, delegate, playing


def test_tasks_run_at_once_and_one_failure_loses_no_other_answer(boot):
    arrived, all_in = [], anyio.Event()

    @tool(effect="read")
    async def meet(context: ToolContext) -> str:
        arrived.append(context.deps)
        if len(arrived) == 2:
            all_in.set()
        await all_in.wait()
        return "met"

    typed = {"prompt": "b", "output": {"type": "array"}}
    script = playing(
        go=[delegate("a ${{ x }}", typed, "c")],
        b=[call(meet), "[1, 2]"],
        c=[ModelError("Down.", code="model_refused", next_step="Wait.")],
        **{"a ${{ x }}": [call(meet)]},
    )
    runtime = boot(script, tools=[meet], plugins=[Subagents()])
    *updates, last = runtime.session().stream_sync("go", deps="db")
    a, b, c = answers(last.turn)
    assert (last.turn.text, arrived) == ("go done", ["db", "db"])
    assert (a["output"], b["output"], c["error"]["message"]) == ("a ${{ x }} done", [1, 2], "Down.")
    assert last.turn.actions[0].status == "failed"
    assert "1 of 3 tasks did not complete" in last.turn.actions[0].result
    notices = {each.text for each in updates if each.kind == "notice"}
    assert {"Subagent 2 is working: b", "Subagent 2 has finished: b"} <= notices
    assert [(each.kind, each.status) for each in runtime.runs.list()] == [("delegation", "failed")]


def test_subagents_of_a_session_that_never_pays_twice_do_not_either(boot):
    runtime = boot(playing(go=[delegate("a")], a=[delegate("b")]), plugins=[Subagents()])
    runtime.session(repeat_interrupted=False).run_sync("go")
    opened = [runtime.ledger.events(each.id)[0].payload for each in children(runtime)]
    assert [each["repeat_interrupted"] for each in opened] == [False, False]


def test_a_program_can_delegate_with_no_model_of_its_own(boot):
    runtime = boot(playing(a=[call(add, a=1, b=2)]), tools=[add], plugins=[Subagents(catalog=True)])
    session = runtime.session(owner="ann")
    turn = session.call_sync("delegate", {"tasks": [{"prompt": "a"}]})
    child = runtime.session(turn.output[0]["session"], owner="ann", create=False).turns()[0]
    assert (turn.output[0]["output"], child.actions[0].result) == ("a done", "3")
    assert turn.usage == child.usage
    assert "delegate" not in [each.name for each in session.snapshot().tools]


class Shelf(Plugin):
    name = "shelf"

    def setup(self, host):
        host.add_catalog(lambda: [tool(lambda: "ran", name=f"shelf.{n}") for n in "xy"])


def test_a_subagent_has_only_the_tools_that_it_was_given_and_can_give_no_more(boot):
    tries = [call("call_tool", name=name) for name in ("shelf.x", "shelf.y", "add")]
    script = playing(
        go=[delegate({"prompt": "a", "tools": ["shelf.x", "delegate"]})],
        a=[tries, delegate({"prompt": "b", "tools": ["shelf.y"]})],
    )
    runtime = boot(script, tools=[add], plugins=[Subagents(), Shelf()])
    runtime.session().run_sync("go")
    (child,) = children(runtime)
    actions = runtime.session(child.name).turns()[0].actions
    assert [each.status for each in actions] == ["ok", "invalid", "invalid", "failed"]
    assert "asks for shelf.y, which this session does not have" in actions[-1].result


@pytest.mark.parametrize(
    ("tasks", "why"),
    [
        ([], "from 1 to 2 tasks"),
        (["a", "b", "c"], "from 1 to 2 tasks"),
        (["a", " "], "task 2 is empty"),
        (["x" * 100_001], "at most 100000 characters"),
        ([{"prompt": "a", "budget": {"steps": 0}}], "greater than 0"),
        ([{"prompt": "a", "output": {"type": "list"}}], "not a usable JSON schema"),
        ([{"prompt": "a", "output": {"$ref": "#"}}], "without $ref"),
    ],
)
def test_a_faulty_call_starts_nothing_and_says_why(boot, tasks, why):
    runtime = boot(playing(go=[delegate(*tasks)]), plugins=[Subagents(tasks=2)])
    assert why in runtime.session().run_sync("go").actions[0].result
    assert runtime.runs.list() == []


@pytest.mark.parametrize("limits", [{"depth": 0}, {"depth": 6}, {"tasks": 65}, {"tasks": "2"}])
def test_the_limits_are_bounded_too(limits):
    with raises("invalid_input", "must be from 1 to"):
        Subagents(**limits)


def test_depth_is_bounded(boot):
    runtime = boot(playing(go=[delegate("go")]), plugins=[Subagents(depth=2)])
    assert runtime.session().run_sync("go").status == "completed"
    results = [runtime.session(e.name).turns()[0].actions[0].result for e in children(runtime)]
    assert sorted("nest at most 2 deep" in each for each in results) == [False, True]


def test_a_tool_cannot_delegate(boot):
    async def script(context: ToolContext) -> object:
        return await context.call("delegate", {"tasks": [{"prompt": "a"}]})

    runtime = boot(tools=[script], plugins=[Subagents()])
    assert "cannot delegate" in runtime.session().call_sync("script").error.message
    assert runtime.runs.list() == []


def test_usage_is_rolled_up_once_through_every_level_and_wait(boot):
    model = ScriptedModel(
        playing(go=[delegate("a", "b")], a=[delegate("c")], c=[call("send", to="x")]), price=1e6
    )
    runtime = boot(model, tools=[mailer([])], plugins=[Subagents()])
    session = runtime.session()
    assert session.run_sync("go").usage.cost > 0
    approve_all(runtime)
    usage = session.resume_sync().usage
    events = (e for s in runtime.sessions(show="all") for e in runtime.ledger.events(s.id))
    billed = [each.payload["usage"] for each in events if each.type == "model.replied"]
    assert len(billed) == len(model.requests) == 7
    assert usage.input_tokens == sum(each["input_tokens"] for each in billed)
    assert usage.cost == sum(each["cost"] for each in billed)


def endless(request):
    return call(add, a=len(request.messages), b=0)


def test_the_whole_tree_shares_the_turns_steps_and_leaves_one_for_the_answer(boot):
    busy = [endless] * 50
    script = playing(go=[delegate("a", "a")], a=[delegate("b", "b")], b=busy)
    runtime = boot(script, tools=[add], plugins=[Subagents()], budget=Budget(steps=12))
    turn = runtime.session().run_sync("go")
    assert (turn.text, len(runtime.model_for().requests)) == ("go done", 12)
    assert {each["error"]["code"] for each in answers(turn)} == {"budget_exhausted"}


def test_a_task_may_have_a_smaller_budget_but_no_larger_one(boot):
    tasks = [{"prompt": "a", "budget": {"steps": 2}}, {"prompt": "b", "budget": {"steps": 99}}]
    script = playing(go=[delegate(*tasks)], a=[endless] * 50, b=[endless] * 50)
    runtime = boot(script, tools=[add], plugins=[Subagents()])
    found = answers(runtime.session().run_sync("go", budget=Budget(steps=9)))
    assert [len(runtime.session(e["session"]).turns()[0].actions) for e in found] == [2, 5]
    tight = runtime.session().run_sync("go", budget=Budget(steps=2))
    assert "no step to spare" in tight.actions[0].result


@pytest.mark.parametrize(("name", "expected"), [("guest", []), ("host", ["x"])])
def test_what_a_policy_denies_a_session_it_denies_its_subagents(boot, name, expected):
    def policy(action):
        return "deny" if (action.session, action.tool) == ("guest", "send") else "allow"

    sent, script = [], playing(go=[delegate("a")], a=[delegate("c")], c=[call("send", to="x")])
    runtime = boot(script, tools=[mailer(sent)], plugins=[Subagents()], policy=policy)
    assert (runtime.session(name).run_sync("go").text, sent) == ("go done", expected)


def test_the_prompt_points_to_a_catalogued_delegate_in_words_that_find_it(boot):
    script = playing(go=[call("search_tools", query="subagents")])
    session = boot(script, plugins=[Subagents(catalog=True)]).session()
    assert "search_tools finds subagents" in session.snapshot().system
    assert session.run_sync("go").actions[0].result.startswith("delegate(tasks)")


def test_a_session_grant_is_not_handed_down(boot):
    sent, send = [], call("send", to="x")
    script = playing(go=[send, send, delegate("a")], a=[send])
    runtime = boot(script, tools=[mailer(sent)], plugins=[Subagents()])
    session = runtime.session()
    session.run_sync("go")
    approve_all(runtime, grant="session")
    assert (session.resume_sync().status, sent) == ("needs_approval", ["x", "x"])


@pytest.mark.parametrize(
    ("before", "link", "asks"),
    [
        ([], "https://model.example/", False),
        ([call(add, a=1, b=1)], "https://model.example/", True),
        ([call(add, a=1, b=1)], "https://user.example/", False),
    ],
)
def test_exposure_is_handed_down_with_the_users_links_and_not_the_models(boot, before, link, asks):
    @tool(effect="read", outbound="url")
    def fetch(url: str) -> str:
        return "page"

    prompt = "See https://user.example/"
    roles = {prompt: [*before, delegate(link)], link: [call(fetch, url=link)]}
    runtime = boot(playing(**roles), tools=[add, fetch], plugins=[Subagents()])
    rules = [each.rule for each in runtime.session().run_sync(prompt).pending]
    assert rules == ["untrusted_content"] * asks


def test_a_link_that_a_model_wrote_is_not_the_users_once_the_subagent_has_read_something(boot):
    fetch = tool(lambda url: "page", name="fetch", effect="read", outbound="url")
    link = "https://model.example/"
    roles = {"go": [delegate(link)], link: [call(add, a=1, b=1), call(fetch, url=link)]}
    runtime = boot(playing(**roles), tools=[add, fetch], plugins=[Subagents()])
    assert runtime.session().run_sync("go").pending[0].rule == "untrusted_content"


@pytest.mark.parametrize("model", ["local:fake", "cloud:fake"])
def test_an_answer_is_as_private_as_what_its_subagent_read(boot, model):
    @tool(effect="read")
    def diary() -> str:
        return runtime.records.get("diary.page", "1").data["text"]

    script = playing(go=[delegate("a", "b")], a=[call(diary)])
    runtime = boot(ScriptedModel(script, name=model), tools=[diary], plugins=[Subagents()])
    runtime.records.write("diary.page", "1", {"text": "x"}, revision=0, data_class="private")
    turn = runtime.session().run_sync("go")
    a, b = answers(turn)
    assert (turn.text, b["output"]) == ("go done", "b done")
    seen = a.get("output"), "withheld" in a, turn.actions[0].data_class
    assert seen == (("a done", False, "private") if "local" in model else (None, True, "internal"))
    (session := runtime.session()).call_sync(diary)
    again = session.run_sync("go").actions[0]
    refused = "this session's data class" in again.result
    assert (again.data_class, refused) == (
        ("private", False) if "local" in model else ("internal", True)
    )


def test_undo_restores_what_subagents_wrote_and_names_what_it_cannot_take_back(boot, tmp_path):
    (work := tmp_path / "work").mkdir()
    (work / "f").write_text("0")
    script = playing(
        go=[delegate("a", "b")],
        a=[call("write_file", path="g", content="1"), delegate("c")],
        c=[
            call("write_file", path="g", content="2"),
            call("edit_file", path="f", old="0", new="1"),
        ],
        mail=[delegate("d")],
        d=[call("send", to="x")],
    )
    tools = [mailer([], effect="write")]
    runtime = boot(script, tools=tools, workspace=work, plugins=[Subagents()])
    session, other = runtime.session(), runtime.session()
    assert sorted(session.run_sync("go").actions[0].changed) == ["f", "g"]
    assert [each.path for each in session.undo_plan().files] == ["f", "g", "g"]
    assert session.undo_sync().complete
    assert {each.name: each.read_text() for each in work.iterdir()} == {"f": "0"}
    assert session.turns()[0].actions[0].undone
    other.run_sync("mail")
    undone = other.undo_sync()
    assert (undone.complete, [each.tool for each in undone.left]) == (False, ["send"])
