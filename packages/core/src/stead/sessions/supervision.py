"""Running a driver so that no cancellation can strike between an action and its record."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Protocol

import anyio

log = logging.getLogger("stead")

WATCH_INTERVAL = 0.2


class Waiter(Protocol):
    """Whoever a driver works for."""

    answered: anyio.Event
    detached: bool

    def leave(self) -> None:
        """They have stopped waiting."""

    def watch(self) -> None:
        """Look for what other processes have asked."""


async def supervise(
    advance: Awaitable[None], caller: Waiter, running: dict[asyncio.Task[None], Callable[[], None]]
) -> None:
    """Advance in a task of its own. If this one is cancelled, the caller has left.

    A shield alone would not do, since asyncio's own `Task.cancel` goes straight through one.
    This waits for the driver's end, however often it is cancelled, unless the caller is detached.
    """
    loop, failures = asyncio.get_running_loop(), list[BaseException]()

    async def work() -> None:
        try:
            await advance
        except BaseException as error:  # noqa: BLE001 (raised below, outside any group)
            failures.append(_unwrap(error))
            if caller.detached and isinstance(error, Exception):
                log.error("A tool that was waiting for a person was lost: %s", error)

    def ended(task: asyncio.Task[None]) -> None:
        del running[task]
        caller.answered.set()

    def watch() -> None:
        if not task.done():
            loop.call_later(WATCH_INTERVAL, watch)
            caller.watch()

    task = loop.create_task(work())
    running[task] = caller.leave
    task.add_done_callback(ended)
    loop.call_later(WATCH_INTERVAL, watch)
    try:
        await caller.answered.wait()
    except BaseException:
        caller.leave()
        with anyio.CancelScope(shield=True):
            while not task.done():
                with suppress(asyncio.CancelledError):
                    await asyncio.wait([task])
        raise
    if failures:
        raise failures[0]


def _unwrap(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error
