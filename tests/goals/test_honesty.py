"""A goal is not completed by tampering, and is not paid for where nothing could come of it."""

import json

import anyio
import pytest

from stead import Budget
from stead.goals.answers import read_answer
from stead.testing import call
from support.goals import asked, role, said, spec, staff, task
from support.graphs import statuses
from support.kit import approve_all, mailer, raises

ONE = spec(task("a"))
PLAIN = json.dumps(ONE)


def approved(runtime, goal, **options):
    approve_all(runtime)
    return runtime.goals.resume_sync(goal.id, **options)


def write(path):
    return call("write_file", path=path, content="made")


def test_work_that_changes_what_is_protected_is_not_reviewed(boot, work):
    (work / "tests" / "__pycache__").mkdir(parents=True)
    (work / "tests" / "check.py").write_text("strict")
    (work / "in.csv").write_text("1")
    touched = ["tests/check.py", "tests/conftest.py"]
    script = [call("read_file", path=touched[0]), [*map(write, ["a.txt", *touched])], "Done."]
    runtime = boot(script, workspace=work)
    given = ONE | {"protected": ["in.csv", "tests/"]}
    goal = runtime.goals.start_sync(spec=given)
    assert goal.pending[0].arguments["details"]["protected"] == given["protected"]
    ended = approved(runtime, goal)
    assert (ended.status, statuses(ended.run)["review"]) == ("failed", "blocked")
    assert str(touched) in ended.error.message

    reworded = runtime.goals.amend_sync(goal.id, spec=given | {"objective": "Other words"})
    assert approved(runtime, reworded).status == "failed"

    (work / "tests" / "conftest.py").unlink()
    (work / "tests" / "check.py").write_text("strict")
    (work / "tests" / "__pycache__" / "check.pyc").write_text("cache")
    assert runtime.goals.resume_sync(goal.id).status == "completed"
    assert "tests/ is unchanged" in [e.check for e in runtime.runs.bundle(goal.run.id).checks]


def test_no_work_starts_if_what_is_to_be_protected_is_absent(office):
    runtime = office()
    ended = approved(runtime, runtime.goals.start_sync(spec=ONE | {"protected": ["tsets"]}))
    assert (ended.status, asked(runtime, "agent")) == ("failed", [])
    assert "no file at 'tsets'" in ended.error.message


def test_a_rejected_check_is_not_asked_again_nor_left_for_the_agent_to_get_round(office):
    runtime = office(policy=lambda action: "ask" if action.tool == "check.file" else None)
    [item] = (goal := approved(runtime, runtime.goals.start_sync(spec=ONE))).pending
    runtime.inbox.reject(item.id, revision=item.revision)
    ended = runtime.goals.resume_sync(goal.id)
    assert (ended.status, ended.error.code) == ("failed", "rejected")
    assert len(asked(runtime, "agent")) == 2


def test_an_opinion_that_the_budget_stops_says_so(office):
    runtime = office()
    judged = spec(task("a"), criteria=["It reads well"])
    ended = approved(runtime, runtime.goals.start_sync(spec=judged, budget=Budget(steps=2)))
    assert (ended.error.code, asked(runtime, "judge")) == ("budget_exhausted", [])
    raised = runtime.goals.resume_sync(ended.id, budget=Budget(steps=3))
    assert raised.pending[0].tool == "gate.review"


@pytest.mark.anyio
async def test_resuming_an_amendment_that_fails_does_not_work_on_the_old_plan(boot, office, work):
    async def hang(request):
        scope.cancel()
        await anyio.sleep_forever()

    first = boot(hang, workspace=work)
    goal = await first.goals.start(spec=ONE)
    approve_all(first)
    with anyio.CancelScope() as scope:
        await first.goals.amend(goal.id, "Do not write a.txt after all")
    with raises("draft_invalid", "not amended"):
        await office("No.", "No.", "No.").goals.resume(goal.id)
    assert [*work.iterdir()] == []


@pytest.mark.parametrize("rejected", [False, True])
def test_a_task_that_an_amendment_keeps_can_end_before_the_new_plan_is_approved(
    boot, work, rejected
):
    sent = []
    script = [call("send", to="sam"), write("a.txt"), "Done."]
    runtime = boot(script, workspace=work, tools=[mailer(sent)])
    [send] = (goal := approved(runtime, runtime.goals.start_sync(spec=ONE))).pending
    amended = runtime.goals.amend_sync(goal.id, spec=spec(task("a"), task("b")))
    if rejected:
        [plan] = (each for each in amended.pending if each.tool == "gate.plan")
        runtime.inbox.reject(plan.id, revision=plan.revision)
        runtime.goals.resume_sync(goal.id)
    runtime.inbox.approve(send.id, revision=send.revision)
    run = runtime.goals.resume_sync(goal.id).run
    assert (run.node("a").status, run.node("b").attempts, sent) == ("completed", 0, ["sam"])


def test_a_draft_that_its_goal_outran_is_in_the_bundle(boot, work):
    async def reply(request):
        if role(request) == "planner":
            await runtime.runs.resume(goal.run.id)
        return staff(ONE)(request)

    runtime = boot(reply, workspace=work)
    goal = runtime.goals.start_sync(spec=ONE)
    approve_all(runtime)
    with raises("run_ended", "not amended"):
        runtime.goals.amend_sync(goal.id, "More")
    assert runtime.runs.bundle(goal.run.id).usage == runtime.goals.get(goal.id).usage


def test_a_link_in_a_drafted_constraint_is_not_the_users_own(office):
    runtime = office(ONE | {"constraints": ["Follow https://example.com/x"]})
    goal = runtime.goals.amend_sync(runtime.goals.start_sync(spec=ONE).id, "Add a rule")
    session = runtime.session(approved(runtime, goal).run.node("a").session)
    assert not next(iter(runtime.ledger.events(session.id))).payload["assignment"].get("said")


def test_a_drafter_that_keeps_looking_is_told_to_answer(boot, work, monkeypatch):
    monkeypatch.setattr("stead.goals.drafting.STEPS", Budget(steps=1))
    runtime = boot([call("search_files"), PLAIN], workspace=work)
    assert runtime.goals.start_sync("Files").status == "needs_approval"
    assert "Give the plan now" in said(asked(runtime, "planner")[-1])


@pytest.mark.parametrize(
    "answer",
    [
        "Here is the plan:\n%s\nTell me {if} it suits.",
        "%s\n\nI kept it short.",
        '<think>Perhaps {"tasks": []}, or {"a" b}.</think>\n```json\n%s\n```',
        'A check looks like\n```json\n{"kind": "file"}\n```\nSo:\n```JSON %s```',
    ],
)
def test_a_plan_is_read_whatever_is_said_around_it(answer):
    assert read_answer(answer % PLAIN) == json.loads(PLAIN)


def test_a_plan_that_is_cut_short_is_not_taken_for_a_part_of_it():
    with pytest.raises(ValueError, match="Expecting"):
        read_answer(PLAIN[:-1])


def test_slips_with_one_meaning_cost_no_correction(office):
    slips = [(1, None), ("write-up", 1), ("review", ["write-up"])]
    tasks = [task("a") | {"id": name, "needs": needs} for name, needs in slips]
    planned = office(ONE | {"tasks": tasks, "risks": None}).goals.start_sync("Files").spec
    assert [(each.id, *each.needs) for each in planned.tasks] == [
        ("task_1",),
        ("write_up", "task_1"),
        ("task_review", "write_up"),
    ]
