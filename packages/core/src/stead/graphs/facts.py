"""The events of a run. The run as a whole is the task whose path is empty."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, Literal

from stead.gate.terms import SessionPack
from stead.graphs.checks.terms import Finding
from stead.graphs.definition import Graph
from stead.graphs.spending import Spend
from stead.ledger.facts import Fact
from stead.models.chain import Choice, Failure
from stead.sessions.budget import Allowance
from stead.sessions.snapshot import Snapshot
from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass

ROOT = ""

Ending = Literal["completed", "failed", "skipped", "blocked", "cancelled"]
Hold = Literal["needs_review", "needs_approval", "needs_input", "queued"]


class Purpose(Data):
    """What a run is for, in words that its bundle repeats."""

    objective: str
    constraints: tuple[str, ...] = ()
    criteria: tuple[str, ...] = ()
    deliverables: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()


class RunOpened(Fact):
    """A run's first event, which pins all that it is to do."""

    TYPE = "task.run_opened"
    ACTOR = "caller"

    kind: str
    """`goal`, `workflow`, `job`, `batch` or `delegation`."""
    title: str
    source: str | None = None
    """The id of the record that it came from."""
    revision: int | None = None
    owner: str | None = None
    request_id: str | None = None
    fingerprint: str
    graph: Graph
    input: Json
    untrusted: Literal["input", "all"] | None = None
    """What someone other than the user or the program may have written."""
    data_class: DataClass = "internal"
    budget: Allowance | None = None
    parallel: int
    terms: Snapshot
    """The tools and the folder that its tasks may have. It holds no prompt."""
    model: Choice
    pack: SessionPack | None = None
    parent: str | None = None
    """The action that started it, as `stream#action`."""
    repeat_interrupted: bool = True
    """As for a session."""
    depth: int = 0
    """How many delegations deep it is."""
    said: tuple[str, ...] | None = None
    """If a model wrote its prompts, the links in them that are not that model's own."""
    spent: dict[str, Spend] | None = None
    """By session, work that was done for it beforehand, such as drafting its plan."""
    purpose: Purpose | None = None


class RunAmended(Fact):
    """The run has another graph or budget. Tasks that the change does not touch stay."""

    TYPE = "task.run_amended"
    ACTOR = "caller"

    graph: Graph
    budget: Allowance | None = None
    title: str
    revision: int | None = None
    reason: str = ""
    spent: dict[str, Spend] | None = None
    purpose: Purpose | None = None
    """Replaces the run's."""


class RunCharged(Fact):
    """Work outside its tasks counts against its budget, such as a draft that came to nothing."""

    TYPE = "task.run_charged"
    ACTOR = "caller"

    spent: dict[str, Spend]


class RunPaused(Fact):
    """No task starts or goes on, or they do again."""

    TYPE = "task.run_paused"
    ACTOR = "caller"

    on: bool


class RunReloaded(Fact):
    """Later tasks get these tools."""

    TYPE = "task.run_reloaded"
    ACTOR = "caller"

    terms: Snapshot


class RunReopened(Fact):
    """What did not complete is to be tried again."""

    TYPE = "task.run_reopened"
    ACTOR = "caller"

    budget: Allowance | None = None


class ArtifactRecorded(Fact):
    """Something that the run made, as it was when the run ended."""

    TYPE = "artifact.recorded"

    path: str
    """Within the workspace, or the name of a file that a tool returned."""
    workspace: str | None = None
    change: Literal["created", "changed", "deleted", "returned"]
    state: Literal["kept", "deleted", "altered", "withheld"]
    why: str | None = None
    sha256: str | None = None
    """Of what the action left."""
    size: int | None = None
    blob: str | None = None
    private: bool | None = None
    session: str
    """With the next two, the event that made it."""
    seq: int
    action: str

    def blobs(self) -> Iterable[str | None]:
        return (self.blob,)


class ArtifactsMissed(Fact):
    """The manifest is not whole."""

    TYPE = "artifact.missed"

    reason: str


class TaskFact(Fact):
    """An event about one task."""

    task: str


class Marked(TaskFact):
    """An event that holds values, with what those were made from."""

    untrusted: bool | None = None
    private: bool | None = None
    internal: bool | None = None
    """Recorded only in a public run, since all of any other is at least that."""


class TaskStarted(Marked):
    """An attempt begins. What it does is in its sessions, each with its own intents."""

    TYPE = "task.started"

    items: list[Any] | None = None
    input: Json | None = None
    due: datetime | None = None
    """When a wait is over."""
    deadline: datetime | None = None
    error: Failure | None = None
    """Why its items, its input or its time could not be worked out."""
    has_deps: bool | None = None
    """Whoever drove the run had deps for its tools."""


class TaskResumed(TaskFact):
    """What it waited for has moved."""

    TYPE = "task.resumed"


class TaskStopping(TaskFact):
    """It is to stop, with all that is inside it."""

    TYPE = "task.stopping"

    error: Failure


class TaskReport(Marked):
    """An attempt has got as far as it can."""

    spent: dict[str, Spend] | None = None
    """By session, since that session opened."""
    findings: tuple[Finding, ...] | None = None


class TaskWaiting(TaskReport):
    """Its session waits for a person, or was left between two steps."""

    TYPE = "task.waiting"

    status: Hold
    session: str | None = None
    watch: dict[str, int] | None = None
    """It can go on once one of these streams has grown past its number. With none, at any time."""
    stopping: bool | None = None
    """Its session knows that it is to stop."""


class TaskRetrying(TaskReport):
    """The attempt failed, and another follows."""

    TYPE = "task.retrying"

    error: Failure
    due: datetime


class TaskWoken(TaskFact):
    """Its timer has fired. For an approval, that came after the decision."""

    TYPE = "task.woken"


class TaskFellBack(TaskReport):
    """Its attempts have failed, and its fallback takes over."""

    TYPE = "task.fell_back"

    error: Failure


class TaskEnded(TaskReport):
    """Only an explicit retry or amendment begins it again."""

    TYPE = "task.ended"

    status: Ending
    output: Any = None
    error: Failure | None = None
    note: str | None = None
