"""The processes below this one. As their subreaper it inherits every orphan, so none gets away."""

from __future__ import annotations

import os
import sys
import time

_SIGKILL = 9
_PARENT, _GROUP = 1, 2


def process_ids() -> list[int]:
    """List the processes in Linux's /proc. Elsewhere the list is empty."""
    if not os.path.exists("/proc/self/environ"):
        return []
    return [int(name) for name in os.listdir("/proc") if name.isdecimal()]


def is_descendant(pid: int, of: int | None = None) -> bool:
    """Whether a process or thread descends from another, by default this one."""
    while pid > 1:
        pid = _field(pid, _PARENT)
        if pid == (of or os.getpid()):
            return True
    return False


def is_descendant_group(group: int) -> bool:
    """Whether a group holds a descendant. They have their own sessions, so it holds no others."""
    return any(_field(pid, _GROUP) == group and is_descendant(pid) for pid in process_ids())


if sys.platform != "win32":

    def end_descendants() -> None:
        """Kill and reap until there is no child left."""
        try:
            while True:
                for pid in _children():
                    _kill(pid)
                time.sleep(0 if _reap() else 0.001)
        except ChildProcessError:
            return

    def _reap() -> int:
        """Never block: an orphan may have arrived since the children were listed."""
        count = 0
        while os.waitpid(-1, os.WNOHANG)[0]:
            count += 1
        return count

    def _kill(child: int) -> None:
        """A whole group dies at once, which a process cannot outrun by forking."""
        group = os.getpgid(child)
        for target in (child,) if group == os.getpgrp() else (-group, child):
            try:
                os.kill(target, _SIGKILL)
            except ProcessLookupError:
                continue


def _children() -> list[int]:
    try:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as file:
            return [int(pid) for pid in file.read().split()]
    except FileNotFoundError:
        return [pid for pid in process_ids() if _field(pid, _PARENT) == os.getpid()]


def _field(pid: int, index: int) -> int:
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            return int(file.read().rpartition(b") ")[2].split()[index])
    except (OSError, IndexError):
        return 0
