"""Calls that running tools make: through the same gate, into the same turn.

The driver is busy performing the parent, so these commit on its behalf, under its epoch. Whatever
they leave open, `decide` settles once the parent has ended.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Sequence
from datetime import timedelta
from typing import Any
from weakref import WeakSet

import anyio
import attrs

from stead.gate import outcomes
from stead.gate.actions import ActionState
from stead.gate.facts import (
    ItemClosed,
    ItemOpened,
    ToolFinished,
    ToolInterrupted,
    ToolRequested,
    ToolStarted,
)
from stead.gate.gate import Ruling
from stead.gate.toolbox import ASK
from stead.ids import new_id
from stead.labels import holds_private, note_private
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.limits import check_arguments, check_name
from stead.models.messages import Call
from stead.runtime.services import Services
from stead.sessions import endings
from stead.sessions.nests import WATCH_INTERVAL, Errand, Nest, end_with_program
from stead.sessions.performer import Performer
from stead.sessions.state import SessionState
from stead_sdk import CallFailed, InvalidInput
from stead_sdk.context import Verb
from stead_sdk.data import Json

MAX_CALLS = 1000
"""Of one action."""
MAX_DEPTH = 4

Commit = Callable[[Sequence[Fact], Callable[[], Awaitable[None]]], Awaitable[None]]


@attrs.define
class _Deadline:
    """That at which the budget cuts reads off. It stands still while they wait for a person."""

    _scope: anyio.CancelScope
    _left: float | None = None

    def suspend(self, held: bool) -> None:
        if held and self._left is None:
            self._left, self._scope.deadline = self._scope.deadline - anyio.current_time(), math.inf
        elif not held and self._left is not None:
            self._scope.deadline = anyio.current_time() + self._left
            self._left = None


@attrs.define
class Nesting:
    """Serves the running tools of one session."""

    _services: Services
    _journal: Journal[SessionState]
    _performer: Performer
    _commit: Commit
    """Commits some facts with what a function then stages, again and again on a conflict."""
    _on_hold: Callable[[], bool]
    """Says whether the tools now run on with no caller."""
    _writing: asyncio.Lock = attrs.field(factory=asyncio.Lock, init=False)
    _deadline: "_Deadline | None" = attrs.field(default=None, init=False)
    _nests: "WeakSet[Nest]" = attrs.field(factory=WeakSet, init=False)

    def nest(self, parent: str, scope: anyio.CancelScope) -> Nest:
        """Make the link of an action that is about to run."""
        if scope.deadline < math.inf:
            self._deadline = _Deadline(scope)
        self._nests.add(nest := Nest(self, parent, scope))
        return nest

    async def serve(self, parent: str, verb: Verb, request: Json, errand: Errand) -> Any:
        """Carry out one request of a running tool."""
        if verb == "tools":
            with errand.scope():
                return await self._performer.toolbox.describe(self._action(parent))
            raise CallFailed("The turn was stopped.", status="skipped")
        tool, arguments = (
            (ASK, request) if verb == "ask" else (request["tool"], request["arguments"])
        )
        child = await self._see_through(self._request(parent, tool, arguments), errand)
        withheld = child.finished and child.finished.withheld
        if child.data_class == "private" and not withheld:
            note_private()
        if (done := child.finished) is None:
            doubts = " ".join(child.doubts)
            raise CallFailed(f"The outcome of {tool} is unknown. {doubts}", status="unknown")
        if done.withheld:
            raise CallFailed(done.shown, status="denied")
        if done.status != "ok":
            raise CallFailed(done.shown, status=done.status)
        if verb == "ask" and child.item and child.item.decided:
            return child.item.decided.answers
        return outcomes.whole_result(done, self._services.blobs)[1]

    def account(self, parent: str, outcome: Fact) -> Fact:
        """Add what a tool cannot be relied on to say: what it drew on, and how far it got."""
        action = self._action(parent)
        if not (isinstance(outcome, ToolFinished) and action.children):
            return outcome
        given = (each.finished for each in action.children if each.disclosed)
        if refs := [ref for done in given if done for ref in done.origin.refs or ()]:
            # Any of those passages may be in the result, so it must go when one is withdrawn.
            merged = tuple(dict.fromkeys([*(outcome.origin.refs or ()), *refs]))
            origin = outcome.origin.model_copy(update={"refs": merged})
            outcome = outcome.model_copy(update={"origin": origin})
        if outcome.status == "ok" or (action.was_read and not action.composite):
            return outcome
        note = " ".join(filter(None, [outcome.note, outcomes.account_of(action)]))
        return outcome.model_copy(update={"note": note})

    def _request(self, parent: str, tool: str, arguments: Json) -> ToolRequested:
        caller, redactor, action = self._action(parent), self._services.redactor, new_id("act")
        if len(caller.children) >= MAX_CALLS:
            raise CallFailed(f"A tool makes at most {MAX_CALLS:,} calls.", status="denied")
        try:
            name, arguments = check_name(tool, "A tool's name"), check_arguments(arguments)
        except InvalidInput as error:
            raise CallFailed(error.message, status="invalid") from error
        call = Call(
            id=action,
            action=action,
            name=redactor.text(name),
            arguments=redactor.json(arguments),
            origin=outcomes.tool_origin(caller),
        )
        return ToolRequested(
            action=action, parent=parent, call=call, private=holds_private() or None
        )

    async def _see_through(self, request: ToolRequested, errand: Errand) -> ActionState:
        facts: Sequence[Fact] = [request]
        while True:
            async with self._writing:
                await self._commit(facts, lambda: self._stage(request.action, errand))
            if self._deadline and (turn := self._journal.state.active):
                self._deadline.suspend(turn.held)
            child, facts = self._action(request.action), ()
            if child.phase == "running":
                ended = await self._performer.run(
                    self._journal.state, [child], errand.scope(), self.nest
                )
                facts = [self._held(child, each) for each in ended]
                if any(isinstance(each, ToolInterrupted) and each.private for each in facts):
                    note_private()  # The caller is told why, in the tool's own words.
            elif child.pending:
                await self._wait(child.pending.opened, errand)
            else:
                return child

    async def _stage(self, action: str, errand: Errand) -> None:
        """Take a call as far as it can go without running or waiting."""
        journal = self._journal
        child, turn = self._action(action), journal.state.active
        assert turn is not None
        while True:
            halt = "The turn was stopped." if errand.stopped else endings.halt(turn)
            if child.phase == "settled" and child.item:
                journal.stage(outcomes.settled(child, child.item))
            elif child.pending and halt:
                item = child.pending.opened.item
                journal.stage(ItemClosed(action=action, item=item, status="voided"))
            elif child.phase == "unknown" and child.composite and not _in_doubt(child):
                journal.stage(outcomes.abandoned_composite(child))
            elif child.phase != "proposed":
                return
            elif why := halt or _doubt_before(child, turn.nested):
                journal.stage(outcomes.not_run(child, "skipped", why))
            else:
                with errand.scope():
                    journal.stage(await self._rule(child))

    async def _rule(self, child: ActionState) -> Fact:
        outer = child.ancestors
        if len(outer) > MAX_DEPTH or any(each.call.name == child.call.name for each in outer):
            why = f"A tool cannot call itself, and calls nest at most {MAX_DEPTH} deep."
            return outcomes.not_run(child, "denied", why)
        ruling = await self._performer.gate.rule(child, self._journal.state.exposure)
        if refusal := _beyond(outer, ruling):
            return outcomes.not_run(child, "denied", refusal)
        return self._held(child, ruling)

    def _held(self, child: ActionState, fact: Fact) -> Fact:
        """Give a request to a person the time for which its caller can be kept waiting."""
        if not isinstance(fact, ItemOpened) or child.parent is None:
            return fact
        seconds = self._services.settings.live_wait_seconds
        limit = self._services.clock.now() + timedelta(seconds=seconds)
        terms = {"held_by": child.parent.call.name, "expires": min(fact.expires or limit, limit)}
        return fact.model_copy(update=terms)

    async def _wait(self, item: ItemOpened, errand: Errand) -> None:
        """Return when the session has changed, or the time is up."""
        assert item.expires is not None
        if self._on_hold():
            end_with_program(self._nests)
        store, journal = self._services.store, self._journal
        seen, clock = journal.stored, self._services.clock
        with errand.scope():
            while clock.now() < item.expires:
                await anyio.sleep(WATCH_INTERVAL)
                if store.head(journal.stream).seq != seen:
                    return

    def _action(self, action: str) -> ActionState:
        return self._journal.state.actions[action]


def _in_doubt(action: ActionState) -> bool:
    return any(each.phase != "done" or _in_doubt(each) for each in action.children)


def _doubt_before(child: ActionState, unfinished: list[ActionState]) -> str | None:
    """A tool must not get round a review by simply trying again."""
    others = [each for each in unfinished if each is not child]
    if any(each.phase == "unknown" or each.parent is child.parent for each in others):
        return "An earlier call has an unknown outcome, which a person must review first."
    return None


def _beyond(outer: list[ActionState], ruling: Ruling) -> str | None:
    """Say why a call does not fit inside the actions that made it."""
    if isinstance(ruling, ToolFinished) or ruling.effect == "read":
        return None
    if reader := next((each for each in outer if each.was_read), None):
        return f"{reader.call.name} only reads, so it may call only tools that read."
    holder = next((each for each in outer if each.started and each.started.writes), None)
    if holder and isinstance(ruling, ToolStarted) and ruling.writes:
        return f"{holder.call.name} is writing in the workspace, so its calls cannot."
    return None
