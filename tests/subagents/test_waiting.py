"""A subagent that needs a person, and the ways in which that wait can end."""

import asyncio
import threading
from functools import partial

import anyio
import pytest

from stead import Budget, ToolContext, tool
from stead.graphs.definition import Agent, Call, Graph, Node
from stead.graphs.orders import Order
from stead.plugins import AskUser
from stead.subagents import Subagents, resumable, topmost
from stead.testing import FakeClock, call
from support.kit import add, approve_all, event_types, mailer, raises, wait_until
from support.teams import answers, children, delegate, playing, size

DEEP = playing(go=[delegate("a", "b")], a=[delegate("c")], c=[call("send", to="x")])
SLOW = playing(go=[delegate("a", "b")], a=[delegate("c")], c=[call("slow")])


@pytest.fixture
def sent():
    return []


@pytest.fixture
def restart(boot, sent):
    def open_runtime(script=DEEP, *tools, **options):
        return boot(script, tools=[mailer(sent), *tools], plugins=[Subagents()], **options)

    return open_runtime


def slow_tool(effect):
    """It hangs the first time."""
    started = threading.Event()

    async def slow() -> str:
        if not started.is_set():
            started.set()
            await anyio.sleep_forever()
        return "at last"

    return tool(slow, effect=effect), started


def start_run(runtime, *ids, **options):
    graph = Graph(nodes=tuple(Node(id=each, do=Agent(prompt="go")) for each in ids))
    return runtime.runs._start(Order(graph=graph, kind="workflow", title="t", **options))


def all_ended(runtime):
    statuses = [each.status for each in (*runtime.sessions(show="all"), *runtime.runs.list())]
    return set(statuses) <= {"completed", "cancelled", "failed"} and not runtime.inbox.list()


def test_a_grandchilds_approval_waits_in_the_parents_turn_across_restarts(restart, sent):
    clock = FakeClock()
    runtime = restart(clock=clock, budget=Budget(seconds=600))
    turn = runtime.session("s").run_sync("go")
    assert (turn.status, turn.actions[0].status) == ("needs_approval", "waiting")
    assert list(turn.pending) == runtime.inbox.list() != []
    assert topmost(runtime, turn.pending[0].session).name == "s"
    assert topmost(runtime, runtime.runs.list()[0].id).name == "s"
    clock.advance(3 * 86_400)
    before, runtime = size(runtime), restart(clock=clock)
    assert runtime.session("s").resume_sync() == turn
    assert (size(runtime), resumable(runtime)) == (before, [])
    approve_all(runtime)
    assert [each.name for each in resumable(runtime)] == ["s"]
    assert (runtime.session("s").turns()[0].status, runtime.runs._due()) == ("queued", [])
    done = restart(clock=clock).session("s").resume_sync()
    assert (done.text, sent, done.actions[0].id) == ("go done", ["x"], turn.actions[0].id)
    assert [each["output"] for each in answers(done)] == ["a done", "b done"]
    assert (resumable(runtime), all_ended(runtime)) == ([], True)


def test_many_waits_are_one_attempt_under_one_approval(restart, sent):
    script = playing(go=[delegate("a")], a=[call("send", to=each) for each in "wxyz"])
    runtime = restart(script, policy=lambda action: "ask")
    session = runtime.session()
    turn, asked = session.run_sync("go"), []
    while turn.pending:
        asked += [each.tool for each in turn.pending]
        approve_all(runtime)
        turn = session.resume_sync()
    assert (turn.text, asked, sent) == ("go done", ["delegate", *["send"] * 4], [*"wxyz"])
    assert event_types(runtime, session).count("tool.started") == 1


def test_a_subagents_question_reaches_a_bare_call(boot):
    script = playing(a=[call("ask_user", questions=[{"text": "Which?"}])])
    runtime = boot(script, plugins=[Subagents(catalog=True), AskUser()])
    session = runtime.session()
    turn = session.call_sync("delegate", {"tasks": [{"prompt": "a"}]})
    assert turn.status == "needs_input"
    runtime.inbox.answer(turn.pending[0].id, ["This"], revision=1)
    with raises("session_incompatible", "delegate is missing"):
        boot(script, plugins=[AskUser(), Catalogued()]).session(session.name).resume_sync()
    assert session.resume_sync().output[0]["output"] == "a done"


class Catalogued(AskUser):
    name = "other"

    def setup(self, host):
        host.add_catalog(list)


def test_an_approval_that_expires_below_lets_the_parent_go_on(restart, sent):
    clock = FakeClock()
    session = restart(clock=clock, approval_timeout=60).session()
    session.run_sync("go")
    clock.advance(seconds=61)
    assert (session.resume_sync().text, sent) == ("go done", [])


def test_a_pack_that_the_parent_is_given_binds_its_subagents_at_once(restart, sent, tmp_path):
    (pack := tmp_path / "pack.toml").write_text(
        '[[rules]]\nname = "no"\ntool = "send"\nverdict = "deny"\n'
    )
    runtime = restart()
    session = runtime.session()
    session.run_sync("go")
    approve_all(runtime)
    session.set_policy(pack)
    assert (session.resume_sync().text, sent) == ("go done", [])


def test_a_waiting_parent_can_be_compacted_but_not_rewound(restart):
    runtime = restart()
    session = runtime.session(history=[{"role": "user", "content": "go"}])
    session.run_sync("now")
    with raises("session_busy"):
        session.rewind()
    assert session.compact_sync("Earlier.")
    approve_all(runtime)
    assert [each["output"] for each in answers(session.resume_sync())] == ["a done", "b done"]


def test_a_delegation_can_be_cancelled_by_itself_but_not_paused(restart, sent):
    runtime = restart()
    session = runtime.session()
    session.run_sync("go")
    outer = next(each.id for each in runtime.runs.list() if each.parent.startswith(session.id))
    for change in (runtime.runs.pause, runtime.runs.reload):
        with raises("run_delegated"):
            change(outer)
    runtime.runs.cancel_sync(outer)
    turn = session.resume_sync()
    assert (turn.text, answers(turn)[0]["status"], sent) == ("go done", "cancelled", [])


@pytest.mark.parametrize("cancel", [False, True])
def test_a_subagents_script_lives_on_while_its_call_waits(restart, sent, cancel):
    @tool(composite=True)  # Any other that a cancellation cuts off would need a review.
    async def script(context: ToolContext) -> str:
        return await context.call("send", {"to": "x"})

    runtime = restart(playing(go=[delegate("a")], a=[call("script")]), script)
    session = runtime.session()
    assert session.run_sync("go").pending[0].held_by == "script"
    session.cancel() if cancel else approve_all(runtime)
    ending = ("cancelled", []) if cancel else ("completed", ["x"])
    assert (session.resume_sync().status, sent, all_ended(runtime)) == (*ending, True)


def test_a_cancellation_outlives_a_driver_below_that_dies_without_a_word(restart):
    runtime = restart()
    session = runtime.session()
    (item,) = session.run_sync("go").pending
    lease = runtime._services.store.try_lock(runtime.session(item.session).id)
    assert session.cancel().status == "queued"
    before = size(runtime)
    assert (session.cancel().status, size(runtime)) == ("queued", before)
    lease.release()
    assert (session.resume_sync().status, all_ended(runtime)) == ("cancelled", True)


def test_erasing_a_waiting_subagent_fails_only_its_task(restart):
    runtime = restart(playing(go=[delegate("c", "b")], c=[call("send", to="x")]))
    session = runtime.session()
    child = runtime.session(session.run_sync("go").pending[0].session)
    with raises("run_needs_session"):
        child.delete()
    runtime.ledger.erase(child.id, reason="x")
    assert [each["status"] for each in answers(session.resume_sync())] == ["failed", "completed"]


def test_deleting_a_waiting_parent_erases_the_whole_tree(restart):
    runtime = restart(playing(go=[delegate("a")], a=[delegate("c")], c=[call("send", to="QUAGGA")]))

    def holders():
        return [e for e in runtime.home.rglob("*") if e.is_file() and b"QUAGGA" in e.read_bytes()]

    session = runtime.session()
    assert (session.run_sync("go").status, bool(holders())) == ("needs_approval", True)
    session.delete()
    left = [*runtime.sessions(show="all"), *runtime.runs.list(), *runtime.inbox.list()]
    assert (left, resumable(runtime), holders()) == ([], [], [])


@pytest.mark.parametrize("approved", [False, True])
def test_a_process_with_no_tools_cancels_the_tree_and_nothing_revives_it(
    boot, restart, sent, approved
):
    runtime = restart()
    waiting = runtime.session("s").run_sync("go")
    (item,) = waiting.pending
    if approved:
        approve_all(runtime)
    turn = boot().session("s").cancel()
    assert (turn.status, turn.usage, all_ended(runtime)) == ("cancelled", waiting.usage, True)
    assert [each["status"] for each in answers(turn)] == ["cancelled", "completed"]
    before, child = size(runtime), runtime.session(item.session)
    if not approved:
        with raises("item_closed"):
            runtime.inbox.approve(item.id, revision=item.revision)
    for send in (child.run_sync, child.steer, child.queue.add):
        with raises("session_assigned"):
            send("One more thing")
    for run in runtime.runs.list():
        assert runtime.runs.resume_sync(run.id).status == "cancelled"
        with raises("run_delegated"):
            runtime.runs.retry(run.id)
    assert child.resume_sync().status == runtime.session("s").resume_sync().status == "cancelled"
    assert (size(runtime), sent) == (before, [])


@pytest.mark.parametrize("how", ["steer", "reload"])
def test_new_words_or_tools_call_the_subagents_off_and_keep_their_answers(restart, sent, how):
    runtime = restart()
    session = runtime.session()
    (item,) = session.run_sync("go").pending
    if how == "steer":
        session.steer("Never mind")
    else:
        assert session.reload().voided == (item.id,)
    assert runtime.inbox.get(item.id).status == "voided"
    turn = session.resume_sync()
    assert (turn.text, answers(turn)[1]["output"], sent) == ("go done", "b done", [])


@pytest.mark.parametrize("how", ["cancel", "steer"])
def test_another_process_stops_a_live_tree(boot, restart, how):
    slow, started = slow_tool("read")
    runtime, other = restart(SLOW, slow), boot()
    session = runtime.session("s")
    stop = other.session("s").cancel if how == "cancel" else partial(other.session("s").steer, "No")
    (thread := threading.Thread(target=lambda: started.wait(60) and stop())).start()
    turn = session.run_sync("go")
    thread.join()
    assert turn.status == {"cancel": "cancelled", "steer": "completed"}[how]
    assert (answers(turn)[0]["status"], all_ended(runtime)) == ("cancelled", True)


def leave(work, started, closing=None):
    async def main():
        task = asyncio.ensure_future(work())
        await anyio.to_thread.run_sync(wait_until, started.is_set)
        await closing.aclose() if closing else task.cancel()
        await asyncio.wait([task])

    asyncio.run(main())


def test_a_change_that_was_cut_off_below_must_be_reviewed_before_the_parent_ends(restart):
    slow, started = slow_tool("write")
    runtime = restart(SLOW, slow)
    session = runtime.session()
    leave(partial(session.run, "go"), started)
    turn = session.turns()[0]
    assert (turn.status, [each.tool for each in turn.pending]) == ("needs_review", ["slow"])
    before = size(runtime)
    assert (session.resume_sync().status, size(runtime)) == ("needs_review", before)
    runtime.inbox.resolve(turn.pending[0].id, "not_happened", revision=1)
    assert (session.resume_sync().status, all_ended(runtime)) == ("cancelled", True)


def test_the_turns_seconds_end_the_tree(restart):
    runtime = restart(SLOW, slow_tool("read")[0])
    turn = runtime.session().run_sync("go", budget=Budget(seconds=0.3))
    assert (turn.error.code, all_ended(runtime)) == ("budget_exhausted", True)


@pytest.mark.parametrize("cancel", [False, True])
def test_a_runs_task_waits_for_its_subagents_and_pays_for_them(restart, sent, cancel):
    runtime = restart()
    run = runtime.runs.resume_sync(start_run(runtime, "n"))
    assert (run.status, [each.tool for each in run.pending]) == ("needs_approval", ["send"])
    assert (topmost(runtime, run.pending[0].session).id, runtime.runs._due()) == (run.id, [])
    if cancel:
        assert (runtime.runs.cancel_sync(run.id).status, sent) == ("cancelled", [])
    else:
        approve_all(runtime)
        assert (runtime.runs._due(), resumable(runtime)) == ([run.id], [])
        assert (restart().runs.resume_sync(run.id).output, sent) == ({"n": "go done"}, ["x"])
    events = (e for each in children(runtime) for e in runtime.ledger.events(each.id))
    billed = sum(e.payload["usage"]["input_tokens"] for e in events if e.type == "model.replied")
    assert (runtime.runs.get(run.id).usage.input_tokens, all_ended(runtime)) == (billed, True)


def test_a_tool_node_can_delegate(restart, sent):
    runtime = restart()
    graph = Graph(
        nodes=(Node(id="n", do=Call(tool="delegate", arguments=delegate("c").arguments)),)
    )
    run = runtime.runs._start(Order(graph=graph, kind="workflow", title="t"))
    assert runtime.runs.resume_sync(run).status == "needs_approval"
    approve_all(runtime)
    assert (runtime.runs.resume_sync(run).output["n"][0]["output"], sent) == ("c done", ["x"])


def test_the_subagents_of_parallel_tasks_share_the_runs_budget(restart):
    busy = [lambda request: call(add, a=len(request.messages), b=0)] * 50
    runtime = restart(playing(go=[delegate("a")], a=busy), add)
    run = runtime.runs.resume_sync(start_run(runtime, "m", "n", budget=Budget(steps=10)))
    assert (run.error.code, len(runtime.model_for().requests)) == ("budget_exhausted", 10)


def test_closing_the_runtime_cancels_a_turns_subagents(restart):
    slow, started = slow_tool("read")
    runtime = restart(SLOW, slow)
    leave(partial(runtime.session("s").run, "go"), started, runtime)
    assert (restart().session("s").info().status, all_ended(restart())) == ("cancelled", True)


@pytest.mark.parametrize("close", [False, True])
def test_leaving_a_run_leaves_its_subagents_to_be_resumed(restart, close):
    slow, started = slow_tool("read")
    runtime = restart(SLOW, slow)
    run = start_run(runtime, "n")
    leave(partial(runtime.runs.resume, run), started, runtime if close else None)
    runtime = restart()
    assert "cancelled" not in [each.status for each in (*children(runtime), *runtime.runs.list())]
    assert restart(SLOW, slow).runs.resume_sync(run).output == {"n": "go done"}
    assert {each.status for each in runtime.runs.list()} == {"completed"}
    assert len(children(runtime)) == 4
