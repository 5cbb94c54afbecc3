"""The daemon, as a caller sees it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from stead.daemon.notes import DaemonStatus, read_notes, setup_of
from stead.daemon.presence import take_seat
from stead_sdk import Conflict, InvalidInput

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime

MAX_CONCURRENCY = 256


class Daemon:
    """Runs a profile's timers, triggers, queues and recovery, with a runtime's tools and plugins.

    Args:
        runtime: It stays the caller's to close, and may serve other callers meanwhile.
        concurrency: How many runs and sessions it advances at once, at most 256. Jobs have
            as many again.
    """

    def __init__(self, runtime: "Runtime", *, concurrency: int = 8) -> None:
        if type(concurrency) is not int or not 1 <= concurrency <= MAX_CONCURRENCY:
            raise InvalidInput(
                f"concurrency must be from 1 to {MAX_CONCURRENCY}, not {concurrency!r:.40}."
            )
        self._runtime, self._concurrency = runtime, concurrency
        self._setup = setup_of(runtime._services)
        self._stopping = False
        self._wake: Callable[[], object] | None = None

    async def run(self, *, once: bool = False) -> DaemonStatus:
        """Work until `stop`, or with `once` until nothing is left that is due now.

        Cancelling the task that awaits it, or Ctrl-C in the twin, stops it as `stop` does.

        Returns:
            Its last status, with the work that it left alone.

        Raises:
            Conflict: With the code `daemon_running`, if the profile has a daemon already.
        """
        from stead.daemon.shifts import Shift

        services = self._runtime._services
        if (seat := take_seat(services.store)) is None:
            pid = read_notes(services).pid
            raise Conflict(
                f"The profile {self._runtime.profile} has a daemon already, process {pid}.",
                code="daemon_running",
                next_step="Leave the work to that one, or stop it first.",
            )
        try:
            shift = Shift(self._runtime, self._concurrency, self._setup, once)
            self._wake = partial(asyncio.get_running_loop().call_soon_threadsafe, shift.wake.set)
            await shift.work(lambda: self._stopping)
            return DaemonStatus(running=False, faults=shift.faults.shown())
        finally:
            self._wake = None
            seat.release()

    def run_sync(self, *, once: bool = False) -> DaemonStatus:
        """The blocking twin of `run`."""
        return self._runtime._services.portal.call(partial(self.run, once=once))

    def stop(self) -> None:
        """Have `run` park its work and return. It is safe in any thread or signal handler."""
        self._stopping = True
        if wake := self._wake:
            with suppress(RuntimeError):  # Its loop has just closed.
                wake()
