import asyncio
import json

import anyio
import pytest

from stead import Budget
from stead.testing import ScriptedModel, call
from support.goals import asked, opens, role, said, spec, staff, task
from support.graphs import statuses
from support.kit import approve_all, mailer, raises

TWO = spec(task("a"), task("b", "a"))
JUDGED = spec(task("a"), criteria=["It reads well"])


def approved(runtime, goal, **options):
    approve_all(runtime)
    return runtime.goals.resume_sync(goal.id, **options)


def plan_of(goal):
    [item] = goal.pending
    assert (item.tool, item.human_only) == ("gate.plan", True)
    return item.arguments["details"]


def test_nothing_starts_until_the_plan_is_approved(office, work):
    runtime = office(TWO)
    goal = runtime.goals.start_sync("Two files, please")
    assert (goal.status, goal.request) == ("needs_approval", "Two files, please")
    assert runtime.goals.resume_sync(goal.id).status == "needs_approval"
    assert not asked(runtime, "agent")
    done = approved(runtime, goal)
    assert (done.status, done.run.output) == ("completed", "I wrote b.txt.")
    assert (work / "b.txt").read_text() == "made\n"
    assert "I wrote a.txt." in said(asked(runtime, "agent")[-1])
    assert [(e.check, e.verdict) for e in done.run.node("review").findings] == [
        ("a.txt opens", "passed"),
        ("b.txt opens", "passed"),
        ("It is written", "passed"),
    ]
    assert done.usage == done.run.usage
    assert done.usage.total_tokens > sum(e.usage.total_tokens for e in done.run.nodes)


def test_the_plan_gate_shows_each_command_and_the_budget(office):
    test = {"kind": "command", "command": "make test"}
    lint = {"text": "Tidy", "check": {"kind": "command", "command": "make lint"}}
    given = spec(task("a", checks=[test]), criteria=[lint], risks=["It may be slow"])
    shown = plan_of(office().goals.start_sync(spec=given, budget=Budget(steps=9)))
    assert shown["tasks"][0]["checks"] == ["The command passes: make test"]
    assert shown["criteria"] == [{"criterion": "Tidy", "check": "The command passes: make lint"}]
    assert (shown["budget"], shown["risks"]) == ("steps=9", ["It may be slow"])


def test_approving_the_plan_grants_nothing(boot, work):
    sent = []
    runtime = boot([call("send", to="sam")], workspace=work, tools=[mailer(sent)])
    waiting = approved(runtime, runtime.goals.start_sync(spec=spec(task("a"))))
    assert ([e.tool for e in waiting.pending], sent) == (["send"], [])


def test_the_review_finds_what_a_later_task_broke(boot, work):
    script = [call("write_file", path="a.txt", content="made"), "Done."]
    script += [
        [call("write_file", path=p, content=c) for p, c in [("a.txt", ""), ("b.txt", "made")]]
    ]
    runtime = boot([*script, "Done."], workspace=work)
    ended = approved(runtime, runtime.goals.start_sync(spec=TWO))
    assert (ended.status, ended.error.code) == ("failed", "check_failed")
    assert "a.txt opens: failed. It is empty." in ended.error.message
    (work / "a.txt").write_text("mended")
    assert runtime.goals.resume_sync(ended.id).status == "completed"


def test_a_person_accepts_what_rests_on_an_opinion_and_files_are_checked_again(office, work):
    runtime = office()
    waiting = approved(runtime, runtime.goals.start_sync(spec=JUDGED))
    [item] = waiting.pending
    assert item.tool == "gate.review"
    assert item.arguments["details"]["only a model's opinion"] == ["It reads well"]
    (work / "a.txt").unlink()
    assert statuses(approved(runtime, waiting).run)["recheck"] == "failed"


def test_a_criterion_with_no_evidence_is_not_met(boot, work):
    runtime = boot(staff(verdict="undecided"), workspace=work)
    ended = approved(runtime, runtime.goals.start_sync(spec=JUDGED))
    assert (ended.status, ended.pending) == ("failed", ())


def test_a_goal_needs_no_workspace_if_opinions_can_judge_it(boot):
    judge = json.dumps({"reason": "It rhymes.", "verdict": "passed"})
    poem = {"id": "in", "prompt": "A poem", "checks": [{"kind": "opinion", "question": "Rhymes"}]}
    runtime = boot(["Cat, hat.", judge, judge])
    goal = runtime.goals.start_sync(spec={"objective": "o", "criteria": ["c"], "tasks": [poem]})
    assert approved(runtime, approved(runtime, goal)).run.output == "Cat, hat."
    assert "Cat, hat." in said(runtime.model_for().requests[-1])


def test_an_amendment_keeps_what_it_does_not_touch(office):
    changed = spec(
        task("a"), task("b", prompt="Write b.txt again"), task("c", "b"), objective="New"
    )
    runtime = office(changed | {"criteria": ["It reads well"]})
    first = spec(task("a"), task("b"), criteria=["It reads well"])
    goal = approved(runtime, runtime.goals.start_sync(spec=first))
    before = len(asked(runtime, "agent"))
    amended = runtime.goals.amend_sync(goal.id, "Redo b, and add c")
    shown = plan_of(amended)
    assert (shown["accepted already, and kept"], shown["no longer accepted"]) == ("a", "b")
    assert "no longer checked" not in shown
    assert (amended.run.id, amended.run.revision) == (goal.run.id, amended.revision)
    assert approved(runtime, approved(runtime, amended)).status == "completed"
    redone = {said(each).split("\n")[0] for each in asked(runtime, "agent")[before:]}
    assert redone == {"Write b.txt again", "Write c.txt"}
    assert runtime.records.history("goal", goal.id)[0].data["spec"]["objective"] != "New"


def test_the_reason_for_a_rejection_becomes_the_amendment(office):
    runtime = office(TWO, spec(task("a")))
    goal = runtime.goals.start_sync("Files")
    with raises("invalid_input", "amendment is empty"):
        runtime.goals.amend_sync(goal.id)
    runtime.inbox.reject(goal.pending[0].id, revision=1, reason="One file is enough")
    amended = runtime.goals.amend_sync(goal.id)
    assert said(asked(runtime, "planner")[-1]).endswith("One file is enough")
    assert approved(runtime, amended).run.output == "I wrote a.txt."


def test_an_approval_of_the_last_plan_does_not_carry_over(office):
    runtime = office()
    goal = runtime.goals.start_sync(spec=TWO)
    approve_all(runtime)
    amended = runtime.goals.amend_sync(goal.id, spec=spec(task("b")))
    assert plan_of(amended)["no longer checked"] == ["a.txt opens"]
    assert runtime.goals.resume_sync(goal.id).status == "needs_approval"
    assert not asked(runtime, "agent")


def test_a_paused_goal_stays_paused_through_an_amendment(office):
    runtime = office()
    goal = runtime.goals.start_sync(spec=TWO)
    approve_all(runtime)
    assert runtime.goals.pause(goal.id).status == "paused"
    assert runtime.runs.resume_sync(goal.run.id).status == "paused"
    assert runtime.goals.amend_sync(goal.id, spec=spec(task("c"))).status == "paused"
    assert plan_of(runtime.goals.resume_sync(goal.id))["deliverables"] == ["c.txt"]


def test_drafting_counts_against_the_budget_which_can_be_raised(office):
    runtime = office(TWO)
    goal = runtime.goals.start_sync("Files", budget=Budget(steps=3, seconds=500))
    ended = approved(runtime, goal)
    assert (ended.error.code, statuses(ended.run)["a"]) == ("budget_exhausted", "completed")
    assert runtime.goals.resume_sync(goal.id).error.code == "budget_exhausted"
    with raises("budget_exhausted", "not amended"):
        runtime.goals.amend_sync(goal.id, "Less")
    assert len(runtime.model_for().requests) == 3
    done = runtime.goals.resume_sync(goal.id, budget=Budget(steps=5))
    assert (done.status, done.budget.steps, done.budget.seconds) == ("completed", 5, 500)


def test_a_plan_that_waits_is_asked_again_with_a_new_budget(office):
    runtime = office()
    goal = runtime.goals.start_sync(spec=TWO, budget=Budget(steps=3))
    assert (
        plan_of(runtime.goals.resume_sync(goal.id, budget=Budget(steps=7)))["budget"] == "steps=7"
    )


def test_a_bad_draft_is_corrected(office):
    runtime = office("Sure!", spec(task("a", checks=[])), f"```json\n{json.dumps(TWO)}\n```")
    assert runtime.goals.start_sync("Files").status == "needs_approval"
    assert "tasks.0: It has no checks" in said(asked(runtime, "planner")[-1])


def test_a_model_that_cannot_draft_fails_the_goal_until_it_gets_a_spec(office):
    runtime = office("No.", "No.", "No.")
    for _ in range(2):
        goal = runtime.goals.start_sync("Files", request_id="r")
        assert (goal.status, goal.error.code, goal.run) == ("failed", "draft_invalid", None)
    assert len(asked(runtime, "planner")) == 3
    rescued = runtime.goals.amend_sync(goal.id, spec=TWO)
    assert rescued.run.usage == goal.usage
    assert goal.usage.total_tokens > 0


def test_a_failed_amendment_is_paid_for_and_leaves_the_plan(office):
    runtime = office("No.", "No.", "No.")
    goal = runtime.goals.start_sync(spec=TWO)
    with raises("draft_invalid", "not amended"):
        runtime.goals.amend_sync(goal.id, "More")
    after = runtime.goals.get(goal.id)
    assert (after.spec, after.pending) == (goal.spec, goal.pending)
    assert after.run.usage.total_tokens > 0


def test_a_repeated_request_drafts_once(office):
    runtime = office(TWO, spec(task("c")))
    first = runtime.goals.start_sync("Files", request_id="r")
    assert office().goals.start_sync("Files", request_id="r") == first
    with raises("request_conflict"):
        runtime.goals.start_sync("Other files", request_id="r")
    amended = runtime.goals.amend_sync(first.id, "Just c", request_id="s")
    assert runtime.goals.amend_sync(first.id, "Just c", request_id="s") == amended
    assert [e.id for e in runtime.goals.list()] == [first.id]


class Died(BaseException):
    pass


@pytest.mark.anyio
@pytest.mark.parametrize("lost", ["record.written", "task.run_opened"])
async def test_a_draft_that_was_answered_is_not_paid_for_again(office, monkeypatch, lost):
    runtime = office(*[TWO] if lost == "task.run_opened" else ["No."] * 3)
    store, commit = type(runtime._services.store), type(runtime._services.store).commit

    def dying(self, *appends):
        if asked(runtime, "planner") and any(e.type == lost for a in appends for e in a.entries):
            raise Died
        commit(self, *appends)

    with monkeypatch.context() as patch:
        patch.setattr(store, "commit", dying)
        with pytest.raises(Died):
            await runtime.goals.start("Files")
    again = office()
    [goal] = again.goals.list()
    assert goal.status == "drafting"
    resumed = await again.goals.resume(goal.id)
    assert resumed.status == ("needs_approval" if lost == "task.run_opened" else "failed")
    assert (again.model_for().requests, resumed.usage) == ([], goal.usage)


def test_drafting_can_only_read(office, work):
    runtime = office(call("write_file", path="x.txt", content="x"), TWO, tools=[mailer([])])
    runtime.goals.start_sync("Files")
    tools = {each.name for each in asked(runtime, "planner")[0].tools}
    assert (tools, [*work.iterdir()]) == ({"read_file", "search_files", "read_result"}, [])


@pytest.mark.parametrize(
    ("writer", "words", "untrusted"),
    [("user", True, False), ("model", False, False), ("reader", False, True)],
)
def test_a_drafted_prompt_is_not_the_users_own(office, writer, words, untrusted):
    linked = spec(task("a", prompt="Write a.txt from https://example.com/x"))
    runtime = office(*[call("read_file", path=".")] * (writer == "reader"), linked)
    goals = runtime.goals
    goal = goals.start_sync(spec=linked) if writer == "user" else goals.start_sync("Files")
    goals.amend_sync(goal.id, spec=linked | {"tasks": [linked["tasks"][0] | {"tools": ["*"]}]})
    session = runtime.session(approved(runtime, goal).run.node("a").session)
    given = next(iter(runtime.ledger.events(session.id))).payload["assignment"]
    assert (bool(given.get("said")), given.get("untrusted", False)) == (words, untrusted)


def test_text_is_never_a_template_and_secrets_are_hidden(boot, work):
    odd, key = "${{ run.id }} $${{ 1 }} ${{ $", "sk-" + "a1B2" * 8
    text = {"text": odd, "check": opens("${{x}}.txt")}
    one = task("a", prompt=f"Write ${{{{x}}}}.txt {odd} {key}", checks=[opens("${{x}}.txt")])
    given = spec(one, objective=odd, constraints=[odd], deliverables=[], criteria=[text])
    runtime = boot(staff(), workspace=work, environ={"OPENAI_API_KEY": key})
    goal = runtime.goals.start_sync(spec=given)
    assert plan_of(goal)["objective"] == odd
    done = approved(runtime, goal)
    assert done.status == "completed"
    assert said(asked(runtime, "agent")[0]).count(odd) == 3
    assert key not in done.model_dump_json()


def test_a_cancelled_goal_is_over(office):
    runtime = office("No.", "No.", "No.")
    for goal in runtime.goals.start_sync(spec=TWO), runtime.goals.start_sync("Files"):
        assert runtime.goals.cancel_sync(goal.id).status == "cancelled"
        assert runtime.goals.resume_sync(goal.id).status == "cancelled"
        with raises("run_ended"):
            runtime.goals.amend_sync(goal.id, "More")
    assert runtime.inbox.list() == []


def test_cancelling_stops_a_draft_under_way(boot, work):
    async def reply(request):
        assert role(request) == "planner"
        await runtime.goals.cancel(runtime.goals.list()[0].id)
        return json.dumps(TWO)

    runtime = boot(ScriptedModel(reply), workspace=work)
    assert runtime.goals.start_sync("Files").status == "cancelled"
    assert runtime.runs.list() == []


def test_owners_do_not_see_each_others_goals(office):
    goals = office().goals
    ann, bob = (goals.start_sync(spec=TWO, owner=each, request_id="r") for each in ("ann", "bob"))
    assert [each.id for each in goals.list(owner="bob")] == [bob.id]
    assert (goals.get(ann.run.id, owner="ann").id, ann.pending[0].owner) == (ann.id, "ann")
    for name in ann.id, ann.run.id:
        with raises("goal_not_found"):
            goals.get(name, owner="bob")


@pytest.mark.anyio
async def test_a_draft_that_its_caller_left_is_resumed(boot, work):
    async def hang(request):
        scope.cancel()
        await anyio.sleep_forever()

    with anyio.CancelScope() as scope:
        await boot(hang, workspace=work).goals.start("Files")
    goals = boot(staff(TWO), workspace=work).goals
    [goal] = goals.list()
    assert (goal.status, (await goals.resume(goal.id)).status) == ("drafting", "needs_approval")


@pytest.mark.anyio
async def test_two_callers_with_one_request_share_a_draft(office):
    runtime = office(TWO)
    first, second = await asyncio.gather(*(runtime.goals.start("x", request_id="r") for _ in "ab"))
    assert (first.run.id, len(runtime.model_for().requests)) == (second.run.id, 1)


def test_a_drafters_look_can_wait_for_a_person(office):
    runtime = office(call("read_file", path="."), TWO, policy=lambda action: "ask")
    goal = runtime.goals.start_sync("Files")
    assert (goal.status, goal.run, goal.pending[0].tool) == ("needs_approval", None, "read_file")
    assert "untrusted" in plan_of(approved(runtime, goal))["drafted by"]


def test_an_amendment_withdraws_what_a_dropped_task_had_asked(boot, work):
    sent = []
    runtime = boot([call("send", to="sam")], workspace=work, tools=[mailer(sent)])
    waiting = approved(runtime, runtime.goals.start_sync(spec=spec(task("a"))))
    runtime.goals.amend_sync(waiting.id, spec=spec(task("b")))
    assert ([each.tool for each in runtime.inbox.list()], sent) == (["gate.plan"], [])
