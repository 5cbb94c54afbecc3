import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from stead.testing import throwaway_runtime
from stead.workspace import survivors
from support import forks
from support.kit import longer_each_time, open_files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for processes in /proc")

# A plain child, one that ignores polite signals, and one in a process group of its own.
FAMILY = """
sleep 300 & echo $! >> pids
(trap '' TERM HUP INT; exec sleep 300) & echo $! >> pids
bash -c 'set -m; sleep 300 & echo $! >> pids'
echo $$ >> pids; touch ready
"""
DAEMON = "setsid sh -c 'echo $$ > d; mv d daemon; exec sleep 300' & until [ -e daemon ]; do :; done"

RUN_AND_BE_KILLED = """
import sys
from stead import Runtime
from stead.testing import ScriptedModel

with Runtime(ScriptedModel(), home=sys.argv[1], workspace=sys.argv[2]) as runtime:
    session = runtime.session("doomed")
    arguments = {"command": sys.argv[3], "unconfined": sys.argv[4] == "True"}
    [item] = session.call_sync("shell", arguments).pending
    runtime.inbox.approve(item.id, revision=item.revision)
    session.resume_sync()
"""


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def living_family(folder):
    pids = (folder / "pids").read_text().split()
    assert len(pids) == 4
    return [pid for pid in pids if alive(pid)]


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def run(session, runtime, command, unconfined):
    turn = session.call_sync("shell", {"command": command, "unconfined": unconfined})
    if not unconfined:
        return turn
    runtime.inbox.approve(turn.pending[0].id, revision=turn.pending[0].revision)
    return session.resume_sync()


@pytest.fixture(params=[False, True], ids=["confined", "unconfined"])
def unconfined(request):
    return request.param


@pytest.fixture
def shell(call, unconfined):
    def shell(command, **options):
        return call("shell", command=command, unconfined=unconfined, **options).actions[0].result

    return shell


@pytest.fixture
def daemon(folder):
    """Give the pid of the process that DAEMON started, and end it after the test."""
    yield lambda: int((folder / "daemon").read_text())
    os.kill(int((folder / "daemon").read_text()), signal.SIGKILL)


@pytest.fixture
def crash(tmp_path, folder, unconfined):
    def crash(command):
        arguments = [sys.executable, "-c", RUN_AND_BE_KILLED, tmp_path / "home", folder, command]
        with forks.popen([*arguments, str(unconfined)]) as process:
            try:
                wait_until((folder / "ready").exists)
            finally:
                process.kill()

    return crash


def test_the_exit_code_comes_first_and_then_both_streams(shell, folder):
    assert shell("pwd; echo oops >&2; echo end; exit 3") == f"Exit code 3.\n{folder}\noops\nend\n"
    assert shell("no-such-program").startswith("Exit code 127.")
    assert shell("kill -KILL $$").startswith("Exit code 137 (killed by signal 9).")
    assert shell("kill -TERM $$").startswith("Exit code 143 (killed by signal 15).")


def test_a_command_has_no_input_and_no_terminal(shell):
    assert shell("cat") == "Exit code 0. There was no output."
    assert shell("cut -d' ' -f7 /proc/$$/stat") == "Exit code 0.\n0\n"


def test_a_command_has_no_children_that_it_did_not_start(shell):
    assert "ChildProcessError" in shell(f"exec {sys.executable} -c 'import os; os.wait()'")


def test_a_command_inherits_no_descriptors_and_leaks_none(shell, tmp_path):
    shell("true")
    with (tmp_path / "ours").open("w") as ours:
        os.set_inheritable(ours.fileno(), True)
        before = open_files()
        assert shell("ls /proc/$$/fd; true") == "Exit code 0.\n0\n1\n2\n"
        wait_until(lambda: not open_files() - before)


def test_provider_keys_are_not_passed_on_even_unconfined(folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    monkeypatch.setenv("COLOUR", "green")
    with throwaway_runtime(workspace=folder) as runtime:
        turn = run(runtime.session(), runtime, "echo ${OPENAI_API_KEY-unset} $COLOUR", True)
    assert turn.text == "Exit code 0.\nunset green\n"


def test_long_output_is_kept_whole_behind_a_preview_of_its_head_and_tail(call):
    turn = call("shell", command="seq 100000")
    assert turn.text.split()[3:] == [str(number) for number in range(1, 100_001)]
    shown = turn.actions[0].result
    assert shown.startswith("Exit code 0.\n1\n2\n")
    assert shown.endswith("99999\n100000\n")
    assert len(shown) <= 16_000


@pytest.mark.parametrize(
    ("command", "limit", "status"),
    [("true", 60, "ok"), ("exit 3", 60, "failed"), ("sleep 30", 0.2, "failed")],
)
def test_only_a_command_that_exits_with_zero_counts_as_a_success(call, command, limit, status):
    assert call("shell", command=command, timeout=limit).actions[0].status == status


def test_output_that_is_not_text_does_no_harm(shell):
    assert shell(r"printf 'a\377b'") == "Exit code 0.\na\ufffdb"


def test_endless_output_ends_the_command(shell, folder):
    verdict = shell(FAMILY + "yes").partition("\n")[0]
    assert "its output passed the limit" in verdict
    assert "may have partly run" in verdict
    assert living_family(folder) == []


def test_the_time_limit_ends_the_command_and_keeps_its_output(shell, folder):
    for limit in longer_each_time(0.5):
        text = shell(f": > pids; echo so far{FAMILY}wait", timeout=limit)
        if (folder / "ready").exists():
            break
    assert text.endswith(f"the time limit of {limit:g} s. It may have partly run.\nso far\n")
    assert living_family(folder) == []


def test_background_children_neither_delay_the_result_nor_outlive_it(shell, folder):
    assert shell(FAMILY + "echo done") == "Exit code 0.\ndone\n"
    assert living_family(folder) == []


@pytest.mark.parametrize("unconfined", [True])
def test_a_daemon_that_holds_the_pipe_does_not_delay_the_result(shell, daemon):
    assert shell(DAEMON + "; echo done") == "Exit code 0.\ndone\n"
    assert alive(daemon())


@pytest.mark.parametrize("command", [" ", "a\0b", "#" * 100_001], ids=["empty", "NUL", "long"])
def test_a_command_that_cannot_start_is_a_plain_failure(refuse, command):
    assert "The command did not start" in refuse("shell", command=command)


@pytest.mark.parametrize("timeout", [0, 3601])
def test_a_timeout_out_of_range_is_refused(refuse, timeout):
    assert "timeout" in refuse("shell", command="true", timeout=timeout)


def test_cancelling_ends_every_process(runtime, folder, unconfined):
    session = runtime.session()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, session, runtime, FAMILY + "wait", unconfined)
        wait_until((folder / "ready").exists)
        session.cancel()
        turn = running.result()
    assert living_family(folder) == []
    assert turn.status == "needs_review"
    assert "processes have ended" in turn.pending[0].reason


@pytest.mark.parametrize("first", ["", "trap '' TERM; kill 0"], ids=["plain", "after kill 0"])
def test_every_process_ends_when_the_runtime_is_killed(crash, runtime, folder, first):
    crash(first + FAMILY + "wait")
    wait_until(lambda: not living_family(folder))
    turn = runtime.session("doomed").resume_sync()
    assert turn.status == "needs_review"
    assert "processes have ended" in turn.pending[0].reason
    assert living_family(folder) == []


@pytest.mark.parametrize("unconfined", [True])
def test_a_process_that_survives_a_crash_is_named_and_left_alone(crash, runtime, daemon):
    crash(DAEMON + "; touch ready; sleep 300")
    [review] = runtime.session("doomed").resume_sync().pending
    assert f"may still be running (pid {daemon()})" in review.reason
    assert alive(daemon())


def test_without_proc_nothing_is_said_to_have_ended(crash, runtime, monkeypatch):
    crash("touch ready; sleep 300")
    monkeypatch.setattr(survivors, "process_ids", list)
    [review] = runtime.session("doomed").resume_sync().pending
    assert "may still be running: Stead cannot check" in review.reason
