"""Real processes, killed with SIGKILL."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest

from stead import Runtime
from stead.testing import ScriptedModel
from support import forks
from support.invariants import check_pairing
from support.kit import approve_all, wait_until

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")

VICTIM = Path(__file__).with_name("victim.py")
COMMITS = 18
UNSAFE = ("write", "send", "pay")


def start(folder, *arguments, **flags):
    return forks.popen(
        [sys.executable, VICTIM, folder, *arguments],
        env=os.environ | dict.fromkeys(flags, "1"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process):
    with process:
        printed = process.stdout.read()
    assert process.returncode == 0
    return json.loads(printed)


def die(folder, *arguments, **flags):
    with start(folder, *arguments, **flags) as process:
        assert process.wait() == -signal.SIGKILL


def lines(path):
    return path.read_text().splitlines() if path.exists() else []


def runs(folder):
    return Counter(line.split()[0] for line in lines(folder / "effects"))


def check_recovery(folder, turn):
    """No unsafe action ran twice, every status is true, and no committed event is lost."""
    assert (turn["status"], turn["text"], len(turn["actions"])) == ("completed", "finished", 7)
    effects = lines(folder / "effects")
    assert all(runs(folder)[name] <= 1 for name in UNSAFE)
    for action in turn["actions"]:
        ran = f"{action['tool']} {action['id']}" in effects
        assert action["status"] == ("ok" if ran else "failed")
        assert ran or action["tool"] in UNSAFE
    assert {line.split()[1] for line in effects} <= {action["id"] for action in turn["actions"]}
    with Runtime(ScriptedModel(), home=folder) as runtime:
        session = runtime.session("s")
        stored = {event.hash for event in runtime.ledger.events(session.id)}
        assert set(lines(folder / "committed")) <= stored
        assert (len(session.turns()), runtime.inbox.list(), runtime.diagnose().ok) == (1, [], True)
        check_pairing(session.messages())


def test_the_kills_below_cover_every_commit_of_the_turn(tmp_path):
    turn = finish(start(tmp_path, "everything"))
    check_recovery(tmp_path, turn)
    assert turn["commits"] == COMMITS


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("commit", range(1, COMMITS + 1))
def test_a_kill_at_any_commit_repeats_nothing_unsafe_and_loses_nothing(tmp_path, when, commit):
    die(tmp_path, "everything", f"{when}:{commit}")
    check_recovery(tmp_path, finish(start(tmp_path, "everything")))


@pytest.mark.parametrize("commit", [1, 2, 3])
def test_a_kill_during_recovery_is_no_worse(tmp_path, commit):
    die(tmp_path, "everything", "inside:send")
    die(tmp_path, "everything", f"after:{commit}")
    check_recovery(tmp_path, finish(start(tmp_path, "everything")))


@pytest.mark.parametrize("name", ["read", "upsert", *UNSAFE])
def test_after_a_kill_inside_a_tool_only_a_safe_one_runs_again(tmp_path, name):
    die(tmp_path, name, f"inside:{name}")
    turn = finish(start(tmp_path, name))
    expected = (["needs_review", "completed"], 1) if name in UNSAFE else (["completed"], 2)
    assert (turn["seen"], runs(tmp_path)[name]) == expected
    assert len(set(lines(tmp_path / "effects"))) == 1


def test_a_tool_that_always_kills_the_process_stops_being_resumed(tmp_path):
    for _ in range(3):
        die(tmp_path, "read", "inside:read")
    turn = finish(start(tmp_path, "read", "inside:read", DECIDE_NOTHING=True))
    assert (turn["status"], runs(tmp_path)["read"]) == ("needs_review", 3)
    assert "started 3 times" in turn["pending"][0]["reason"]


def test_an_interrupted_model_call_is_repeated_with_its_usage_unknown(tmp_path):
    die(tmp_path, "chat", "inside:model")
    turn = finish(start(tmp_path, "chat"))
    assert (turn["text"], turn["usage"]["complete"]) == ("finished", False)


@pytest.mark.parametrize(("kills", "flags"), [(1, {"NO_REPEATS": True}), (3, {})])
def test_an_interrupted_model_call_is_not_repeated_against_orders_or_for_ever(
    tmp_path, kills, flags
):
    for _ in range(kills):
        die(tmp_path, "chat", "inside:model", **flags)
    assert finish(start(tmp_path, "chat"))["error"]["code"] == "model_interrupted"


@pytest.fixture
def approved(tmp_path):
    finish(start(tmp_path, "send", DECIDE_NOTHING=True))
    with Runtime(ScriptedModel(), home=tmp_path) as runtime:
        approve_all(runtime)
        yield runtime


def race(folder, count, *arguments):
    processes = [
        start(folder, *arguments, WAIT_FOR_STDIN=1, DECIDE_NOTHING=1) for _ in range(count)
    ]
    for process in processes:
        assert process.stdout.readline() == "ready\n"
    for process in processes:
        process.stdin.close()
    return processes


def test_processes_that_resume_at_once_run_the_tool_once(tmp_path, approved):
    turns = [finish(process) for process in race(tmp_path, 4, "send")]
    assert ([turn["text"] for turn in turns], runs(tmp_path)) == (["finished"] * 4, {"send": 1})


def test_processes_that_recover_at_once_open_one_review(tmp_path, approved):
    die(tmp_path, "send", "inside:send")
    turns = [finish(process) for process in race(tmp_path, 3, "send")]
    assert [turn["status"] for turn in turns] == ["needs_review"] * 3
    assert (len(approved.inbox.list()), runs(tmp_path)) == (1, {"send": 1})


def test_a_process_that_arrives_mid_tool_waits_and_calls_nothing_unknown(tmp_path, approved):
    first = start(tmp_path, "send", "hold:send")
    wait_until(lambda: runs(tmp_path))
    [second] = race(tmp_path, 1, "send")
    time.sleep(0.5)  # Room for the second to do wrong. Nothing depends on how long it is.
    assert (second.poll(), approved.inbox.list()) == (None, [])
    (tmp_path / "release").touch()
    assert [finish(process)["seen"] for process in (first, second)] == [["completed"]] * 2
    assert runs(tmp_path) == {"send": 1}


def test_a_forked_child_does_not_keep_a_dead_parents_lease(tmp_path):
    die(tmp_path, "write", "inside:write", FORK_A_CHILD=True)
    wait_until(lambda: lines(tmp_path / "child"))
    try:
        turn = finish(start(tmp_path, "write", DECIDE_NOTHING=True))
    finally:
        os.kill(int(lines(tmp_path / "child")[0]), signal.SIGKILL)
    assert "may still be running" in turn["pending"][0]["reason"]


def test_a_worker_that_lost_its_lease_cannot_write_but_informs_the_review(tmp_path, approved):
    with start(tmp_path, "send", "hold:send") as stale:
        wait_until(lambda: runs(tmp_path))
        shutil.rmtree(locks := tmp_path / "default" / "stead.locks")
        locks.mkdir()
        assert finish(start(tmp_path, "send", DECIDE_NOTHING=True))["status"] == "needs_review"
        (tmp_path / "release").touch()
        assert stale.wait() == 1
    [item] = approved.inbox.list()
    assert (item.revision, "reported late (ok): send done" in item.reason) == (2, True)
    assert runs(tmp_path) == {"send": 1}
