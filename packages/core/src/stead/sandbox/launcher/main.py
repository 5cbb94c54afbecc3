"""Fork, confine the child, and watch over it until it ends or the lifeline closes.

The launcher stays outside the sandbox, where the command can neither signal nor trace it.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import ctypes
import os
import select
import struct
import sys

assert sys.platform == "linux"

from stead.sandbox.launcher.broker import Broker
from stead.sandbox.launcher.descendants import end_descendants
from stead.sandbox.launcher.kernel import libc_call, system_call
from stead.sandbox.launcher.rations import LOOK_MS, impose, is_over
from stead.sandbox.launcher.removal import remove_tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    Plan = dict[str, Any]

_PARENT_DEATH_SIGNAL, _DUMPABLE, _SUBREAPER, _NO_NEW_PRIVILEGES = 1, 4, 36, 38
_RESTRICT_SELF = 446
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_CAPABILITIES_V3 = 0x20080522
_FILE_CAPABILITIES = 0b1011
"""CHOWN, DAC_OVERRIDE and FOWNER: without them root cannot work in another user's folder."""
_ENDINGS = (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP)


def launch(plan: Plan) -> NoReturn:
    """Run the plan's command, and exit as it did."""
    try:
        command = _start(plan)
    except OSError as error:
        _give_up(plan, error)
    try:
        status = _wait(command, plan["lifeline"], plan["allowance"])
    finally:
        end_descendants()
        remove_tree(os.fsdecode(plan["scratch"]))
    _exit_like(status)


def _start(plan: Plan) -> int:
    for name in ("ruleset", "lifeline", "report"):
        os.set_inheritable(plan[name], False)
    _set(_NO_NEW_PRIVILEGES, 1)
    _set(_SUBREAPER, 1)
    _drop_capabilities()
    names = {number: name for name, number in plan["numbers"].items()}
    tasks = plan["allowance"]["tasks"] if plan["allowance"] else 0
    broker = Broker(names, plan["writable"], plan["scratch"], tasks)
    ours, theirs = _socket.socketpair()
    if not (command := os.fork()):
        _become_command(plan, theirs)
    theirs.close()
    os.close(plan["report"])
    for _, _, listener in ours.recvmsg(1, _socket.CMSG_SPACE(4))[1]:
        _thread.start_new_thread(_serve, (broker, struct.unpack("i", listener)[0]))
    return command


def _become_command(plan: Plan, launcher: _socket.socket) -> NoReturn:
    try:
        os.setsid()
        os.chdir(plan["folder"])
        _set(_PARENT_DEATH_SIGNAL, _signal.SIGKILL)
        for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(ignored_by_python, _signal.SIG_DFL)
        if plan["allowance"]:
            impose(plan["allowance"])
        system_call(_RESTRICT_SELF, plan["ruleset"], 0)
        listener = struct.pack("i", _install_filter(plan))
        launcher.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener)])
        os.write(plan["report"], b"+")
        os.execve(plan["argv"][0], plan["argv"], plan["environment"])
    except BaseException as error:  # noqa: BLE001 (this fork must never return)
        _give_up(plan, error)


def _install_filter(plan: Plan) -> int:
    code = ctypes.create_string_buffer(plan["filter"])
    program = struct.pack("HP", len(plan["filter"]) // 8, ctypes.addressof(code))
    flags = _NEW_LISTENER | _WAIT_KILLABLE
    try:
        return system_call(plan["numbers"]["seccomp"], _SET_FILTER, flags, program)
    except OSError as error:
        raise OSError(f"seccomp refused a filter with a listener ({error.strerror})") from error


def _drop_capabilities() -> None:
    """With no new privileges, not even root gets them back by running a program."""
    header, sets = struct.pack("Ii", _CAPABILITIES_V3, 0), ctypes.create_string_buffer(24)
    libc_call("capget", header, sets)
    kept = struct.unpack_from("I", sets.raw)[0] & _FILE_CAPABILITIES
    libc_call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def _serve(broker: Broker, listener: int) -> None:
    """This has its own thread, so that a call that blocks cannot put off the command's end."""
    _signal.pthread_sigmask(_signal.SIG_BLOCK, (_signal.SIGCHLD, *_ENDINGS))
    waiting = select.poll()
    waiting.register(listener, select.POLLIN)
    while not waiting.poll()[0][1] & select.POLLHUP:
        broker.serve(listener)


def _wait(command: int, lifeline: int, allowance: dict[str, int] | None) -> int:
    """Reap orphans until the command ends, and return its status."""
    signals, alarm = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    _signal.set_wakeup_fd(alarm, warn_on_full_buffer=False)
    for number in (_signal.SIGCHLD, *_ENDINGS):
        _signal.signal(number, lambda *_: None)
    waiting = select.poll()
    waiting.register(lifeline, select.POLLIN)
    waiting.register(signals, select.POLLIN)
    while True:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == command:
            return status
        ready = dict(waiting.poll(0 if pid else LOOK_MS if allowance else None))
        if lifeline in ready or (signals in ready and {*os.read(signals, 512)} & {*_ENDINGS}):
            return int(_signal.SIGKILL)
        if allowance and is_over(allowance):
            return int(_signal.SIGXCPU)


def _exit_like(status: int) -> NoReturn:
    if os.WIFSIGNALED(status):
        _set(_DUMPABLE, 0)
        if (number := os.WTERMSIG(status)) != _signal.SIGKILL:
            _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), number)
    os._exit(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status))


def _give_up(plan: Plan, error: BaseException) -> NoReturn:
    try:
        os.write(plan["report"], str(error).encode(errors="replace")[:1000])
    finally:
        os._exit(126)


def _set(option: int, value: int) -> None:
    libc_call("prctl", option, value, 0, 0, 0)
