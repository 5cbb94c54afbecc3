"""What a run's events add up to."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from typing import Any, Literal

import attrs

from stead.gate.actions import ActionState
from stead.graphs.checks.terms import Finding
from stead.graphs.definition import Node
from stead.graphs.facts import (
    ROOT,
    ArtifactRecorded,
    ArtifactsMissed,
    Ending,
    Purpose,
    RunOpened,
    TaskStarted,
    TaskWaiting,
)
from stead.graphs.spending import THE_RUN, UNUSED, Spend, Tally
from stead.ids import run_id
from stead.ledger.facts import Stamp
from stead.models.chain import Failure
from stead.sessions.snapshot import Snapshot
from stead.store.protocol import Row

Phase = Literal["pending", "running", "waiting", "sleeping", "backoff"] | Ending
ENDINGS = frozenset({"completed", "failed", "skipped", "blocked", "cancelled"})

RunStatus = Literal[
    "queued", "running", "waiting", "paused", "needs_approval", "needs_input", "needs_review",
    "completed", "failed", "cancelled",
]  # fmt: skip


@attrs.define(eq=False, repr=False)
class Task:
    """One node in one run. A node under a map is a task for each item."""

    path: str
    node: Node
    parent: "Task | None"
    edition: int = 0
    """How often the run had been amended when it was added."""
    index: int | None = None
    """Its place in its map's list."""
    phase: Phase = "pending"
    home: "dict[str, Task] | None" = None
    """The list of its run that it is on."""
    unmet: int = 0
    """How many of its needs have not ended. An item that must wait its turn has one."""
    dependents: "list[Task]" = attrs.Factory(list)
    children: "dict[str, Task]" = attrs.Factory(dict)
    line: "list[Task]" = attrs.Factory(list)
    """A map's items that wait their turn, the next one last."""
    open: int = 0
    """How many of its children have not ended."""
    backup: "Task | None" = None
    """Its fallback, once that has been needed."""
    fell_back: bool = False
    attempts: int = 0
    tries: int = 0
    """Its attempts since it was last begun afresh."""
    began: TaskStarted | None = None
    """Its first start, which holds its items or its input."""
    due: datetime | None = None
    """When its wait, its backoff or its time is over."""
    late: bool = False
    """That time is its deadline."""
    stillborn: Failure | None = None
    """Why its latest attempt failed as it began."""
    stop: Failure | None = None
    held: TaskWaiting | None = None
    action: ActionState | None = None
    """The call of its latest attempt, if that began in the run's own stream."""
    output: Any = None
    error: Failure | None = None
    """Why it failed, or why its last attempt did."""
    note: str | None = None
    findings: tuple[Finding, ...] = ()
    untrusted: bool = False
    private: bool = False
    internal: bool = False
    saw: "dict[str, Task] | None" = None
    """The nodes beside it as they were, if the run was amended during its latest attempt."""
    spent: dict[str, Spend] = attrs.Factory(dict)
    """By session, of its own sessions."""
    used: Tally = UNUSED
    """By it and all inside it."""
    used_before: Tally = UNUSED
    """As its latest attempt began."""
    started: datetime | None = None
    stamp: Stamp | None = None
    """Its latest event."""

    def __repr__(self) -> str:
        return f"<Task {self.path!r} {self.phase}>"

    @property
    def ended(self) -> bool:
        return self.phase in ENDINGS

    @property
    def worked(self) -> float:
        """The seconds that its latest attempt is known to have spent in models and tools."""
        return self.used.seconds - self.used_before.seconds

    @property
    def watch(self) -> dict[str, int]:
        """The streams whose growth ends its wait."""
        return (self.held.watch or {}) if self.held else {}

    @property
    def untold(self) -> bool:
        """Whether it is to stop, and waits in a session that does not know."""
        return bool(self.stop and self.held and not self.held.stopping)

    @property
    def name(self) -> str:
        """What messages call it."""
        return f"Node {self.path}" if self.path else THE_RUN

    @property
    def holds_others(self) -> bool:
        """Whether its work is now that of other tasks."""
        return self.fell_back or self.node.do.kind in ("map", "graph")

    @property
    def needs(self) -> "list[Task]":
        return [self.parent.children[each] for each in self.node.needs] if self.parent else []

    def lineage(self) -> "Iterator[Task]":
        """Itself, and then each task that it is inside."""
        task: Task | None = self
        while task is not None:
            yield task
            task = task.parent

    def family(self) -> "Iterator[Task]":
        """Itself, and then all that is inside it."""
        yield self
        for child in (*self.children.values(), *filter(None, [self.backup])):
            yield from child.family()


@attrs.define
class RunState:
    """One run. The fold keeps each open task on the right lists, so a step costs what is new."""

    stream: str
    opened: RunOpened = attrs.field(init=False)
    terms: Snapshot = attrs.field(init=False)
    title: str = attrs.field(init=False)
    revision: int | None = None
    purpose: Purpose | None = None
    created: datetime = attrs.field(init=False)
    last: Stamp | None = None
    tasks: dict[str, Task] = attrs.Factory(dict)
    actions: dict[str, ActionState] = attrs.Factory(dict)
    """The calls made with no session. The `turn` of each is its task's path."""
    retired: list[Task] = attrs.Factory(list)
    """Tasks that had begun, and that an amendment has dropped or replaced."""
    edition: int = 0
    paused: bool = False
    artifacts: list[ArtifactRecorded | ArtifactsMissed] = attrs.Factory(list)
    """As of its latest end."""
    chores: dict[str, Task] = attrs.Factory(dict)
    """Those whose next event needs no session."""
    ready: dict[str, Task] = attrs.Factory(dict)
    running: dict[str, Task] = attrs.Factory(dict)
    waiting: dict[str, Task] = attrs.Factory(dict)
    stirred: dict[str, Task] = attrs.Factory(dict)
    """Those of the waiting that can go on whatever their sessions do."""
    timed: dict[str, datetime] = attrs.Factory(dict)
    alarms: list[tuple[datetime, str]] = attrs.Factory(list)
    """A heap of those times, in which one that no longer holds stays until it is first."""
    has_had_timers: bool = False
    has_deps: bool = False
    """As of the latest start."""
    summary: tuple[object, Row] | None = None
    """Its latest row, with what that was made from."""

    @property
    def id(self) -> str:
        return run_id(self.stream)

    @property
    def root(self) -> Task:
        return self.tasks[ROOT]

    @property
    def wakes(self) -> datetime | None:
        """When its next timer is due. A paused run has none."""
        alarms = self.alarms
        while alarms and self.timed.get(alarms[0][1]) != alarms[0][0]:
            heapq.heappop(alarms)
        return alarms[0][0] if alarms and not self.paused else None

    @property
    def sessions(self) -> list[str]:
        """The ids of the sessions that its tasks have reported from."""
        return [each for task in (*self.retired, *self.tasks.values()) for each in task.spent]

    @property
    def status(self) -> RunStatus:
        if (phase := self.root.phase) in ENDINGS:
            return phase if phase == "completed" or phase == "failed" else "cancelled"
        if self.running:
            return "running"
        if self.paused and not self.root.stop:
            return "paused"
        if self.ready or self.chores or self.stirred:
            return "queued"
        holds = {task.held.status for task in self.waiting.values() if task.held}
        ranked: tuple[RunStatus, ...] = "needs_review", "needs_approval", "needs_input"
        return next((each for each in ranked if each in holds), "waiting")
