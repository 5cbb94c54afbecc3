import threading

import anyio
import pytest

from stead import Budget, ToolContext, tool
from stead.graphs.definition import Agent, Approval, Each, Value, Wait
from stead.ledger.journal import Journal
from stead.sessions import caller
from stead.testing import FakeClock, ScriptedModel, call
from support.graphs import amend, graph, node, run, start, statuses, use
from support.kit import add, approve_all, mailer, raises


def stuck(began, effect):
    """A tool that hangs the first time."""

    async def hang() -> str:
        """Take for ever."""
        if not began.is_set():
            began.set()
            await anyio.sleep_forever()
        return "done"

    return tool(hang, effect=effect)


async def leave_when(began, runtime, run_id):
    async with anyio.create_task_group() as group:
        group.start_soon(runtime.runs.resume, run_id)
        await began.wait()
        group.cancel_scope.cancel()


def test_a_pause_stops_an_agent_between_steps_and_nothing_is_repeated(boot):
    calls = []

    def step() -> int:
        """Do one thing."""
        calls.append(1)
        runtime.runs.pause(run_id)
        return 1

    runtime = boot([call("step"), "Done."], tools=[step])
    run_id = start(runtime, node("a", Agent(prompt="Go.")), node("b", Value(), "a"))
    assert runtime.runs.resume_sync(run_id).status == "paused"
    assert (len(runtime.model_for().requests), runtime.runs._due()) == (1, [])
    assert runtime.runs.pause(run_id, False).status == "queued"
    assert (runtime.runs.resume_sync(run_id).output["a"], calls) == ("Done.", [1])


def test_cancelling_reaches_every_kind_of_wait(boot):
    runtime, sent = boot(tools=[mailer([])]), []
    inner = graph(node("ask", Approval(question="Go?")), node("send", use("send", to="a")))
    first = run(
        runtime,
        node("sub", inner, fallback=node("spare", Value())),
        node("all", Each(over=[1, 2, 3], node=node("nap", Wait(seconds=999)), parallel=1)),
        node("last", Value(), "sub", join="always"),
    )
    assert len(first.pending) == 2
    result = boot().runs.cancel_sync(first.id)  # It needs none of the run's tools.
    assert {result.status, *statuses(result).values()} == {"cancelled"}
    assert (runtime.inbox.list(), sent, result.wakes, runtime.runs._due()) == ([], [], None, [])
    with raises("item_closed"):
        runtime.inbox.approve(first.pending[0].id, revision=first.pending[0].revision)
    assert runtime.runs.resume_sync(first.id) == result


@pytest.mark.anyio
async def test_a_change_that_a_cancellation_cuts_off_is_reviewed_first(boot):
    runtime = boot(tools=[stuck(began := anyio.Event(), "write")])
    run_id = start(runtime, node("a", use("hang"), retries=1))
    async with anyio.create_task_group() as group:
        group.start_soon(runtime.runs.resume, run_id)
        await began.wait()
        result = await boot().runs.cancel(run_id)
    [item] = result.pending
    assert (result.status, item.kind, runtime.runs._due()) == ("needs_review", "review", [])
    runtime.inbox.resolve(item.id, "not_happened", revision=item.revision)
    assert (await runtime.runs.resume(run_id)).status == "cancelled"


@pytest.mark.anyio
async def test_leaving_cuts_a_read_off_and_a_later_driver_reads_again(boot):
    runtime = boot(tools=[stuck(began := anyio.Event(), "read")])
    await leave_when(began, runtime, run_id := start(runtime, node("a", use("hang"))))
    assert runtime.runs.get(run_id).status == "queued"
    result = await runtime.runs.resume(run_id)
    assert (result.output, result.node("a").attempts) == ({"a": "done"}, 1)


@pytest.mark.anyio
async def test_leaving_while_a_start_is_being_committed_still_cuts_it_off(boot, monkeypatch):
    runtime = boot(tools=[stuck(anyio.Event(), "read")])
    run_id, commit = start(runtime, node("a", use("hang"))), Journal.commit_with

    async def leave_meanwhile(*arguments):
        scope.cancel()
        await anyio.wait_all_tasks_blocked()
        return await commit(*arguments)

    monkeypatch.setattr(Journal, "commit_with", leave_meanwhile)
    with anyio.CancelScope() as scope:
        await runtime.runs.resume(run_id)
    assert runtime.runs.get(run_id).status == "queued"


@pytest.mark.anyio
async def test_leaving_cuts_a_model_call_off_and_its_usage_is_unknown(boot):
    hang = stuck(began := anyio.Event(), "read").function
    runtime = boot(lambda _: hang())
    await leave_when(began, runtime, run_id := start(runtime, node("a", Agent(prompt="Go."))))
    result = await runtime.runs.resume(run_id)
    assert (result.output, result.usage.complete) == ({"a": "done"}, False)


@pytest.mark.anyio
async def test_leaving_lets_a_change_end_and_begins_nothing_more(boot):
    began = anyio.Event()

    async def slow() -> str:
        """Change something."""
        began.set()
        await anyio.sleep(0.3)
        return "changed"

    runtime = boot(tools=[slow])
    run_id = start(runtime, node("a", use("slow")), node("b", use("slow"), "a"))
    await leave_when(began, runtime, run_id)
    assert statuses(runtime.runs.get(run_id)) == {"a": "completed", "b": "queued"}


@pytest.mark.anyio
async def test_a_change_that_outlasts_the_grace_is_left_for_review(boot, monkeypatch):
    monkeypatch.setattr(caller, "GRACE", 0)
    runtime = boot(tools=[stuck(began := anyio.Event(), "write")])
    await leave_when(began, runtime, run_id := start(runtime, node("a", use("hang"))))
    assert (await runtime.runs.resume(run_id)).status == "needs_review"


@pytest.mark.anyio
async def test_a_read_that_times_out_is_tried_again(boot):
    runtime = boot(tools=[stuck(anyio.Event(), "read")])
    run_id = start(runtime, node("a", use("hang"), timeout=0.5, retries=20, backoff=0))
    result = await runtime.runs.resume(run_id)
    assert result.output == {"a": "done"}
    assert result.node("a").attempts > 1


def test_waiting_for_a_person_does_not_count_against_a_tools_timeout(boot):
    runtime = boot(tools=[mailer(sent := [])], clock=(clock := FakeClock()))
    first = run(runtime, node("a", use("send", to="sam"), timeout=60))
    clock.advance(86_400)
    approve_all(runtime)
    assert (runtime.runs.resume_sync(first.id).status, sent) == ("completed", ["sam"])


def test_a_subgraph_that_times_out_stops_all_inside_it(boot):
    inner = graph(node("nap", Wait(seconds=50)), node("ask", Approval(question="Go?")))
    runtime = boot(clock=FakeClock())
    result = run(runtime, node("sub", inner, timeout=10))
    assert statuses(result) == {"sub": "failed", "sub.nap": "cancelled", "sub.ask": "cancelled"}
    assert (result.error.code, runtime.inbox.list()) == ("timed_out", [])


def test_many_drivers_at_once_run_each_node_once(boot):
    calls = []

    def note(n: int) -> None:
        """Write a number down."""
        calls.append(n)

    runtimes, results = [boot(tools=[note]) for _ in range(3)], []
    each = Each(over=[*range(20)], node=node("n", use("note", n="${{ item }}")))
    run_id = start(runtimes[0], node("all", each))

    def drive(runtime):
        results.append(runtime.runs.resume_sync(run_id).status)

    threads = [threading.Thread(target=drive, args=[each]) for each in runtimes]
    for method in ("start", "join"):
        for thread in threads:
            getattr(thread, method)()
    assert (results, sorted(calls)) == (["completed"] * 3, [*range(20)])


def test_a_process_without_the_tools_refuses_and_writes_nothing(boot):
    first = run(boot(tools=[add, mailer([])]), node("a", use("send", to="sam")))
    other = boot(tools=[add])
    with raises("session_incompatible", "its tool send is missing"):
        other.runs.resume_sync(first.id)
    assert other.runs.get(first.id).receipt == first.receipt


def test_an_old_approval_never_runs_a_new_tool_and_a_reload_asks_again(boot):
    first = run(boot(tools=[mailer([], version="1")]), node("a", use("send", to="sam")))
    runtime = boot(tools=[mailer(sent := [], version="2")])
    approve_all(runtime)
    with raises("session_incompatible", "version 1 to 2"):
        runtime.runs.resume_sync(first.id)
    runtime.runs.reload(first.id)
    assert (runtime.runs.resume_sync(first.id).status, sent) == ("needs_approval", [])
    approve_all(runtime)
    assert (runtime.runs.resume_sync(first.id).status, sent) == ("completed", ["sam"])


def test_a_retry_with_more_budget_carries_the_same_conversation_on(boot):
    runtime = boot([call("add", a=1, b=1), "Two."], tools=[add])
    first = run(runtime, node("a", Agent(prompt="Add.")), budget=Budget(steps=1))
    assert first.error.message == "Node a did not complete. The run used up its budget of 1 steps."
    runtime.runs.retry(first.id, budget=Budget(steps=2))
    assert runtime.runs.resume_sync(first.id).output == {"a": "Two."}
    assert "tool" in [each.role for each in runtime.model_for().requests[-1].messages]
    with raises("run_not_failed"):
        runtime.runs.retry(first.id)


def test_a_nodes_own_budget_is_not_one_that_a_retry_could_raise(boot):
    runtime = boot([call("add", a=1, b=1)], tools=[add])
    error = run(runtime, node("a", Agent(prompt="Add."), budget=Budget(steps=1))).error
    assert (error.code, "in a new run" in error.next_step) == ("budget_exhausted", True)


def test_a_cost_budget_stops_a_model_whose_price_is_unknown(boot):
    nodes = node("a", Agent(prompt="One.")), node("b", Agent(prompt="Two."), "a")
    runtime = boot(ScriptedModel(["1", "2"]))
    assert run(runtime, *nodes, budget=Budget(cost=5)).error.code == "cost_unknown"
    assert len(runtime.model_for().requests) == 1


def test_an_amendment_keeps_what_it_does_not_touch_and_asks_again(boot):
    runtime = boot(tools=[add, mailer(sent := [])])
    kept = node("a", use("add", a=1, b=1), "plan")
    old = node("plan", Approval(question="First?")), kept, node("b", use("send", to="sam"), "a")
    run_id = run(runtime, *old).id
    approve_all(runtime)
    runtime.runs.resume_sync(run_id)
    new = node("b", use("send", to="kim"), "a", "plan")
    amend(runtime, run_id, node("plan", Approval(question="Second?")), kept, new)
    result = runtime.runs.resume_sync(run_id)
    assert statuses(result) == {"plan": "needs_approval", "a": "completed", "b": "pending"}
    for _ in range(2):
        approve_all(runtime)
        result = runtime.runs.resume_sync(run_id)
    assert (result.status, result.node("a").attempts, sent) == ("completed", 1, ["kim"])
    with raises("run_ended"):
        amend(runtime, run_id, kept.model_copy(update={"needs": ()}))


def test_a_late_message_never_revives_a_finished_task(boot):
    runtime = boot(["Done."])
    result = run(runtime, node("a", Agent(prompt="Go.")))
    session = runtime.session(result.node("a").session, create=False)
    for late in (session.run_sync, session.steer, session.queue.add):
        with raises("session_assigned", result.id):
            late("One more thing.")
    assert (len(session.turns()), runtime.sessions()) == (1, [])


def test_renaming_a_tasks_session_does_not_make_it_run_twice(boot):
    runtime = boot(tools=[mailer(sent := [])])
    first = run(runtime, node("a", use("send", to="sam")))
    session = runtime.session(first.node("a").session)
    session.rename("mine")
    approve_all(runtime)
    session.resume_sync()
    assert (runtime.runs.resume_sync(first.id).node("a").session, sent) == ("mine", ["sam"])


def test_a_tool_that_would_defer_waits_so_that_nothing_runs_after_the_end(boot):
    runtime = boot([call("send", to="sam")], tools=[mailer([], defer=True)])
    assert run(runtime, node("a", Agent(prompt="Write."))).status == "needs_approval"


def test_tools_get_deps_and_the_owner_and_the_caller_hears_of_each_node(boot):
    def whose(context: ToolContext) -> str:
        """Say for whom."""
        return f"{context.owner} {context.deps}"

    runtime, heard = boot(tools=[whose]), []
    run_id = start(runtime, node("a", use("whose")), owner="sam")
    result = runtime.runs.resume_sync(run_id, deps="db", on_node=lambda n: heard.append(n.status))
    assert (result.output, heard) == ({"a": "sam db"}, ["running", "completed"])
