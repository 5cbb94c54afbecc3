"""A program that imports Stead once and forks whenever `support.forks` asks on its stdin.

It imports only what `stead run` does. Each command still imports its own modules, so a fault in
the order of those shows as it would to a user.
"""

import gc
import json
import os
import runpy
import signal
import socket
import sys
import types
from importlib import import_module

WARM = (
    "stead_frontends.cli",
    "stead_frontends.cli.faults",
    "stead_frontends.cli.tasks",
    "stead_frontends.cli.memory.access",
    "stead.skills",
    "stead.code",
    "stead.web",
    "stead.browser",
    "stead.mcp",
)


def warm_up():
    for name in WARM:
        import_module(name)
    kinds = [import_module("stead_sdk.data").Data]
    for kind in kinds:
        kind.model_rebuild(raise_errors=False)
        kinds += kind.__subclasses__()
    gc.freeze()  # Or each child's collections would copy all these pages.


def serve():
    """Returns only in a new process, with what that is to run."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as control:
        while descriptors := socket.recv_fds(control, 1, 4)[1]:
            if os.fork() == 0:
                control.close()
                return supervise(*descriptors)
            for descriptor in descriptors:
                os.close(descriptor)
    os._exit(0)


def supervise(channel, *streams):
    """Forks again, and stays to report the new process's id and then its exit code."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=channel) as caller, caller.makefile("rb") as lines:
        request = json.loads(lines.readline())
        pid = os.fork()
        for number, stream in enumerate(streams):
            if pid == 0:
                os.dup2(stream, number)
            os.close(stream)
        if pid == 0:
            return request
        try:
            caller.send(b"%11d" % pid)
            caller.send(b"%11d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)


def become(words, cwd, path, env):
    """Does what `python WORDS` does. The interpreter then ends in its usual way."""
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[1:1] = path
    sys.orig_argv = [sys.executable, *words]
    if words[0] == "-m":
        sys.path[0], sys.argv = os.getcwd(), words[1:]  # noqa: PTH109
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words[0] == "-c":
        sys.path[0], sys.argv = "", ["-c", *words[2:]]
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        exec(words[1], vars(main))
    else:
        sys.path[0], sys.argv = os.path.dirname(os.path.realpath(words[0])), words  # noqa: PTH120
        runpy.run_path(words[0], run_name="__main__")


if __name__ == "__main__":
    sys.path[0] = ""
    warm_up()
    become(**serve())
