"""A session as a kind of stream: its events, its fold, and the rows that follow from it."""

import json
from collections.abc import Iterator
from datetime import datetime

from stead.gate import facts as gate
from stead.gate.actions import ItemState
from stead.ids import run_id
from stead.inbox import items
from stead.ledger.chain import format_time
from stead.ledger.facts import Fact, Rules, by_type
from stead.models.messages import text_of
from stead.scheduler.timers import timer
from stead.sessions import facts
from stead.sessions.deferrals import follow_up
from stead.sessions.fold import apply, trace
from stead.sessions.state import SessionState, TurnStatus
from stead.store.protocol import Row
from stead_sdk.data import Data

PROJECTION = "sessions"
SUSPENSIONS = "suspensions"
EXPIRY = "approval_expiry"

_ABOUT_ITEMS = (
    gate.ItemOpened,
    gate.ItemDecided,
    gate.ItemClosed,
    gate.ItemAdvised,
    gate.ItemDelegated,
    gate.DelegateDecided,
    gate.ToolReportedLate,
)
_ABOUT_WAITS = gate.ToolSuspended, gate.ToolResumed, gate.ToolFinished


class SessionInfo(Data):
    """One line of the list of sessions."""

    name: str
    id: str
    """Its stream in the ledger."""
    owner: str | None
    title: str
    """The start of its first request."""
    status: TurnStatus | None
    """That of the turn it waits on, or else its latest. None before the first."""
    turns: int
    model: str
    workspace: str | None
    created: datetime
    updated: datetime
    kind: facts.SessionKind = "user"
    project: str | None = None
    pinned: bool = False
    archived: bool = False
    paused: bool = False
    """Its queue is."""
    deferred: int = 0
    """How many of its actions wait for an approval that no turn is waiting on."""
    branch_of: str | None = None
    """The id of the session that it was branched from."""
    run: str | None = None
    """The id of the run that it works for."""


def describe(state: SessionState) -> SessionInfo:
    """Sum a session up."""
    title = ""
    if first := next(iter(state.turns.values()), None):
        call = first.accepted.call
        title = call.name if call else text_of(first.accepted.parts[:1])
    return SessionInfo(
        name=state.name,
        id=state.stream,
        owner=state.owner,
        title=" ".join(title[:200].split())[:80],
        status=state.current.status if state.current else None,
        turns=len(state.turns),
        model=state.model.name,
        workspace=state.snapshot.workspace,
        created=state.created,
        updated=state.updated,
        kind=state.opened.kind,
        project=state.snapshot.project,
        pinned="pinned" in state.flags,
        archived="archived" in state.flags,
        paused="paused" in state.flags,
        deferred=sum(action.pending is not None for action in state.parked.values()),
        branch_of=state.opened.branch.stream if state.opened.branch else None,
        run=run_id(state.opened.assignment.run) if state.opened.assignment else None,
    )


def overdue(state: SessionState, now: datetime) -> Iterator[Fact]:
    """Close the approvals whose time has run out."""
    for opened in [item.opened for item in state.pending]:
        if opened.expires is not None and opened.expires <= now:
            yield gate.ItemClosed(action=opened.action, item=opened.item, status="expired")
    yield from follow_up(state)


def _summarise(state: SessionState) -> Row:
    info = describe(state)
    body, status = info.model_dump_json(exclude_defaults=True), str(info.status or "")
    shelf = info.kind if info.kind != "user" else "archived" if info.archived else "open"
    # A letter sorts after every digit, which puts the pinned first in a descending list.
    rank = ("p" if info.pinned else "") + format_time(info.updated)
    return Row(PROJECTION, info.name, info.id, body, info.owner, status, shelf, rank)


def _project(state: SessionState, fact: Fact) -> Iterator[Row]:
    if isinstance(fact, _ABOUT_ITEMS) and (item := state.actions[fact.action].item):
        yield _item_row(state, item)
        if (expires := item.opened.expires) is not None:
            due = expires if item.status == "pending" else None
            yield timer(state.stream, EXPIRY, item.opened.item, due)
    elif isinstance(fact, _ABOUT_WAITS) and state.actions[fact.action].delegates:
        waits = isinstance(fact, gate.ToolSuspended) and not state.opened.assignment
        body = json.dumps(state.active.below) if waits and state.active else None
        yield Row(SUSPENSIONS, state.stream, state.stream, body)
    elif isinstance(fact, facts.Renamed) and state.former_name not in (None, state.name):
        yield Row(PROJECTION, str(state.former_name), state.stream, None)
        yield from (_item_row(state, i) for action in state.actions.values() for i in action.items)


def _item_row(state: SessionState, item: ItemState) -> Row:
    shown = items.show_item(item, state.name, state.owner)
    rank = f"{format_time(shown.created)} {item.created.seq:012}"
    body = shown.model_dump_json(exclude_defaults=True)
    return Row(
        items.PROJECTION, shown.id, state.stream, body, state.owner, shown.kind, shown.status, rank
    )


SESSION = Rules(
    prefix="session/",
    facts=by_type(
        facts.SessionOpened,
        facts.Renamed,
        facts.Flagged,
        facts.PackChanged,
        facts.Rewound,
        facts.Reloaded,
        facts.Withdrawn,
        facts.ModelChanged,
        facts.Compacted,
        facts.Noted,
        facts.TurnAccepted,
        facts.TurnEdited,
        facts.TurnSteered,
        facts.SteeringDelivered,
        facts.TurnStarted,
        facts.CancelRequested,
        facts.TurnEnded,
        facts.ModelRequested,
        facts.ModelReplied,
        facts.ModelFailed,
        gate.ToolRequested,
        gate.ToolStarted,
        gate.ToolFinished,
        gate.ToolInterrupted,
        gate.ToolReconciling,
        gate.ToolSuspended,
        gate.ToolResumed,
        *_ABOUT_ITEMS,
    ),
    initial=SessionState,
    apply=apply,
    summarise=_summarise,
    project=_project,
    trace=trace,
)
