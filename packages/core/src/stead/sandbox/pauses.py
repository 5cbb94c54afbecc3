"""Stopping a confined family where it stands, and letting it go on.

The filter leaves it no way to have SIGCONT sent later. So once all its threads are stopped at the
same moment, none runs until it is let.
"""

import os
import signal
import sys
import time
from contextlib import suppress

assert sys.platform != "win32"

if sys.platform == "linux":
    from stead.sandbox.launcher.rations import family, statuses

PAUSE_SECONDS = 2
_STILL = (b"State:\tT", b"State:\tZ", b"State:\tX")


def pause(launcher: int) -> bool:
    """Stop all that a launcher has started, and say whether that worked in time."""
    if sys.platform != "linux":
        _signal([launcher], signal.SIGSTOP)
        return True
    else:  # noqa: RET505 - mypy skips only whole branches
        deadline, before = time.monotonic() + PAUSE_SECONDS, None
        while time.monotonic() < deadline:
            seen = {pid: [*map(_activity, statuses(pid))] for pid in family(launcher)}
            awake = [
                pid for pid, tasks in seen.items() if not all(t.startswith(_STILL) for t in tasks)
            ]
            # They can wake each other between two looks, but that shows in their switches.
            if not awake and seen == before:
                return True
            _signal(awake, signal.SIGSTOP)
            before = seen
            time.sleep(0.0005 if awake else 0)
        return False


def resume(launcher: int) -> None:
    """Undo `pause`."""
    if sys.platform == "linux":
        _signal(family(launcher), signal.SIGCONT)
    else:
        _signal([launcher], signal.SIGCONT)


def _activity(status: list[bytes]) -> bytes:
    """A thread's state, and how often it has left the processor."""
    wanted = (b"State:", b"voluntary_ctxt_switches:", b"nonvoluntary_ctxt_switches:")
    return b" ".join(line for line in status if line.startswith(wanted))


def _signal(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(OSError):
            os.kill(pid, number)
