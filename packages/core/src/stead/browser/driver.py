"""The thread on which Playwright lives, so that tools can use it from any loop."""

import asyncio
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from stead.browser.accounts import Accounts
from stead.browser.chromium import find_chromium
from stead.home import StrPath
from stead.network.guard import Guard
from stead.runtime.portal import Portal
from stead_sdk import ToolContext

if TYPE_CHECKING:
    from stead.browser.engine import Engine

T = TypeVar("T")


class _Loop(Portal):
    async def run(self, work: Callable[[], Awaitable[T]]) -> T:
        """Await a coroutine from another loop. Cancelling the caller cancels it."""
        return await asyncio.wrap_future(self._start().start_task_soon(work))


@attrs.define
class Driver:
    """Until a page is asked for, it imports and starts nothing."""

    accounts: Accounts
    guard: Guard
    _path: StrPath | None
    _timeout: float
    _idle: float
    _loop: _Loop = attrs.field(factory=_Loop, init=False)
    _engine: "Engine | None" = attrs.field(default=None, init=False)

    def check(self) -> str:
        """Return Chromium's program, or say what to install."""
        return find_chromium(self._path)

    async def do(self, context: ToolContext, step: str, *given: Any, create: bool = False) -> Any:
        """Call `module.function` with a visit to the session's window."""

        async def work() -> Any:
            engine = self._engine or self._begin()
            module, name = step.split(".")
            function = getattr(import_module(f"stead.browser.{module}"), name)
            from stead.browser.visits import visiting

            async with visiting(engine, context, create=create) as visit:
                return await function(visit, *given)

        return await self._loop.run(work)

    async def close_window(self, session: str) -> None:
        """Close all that a session has open."""
        if engine := self._engine:
            await self._loop.run(lambda: engine.close_window(session))

    def close(self) -> None:
        """End Chromium and the thread."""
        engine, self._engine = self._engine, None
        try:
            if engine:
                self._loop.call(engine.close)
        finally:
            self._loop.close()

    def _begin(self) -> "Engine":
        program = self.check()
        from stead.browser.engine import Engine

        self._engine = Engine(program, self.guard, self.accounts, self._timeout, self._idle)
        return self._engine
