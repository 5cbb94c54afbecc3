"""A process and all that it starts, tied to the runtime by a lifeline.

The lifeline is a pipe that only the runtime holds open. When it closes, even by SIGKILL, whoever
reads the other end kills the family.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Protocol, Self

import attrs

from stead.sandbox.allowances import Allowance
from stead.sandbox.launcher.descendants import process_ids

assert sys.platform != "win32"

# The lifeline arrives as stderr, since sh cannot name a descriptor above 9. The watchdog kills
# the session's other groups (`timeout` and `set -m` make some) and then its own. It is forked
# twice so that the command never sees it as a child, and it ignores the signals that a script
# sends with `kill 0`.
_WATCHDOG = """
exec 3<&2 2>&1
(
  trap '' HUP INT QUIT TERM USR1 USR2
  {
    read -r _ <&3
    for file in /proc/[0-9]*/stat; do
      read -r fields <"$file" || continue
      set -- ${fields##*) }
      [ "$4" = $$ ] && [ "$3" != $$ ] && kill -s KILL -- "-$3"
    done
    kill -s KILL 0
  } >/dev/null 2>&1 &
) || exit 126
exec "$@" 3<&-
"""


@attrs.frozen
class Program:
    """What to start. Its stdout and stderr both go to the descriptor `output`."""

    argv: Sequence[str]
    environment: Mapping[str, str]
    output: int
    input: int = subprocess.DEVNULL
    allowance: Allowance | None = None
    """It binds only a confined program."""


class Family(Protocol):
    """A started program."""

    @property
    def process(self) -> subprocess.Popen[bytes]:
        """Ends as the program does, and with its code."""

    def kill(self) -> bool:
        """Have the processes killed, and say whether any was still alive."""

    def close(self) -> None:
        """Release the lifeline and all else that is held."""


@attrs.frozen
class Session:
    """A family that is told apart by its session, which a process can leave."""

    process: subprocess.Popen[bytes]
    _held: ExitStack

    @classmethod
    def start(cls, program: Program, folder: Path, held: ExitStack) -> Self:
        """Start a program in `folder`, and take over what `held` holds."""
        with ExitStack() as theirs:
            lifeline, _ = pipe(reader=theirs, writer=held)
            process = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", *program.argv],
                stdin=program.input,
                stdout=program.output,
                stderr=lifeline,
                cwd=folder,
                env=program.environment,
                start_new_session=True,
            )
        return cls(process, held.pop_all())

    def kill(self) -> bool:
        """Kill the session's processes, and say whether any was still alive."""
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        members = [pid for pid in process_ids() if self._is_living_member(pid)]
        for pid in members:
            with suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        return self.process.poll() is None or bool(members)

    def close(self) -> None:
        """Release the lifeline and all else that is held."""
        self._held.close()

    def _is_living_member(self, pid: int) -> bool:
        try:
            if os.getsid(pid) != self.process.pid:
                return False
            fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2]
        except OSError:
            return False
        return not fields.startswith((b"Z", b"X"))


def pipe(*, reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    """Open a pipe, and give each end to the stack that is to close it."""
    ends = os.pipe()
    reader.callback(os.close, ends[0])
    writer.callback(os.close, ends[1])
    return ends
