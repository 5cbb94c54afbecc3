"""Taking a request in one of a task's sessions as far as it goes."""

from collections.abc import Callable, Sequence
from typing import Any

import anyio
import attrs

from stead.graphs.briefs import Brief
from stead.graphs.direct import Direct
from stead.graphs.facts import Hold
from stead.graphs.seats import open_seat, terms_for
from stead.graphs.spending import Spend, least
from stead.graphs.tools import passable
from stead.ledger.journal import Journal
from stead.models.base import Model
from stead.models.chain import Failure
from stead.models.messages import Origin
from stead.runtime.backstage import Backstage
from stead.sessions.budget import Allowance
from stead.sessions.caller import Caller
from stead.sessions.controls import cancel_turn
from stead.sessions.driver import LEASE_POLL, Driver
from stead.sessions.facts import TurnAccepted
from stead.sessions.intake import Attachment
from stead.sessions.output import Output
from stead.sessions.requests import DirectCall, Prompt
from stead.sessions.snapshot import Snapshot
from stead.sessions.state import SessionState
from stead.sessions.supervision import supervise
from stead.sessions.views import Turn, show_turn
from stead_sdk.data import Json
from stead_sdk.effects import DataClass


@attrs.define
class Held(Exception):
    """A turn has got as far as it can for now."""

    status: Hold
    session: str | None = None
    watch: dict[str, int] | None = None


class Stopped(Exception):
    """The task is being stopped, so no further request is made."""


@attrs.define(eq=False)
class Bench:
    """A `role` names a session of the task, and a `key` a request in it for this attempt.

    Asking for the same again returns the first turn, so an attempt can be gone through from its
    start after any wait or crash. Each method returns a turn that has ended, or raises `Held`.
    """

    backstage: Backstage
    brief: Brief
    _deps: Any
    _is_halted: Callable[[], bool]
    _refusal: Callable[[], Failure | None]
    _allowance: Callable[[], Allowance]
    direct: Direct | None
    """Its call, if that begins with no session."""
    untrusted: bool = False
    """Whether any of its sessions has been exposed to such content, and the next to those."""
    private: bool = False
    internal: bool = False
    stopping: bool = False
    _spent: dict[str, Spend] = attrs.Factory(dict)
    _journal: Journal[SessionState] | None = None
    _caller: Caller | None = None
    _left: bool = False

    @property
    def halted(self) -> bool:
        return self._left or self._is_halted()

    def refusal(self) -> Failure | None:
        return self._refusal()

    def spent(self) -> dict[str, Spend]:
        """What the sessions that it has touched have used, up to this moment."""
        journal = self._journal
        live = {journal.stream: Spend.of(journal.state)} if journal else {}
        if journal and self._caller and self._caller.below:
            live[journal.stream] = live[journal.stream].plus(self._caller.below())
        return self._spent | live

    def stop(self) -> None:
        """Cancel the turn in flight, and begin no other."""
        self.stopping = True
        if self._caller is not None:
            self._caller.cancel()
        if self.direct is not None:
            self.direct.stop()

    def leave(self) -> None:
        """Leave the turn in flight for a later driver."""
        self._left = True
        if self._caller is not None:
            self._caller.leave()
        if self.direct is not None:
            self.direct.leave()

    async def call(self, role: str, key: str, tool: str, arguments: Json) -> Turn:
        """Run a tool through the gate. A session of the empty role may have that tool alone."""
        request = DirectCall(
            tool=tool,
            arguments=passable(tool, arguments),
            request_id=self.brief.request_id(key),
            data_class=self._data_class(),
            for_program=True,
            origin=self._origin(),
        )
        services, brief = self.backstage.services, self.brief
        self._open(role, lambda: brief.terms if role else terms_for(services, brief, tool), None)
        return await self._drive(role, request, None)

    async def ask(
        self,
        role: str,
        key: str,
        prompt: str,
        *,
        snapshot: Callable[[], Snapshot],
        model: str | Model | None = None,
        output: Json | None = None,
        attachments: Sequence[Attachment] = (),
    ) -> Turn:
        """Put a prompt to a model. `snapshot` and `model` count only if the session is new."""
        request = Prompt(
            text=prompt,
            attachments=attachments,
            request_id=self.brief.request_id(key),
            budget=None,
            data_class=self._data_class(),
            origin=self._origin(),
        )
        self._open(role, snapshot, model)
        return await self._drive(role, request, None if output is None else Output(output))

    def _data_class(self) -> DataClass:
        """A check is shown what the task's work has read."""
        return "private" if self.private else "internal" if self.internal else self.brief.data_class

    def _origin(self) -> Origin:
        return Origin(source="run", untrusted=self.brief.untrusted)

    def _open(self, role: str, snapshot: Callable[[], Snapshot], model: str | Model | None) -> None:
        services = self.backstage.services
        if self.stopping and not services.store.head(self.brief.session_id(role)).seq:
            raise Stopped
        open_seat(services, self.brief, role, snapshot, model)

    async def _drive(self, role: str, request: Prompt | DirectCall, output: Output | None) -> Turn:
        public = self.brief.opened.data_class == "public"
        with self.backstage.services.journal(self.brief.session_id(role)) as journal:
            self._journal = journal
            try:
                return await self._see_through(journal, request, output)
            finally:
                self._spent, self._journal, self._caller = self.spent(), None, None
                self.untrusted |= journal.state.exposure.untrusted
                self.private |= journal.state.exposure.data_class == "private"
                self.internal |= journal.state.exposure.data_class == "internal" and public

    async def _see_through(
        self, journal: Journal[SessionState], request: Prompt | DirectCall, output: Output | None
    ) -> Turn:
        services = self.backstage.services
        if self.stopping and request.request_id not in journal.state.requests:
            raise Stopped
        accepted, resources = self._accept(journal, request, output), await services.loops.current()
        while True:
            known = journal.state.turns.get(accepted.turn)
            if known is None and self.stopping:
                raise Stopped
            if known and not known.ended and self.stopping:
                cancel_turn(services, journal, known.id)
            elif not (known and known.ended):
                self._caller = waiter = Caller(
                    services.store, journal.stream, self._deps, None, None, self
                )
                driver = Driver(services, resources, journal, waiter)
                await supervise(driver.advance(accepted), waiter, resources.running)
            state = journal.state
            turn = show_turn(state, state.turns[accepted.turn], services.blobs, None)
            if state.turns[turn.id].ended:
                return turn
            if held := self._hold(journal, turn):
                raise held
            await anyio.sleep(LEASE_POLL)  # A decision has just landed, or another process has it.
            journal.refresh()

    def _accept(
        self, journal: Journal[SessionState], request: Prompt | DirectCall, output: Output | None
    ) -> TurnAccepted:
        services, state, brief = self.backstage.services, journal.state, self.brief
        if known := state.requests.get(request.request_id or ""):
            return known[1].accepted
        accepted = request.accept(services, state, output)
        budget = least(accepted.budget, self._allowance()) if accepted.parts else accepted.budget
        return accepted.model_copy(update={"parent": brief.parent, "budget": budget})

    def _hold(self, journal: Journal[SessionState], turn: Turn) -> Held | None:
        state = journal.state
        below = state.turns[turn.id].below
        watch = {journal.stream: journal.stored} | below
        for status in ("needs_review", "needs_approval", "needs_input"):
            # A stopped turn's approvals are about to be withdrawn, by whoever has its lease.
            if turn.status == status and (status == "needs_review" or not self.stopping):
                return Held(status, journal.stream, watch)
        parked = self._caller is not None and self._caller.parked
        if self._left or (not self.stopping and (parked or self.halted)):  # A pause stops no stop.
            return Held("queued", journal.stream)
        still = "paused" in state.flags or (below and turn.status == "queued")
        return Held("queued", journal.stream, watch) if still else None
