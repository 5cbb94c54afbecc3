"""A program that is not trusted, confined to named paths, with which Stead exchanges requests."""

import asyncio
import os
import threading
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import anyio
import attrs

from stead.sandbox.allowances import Allowance
from stead.sandbox.bounds import Bounds
from stead.sandbox.exchanges import Call, Exchange, PeerEnded, PeerError, Serve
from stead.sandbox.runtimes import python_command
from stead.sandbox.scratch import make_scratch
from stead.sandbox.support import require_confinement
from stead.sandbox.wires import Wire
from stead_sdk import Confinement, SteadError

__all__ = ["Allowance", "Peer", "PeerEnded", "PeerError", "python_command", "require_confinement"]

_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "TZ")
# Such libraries start a thread for each processor, which would use up the allowance of tasks.
_DEFAULTS = {"PATH": "/usr/local/bin:/usr/bin:/bin", "OMP_NUM_THREADS": "4"}
_USUAL = Allowance()


@attrs.frozen
class Peer:
    """It has no network, and it dies with the runtime. Any thread or loop may use it."""

    _wire: Wire
    _exchange: Exchange
    temp: Path
    """Its temp folder."""

    @classmethod
    def start(
        cls,
        argv: Sequence[str],
        *,
        name: str,
        confinement: Confinement,
        folder: Path | None = None,
        own: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        shared: bool = False,
        environment: Mapping[str, str] | None = None,
        allowance: Allowance = _USUAL,
        serve: Serve | None = None,
    ) -> Self:
        """Start a program, given by its absolute path. This blocks until it runs.

        Args:
            argv: The program and its arguments.
            name: What errors call it.
            confinement: What it hides stays hidden, even inside `readable` and `writable`.
            folder: Where it works and may write. By default its temp folder, which ends with it.
            own: What it may read even inside something hidden.
            readable: What else it may read.
            writable: What else it may change.
            shared: A program that may do less can write to `folder` too.
            environment: It gets these, and of the runtime's only the locale and the time zone.
            allowance: Its limits.
            serve: Answers those of its requests that name no call.
        """
        require_confinement(name)
        inherited = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        try:
            with ExitStack() as held:
                scratch = make_scratch(held)
                folder = folder or scratch / "tmp"
                own = (Path(argv[0]), *own)
                bounds = Bounds.only(
                    folder, confinement, own=own, readable=readable, writable=writable
                )
                if bounds.exposed:
                    raise OSError(f"its folder holds {bounds.exposed[0]}, which must stay hidden")
                variables = {**_DEFAULTS, **inherited, "HOME": str(folder), **(environment or {})}
                bounds = attrs.evolve(bounds, scratch=scratch, shared=shared)
                wire = Wire(argv, variables, bounds, allowance, held)
        except OSError as error:
            raise SteadError(f"{name} did not start: {error}.", code="peer_not_started") from error
        return cls(wire, Exchange(wire, name, allowance.message, serve), scratch / "tmp")

    @property
    def alive(self) -> bool:
        """Whether it can take a request."""
        return self._exchange.ending is None and self._wire.intact

    def request(
        self,
        method: str,
        params: Any = None,
        *,
        timeout: float | None,
        serve: Serve | None = None,
        pauses: Collection[str] = (),
    ) -> Future[Any]:
        """Begin a request. A process that ignores its cancellation or its timeout is killed.

        `serve` answers the requests that it makes `within` this one, in the caller's context, with
        JSON or a future of it. The timeout stands still while one named in `pauses` is open.
        """
        return self._exchange.begin(method, params, Call(serve, timeout, pauses)).future

    def call_sync(
        self,
        method: str,
        params: Any = None,
        *,
        timeout: float | None,
        serve: Serve | None = None,
        pauses: Collection[str] = (),
    ) -> Any:
        """Make a `request` and wait for its result, or raise `PeerError` or `PeerEnded`."""
        future = self.request(method, params, timeout=timeout, serve=serve, pauses=pauses)
        try:
            return future.result()
        finally:
            future.cancel()

    async def call(
        self,
        method: str,
        params: Any = None,
        *,
        timeout: float | None,  # noqa: ASYNC109 (unlike a cancel scope, it can stand still)
        serve: Serve | None = None,
        pauses: Collection[str] = (),
    ) -> Any:
        """The twin of `call_sync`. A cancellation waits until the work has really stopped."""
        call = self._exchange.begin(method, params, Call(serve, timeout, pauses))
        over = asyncio.wrap_future(call.over)
        try:
            await asyncio.shield(over)
        finally:
            if call.future.cancel():
                with anyio.CancelScope(shield=True):
                    await over
        return call.future.result()

    def take_output(self) -> tuple[str, int]:
        """Return the end of what it printed since the last time, and how many bytes are lost."""
        return self._wire.take_output()

    def pause(self) -> None:
        """Wait until neither it nor anything that it started runs. If they resist, kill them."""
        if not self._wire.set_paused(paused=True):
            self.kill("was stopped because it went on running after its call")

    def resume(self) -> None:
        """Undo `pause`."""
        self._wire.set_paused(paused=False)

    def kill(self, why: str = "was stopped") -> None:
        """End it and all that it started, and wait until they are gone."""
        self._wire.cut(why)
        if threading.current_thread() is not self._exchange.reader:
            self._exchange.reader.join()
