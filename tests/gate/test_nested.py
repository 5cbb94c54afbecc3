"""Tools that call other tools, or ask the user, while they run."""

import asyncio
import subprocess
import sys
import threading
from datetime import timedelta

import anyio
import pytest

from stead import Budget, Config, Footprint, Plugin, ToolContext, tool
from stead.labels import note_private
from stead.testing import FakeClock, call
from stead_sdk import CallFailed, Passage, Question, Withdrawal
from support import forks
from support.kit import add, approve_all, mailer, raises, results, wait_until


def script(body, **declared):
    """A composite tool that runs `body(context)` in a thread."""

    def program(context: ToolContext):
        """Run it."""
        return body(context)

    return tool(program, **{"composite": True, **declared})


def statuses(turn):
    return [(action.tool, action.status) for action in turn.actions]


def attempt(context, name, arguments=None):
    try:
        return context.call_sync(name, arguments)
    except CallFailed as error:
        return error.status


def test_fifty_inner_calls_cost_one_step_and_each_names_its_parent(boot):
    program = script(lambda c: sum(c.call_sync("add", {"a": n, "b": 1}) for n in range(50)))
    runtime = boot([call(program), "Done."], tools=[program, add])
    turn = runtime.session().run_sync("Go")
    assert [(each.name, each.text) for each in results(runtime)] == [("program", "1275")]
    assert len(runtime.model_for().requests) == 2
    assert [each.parent for each in turn.actions] == [None] + [turn.actions[0].id] * 50


def test_an_exported_session_shows_inner_calls_under_their_caller(boot):
    program = script(lambda c: c.call_sync("add", {"a": 1, "b": 1}))
    session = boot(tools=[program, add]).session()
    session.call_sync(program)
    headings = [row.partition(" (")[0] for row in session.export().splitlines() if "ction `" in row]
    assert headings == ["### Action `program`: ok", "#### Inner action `add`: ok"]


def test_inner_calls_pass_the_policy_and_are_validated(boot):
    sent = []
    wanted = [("send", {"to": "x"}), ("add", {"a": "no"}), ("nothing", {}), ("program", {})]
    program = script(lambda c: [attempt(c, *each) for each in wanted])
    runtime = boot(
        tools=[program, add, mailer(sent)],
        policy=lambda action: "deny" if action.parent and action.tool == "send" else None,
    )
    turn = runtime.session().call_sync(program)
    assert (turn.output, sent) == (["denied", "invalid", "invalid", "denied"], [])


def test_an_inner_call_returns_the_whole_of_a_long_result(boot):
    program = script(lambda c: len(c.call_sync("long")["text"]))
    long = tool(lambda: {"text": "x" * 100_000}, name="long", effect="read")
    assert boot(tools=[program, long]).session().call_sync(program).output == 100_000


@pytest.mark.parametrize("approved", [True, False])
def test_a_running_tool_waits_for_an_approval_while_its_caller_is_answered(boot, approved):
    sent, starts = [], []

    def body(context):
        starts.append(1)
        return [attempt(context, "send", {"to": each}) for each in "ab"]

    program = script(body)
    runtime = boot([call(program), "Done."], tools=[program, mailer(sent)])
    session = runtime.session()
    turn = session.run_sync("Go")
    for to in "ab":
        assert turn.status == session.resume_sync().status == "needs_approval"
        (item,) = turn.pending
        assert (item.tool, item.arguments, item.held_by) == ("send", {"to": to}, "program")
        decide = runtime.inbox.approve if approved else runtime.inbox.reject
        decide(item.id, revision=item.revision)
        turn = session.resume_sync()
    assert (turn.text, starts, sent) == ("Done.", [1], ["a", "b"] if approved else [])
    assert ("sent to b" if approved else "rejected") in results(runtime)[0].text


def test_a_decision_from_another_runtime_lets_the_tool_go_on_but_calls_no_model(boot):
    sent = []
    program = script(lambda c: c.call_sync("send", {"to": "a"}))
    runtime = boot([call(program), "Done."], tools=[program, mailer(sent)])
    session = runtime.session()
    session.run_sync("Go")
    approve_all(boot())
    wait_until(lambda: session.turns()[0].status == "queued")
    assert (sent, len(runtime.model_for().requests)) == (["a"], 1)
    assert session.resume_sync().text == "Done."


def test_the_wait_ends_at_the_limit_and_the_model_learns_which_calls_finished(boot, home):
    Config(home).set("live_wait_seconds", 30)
    sent, clock = [], FakeClock()
    program = script(
        lambda c: [c.call_sync("add", {"a": 1, "b": 2}), c.call_sync("send", {"to": "a"})]
    )
    runtime = boot([call(program), "Done."], tools=[program, add, mailer(sent)], clock=clock)
    session = runtime.session()
    (item,) = session.run_sync("Go").pending
    assert item.expires - item.created == timedelta(seconds=30)
    clock.advance(31)
    turn = session.resume_sync()
    assert statuses(turn) == [("program", "failed"), ("add", "ok"), ("send", "expired")]
    assert '1. add {"a":1,"b":2}: ok' in results(runtime)[0].text
    assert sent == []


def test_closing_the_runtime_voids_the_approval_and_never_replays_the_tool(boot):
    sent, starts = [], []
    program = script(lambda c: [starts.append(1), c.call_sync("send", {"to": "a"})])
    first = boot([call(program)], tools=[program, mailer(sent)])
    assert first.session("s").run_sync("Go").status == "needs_approval"
    first.close()
    second = boot(["Done."], tools=[program, mailer(sent)])
    assert second.inbox.list() == []
    turn = second.session("s").resume_sync()
    assert statuses(turn) == [("program", "failed"), ("send", "skipped")]
    assert (turn.text, starts, sent) == ("Done.", [1], [])


@pytest.mark.parametrize("direct", [True, False])
def test_cancelling_a_waiting_turn_stops_the_tool(boot, direct):
    sent = []
    program = script(lambda c: [attempt(c, "send", {"to": each}) for each in "ab"])
    runtime = boot([call(program)], tools=[program, mailer(sent)])
    session = runtime.session()
    assert (session.call_sync(program) if direct else session.run_sync("Go")).pending
    session.cancel()
    wait_until(lambda: session.turns()[0].status == "cancelled")
    assert (sent, runtime.inbox.list()) == ([], [])


def test_an_unknown_inner_outcome_stops_later_calls_and_goes_to_review(boot):
    tries = []

    @tool(effect="irreversible")
    def flaky():
        tries.append(1)
        raise TimeoutError

    program = script(lambda c: [attempt(c, "flaky") for _ in range(2)])
    runtime = boot([call(program), "Done."], tools=[program, flaky], policy=lambda _: "allow")
    session = runtime.session()
    (item,) = session.run_sync("Go").pending
    assert (item.kind, item.tool, tries) == ("review", "flaky", [1])
    runtime.inbox.resolve(item.id, "happened", revision=item.revision)
    assert session.resume_sync().text == "Done."
    told = results(runtime)[0].text
    assert '["unknown","skipped"]' in told
    assert "found that it happened" in told


KILLED = """
import os, sys
from stead import Runtime, ToolContext, tool
from stead.testing import ScriptedModel, call

@tool
def note(n: int):
    open(sys.argv[2], "a").write(str(n))
    if n == 2:
        os.kill(os.getpid(), 9)

@tool(composite=True)
def program(context: ToolContext):
    for n in (1, 2, 3):
        context.call_sync("note", {"n": n})

model = ScriptedModel([call(program)])
Runtime(model, tools=[program, note], home=sys.argv[1]).session("s").run_sync("Go")
"""


def test_after_a_kill_only_the_call_in_flight_is_reviewed(boot, home, tmp_path):
    log = tmp_path / "log"
    assert forks.run([sys.executable, "-c", KILLED, home, log], check=False).returncode == -9

    @tool
    def note(n: int):
        pytest.fail("It was replayed.")

    runtime = boot(["Done."], tools=[script(note), note])
    session = runtime.session("s")
    (item,) = session.resume_sync().pending
    assert (item.kind, item.arguments) == ("review", {"n": 2})
    runtime.inbox.resolve(item.id, "happened", revision=item.revision)
    assert statuses(session.resume_sync()) == [
        ("program", "failed"),
        ("note", "ok"),
        ("note", "ok"),
    ]
    told = results(runtime)[0].text
    assert "variables, is gone" in told
    assert '1. note {"n":1}: ok' in told
    assert log.read_text() == "12"


def test_a_read_may_call_only_reads(boot):
    sent = []
    body = lambda c: [attempt(c, "add", {"a": 1, "b": 1}), attempt(c, "send", {"to": "a"})]  # noqa: E731
    runtime = boot(tools=[script(body, effect="read"), add, mailer(sent, effect="write")])
    assert (runtime.session().call_sync("program").output, sent) == ([2, "denied"], [])


def test_inner_writes_are_checkpointed_and_undone_with_their_turn(boot, tmp_path):
    (folder := tmp_path / "work").mkdir()
    write = lambda c: attempt(c, "write_file", {"path": "a", "content": "1"})  # noqa: E731
    holder = script(write, name="holder", footprint=lambda: Footprint(writes=("b",)))
    session = boot(tools=[script(write), holder], workspace=folder).session()
    assert session.call_sync("holder").output == "denied"
    session.call_sync("program")
    assert (folder / "a").read_text() == "1"
    assert len(session.undo_plan().actions) == 1
    session.undo_sync()
    assert not (folder / "a").exists()


@pytest.mark.parametrize("text", ["", "line\n" * 20_000], ids=["empty", "long"])
def test_a_program_reads_a_file_whole_and_without_remarks(boot, tmp_path, text):
    (folder := tmp_path / "work").mkdir()
    (folder / "a").write_text(text)
    program = script(lambda c: c.call_sync("read_file", {"path": "a"}) == text)
    turn = boot(tools=[program], workspace=folder).session().call_sync(program)
    assert turn.output is True
    assert len(turn.actions[1].result) <= 16_000


def test_a_private_file_is_not_to_be_had_through_another_tool(boot, home, tmp_path):
    (folder := tmp_path / "work").mkdir()
    (folder / "pay.txt").write_text("salary")
    home.mkdir()
    (home / "policy.toml").write_text('[labels]\nprivate = ["pay.txt"]\n')
    program = script(lambda c: attempt(c, "read_file", {"path": "pay.txt"}))
    runtime = boot([call(program), "Done."], tools=[program], workspace=folder)
    runtime.session().run_sync("Go")
    assert results(runtime)[0].text == "denied"
    assert runtime.session().call_sync(program).actions[0].data_class == "private"


def test_what_a_tool_leaves_running_can_call_nothing(boot):
    kept, sent = [], []
    runtime = boot(tools=[script(kept.append), mailer(sent, effect="write")])
    runtime.session().call_sync("program")
    assert (attempt(kept[0], "send", {"to": "a"}), sent) == ("skipped", [])


def test_a_tool_that_ends_with_a_call_still_waiting_withdraws_it(boot):
    sent, asked = [], threading.Event()

    def body(context):
        context.link("call", {"tool": "send", "arguments": {"to": "a"}})
        asked.wait(60)

    runtime = boot(tools=[script(body), mailer(sent)])
    session = runtime.session()
    assert session.call_sync("program").status == "needs_approval"
    asked.set()
    wait_until(lambda: session.turns()[0].status == "completed")
    assert (runtime.inbox.list(), sent) == ([], [])


@pytest.mark.anyio
async def test_parallel_reads_each_ask_and_get_their_own_answers(boot):
    @tool(effect="read")
    async def form(context: ToolContext, field: str):
        return await context.ask([Question(text=field)])

    runtime = boot([[call(form, field="a"), call(form, field="b")], "Done."], tools=[form])
    session = runtime.session()
    turn = await session.run("Go")
    while turn.status == "needs_input":
        for item in turn.pending:
            answer = item.questions[0].text.upper()
            runtime.inbox.answer(item.id, [answer], revision=item.revision)
        turn = await session.resume()
    assert [each.text for each in results(runtime)] == ['["A"]', '["B"]']


def test_a_loop_that_ends_while_a_tool_waits_is_like_a_crash(boot):
    sent = []
    program = script(lambda c: c.call_sync("send", {"to": "a"}))
    runtime = boot([call(program), "Done."], tools=[program, mailer(sent)])
    session = runtime.session()
    assert asyncio.run(session.run("Go")).status == "needs_approval"
    turn = asyncio.run(session.resume())
    assert (statuses(turn), sent) == ([("program", "failed"), ("send", "skipped")], [])


def waiting(boot, **options):
    """A session whose script waits for an approval."""
    program = script(lambda c: attempt(c, "send", {"to": "a"}))
    runtime = boot([call(program), "Done."], tools=[program, mailer([])], **options)
    return runtime, runtime.session()


LEFT_OPEN = """
import sys
from stead import Runtime, ToolContext, tool
from stead.testing import ScriptedModel

send = tool(lambda: 0, name="send", effect="irreversible")

@tool(composite=True)
def program(context: ToolContext):
    context.call_sync("send")

runtime = Runtime(ScriptedModel(), tools=[program, send], home=sys.argv[1])
print(runtime.session().call_sync(program).status)
"""


def test_a_program_can_exit_while_a_tool_in_a_thread_waits(home):
    words = [sys.executable, "-c", LEFT_OPEN, home]
    ended = subprocess.run(words, capture_output=True, text=True, timeout=60, check=True)
    assert (ended.stdout, ended.stderr) == ("needs_approval\n", "")


@pytest.mark.anyio
async def test_a_sync_twin_does_not_wait_for_a_tool_on_the_loop_that_it_blocks(boot):
    runtime, session = waiting(boot)
    await session.run("Go")
    approve_all(runtime)
    with raises("session_busy", "event loop"):
        session.resume_sync()
    assert (await session.resume()).text == "Done."


def test_steering_ends_the_wait_before_the_next_resume_returns(boot):
    _, session = waiting(boot)
    session.run_sync("Go")
    session.steer("Do not.")
    assert statuses(session.resume_sync()) == [("program", "ok"), ("send", "skipped")]


def test_the_model_is_told_that_a_person_changed_an_inner_call(boot):
    runtime, session = waiting(boot)
    session.run_sync("Go")
    approve_all(runtime, arguments={"to": "b"})
    session.resume_sync()
    assert 'changed the arguments to {"to":"b"}' in results(runtime)[0].text


def test_the_time_budget_counts_a_tools_work_but_not_its_wait(boot):
    clock = FakeClock()

    def body(context):
        seen = [attempt(context, "send", {"to": "a"})]
        for _ in range(2):
            clock.advance(40)
            seen.append(attempt(context, "add", {"a": 1, "b": 1}))
        return seen

    tools = [script(body), add, mailer([])]
    runtime = boot([call("program")], tools=tools, clock=clock, budget=Budget(seconds=60))
    session = runtime.session()
    session.run_sync("Go")
    clock.advance(300)
    approve_all(runtime)
    turn = session.resume_sync()
    assert [each.status for each in turn.actions[1:]] == ["ok", "ok", "skipped"]
    assert turn.error.code == "budget_exhausted"


@pytest.mark.anyio
async def test_leaving_a_resume_stops_the_tool_that_it_took_over(boot):
    busy = asyncio.Event()

    @tool(composite=True)
    async def program(context: ToolContext):
        await context.call("send", {"to": "a"})
        busy.set()
        await asyncio.Event().wait()

    runtime = boot(tools=[program, mailer([])])
    session = runtime.session()
    await session.call(program)
    approve_all(runtime)
    resuming = asyncio.create_task(session.resume())
    await busy.wait()
    resuming.cancel()
    await asyncio.wait([resuming])
    assert session.turns()[0].status == "cancelled"


@pytest.mark.parametrize("cut_off", [False, True])
def test_private_data_in_inner_calls_neither_reaches_the_model_nor_jams_it(boot, cut_off):
    @tool(effect="read")
    def peek():
        note_private()
        return "salary"

    @tool(composite=True)
    async def program(context: ToolContext):
        with pytest.raises(CallFailed, match="withheld"):
            await context.call("peek")
        note_private()
        assert await context.call("add", {"a": 98765, "b": 1}) == 98766
        await context.call("send", {"to": "a"})

    tools = [program, peek, add, mailer([])]
    runtime = boot([call(program), "Done."], tools=tools)
    (item,) = runtime.session("s").run_sync("Go").pending
    if cut_off:
        runtime.close()
        runtime = boot(["Done."], tools=tools)
    else:
        runtime.inbox.reject(item.id, revision=item.revision)
    assert runtime.session("s").resume_sync().text == "Done."
    assert "2. add (private): ok" in results(runtime)[0].text
    assert "98765" not in repr(runtime.model_for().requests[-1].messages)


def test_a_passage_that_came_through_a_script_can_be_withdrawn(boot):
    revoked = []

    class Facts(Plugin):
        name = "facts"

        def setup(self, host):
            found = [Passage(text="Sam is ill.", ref="facts:1")]
            host.add_tool(tool(lambda: found, name="recall", effect="read"))
            host.track_passages(lambda about: revoked)

    program = script(lambda c: c.call_sync("recall").upper())
    runtime = boot([call(program), "Done.", "Again."], tools=[program], plugins=[Facts()])
    session = runtime.session()
    session.run_sync("Go")
    assert results(runtime)[0].text == "SAM IS ILL."
    revoked.append(Withdrawal(key="1", refs=("facts:1",)))
    session.run_sync("More")
    assert results(runtime)[0].text == "[Withdrawn by the user.]"


def test_the_review_of_a_deferred_tools_own_call_reaches_the_model(boot):
    flaky = tool(lambda: 1 / 0, name="flaky", effect="irreversible")
    program = script(lambda c: attempt(c, "flaky"), effect="irreversible", defer=True)
    runtime = boot(
        [call(program), "Later.", "Done."],
        tools=[program, flaky],
        policy=lambda action: "allow" if action.parent else None,
    )
    session = runtime.session()
    session.run_sync("Go")
    approve_all(runtime)
    (item,) = session.resume_sync().pending
    runtime.inbox.resolve(item.id, "happened", revision=item.revision)
    session.run_sync("And?")
    assert "found that it happened" in repr(runtime.model_for().requests[-1].messages)


@pytest.mark.anyio
async def test_the_deadline_of_a_read_stands_still_while_it_asks(boot):
    deadlines, held = [], asyncio.Event()

    @tool(effect="read")
    async def form(context: ToolContext):
        asking = asyncio.create_task(context.ask([Question(text="Name?")]))
        await held.wait()
        deadlines.append(anyio.current_effective_deadline())
        await asking
        deadlines.append(anyio.current_effective_deadline())

    runtime = boot([call(form), "Done."], tools=[form], budget=Budget(seconds=100))
    session = runtime.session()
    (item,) = (await session.run("Go")).pending
    held.set()
    await asyncio.sleep(0)
    runtime.inbox.answer(item.id, ["Sam"], revision=item.revision)
    await session.resume()
    assert deadlines[0] == float("inf") > deadlines[1]
