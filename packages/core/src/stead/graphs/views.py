"""What callers are given of a run: copies that later events do not change."""

import copy
from datetime import datetime
from typing import Any, Literal

from stead.graphs.briefs import session_id
from stead.graphs.checks.terms import Finding
from stead.graphs.definition import Work
from stead.graphs.rules import RunInfo, describe
from stead.graphs.spending import NOTHING, Spend
from stead.graphs.state import RunState, RunStatus, Task
from stead.graphs.watching import has_moved
from stead.inbox import items
from stead.inbox.items import InboxItem
from stead.labels import note_private
from stead.ledger.ledger import Receipt
from stead.ledger.projections import read_row
from stead.models.chain import Failure
from stead.models.messages import Usage
from stead.runtime.services import Services
from stead.sessions import rules
from stead.sessions.budget import Allowance
from stead.store.protocol import Query
from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass

NodeStatus = Literal[
    "pending", "queued", "running", "waiting", "needs_approval", "needs_input", "needs_review",
    "completed", "failed", "skipped", "blocked", "cancelled",
]  # fmt: skip


class RunNode(Data):
    """One node of a run. One under a map appears once for each item."""

    id: str
    """Its path, as in `review.3.send`."""
    parent: str | None = None
    """The map, sub-workflow or failed node that it is inside."""
    kind: str
    title: str | None = None
    status: NodeStatus
    """`skipped` is by a condition, and `blocked` by the failure of what it needed."""
    needs: tuple[str, ...] = ()
    why: str | None = None
    """What it waits for, why it did not run, or a caveat to its result."""
    attempts: int = 0
    output: Any = None
    error: Failure | None = None
    """Why it failed, why it is being retried, or why it fell back."""
    findings: tuple[Finding, ...] = ()
    session: str | None = None
    """The name of the session that holds what it did. A simple call needs none."""
    usage: Usage = NOTHING
    """Its own, without that of the nodes inside it."""
    started: datetime | None = None
    ended: datetime | None = None


class Run(RunInfo):
    """A run, and what has come of it so far."""

    input: Json
    output: Any = None
    """None until it has completed."""
    error: Failure | None = None
    nodes: tuple[RunNode, ...]
    """Each is followed by those inside it."""
    pending: tuple[InboxItem, ...]
    """What it needs of a person."""
    usage: Usage
    budget: Allowance | None = None
    data_class: DataClass
    receipt: Receipt

    def node(self, node_id: str) -> RunNode:
        """Find a node by its path, or raise `KeyError`."""
        for each in self.nodes:
            if each.id == node_id:
                return each
        raise KeyError(node_id)


def show_run(services: Services, state: RunState) -> Run:
    """Make the public form of a run."""
    root, everything = state.root, (*state.retired, *state.tasks.values())
    private = state.opened.data_class == "private" or any(each.private for each in everything)
    if private:
        note_private()
    assert state.last is not None
    return Run(
        **dict(describe(state).model_copy(update={"status": status_now(services, state)})),
        input=copy.deepcopy(state.opened.input),
        output=copy.deepcopy(root.output) if root.phase == "completed" else None,
        error=root.error,
        nodes=tuple(show_task(services, state, each) for each in root.family() if each.parent),
        pending=tuple(e for task in state.waiting.values() for e in _pending(services, task)),
        usage=sum((_usage(services, state, each) for each in everything), NOTHING),
        budget=root.node.budget,
        data_class="private" if private else state.opened.data_class,
        receipt=Receipt(stream=state.stream, seq=state.last.seq, hash=state.last.hash.hex()),
    )


def status_now(services: Services, state: RunState) -> RunStatus:
    """A decision or a timer moves a run before any driver has recorded that."""
    status, wakes = state.status, state.wakes
    if status in ("running", "paused", "queued") or state.root.ended:
        return status
    decided = any(_is_decided(services, task) for task in state.waiting.values())
    return "queued" if decided or (wakes and wakes <= services.clock.now()) else status


def show_task(services: Services, state: RunState, task: Task) -> RunNode:
    """Make the public form of a task."""
    status, why = _standing(services, task)
    return RunNode(
        id=task.path,
        parent=(task.parent and task.parent.path) or None,
        kind=task.node.do.kind,
        title=task.node.title,
        status=status,
        needs=tuple(each.path for each in task.needs),
        why=why,
        attempts=task.attempts,
        output=copy.deepcopy(task.output) if task.phase == "completed" else None,
        error=task.error,
        findings=task.findings,
        session=_session_name(services, state, task),
        usage=_usage(services, state, task),
        started=task.started,
        ended=task.stamp.time if task.ended and task.stamp else None,
    )


def _standing(services: Services, task: Task) -> tuple[NodeStatus, str | None]:
    when = task.due.isoformat(timespec="seconds") if task.due else ""
    match task.phase:
        case "pending":
            names = ", ".join(each.path for each in task.needs if not each.ended)[:500]
            if task.unmet:
                return "pending", f"It waits for {names or 'its turn in the list'}."
            return "queued", None
        case "running":
            return "running", "It is being stopped." if task.stop else None
        case "sleeping":
            return "waiting", f"It waits until {when}."
        case "backoff":
            return "waiting", f"It will be tried again at {when}."
        case "waiting":
            if not task.held or _is_decided(services, task):
                return "queued", None
            if task.held.status == "queued":
                return "waiting", "The queue of its session is paused."
            ids = ", ".join(each.id for each in _pending(services, task))
            return (
                task.held.status,
                f"It waits for a person, on {ids} in the inbox." if ids else None,
            )
        case ending:
            fell = (
                "Its fallback took its place." if task.fell_back and ending == "completed" else None
            )
            return ending, task.note or fell


def _is_decided(services: Services, task: Task) -> bool:
    """Advice on an item moves its session too, and decides nothing."""
    return has_moved(services.store, task.watch) and not _pending(services, task)


def _pending(services: Services, task: Task) -> list[InboxItem]:
    found = (
        services.store.rows(Query(items.PROJECTION, each, state="pending")) for each in task.watch
    )
    return [read_row(InboxItem, row) for rows in found for row in rows]


def _session_name(services: Services, state: RunState, task: Task) -> str | None:
    if not task.attempts or not isinstance(task.node.do, Work) or (task.ended and not task.spent):
        return None
    stream = session_id(state.stream, task.path, task.edition)
    return next((row.id for row in services.store.rows(Query(rules.PROJECTION, stream))), None)


def _usage(services: Services, state: RunState, task: Task) -> Usage:
    """A running task has spent more than the run has heard of."""
    spent = dict(task.spent)
    if task.path in state.running and _session_name(services, state, task):
        stream = session_id(state.stream, task.path, task.edition)
        with services.journal(stream) as journal:
            spent[stream] = Spend.of(journal.state)
    return sum((each.usage for each in spent.values()), NOTHING)
