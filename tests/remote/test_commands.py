"""The `ssh` tool, against a real server."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from select import select

import pytest

from stead.remote import exchange, scripts
from support import forks
from support.kit import approve_all, longer_each_time, wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These look into /proc.")

# A child, and another in a process group of its own, which ignores polite signals.
FAMILY = """
sleep 300 & echo $! >>pids
set -m; (trap '' HUP TERM; sleep 300) & echo $! >>pids; set +m
echo $$ >>pids; touch ready
"""


def approved(runtime, command, **arguments):
    session = runtime.session()
    session.call_sync("ssh", {"host": "box", "command": command, **arguments})
    approve_all(runtime)
    return session


def run(runtime, command, **arguments):
    """Return the action's status and its whole result."""
    turn = approved(runtime, command, **arguments).resume_sync()
    return turn.actions[0].status, turn.text or turn.actions[0].result


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def living(remote):
    pids = (remote / "pids").read_text().split()
    assert len(pids) == 3
    return [pid for pid in pids if alive(pid)]


def children(pid):
    files = Path(f"/proc/{pid}/task").glob("*/children")
    return [child for file in files for child in file.read_text().split()]


def test_a_command_runs_in_the_hosts_folder_with_no_input_and_no_terminal(reach, remote):
    before = children(os.getpid())
    command = "pwd; cat; echo oops >&2; cut -d' ' -f7 /proc/$$/stat; ls /proc/$$/fd; true"
    with reach() as runtime:
        assert run(runtime, command) == ("ok", f"Exit code 0.\n{remote}\noops\n0\n0\n1\n2\n")
    assert set(children(os.getpid())) <= set(before)


def test_a_commands_own_255_is_a_known_failure(reach):
    assert run(reach(), "printf no; exit 255") == ("failed", "Exit code 255.\nno")


def test_a_command_that_kills_its_parent_is_not_called_a_success(reach):
    status, text = run(reach(), "echo so far; kill -KILL $PPID")
    assert (status, text.splitlines()[-1]) == ("failed", "so far")
    assert "may have partly run" in text


@pytest.mark.parametrize("shell", ["dash", "zsh", "tcsh", "fish", "busybox"])
def test_any_login_shell_passes_a_command_on_unchanged(reach, sshd, shell, tmp_path):
    if not (program := shutil.which(shell)):
        pytest.skip(f"{shell} is not installed.")
    if shell == "busybox":  # Then there is no bash either, as on a router.
        subprocess.run([program, "--install", "-s", tmp_path], check=True)
        program = f"env PATH={tmp_path} sh"
    key = sshd.authorise(shell, f'printf Welcome; exec {program} -c "$SSH_ORIGINAL_COMMAND"')
    runtime = reach(identity=key)
    text = 'it\'s "$HOME" `x` !! \\n \\0101 \\c %s 北京\n\ttwo\n'
    assert run(runtime, f"cat <<'END'\n{text}END") == ("ok", f"Exit code 0.\n{text}")
    assert "was stopped" in run(runtime, "sleep 300", timeout=0.2)[1]


def test_the_longest_command_runs_and_a_longer_one_does_not(reach):
    runtime = reach()
    assert run(runtime, "echo ok #".ljust(100_000, "'")) == ("ok", "Exit code 0.\nok\n")
    assert "100,000 bytes" in run(runtime, "#" * 100_001)[1]


def test_the_time_limit_ends_every_process_and_keeps_the_output(reach, remote):
    runtime = reach()
    for limit in longer_each_time(1):
        status, text = run(runtime, f": >pids; echo so far{FAMILY}wait", timeout=limit)
        if (remote / "ready").exists():
            break
    assert status == "failed"
    assert f"time limit of {limit} s. It may have partly run.\nso far\n" in text
    wait_until(lambda: not living(remote))


def test_endless_output_ends_the_command(reach, remote):
    assert "its output passed the limit" in run(reach(), FAMILY + "yes")[1]
    wait_until(lambda: not living(remote))


def test_background_children_do_not_outlive_the_result(reach, remote):
    assert run(reach(), FAMILY + "echo done") == ("ok", "Exit code 0.\ndone\n")
    wait_until(lambda: not living(remote))


def test_a_process_that_escapes_the_time_limit_makes_the_outcome_unknown(
    reach, remote, monkeypatch
):
    monkeypatch.setattr(exchange, "_TIME_TO_DIE", 0.3)
    runtime, command = reach(), "setsid sh -c 'echo $$ >p; mv p pid; exec sleep 60' & wait"
    for limit in longer_each_time(1):
        turn = approved(runtime, command, timeout=limit).resume_sync()
        if (remote / "pid").exists():
            break
    [review] = turn.pending
    os.kill(int((remote / "pid").read_text()), signal.SIGKILL)
    assert "was not seen to stop" in review.reason


def test_cancelling_ends_every_process(reach, remote):
    session = approved(reach(), FAMILY + "wait")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.resume_sync)
        wait_until((remote / "ready").exists)
        session.cancel()
        assert running.result().status == "needs_review"
    wait_until(lambda: not living(remote))


def test_a_connection_lost_midway_is_unknown_and_ends_the_command(reach, remote, relay):
    session = approved(reach(port=relay.port), FAMILY + "wait")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.resume_sync)
        wait_until((remote / "ready").exists)
        relay.cut()
        [review] = running.result().pending
    assert (review.kind, "was lost after it began" in review.reason) == ("review", True)
    wait_until(lambda: not living(remote))


def test_a_command_ends_even_if_the_server_never_notices_the_loss(
    reach, remote, relay, monkeypatch
):
    monkeypatch.setattr(scripts, "_SLACK_SECONDS", 0)
    monkeypatch.setattr(exchange, "_TIME_TO_DIE", 0.2)
    session = approved(reach(port=relay.port), FAMILY + "wait", timeout=2)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.resume_sync)
        wait_until((remote / "ready").exists)
        relay.frozen = True
        assert running.result().status == "needs_review"
    wait_until(lambda: not living(remote))


DOOMED = """
import json, sys
from stead import Runtime
from stead.remote import SSH
from stead.testing import ScriptedModel

runtime = Runtime(ScriptedModel(), plugins=[SSH({"box": json.loads(sys.argv[1])})])
session = runtime.session()
[item] = session.call_sync("ssh", {"host": "box", "command": sys.argv[2]}).pending
runtime.inbox.approve(item.id, revision=item.revision)
session.resume_sync()
"""


def kill_a_runtime(host, *, once):
    """Return the local processes that it had started."""
    words = [sys.executable, "-c", DOOMED, json.dumps(host, default=str), FAMILY + "wait"]
    with forks.popen(words) as process:
        try:
            wait_until(lambda: once() and len(children(process.pid)) == 2)
            return children(process.pid)
        finally:
            process.kill()


def test_both_sides_end_when_the_runtime_is_killed(sshd, remote):
    local = kill_a_runtime(sshd.host(folder=remote), once=(remote / "ready").exists)
    wait_until(lambda: not living(remote) and not any(map(alive, local)))


def test_an_ssh_that_is_still_connecting_ends_with_the_runtime(sshd):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        host = sshd.host(port=mute.getsockname()[1])
        kill_a_runtime(host, once=lambda: select([mute], [], [], 0)[0])
        with mute.accept()[0] as connection:
            connection.settimeout(10)  # Left alone, ssh waits longer than this for a greeting.
            assert b"".join(iter(lambda: connection.recv(999), b""))[:4] in (b"", b"SSH-")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("closed port", "Connection refused"),
        ("wrong key", "Permission denied"),
        ("unknown host", "Host key verification failed"),
        ("changed host", "Host key verification failed"),
        ("missing file", "not a readable file"),
        ("no sh", "only git here"),
        ("no folder", "folder cannot be entered"),
    ],
)
def test_failing_to_get_there_is_a_plain_failure(reach, sshd, remote, tmp_path, fault, said):
    lax, known, name = tmp_path / "config", tmp_path / "known", fault.replace(" ", "-")
    lax.write_text(
        (sshd.folder / "config").read_text()
        + "StrictHostKeyChecking no\nNoHostAuthenticationForLocalhost yes\n"
    )
    other = sshd.key(name)
    known.write_text(recorded := f"test-server {other}" if fault == "changed host" else "")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fields = {
            "closed port": {"port": closed.getsockname()[1]},
            "wrong key": {"identity": sshd.folder / name},
            "missing file": {"identity": tmp_path / "gone"},
            "no sh": {"identity": sshd.authorise(f"{name}-forced", "echo only git here")},
            "no folder": {"folder": str(remote / "gone")},
        }.get(fault, {"known_hosts": known})
        status, text = run(reach(config=lax, **fields), f"touch '{remote}/ran'")
    assert (status, said in text) == ("failed", True), text
    assert (list(remote.iterdir()), known.read_text()) == ([], recorded)


def test_a_host_that_never_answers_is_a_plain_failure(reach, monkeypatch):
    monkeypatch.setattr(exchange, "_SIGN_IN_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        status, text = run(reach(port=mute.getsockname()[1]), "true")
    assert (status, "did not answer in time" in text) == ("failed", True)


def test_an_ssh_in_the_workspace_is_never_run(reach, tmp_path, monkeypatch):
    (work := tmp_path / "work").mkdir()
    (work / "ssh").write_text(f"#!/bin/sh\n: >{tmp_path}/ran\n")
    (work / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(work))
    assert "`ssh` is not installed" in run(reach(workspace=work), "true")[1]
    assert not (tmp_path / "ran").exists()


def test_the_users_config_is_used_but_cannot_turn_on_forwarding(reach, sshd, tmp_path):
    (odd := tmp_path / "100% odd").mkdir()
    files = {name: shutil.copy(sshd.folder / name, odd) for name in ("identity", "known_hosts")}
    with subprocess.Popen(
        ["ssh-agent", "-D", "-a", tmp_path / "a"], stdout=subprocess.DEVNULL
    ) as agent:
        try:
            wait_until((tmp_path / "a").exists)
            (tmp_path / "config").write_text(
                f"Host alias\nHostName 127.0.0.1\nPort {sshd.port}\nIdentityAgent {tmp_path}/a\n"
                f"ForwardAgent yes\nRemoteForward {tmp_path}/forwarded {tmp_path}/a\n"
                f"PermitLocalCommand yes\nLocalCommand touch {tmp_path}/forwarded\n"
                "RequestTTY force\nRemoteCommand false\nStdinNull yes\n"
                + (sshd.folder / "config").read_text()
            )
            runtime = reach(destination="alias", port=None, config=tmp_path / "config", **files)
            assert run(runtime, "echo ${SSH_AUTH_SOCK-none}") == ("ok", "Exit code 0.\nnone\n")
        finally:
            agent.terminate()
    assert not (tmp_path / "forwarded").exists()
