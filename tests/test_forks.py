"""The tests' forked processes cannot be told from spawned ones in what the tests rely on."""

import os
import signal
import subprocess
import sys

import pytest

from support import forks

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere nothing is forked")

PROGRAM = """
import atexit, os, signal, sys
atexit.register(print, "at exit")
print(__name__, sys.argv, sys.path, os.getcwd(), os.environ["GIVEN"], sys.stdin.read())
print(os.listdir("/proc/self/fd"), [signal.getsignal(n) for n in range(1, 32)], file=sys.stderr)
os.system("echo $GIVEN $PYTEST_CURRENT_TEST >&2")
sys.exit(7)
"""


@pytest.mark.parametrize("words", [["-c", PROGRAM], ["-m", "program"], ["program.py"]])
def test_a_fork_sees_and_does_what_a_spawned_process_does(tmp_path, words):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, *words, "a b", "é"]
    environment = os.environ | {"GIVEN": "ü", "PYTHONPATH": str(tmp_path / "more")}
    options = {"cwd": tmp_path, "env": environment, "capture_output": True}
    forked, spawned = (
        each.run(command, input=b"piped", check=False, **options) for each in (forks, subprocess)
    )
    assert (vars(forked), forked.returncode) == (vars(spawned), 7)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_fork_has_its_own_id_and_dies_of_a_signal(number):
    program = "import os, time; print(os.getpid(), flush=True); time.sleep(100)"
    with forks.popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert (int(process.stdout.readline()), process.poll()) == (process.pid, None)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.01)
        process.send_signal(number)
        assert process.wait() == -number


def test_forks_have_stead_imported_and_differ_in_their_hash_seeds():
    command = [sys.executable, "-c", "import sys; sys.modules['stead']; print(hash('a'))"]
    first, second = (forks.run(command, capture_output=True, check=True).stdout for _ in "12")
    assert first != second or "PYTHONHASHSEED" in os.environ


def test_what_python_reads_as_it_starts_gets_a_spawned_process():
    command = [sys.executable, "-c", "import sys; print(sys.stdout.encoding)"]
    ended = forks.run(command, env=os.environ | {"PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert ended.stdout == b"ascii\n"


def test_a_sitecustomize_is_run(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('first')")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    ended = forks.run([sys.executable, "-c", ""], env=environment, capture_output=True)
    assert ended.stdout == b"first\n"
