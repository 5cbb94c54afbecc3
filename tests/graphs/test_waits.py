"""Nodes that wait, and what happens around them meanwhile."""

import anyio
import pytest

from stead import tool
from stead.graphs.definition import Agent, Approval, Each, Value, Wait
from stead.testing import FakeClock, call
from support.graphs import amend, graph, node, run, start, statuses, use
from support.kit import add, approve_all, mailer, raises


def test_approved_nodes_keep_to_the_runs_parallel(boot):
    inside, most = set(), []

    @tool(effect="irreversible")
    async def send(n: int) -> None:
        """Send."""
        inside.add(n)
        most.append(len(inside))
        await anyio.sleep(0.02)
        inside.remove(n)

    runtime = boot(tools=[send])
    each = Each(over=[*range(5)], node=node("x", use("send", n="${{ item }}")), parallel=5)
    first = run(runtime, node("all", each), parallel=2)
    approve_all(runtime)
    assert runtime.runs.resume_sync(first.id).status == "completed"
    assert (len(most), max(most) <= 2) == (5, True)


def test_a_decision_made_while_another_branch_works_is_taken_up(boot):
    def decide() -> None:
        """Approve what waits."""
        approve_all(runtime)

    runtime = boot(tools=[decide])
    nodes = node("ask", Approval(question="Go?")), node("other", use("decide"))
    assert run(runtime, *nodes, parallel=1).status == "completed"


@pytest.mark.parametrize(
    ("after", "verb", "code"),
    [(10, "approve", None), (10, "reject", "rejected"), (70, "approve", "timed_out")],
)
def test_a_decision_made_in_time_holds_however_late_the_run_goes_on(boot, after, verb, code):
    runtime = boot(clock=(clock := FakeClock()))
    first = start(runtime, node("a", Approval(question="Go?"), timeout=60))
    [item] = runtime.runs.resume_sync(first, wait=0).pending
    clock.advance(after)
    getattr(runtime.inbox, verb)(item.id, revision=item.revision)
    clock.advance(3600)
    result = runtime.runs.resume_sync(first)
    assert (result.ended is not None, result.error and result.error.code) == (True, code)


def test_an_approval_that_a_reload_voids_is_not_a_rejection(boot):
    first = run(boot(), node("a", Approval(question="Go?")))
    approve_all(runtime := boot(tools=[add]))
    runtime.runs.reload(first.id)
    result = runtime.runs.resume_sync(first.id)
    assert (result.status, len(result.pending)) == ("needs_approval", 1)
    assert "request id" not in result.node("a").error.next_step


@pytest.mark.parametrize("verb", ["approve", "reject", None])
def test_a_node_under_way_goes_on_reading_what_an_amendment_replaces(boot, verb):
    runtime = boot([call("send", to="sam"), "Sent."], tools=[mailer(sent := [])])
    kept = node("a", Agent(prompt="Do: ${{ nodes.plan.details }}"), "plan")
    run_id = run(runtime, node("plan", Approval(question="First?", details="x")), kept).id
    approve_all(runtime)
    [mail] = runtime.runs.resume_sync(run_id).pending
    amend(runtime, run_id, node("plan", Approval(question="Second?", details="y")), kept)
    [plan] = [each for each in runtime.runs.resume_sync(run_id).pending if each.id != mail.id]
    if verb:
        getattr(runtime.inbox, verb)(plan.id, revision=plan.revision)
        runtime.runs.resume_sync(run_id)
    runtime.inbox.approve(mail.id, revision=mail.revision)
    assert (runtime.runs.resume_sync(run_id).node("a").output, sent) == ("Sent.", ["sam"])


@pytest.mark.anyio
async def test_cancelling_a_paused_run_writes_nothing_while_its_session_is_busy(boot):
    runtime = boot()
    first = await runtime.runs.resume(start(runtime, node("a", Approval(question="Go?"))))
    store, session = runtime._services.store, runtime.session(first.node("a").session)
    runtime.runs.pause(first.id)
    lease = store.try_lock(session.id)
    with anyio.move_on_after(0.2):  # Nor does it keep its caller from leaving.
        await runtime.runs.cancel(first.id)
    assert store.head(first.receipt.stream).seq <= first.receipt.seq + 4
    lease.release()
    assert (await runtime.runs.resume(first.id)).status == "cancelled"


def test_a_pack_that_breaks_midway_loses_no_outcome(boot, home):
    def spoil() -> str:
        """Break the pack."""
        (home / "policy.toml").write_text("[[[")
        return "done"

    runtime = boot(tools=[spoil, add])
    nodes = node("a", use("spoil")), node("b", use("add", a=1, b=1), "a"), node("c", Value(), "b")
    with raises("invalid_policy"):
        runtime.runs.resume_sync(run_id := start(runtime, *nodes))
    (home / "policy.toml").unlink()
    assert set(statuses(runtime.runs.resume_sync(run_id)).values()) == {"completed"}


def test_a_timeout_around_a_rejection_does_not_get_it_asked_again(boot):
    runtime = boot(clock=(clock := FakeClock()))
    inner = graph(node("nap", Wait(seconds=999)), node("ask", Approval(question="Go?")))
    run_id = start(runtime, node("sub", inner, timeout=100, retries=1, backoff=0))
    [item] = runtime.runs.resume_sync(run_id, wait=0).pending
    runtime.inbox.reject(item.id, revision=item.revision)
    runtime.runs.resume_sync(run_id, wait=0)
    clock.advance(100)
    result = runtime.runs.resume_sync(run_id, wait=0)
    assert (result.status, runtime.inbox.list()) == ("failed", [])


def test_a_completed_run_is_not_reloaded(boot):
    runtime = boot()
    with raises("run_ended"):
        runtime.runs.reload(run(runtime, node("a", Value())).id)
