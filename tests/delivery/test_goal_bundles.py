import pytest

from stead import delivery
from support.goals import spec, staff, task
from support.kit import approve_all, raises


def achieve(boot, site, verdict="passed"):
    criteria = [{"text": "It reads well"}]
    draft = spec(task("a"), task("b", "a"), criteria=criteria, risks=["It may be dull"])
    runtime = boot(staff(draft, verdict=verdict), workspace=site)
    goal = runtime.goals.start_sync("Two zebra files, please")
    while runtime.inbox.list():
        approve_all(runtime, by="Ada")
        goal = runtime.goals.resume_sync(goal.id)
    return runtime, goal


@pytest.mark.parametrize("verdict", ["passed", "failed"])
def test_a_goals_bundle_keeps_opinions_apart_from_checks(boot, site, tmp_path, verdict):
    runtime, goal = achieve(boot, site, verdict)
    exported = runtime.runs.bundle(goal.run.id).export(tmp_path / "goal.zip")
    bundle = delivery.verify(exported.path).bundle
    expected = ("opinion", True) if verdict == "passed" else ("failed", False)
    assert (bundle.verified, bundle.delivered is not None) == expected
    assert [each.verdict for each in bundle.opinions] == [verdict]
    assert {each.verdict for each in bundle.checks} == {"passed"}
    assert bundle.purpose.deliverables == tuple(each.path for each in bundle.artifacts)
    assert "It may be dull" in bundle.risks
    assert bundle.usage == goal.usage
    assert [each.check for each in bundle.checks].count("b.txt opens") == 2  # Task and review.
    assert (f"goals resume {goal.id}" in str(bundle.next_steps)) == (verdict == "failed")


def test_a_goal_that_needs_no_opinion_is_delivered_by_its_review(boot, site):
    runtime = boot(staff(), workspace=site)
    run = runtime.goals.start_sync(spec=spec(task("a"))).run.id
    assert runtime.runs.bundle(run).delivered is None
    approve_all(runtime)
    runtime.runs.resume_sync(run)
    bundle = runtime.runs.bundle(run)
    assert bundle.delivered == bundle.finished is not None
    assert bundle.verified == "passed"


def test_deleting_a_goals_run_erases_its_request_and_its_drafting(boot, site, home):
    runtime, goal = achieve(boot, site)
    assert runtime.runs.delete(goal.run.id).copies == ()
    runtime.close()
    assert not [p for p in home.rglob("*") if p.is_file() and b"zebra" in p.read_bytes()]


def test_a_goal_that_never_got_a_run_is_erased_with_its_drafts(boot, site, home):
    runtime = boot(["No zebra plan."] * 10, workspace=site)
    goal = runtime.goals.start_sync("Two zebra files, please", owner="ada")
    assert (goal.status, goal.run) == ("failed", None)
    runtime.goals.resume_sync(goal.id)
    first = runtime.session(f"{goal.id}.draft1", owner="ada", create=False)
    assert [(each.kind, each.where) for each in first.delete().copies] == [("goal", goal.id)]
    with raises("goal_not_found"):
        runtime.goals.delete(goal.id, owner="bob")
    assert runtime.goals.delete(goal.id, owner="ada").copies == ()
    assert (runtime.goals.list(), runtime.ledger.verify().ok) == ([], True)
    runtime.close()
    assert not [p for p in home.rglob("*") if p.is_file() and b"zebra" in p.read_bytes()]
