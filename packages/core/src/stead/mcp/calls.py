"""The calls in flight on one connection: their clocks, and which of them a question is for."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

import anyio
import attrs

from stead.mcp import forms
from stead_sdk import ToolContext
from stead_sdk.data import Json

LINGER = 600
"""Seconds for which a server is taken to work on at a call that was cancelled."""


@attrs.define(eq=False)
class Call:
    """One request. Its clock stands still while a person is asked."""

    context: ToolContext
    _clock: anyio.CancelScope
    _left: float = 0
    _pauses: int = 0
    status: int | None = None
    """Of the latest HTTP response to it."""
    asking: list[anyio.CancelScope] = attrs.Factory(list)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock."""
        if not self._pauses:
            self._left, self._clock.deadline = self._clock.deadline - anyio.current_time(), math.inf
        self._pauses += 1
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._clock.deadline = anyio.current_time() + self._left


_current: ContextVar[Call | None] = ContextVar("stead_mcp_call", default=None)


def note_status(status: int) -> None:
    """Tell the call that this code serves how its request was answered."""
    if (call := _current.get()) is not None:
        call.status = status


@attrs.define
class Calls:
    """Used only on the plugin's loop."""

    _server: str
    open: list[Call] = attrs.Factory(list)
    _abandoned: dict[str | None, float] = attrs.Factory(dict)
    """By owner, until when the server may still ask about a call that we have given up."""

    @contextmanager
    def timed(self, context: ToolContext, seconds: float) -> Iterator[Call]:
        """Make a call in the block, or raise `TimeoutError`."""
        with anyio.move_on_after(seconds) as clock:
            self.open.append(call := Call(context, clock))
            token = _current.set(call)
            try:
                yield call
            except anyio.get_cancelled_exc_class():
                self._abandoned = self._lingering() | {context.owner: anyio.current_time() + LINGER}
                raise
            finally:
                _current.reset(token)
                self.open.remove(call)
                for scope in call.asking:
                    scope.cancel()
        if clock.cancelled_caught:
            raise TimeoutError

    async def answer(self, request: Json) -> Json:
        """Ask the user of the call that a question belongs to."""
        candidates = self._candidates()
        with ExitStack() as stack:
            for call in candidates:
                stack.enter_context(call.paused())
            # A call that ends while its user is being asked was not the one that waited.
            for call in (each for each in candidates if each in self.open):
                with anyio.CancelScope() as scope:
                    call.asking.append(scope)
                    return await forms.elicit(self._server, request, call.context.ask)
        return {"action": "cancel"}

    def _candidates(self) -> Sequence[Call]:
        """Before 2026 a question does not name its call, and must not reach the wrong session."""
        if (known := _current.get()) is not None:
            return [known]
        sessions = {call.context.session_id for call in self.open}
        owners = {*self._lingering(), *(call.context.owner for call in self.open)}
        return self.open[::-1] if len(sessions) == len(owners) == 1 else []

    def _lingering(self) -> dict[str | None, float]:
        return {owner: end for owner, end in self._abandoned.items() if end > anyio.current_time()}
