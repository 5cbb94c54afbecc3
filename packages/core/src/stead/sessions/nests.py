"""A running tool's link to its session: requests from any thread, served one at a time."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import cache
from typing import Any, Protocol
from weakref import WeakSet

import anyio

from stead.ledger.facts import Fact
from stead_sdk import CallFailed
from stead_sdk.context import Verb
from stead_sdk.data import Json

WATCH_INTERVAL = 0.05


class Errand:
    """One request. It is stopped from outside, and always gets to record how it ended."""

    def __init__(self) -> None:
        self.stopped = False
        self._scope: anyio.CancelScope | None = None

    def stop(self) -> None:
        """Cancel what it is doing, and whatever it would do next."""
        self.stopped = True
        if self._scope is not None:
            self._scope.cancel()

    def scope(self) -> anyio.CancelScope:
        """Make the scope for its next piece of work."""
        self._scope = anyio.CancelScope()
        if self.stopped:
            self._scope.cancel()
        return self._scope


class Server(Protocol):
    """What carries requests out."""

    def serve(self, parent: str, verb: Verb, request: Json, errand: Errand) -> Awaitable[Any]:
        """Return the answer, or raise."""

    def account(self, parent: str, outcome: Fact) -> Fact:
        """Add to an outcome what the model must know of the action's own calls."""


class Nest:
    """It ends with its action, so nothing that a tool leaves behind can call anything."""

    def __init__(self, server: Server, parent: str, scope: anyio.CancelScope) -> None:
        self._server, self._parent, self._scope = server, parent, scope
        self._loop = asyncio.get_running_loop()
        self._open, self._used = True, False
        self._errands: dict[asyncio.Task[None], Errand] = {}
        self._futures: set[Future[Any]] = set()
        self._one_at_a_time = asyncio.Lock()

    def __call__(self, verb: Verb, request: Json, /) -> Future[Any]:
        future: Future[Any] = Future()
        self._futures.add(future)
        future.add_done_callback(self._futures.discard)
        try:
            self._loop.call_soon_threadsafe(self._begin, future, verb, request)
        except RuntimeError:  # The loop has closed.
            self._open = False
        if not self._open:
            _end(future)
        return future

    def abandon(self) -> None:
        """Free the threads that wait here, from any thread, and with no help from the loop."""
        self._open = False
        for future in self._futures.copy():
            _end(future)

    async def close(self, outcome: Fact) -> Fact:
        """Stop the requests that are left, wait for their ends, and complete the outcome."""
        self._open = False
        if self._errands:
            for errand in self._errands.values():
                errand.stop()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([*self._errands])
        return self._server.account(self._parent, outcome) if self._used else outcome

    def _begin(self, future: Future[Any], verb: Verb, request: Json) -> None:
        if not self._open:
            _end(future)
            return
        errand, self._used = Errand(), True
        task = self._loop.create_task(self._serve(future, verb, request, errand))
        self._errands[task] = errand

        def watch() -> None:
            # A tool in a thread cannot be cancelled, but what it waits for can.
            if future.done() or self._scope.cancel_called:
                errand.stop()
            elif not task.done():
                self._loop.call_later(WATCH_INTERVAL, watch)

        def forget(task: asyncio.Task[None]) -> None:
            del self._errands[task]
            _end(future)

        task.add_done_callback(forget)
        watch()

    async def _serve(self, future: Future[Any], verb: Verb, request: Json, errand: Errand) -> None:
        async with self._one_at_a_time:
            if errand.stopped or future.done():
                return
            with suppress(InvalidStateError):
                try:
                    answer = await self._server.serve(self._parent, verb, request, errand)
                except Exception as error:  # noqa: BLE001 (it is the calling tool's to handle)
                    future.set_exception(error)
                else:
                    future.set_result(answer)


Nests = Callable[[str, anyio.CancelScope], Nest]


def end_with_program(nests: Iterable[Nest]) -> None:
    """Python waits for a tool's thread before it exits, and that thread waits for a person."""
    with suppress(RuntimeError):  # It is exiting already, so there is a caller to wait for.
        _unattended().update(nests)


@cache
def _unattended() -> "WeakSet[Nest]":
    nests = WeakSet[Nest]()

    def abandon() -> None:
        for each in [*nests]:
            each.abandon()

    # Unlike `atexit`, this runs before threads are joined. `concurrent.futures` relies on it too.
    threading._register_atexit(abandon)  # type: ignore[attr-defined]
    return nests


def _end(future: Future[Any]) -> None:
    with suppress(InvalidStateError):
        future.set_exception(
            CallFailed("The tool that made this call has been stopped.", status="skipped")
        )
