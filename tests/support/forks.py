"""`subprocess` for Python programs, without the second that each takes to import Stead.

The process is real, with its own id, arguments, folder, environment, streams, signals and exit
code. But it is no child of the test, and Stead is already imported in it. So a test of start-up,
of what gets imported, or of an inherited umask or limit must use `subprocess` itself. So must one
that puts a fake in the place of a library that Stead always imports.
"""

import atexit
import functools
import inspect
import itertools
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

OPTIONS = {"stdin", "stdout", "stderr", "cwd", "env", "text", "encoding"}


def search_path(environment):
    return [each for each in environment.get("PYTHONPATH", "").split(os.pathsep) if each]


def read_at_start(environment):
    """The variables that it is too late to set in a fork."""
    names = "PYTHON", "LANG", "LC_", "LD_", "TZ"
    found = {name: value for name, value in environment.items() if name.startswith(names)}
    found.pop("PYTHON_KEYRING_BACKEND", None)
    if not any(any(Path(each).glob("sitecustomize*")) for each in search_path(environment)):
        found.pop("PYTHONPATH", None)
    return {"PYTHONUTF8": "1"} | found


USUAL = read_at_start(os.environ)
# Two servers take turns, so that one process and the next differ in their hash seeds.
TURNS = itertools.cycle(range(2))


@functools.cache
def server(_turn):
    ours, theirs = socket.socketpair()
    command = [sys.executable, Path(__file__).with_name("fork_server.py")]
    # With pipes, the streams that its children inherit assume neither a file nor a terminal.
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with theirs:
        process = subprocess.Popen(command, stdin=theirs, env=USUAL, cwd="/", **pipes)
    atexit.register(lambda: (ours.close(), process.kill(), process.communicate()))
    return ours, process


class Forked(subprocess.Popen):
    """Popen makes the pipes and talks through them. A server makes the process and waits for it."""

    def _execute_child(self, *arguments):
        given = inspect.signature(super()._execute_child).bind(*arguments).arguments
        names = "p2cread", "p2cwrite", "c2pread", "c2pwrite", "errread", "errwrite"
        ends = [given[name] for name in names]
        streams = [n if end == -1 else end for n, end in enumerate([ends[0], ends[3], ends[5]])]
        request = {
            "words": [os.fsdecode(word) for word in given["args"][1:]],
            "cwd": str(Path(given["cwd"] or ".").resolve(strict=True)),
            "path": search_path(environment_of(given)),
            "env": {k: os.fsdecode(v) for k, v in environment_of(given).items()},
        }
        control, process = server(next(TURNS))
        self._channel, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(control, [b"."], [theirs.fileno(), *streams])
            self._channel.sendall(json.dumps(request).encode() + b"\n")
            self.pid = int(self._channel.recv(11))
        except (ConnectionError, ValueError) as error:
            process.kill()
            raise RuntimeError(f"The fork server failed: {process.communicate()}") from error
        self._close_pipe_fds(*ends)

    def wait(self, timeout=None):
        if self.returncode is None:
            self._channel.settimeout(timeout and max(timeout, 0))
            try:
                self.returncode = int(self._channel.recv(11))
            except (TimeoutError, BlockingIOError):
                raise subprocess.TimeoutExpired(self.args, timeout) from None
            self._channel.close()
        return self.returncode

    def poll(self):
        try:
            return self.wait(0)
        except subprocess.TimeoutExpired:
            return None


def environment_of(options):
    return os.environ if options.get("env") is None else options["env"]


def popen(command, **options):
    """As `subprocess.Popen`, which it is whenever a fork would not be what was asked for."""
    alike = (
        sys.platform == "linux"
        and command[0] == sys.executable
        and (command[1] in ("-m", "-c") or not str(command[1]).startswith("-"))
        and options.keys() <= OPTIONS
        and read_at_start(environment_of(options)) == USUAL
    )
    return (Forked if alike else subprocess.Popen)(command, **options)


def run(command, *, input=None, capture_output=False, timeout=None, check=False, **options):  # noqa: A002
    """As `subprocess.run`."""
    if capture_output:
        options |= {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    if input is not None:
        options["stdin"] = subprocess.PIPE
    with popen(command, **options) as process:
        try:
            out, err = process.communicate(input, timeout=timeout)
        finally:
            process.kill()
    ended = subprocess.CompletedProcess(command, process.returncode, out, err)
    if check:
        ended.check_returncode()
    return ended
