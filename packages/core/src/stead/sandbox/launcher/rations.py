"""Holding a family to its allowance."""

from __future__ import annotations

import ctypes
import os
import struct
import sys

assert sys.platform == "linux"

from stead.sandbox.launcher.descendants import is_descendant, process_ids
from stead.sandbox.launcher.kernel import libc_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

LOOK_MS = 250

_FILE_SIZE, _DATA, _CORE, _OPEN_FILES = 1, 2, 4, 7
_COUNTED = (b"RssAnon:", b"RssShmem:", b"VmSwap:")
_STACK = 8 << 20


def impose(allowance: dict[str, int]) -> None:
    """Limit this process and its heirs. Node reserves too much address space for RLIMIT_AS."""
    limits = {
        _FILE_SIZE: allowance["file_size"],
        # This only stops one huge allocation. It counts threads' stacks, used or not.
        _DATA: allowance["memory"] + allowance["tasks"] * _STACK,
        _CORE: 0,
        _OPEN_FILES: allowance["open_files"],
    }
    for resource, wanted in limits.items():
        now = ctypes.create_string_buffer(16)
        libc_call("getrlimit", resource, now)
        limit = min(wanted, struct.unpack("QQ", now.raw)[1])
        libc_call("setrlimit", resource, struct.pack("QQ", limit, limit))
    os.nice(allowance["niceness"])


def count_tasks() -> int:
    """Count the processes and threads below this process."""
    return sum(len(_tasks(pid)) for pid in family(os.getpid()))


def is_over(allowance: dict[str, int]) -> bool:
    """Whether the processes below this one hold more memory together than they may."""
    return sum(map(_memory, family(os.getpid()))) > allowance["memory"]


def family(own: int) -> list[int]:
    """List the processes below a launcher."""
    if not os.path.exists(f"/proc/{own}/task/{own}/children"):
        return [pid for pid in process_ids() if is_descendant(pid, own)]
    found = [own]
    for pid in found:
        for task in _tasks(pid):
            found.extend(map(int, _read(f"/proc/{pid}/task/{task}/children").split()))
    return found[1:]


def statuses(pid: int) -> Iterator[list[bytes]]:
    """Yield the lines of the status of each of a process's threads."""
    for task in _tasks(pid):
        yield _read(f"/proc/{pid}/task/{task}/status").split(b"\n")


def _memory(pid: int) -> int:
    """Threads share their memory, but one that has exited shows none, even the first."""
    for lines in statuses(pid):
        if sizes := [int(line.split()[1]) for line in lines if line.startswith(_COUNTED)]:
            return sum(sizes) << 10
    return 0


def _tasks(pid: int) -> list[str]:
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""
