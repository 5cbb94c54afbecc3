import asyncio
import sys
import threading

import anyio
import pytest

from stead import Config, Runtime, ToolContext, tool
from stead.daemon import Daemon, faults, is_running, shifts, status
from stead.graphs.definition import Agent, Each, Wait
from stead.runtime.backstage import Lodging, Resident
from stead.subagents import Subagents
from stead.testing import FakeClock, call
from support import forks
from support.graphs import node, start, use
from support.jobs import Post, heads, work
from support.kit import add, approve_all, mailer, raises


def send_then_end(request):
    return "Done." if len(request.messages) > 1 else call("send", to="sam")


def status_of(runtime, name):
    return runtime.sessions(name=name)[0].status


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.005)


class Dutiful(Resident):
    name = "dutiful"

    def __init__(self, *duties):
        self.duties = duties

    def _move_in(self, backstage):
        return Lodging(duties=[lambda once, duty=duty: duty() for duty in self.duties])

    def setup(self, host):
        pass


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(shifts, "TICK", 0.01)
    monkeypatch.setattr(shifts, "COURTESY", 0.01)


def test_it_carries_on_decided_and_queued_sessions_but_not_paused_ones(boot):
    runtime = boot(send_then_end, tools=[mailer(sent := [])])
    runtime.session("decided").run_sync("Go")
    approve_all(runtime)
    runtime.session("queued").queue.add("Go")
    (paused := runtime.session("paused")).queue.pause()
    paused.queue.add("Go")

    assert work(runtime) == ()
    found = [status_of(runtime, each) for each in ("decided", "queued", "paused")]
    assert (found, sent) == (["completed", "needs_approval", "queued"], ["sam"])


def test_it_fires_the_timers_of_approvals_and_of_runs(boot):
    runtime = boot(send_then_end, tools=[add, mailer([])], clock=FakeClock(), approval_timeout=60)
    runtime.session("s").run_sync("Go")
    run = start(runtime, node("nap", Wait(seconds=100)), node("sum", use("add", a=1, b=2), "nap"))
    work(runtime)
    assert runtime.runs.get(run).status == "waiting"
    work(runtime, 100)
    assert (runtime.runs.get(run).status, status_of(runtime, "s")) == ("completed", "completed")


def test_a_runs_session_moves_only_with_its_run(boot):
    runtime = boot(send_then_end, tools=[mailer(sent := [])])
    runtime.runs.resume_sync(run := start(runtime, node("a", Agent(prompt="Go"))))
    runtime.runs.pause(run)
    approve_all(runtime)
    assert (work(runtime), sent) == ((), [])
    runtime.runs.pause(run, False)
    work(runtime)
    assert (runtime.runs.get(run).status, sent) == ("completed", ["sam"])


def test_a_delegation_moves_through_its_parent(boot):
    script = [
        call("delegate", tasks=[{"task": "Mail Sam"}]),
        call("send", to="sam"),
        "Sent.",
        "Ok.",
    ]
    runtime = boot(script, tools=[mailer(sent := [])], plugins=[Subagents()])
    assert runtime.session("s").run_sync("Go").status == "needs_approval"
    approve_all(runtime)
    assert (work(runtime), sent, status_of(runtime, "s")) == ((), ["sam"], "completed")


def test_work_that_needs_a_programs_deps_is_left_to_that_program(boot):
    @tool(effect="irreversible")
    def send(context: ToolContext, to: str) -> None:
        """Send it."""
        context.deps.append(to)

    runtime, sent = boot(send_then_end, tools=[send]), []
    runtime.session("s").run_sync("Go", deps=sent)
    runtime.runs.resume_sync(run := start(runtime, node("a", use("send", to="ann"))), deps=sent)
    approve_all(runtime)
    before = heads(runtime)

    left = {(each.subject, each.code) for each in work(runtime)}
    assert (left, heads(runtime)) == ({("session s", "needs_deps"), (run, "needs_deps")}, before)
    runtime.session("s").resume_sync(deps=sent)
    assert sent == ["sam"]


def test_a_run_that_was_given_deps_before_any_tool_needed_them_is_left_too(boot):
    runtime = boot(clock=FakeClock())
    runtime.runs.resume_sync(start(runtime, node("nap", Wait(seconds=100))), deps=[])
    assert [each.code for each in work(runtime, 100)] == ["needs_deps"]


def test_without_the_shells_key_it_fails_only_jobs_and_leaves_the_rest_to_that_shell(home):
    clock, post = FakeClock(), Post()
    with Runtime("openai:m", home=home, environ={}, plugins=[post], clock=clock) as keyless:
        keyless.session("s").queue.add("Go")
        run = start(keyless, node("rows", Each(over=[1], node=node("row", Agent(prompt="Go")))))
        plain = start(keyless, node("nap", Wait(seconds=0)))
        keyless.jobs.add("Hi", every="1h", to="post.box:sam")

        left = {each.subject: each.code for each in work(keyless, 3600)}
        assert left == dict.fromkeys(["session s", run], "model_key_missing")
        assert [keyless.runs.get(e).status for e in (run, plain)] == ["queued", "completed"]
        assert "stead secrets set" in post.sent[0][1]


@pytest.mark.anyio
async def test_its_status_names_what_the_asker_has_and_it_lacks(boot, home):
    running = asyncio.create_task((daemon := Daemon(runtime := boot())).run())
    await until(lambda: status(runtime).pid)
    shell = {"OLLAMA_HOST": "127.0.0.1", "XAI_API_KEY": "for-no-model-in-use"}
    with Runtime("ollama:m", home=home, environ=shell, tools=[add], policy=print) as asker:
        assert status(asker).lacks == ("OLLAMA_HOST", "the tool add", "policy=")
    assert status(runtime).lacks == ()
    daemon.stop()
    await running


@pytest.mark.anyio
async def test_what_it_cannot_run_is_reported_once_and_stops_nothing_else(
    boot, quick, caplog, monkeypatch
):
    async def failing():
        rounds.append("failing")
        raise ValueError("hunter2-hunter2")

    async def sound():
        rounds.append("sound")

    monkeypatch.setattr(faults, "FIRST_WAIT", 0.02)
    boot(tools=[add]).session("theirs").queue.add("Go")
    rounds, plugins = [], [Dutiful(failing, anyio.sleep_forever, sound)]
    runtime = boot(["Done."], plugins=plugins, secrets={"key": "hunter2-hunter2"})
    runtime.session("ours").queue.add("Go")
    running = asyncio.create_task((daemon := Daemon(runtime)).run())
    await until(lambda: rounds.count("failing") > 3 and status_of(runtime, "ours") == "completed")
    await until(lambda: len(status(runtime).faults) == 2)
    daemon.stop()

    left = {each.subject: each.code for each in (await running).faults}
    assert left == {"session theirs": "session_incompatible", "plugin dutiful": "internal_error"}
    assert (caplog.text.count("Left alone"), "hunter2" in caplog.text) == (2, False)
    assert rounds.count("sound") > rounds.count("failing")


@pytest.mark.anyio
async def test_it_takes_on_only_so_much_and_parks_turns_when_it_is_cancelled(boot, quick):
    runtime = boot(lambda _: anyio.sleep_forever())
    for name in "abc":
        runtime.session(name).queue.add("Go")
    running = asyncio.create_task(Daemon(runtime, concurrency=2).run())
    await until(lambda: len(runtime.model_for().requests) == 2)
    assert len(status(runtime).working) == 2
    running.cancel()
    await asyncio.wait([running])

    assert not is_running(runtime)
    await Daemon(boot(lambda _: "Done.")).run(once=True)
    assert [(e.status, e.turns) for e in runtime.sessions()] == [("completed", 1)] * 3


@pytest.mark.anyio
async def test_long_work_keeps_no_job_waiting(boot, quick):
    runtime = boot(lambda _: anyio.sleep_forever(), clock=(clock := FakeClock()))
    runtime.session("long").queue.add("Go")
    runtime.jobs.add("Hi", every="1m")
    running = asyncio.create_task((daemon := Daemon(runtime, concurrency=1)).run())
    await until(lambda: runtime.model_for().requests)
    clock.advance(60)
    await until(lambda: len(runtime.model_for().requests) == 2)
    assert len(status(runtime).working) == 2
    daemon.stop()
    await running


@pytest.mark.anyio
async def test_it_leaves_a_turn_to_its_live_caller(boot):
    async def slowly(request):
        await released.wait()
        return "Done."

    released, runtime, other = anyio.Event(), boot(slowly), boot()
    turn = asyncio.create_task(runtime.session("s").run("Go"))
    await until(lambda: runtime.model_for().requests)
    assert (await Daemon(other).run(once=True)).faults == ()
    released.set()
    assert ((await turn).text, other.model_for().requests) == ("Done.", [])


@pytest.mark.anyio
async def test_an_idle_daemon_writes_nothing_is_alone_and_notices_new_settings(boot, quick, home):
    async def count():
        rounds.append(1)

    def files():
        found = [
            *home.glob("default/stead.db"),
            *home.glob("default/*-wal"),
            *home.glob(".*/*.json"),
        ]
        return {each: each.stat().st_mtime_ns for each in found}

    rounds, runtime = [], boot(send_then_end, plugins=[Dutiful(count)], tools=[mailer([])])
    runtime.jobs.add("Hi", every="1d")
    await runtime.session().run("Go")
    running = asyncio.create_task((daemon := Daemon(runtime)).run())
    await until(lambda: rounds)
    before = files()
    await until(lambda: len(rounds) > 10)
    assert (len(before), files()) == (3, before)

    with raises("daemon_running"):
        await Daemon(boot()).run()
    assert is_running(boot(profile="default")) > is_running(boot(profile="other"))
    assert not status(runtime).needs_restart
    Config(home).set("memory", False)
    assert status(runtime).needs_restart
    daemon.stop()
    await running


def test_looking_for_a_daemon_neither_keeps_one_from_starting_nor_sees_another_looker(boot):
    def look():
        while not done.is_set():
            is_running(runtime)
            done.wait(0.0001)

    runtime, done = boot(), threading.Event()
    (looker := threading.Thread(target=look)).start()
    try:
        assert not any(is_running(runtime) for _ in range(300))
        assert [work(runtime) for _ in range(20)] == [()] * 20
    finally:
        done.set()
        looker.join()


LETHAL = """
import os, sys
from stead import Runtime
from stead.daemon import Daemon
from stead.testing import ScriptedModel

def reply(request):
    return os._exit(9) if request.messages[0].parts[0].text == "Die" else "Done."

with Runtime(ScriptedModel(reply), home=sys.argv[1]) as runtime:
    print(*(f"{e.subject} {e.code}" for e in Daemon(runtime).run_sync(once=True).faults))
"""


def test_work_that_kills_the_process_is_not_resumed_for_ever_and_the_rest_gets_done(boot, home):
    runtime = boot()
    runtime.session("lethal").queue.add("Die")
    runtime.session("bystander").queue.add("Go")
    ends = [forks.run([sys.executable, "-c", LETHAL, home], capture_output=True) for _ in range(4)]

    assert [each.returncode for each in ends] == [9, 9, 9, 0]
    assert ends[-1].stdout.strip() == b"session lethal kills_daemon"
    assert status_of(runtime, "bystander") == "completed"
