"""Lines of JSON to and from a confined process, and the tail of what it prints.

Its descriptor 0 is a two-way socket, so nothing that it prints can be taken for a message.
"""

import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

from pydantic_core import from_json

from stead.sandbox.allowances import Allowance
from stead.sandbox.bounds import Bounds
from stead.sandbox.rates import Rate

_CHUNK = 1 << 16
_TICK = 0.1
_BACKLOG = 4
"""How many of the longest messages may wait, in either direction."""


class Broken(Exception):
    """The wire is of no more use. The words follow the name of the process."""


class Wire:
    """One thread calls `receive` and then `close`. Any may call the rest."""

    def __init__(
        self,
        argv: Sequence[str],
        environment: Mapping[str, str],
        bounds: Bounds,
        allowance: Allowance,
        held: ExitStack,
    ) -> None:
        """Start the process, and take over what `held` holds. It raises OSError if that fails."""
        self._socket, end = socket.socketpair()
        held.enter_context(self._socket)
        with end:
            self._socket.setblocking(True)
            end.setblocking(True)
            self._family, self._printed = _start(argv, environment, end, bounds, allowance, held)
        self._held, self._allowance = held.pop_all(), allowance
        self._output_rate = Rate(32 << 20, 1 << 20)
        self._byte_rate = Rate(_BACKLOG * allowance.message, 16 << 20)
        self._lock = threading.Lock()
        self._tail, self._dropped, self._unsent = bytearray(), 0, 0
        self._fault: str | None = None
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._writer = threading.Thread(target=self._write, name="stead-peer", daemon=True)
        self._writer.start()

    @property
    def intact(self) -> bool:
        """Whether the process lives, and nobody has given up on it."""
        return self._fault is None and self._family.process.poll() is None

    def send(self, line: bytes) -> None:
        """Queue a message. This never blocks."""
        with self._lock:
            self._unsent += len(line)
            if self._unsent > _BACKLOG * self._allowance.message:
                self.cut("was stopped because it does not read its messages")
            else:
                self._outbox.put(line)

    def cut(self, why: str) -> None:
        """Have `receive` raise `Broken`."""
        self._fault = self._fault or why
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def set_paused(self, *, paused: bool) -> bool:
        """Stop the family or let it go on, and say whether that worked."""
        if sys.platform != "win32" and self.intact:
            from stead.sandbox.pauses import pause, resume

            if paused:
                return pause(self._family.process.pid)
            resume(self._family.process.pid)
            return True
        return False

    def take_output(self) -> tuple[str, int]:
        """Return what was printed since the last time, and how many bytes before it are lost."""
        with self._lock:
            taken = self._tail.decode(errors="replace"), self._dropped
            self._tail, self._dropped = bytearray(), 0
        return taken

    def receive(self) -> Iterator[tuple[Any, int] | None]:
        """Yield each message with its size, and None several times a second, until `Broken`."""
        partial = bytearray()
        with selectors.DefaultSelector() as waiting:
            waiting.register(self._socket, selectors.EVENT_READ)
            waiting.register(self._printed, selectors.EVENT_READ)
            while self._fault is None:
                ready = [key.fileobj for key, _ in waiting.select(_TICK)]
                lines = self._lines(partial) if self._socket in ready else []
                # After the socket, so that what was printed before a message is there with it.
                if self._printed in waiting.get_map() and not self._keep_output():
                    waiting.unregister(self._printed)
                for line in lines:
                    if self._fault is None:
                        yield _parse(line), len(line)
                yield None
        raise Broken(self._fault)

    def close(self) -> None:
        """Kill the family, and wait until it is gone."""
        self.cut("was stopped")
        self._outbox.put(None)
        self._family.kill()
        self._family.process.wait()
        self._writer.join()
        self._keep_output()
        self._held.close()

    def _lines(self, partial: bytearray) -> list[bytes]:
        try:
            chunk = self._socket.recv(_CHUNK)
        except OSError:
            chunk = b""
        if not chunk:
            raise Broken(self._fault or self._ending())
        *whole, rest = chunk.split(b"\n")
        if len(partial) + len(whole[0] if whole else rest) > self._allowance.message:
            raise Broken(f"was stopped for a message of over {self._allowance.message:,} bytes")
        if not self._byte_rate.allows(len(chunk)):
            raise Broken("was stopped for a flood of messages")
        if whole:
            whole[0] = bytes(partial) + whole[0]
            partial.clear()
        partial += rest
        return whole

    def _keep_output(self) -> bool:
        """Read what a full pipe can hold, and say whether more may come."""
        try:
            chunk = os.read(self._printed, 1 << 20)
        except BlockingIOError:
            return True
        with self._lock:
            self._tail += chunk
            excess = max(0, len(self._tail) - self._allowance.tail)
            del self._tail[:excess]
            self._dropped += excess
        if not self._output_rate.allows(len(chunk)):
            self.cut("was stopped for a flood of output")
        return bool(chunk)

    def _ending(self) -> str:
        try:
            code = self._family.process.wait(2)
        except subprocess.TimeoutExpired:
            return "was stopped because it closed its channel"
        if sys.platform == "linux" and code == -signal.SIGXCPU:  # The launcher's word for it.
            return f"was stopped for using over {self._allowance.memory >> 20:,} MiB of memory"
        return f"exited with code {code}" if code >= 0 else f"died of signal {-code}"

    def _write(self) -> None:
        with suppress(OSError):  # The reader finds out why.
            while (line := self._outbox.get()) is not None:
                self._socket.sendall(line, getattr(socket, "MSG_NOSIGNAL", 0))
                with self._lock:
                    self._unsent -= len(line)


def _start(
    argv: Sequence[str],
    environment: Mapping[str, str],
    channel: socket.socket,
    bounds: Bounds,
    allowance: Allowance,
    held: ExitStack,
) -> tuple[Any, int]:
    """Return the `Family`, which Windows has not, and the descriptor of what it prints."""
    if sys.platform == "win32":
        raise OSError("there is no sandbox on Windows")
    else:  # noqa: RET506 - mypy skips only whole branches
        from stead.sandbox.confined import start_confined
        from stead.sandbox.families import Program, pipe

        with ExitStack() as theirs:
            printed, output = pipe(reader=held, writer=theirs)
            os.set_blocking(printed, False)
            program = Program(argv, environment, output, channel.fileno(), allowance)
            held.callback((family := start_confined(program, bounds)).close)
        return family, printed


def encode(message: Mapping[str, Any]) -> bytes:
    """Make a line, or raise TypeError or ValueError."""
    text = json.dumps(message, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    return text.encode(errors="replace") + b"\n"


def _parse(line: bytes) -> Any:
    with suppress(ValueError):
        return from_json(line, allow_inf_nan=False)
    try:  # Half of a surrogate pair, which a program gets by slicing a string, becomes "?".
        return from_json(encode(json.loads(line)), allow_inf_nan=False)
    except (ValueError, TypeError, RecursionError):
        raise Broken("was stopped for a message that is not JSON") from None
