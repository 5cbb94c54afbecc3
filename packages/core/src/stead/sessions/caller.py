"""Whom a driver works for: which turn they wait on, and what stops when they leave."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import anyio
import attrs

from stead.gate.delegating import Spent
from stead.models.chain import Failure
from stead.sessions.facts import CancelRequested, TurnSteered
from stead.sessions.output import Output
from stead.sessions.state import SessionState, TurnState
from stead.sessions.views import Listener
from stead.store.protocol import Lock, Store
from stead_sdk import SteadError

GRACE = 10.0
"""Seconds that a running change gets to end by itself, once its run is being left."""


class Overseer(Protocol):
    """A run, as the session of one of its tasks sees it."""

    @property
    def halted(self) -> bool:
        """Whether the turn is to stay as it is after its present step, for a later driver."""

    def refusal(self) -> Failure | None:
        """Say why the model may not be called, under a budget that the turn shares with others."""


@attrs.define
class _Stoppable:
    scope: anyio.CancelScope
    after: int
    """The last event that the driver has seen."""
    by_leaving: bool
    harmless: bool
    """Cutting it off costs no more than doing it again."""
    delegates: bool
    """It can be left at any moment, and is not wanted once the user has said something new."""


@attrs.define(eq=False)
class Caller:
    """One call of `run`, `call` or `resume`."""

    _store: Store
    _stream: str
    deps: Any
    output: Output | None
    listener: Listener | None
    overseer: Overseer | None = None
    goal: str | None = None
    """The turn that they wait on. With none, they wait on the whole queue."""
    brought: str | None = None
    """The turn that they offered, which is the goal unless it was a repeat."""
    gone: bool = False
    parked: bool = False
    """Their turn is left between two steps."""
    _left_at: float | None = None
    detached: bool = False
    """They were answered while a tool waits for a person. The driver only sees that tool out."""
    answered: anyio.Event = attrs.Factory(anyio.Event)
    released: anyio.Event = attrs.Factory(anyio.Event)
    relieved: "Caller | None" = None
    """The detached caller whose tool they have taken over."""
    called_off: bool = False
    """The work in flight has been stopped for good, and not merely left."""
    below: Callable[[], Spent] | None = None
    """What a delegation in flight has used, and its turn has yet to be charged."""
    _claim: Lock | None = None
    _stoppable: _Stoppable | None = None

    def claim(self, turn: str) -> None:
        """Tell other drivers that a turn has a live caller, whose deps it needs."""
        self.brought, self._claim = turn, self._store.try_lock(turn)

    def release(self) -> None:
        """Leave the turn to whoever comes next."""
        self.released.set()
        if self._claim is not None:
            self._claim.release()
        if self.relieved is not None:
            self.relieved.listener = None

    def detach(self) -> bool:
        """Answer them now, unless they have left or been answered."""
        if self.gone or self.detached:
            return False
        self.detached, self.listener = True, None
        self.answered.set()
        return True

    def take_over(self, detached: "Caller | None") -> None:
        """Hear of, and answer for, the tool that an earlier caller had to leave running."""
        if detached is not None:
            self.relieved, detached.listener = detached, self.listener

    def abandoned(self, state: SessionState) -> str | None:
        """The turn to cancel because they have left."""
        if not self.gone or self.detached:
            return None
        if self.relieved is not None and state.active and self.answers_for(state.active):
            return state.active.id
        return self.goal if self.goal == self.brought else None

    def must_yield(self, state: SessionState) -> bool:
        """Whether the next turn has a live caller of its own."""
        if state.active is not None or not state.up_next or state.up_next.id == self.brought:
            return False
        claim = self._store.try_lock(state.up_next.id)
        if claim is not None:
            claim.release()
        return claim is None

    def is_served(self, state: SessionState) -> bool:
        """Whether there is nothing left that they wait for."""
        if self.gone or self.detached or self.parks():
            return True
        if self.goal is not None:
            return state.turns[self.goal].ended is not None
        return state.active is None and state.up_next is None

    def answers_for(self, turn: TurnState | None) -> bool:
        """Whether a turn is theirs to cancel, rather than one that was merely in their way."""
        return turn is not None and self.goal in (None, turn.id)

    def parks(self) -> bool:
        """Whether to begin nothing more. Once it is so, it stays so."""
        self.parked |= self.overseer is not None and self.overseer.halted
        return self.parked and not self.gone

    @property
    def interrupted(self) -> bool:
        """Whether what was cut off is to be recorded as a crash would leave it."""
        return self._left_at is not None and not self.gone

    def leave(self) -> None:
        """They have stopped waiting. A run outlives whoever drives it, so its turn is parked."""
        if self.overseer is None or self.detached:
            self.cancel()
        elif self._left_at is None:
            self.parked, self._left_at = True, time.monotonic()
            self.watch()

    def cancel(self) -> None:
        """Stop their turn for good."""
        self.gone = True
        if (work := self._stoppable) and (work.by_leaving or work.delegates or self.detached):
            self.called_off |= work.by_leaving
            work.scope.cancel()

    def watch(self) -> None:
        """Stop what is in flight if any process has asked to cancel the turn."""
        if (work := self._stoppable) is None:
            return
        patience = 0 if work.harmless else GRACE
        if self._left_at is not None and time.monotonic() - self._left_at >= patience:
            work.scope.cancel()
        # A store that cannot be read now will say so at the next commit.
        with suppress(SteadError):
            news = self._store.read(self._stream, work.after)
            stops = CancelRequested.TYPE, work.delegates and TurnSteered.TYPE
            self.called_off |= any(entry.type in stops for entry in news)
            if self.called_off or (work.delegates and self.overseer and self.overseer.halted):
                work.scope.cancel()
            work.after += len(news)

    @contextmanager
    def stoppable(
        self, after: int, *, by_leaving: bool, harmless: bool = True, delegates: bool = False
    ) -> Iterator[anyio.CancelScope]:
        """Yield a scope, not yet entered, that a request to cancel will cancel."""
        scope, self.called_off = anyio.CancelScope(), self.gone and by_leaving
        self._stoppable = _Stoppable(scope, after, by_leaving, harmless or delegates, delegates)
        if self.called_off or (self.gone and delegates):
            scope.cancel()
        try:
            yield scope
        finally:
            self._stoppable = None
