"""The events of an action's life."""

from collections.abc import Iterable
from datetime import datetime
from typing import ClassVar, Literal

from stead.gate.delegating import Spent
from stead.ledger.facts import Actor, Fact
from stead.models.messages import RUNTIME, Call, Media, Origin, Status, Usage
from stead_sdk import Question
from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass, Effect

ItemKind = Literal["approval", "review", "question"]
Resolution = Literal["happened", "not_happened", "unknown"]
Decision = Literal["approved", "rejected", "answered", "happened", "not_happened", "unknown"]


class Changed(Data):
    """What the checkpoints before and after an action differ in."""

    count: int | None = None
    """None if the second checkpoint failed."""
    paths: tuple[str, ...] = ()
    """The first of them."""
    warnings: tuple[str, ...] = ()
    """Changes to what will later run unconfined."""


class ActionFact(Fact):
    """An event about one action."""

    action: str


class ToolRequested(ActionFact):
    """A running tool calls another."""

    TYPE = "tool.requested"

    parent: str
    call: Call
    private: bool | None = None
    """The caller has had private data."""


class ToolStarted(ActionFact):
    """The intent. It is on disk before the tool runs, with what was declared at that moment."""

    TYPE = "tool.started"

    tool: str
    effect: Effect
    idempotent: bool
    outbound: tuple[str, ...] | None = None
    rule: str
    """What let it run: `default`, `policy`, a pack's rule, or the id of a grant or an approval."""
    file: str | None = None
    """The pack that holds the rule."""
    version: str | None = None
    destinations: tuple[str, ...] | None = None
    data_class: DataClass | None = None
    """Of what it reads. None is `internal`."""
    paths: tuple[str, ...] | None = None
    """What it names, with links followed: relative to the workspace, if they are in it."""
    writes: tuple[str, ...] | None = None
    """The paths to checkpoint, relative to the workspace."""
    has_undo: bool | None = None
    lasting: str | None = None
    """What undo cannot take back."""
    composite: bool | None = None
    """It does nothing but call other tools."""
    delegates: bool | None = None
    """It does nothing but lead a run, which it can always join again."""


class ToolSuspended(ActionFact):
    """A delegation has got as far as it can, and waits with no process behind it."""

    TYPE = "tool.suspended"

    status: Literal["needs_review", "needs_approval", "needs_input", "queued"]
    run: str | None = None
    """The stream of the run that does its work."""
    watch: dict[str, int]
    """It can go on once one of these streams has grown past its number. With none, at any time."""
    spent: Spent | None = None
    """By all the sessions below it, since it started. None if that is not known now."""
    stopping: bool | None = None
    """They know that they are to stop."""


class ToolResumed(ActionFact):
    """A suspended action is taken up again. It is the same attempt."""

    TYPE = "tool.resumed"


class ToolFinished(ActionFact):
    """The outcome, also of a call that never ran."""

    TYPE = "tool.finished"

    status: Status
    text: str
    """The output, or the reason that there is none."""
    note: str | None = None
    """What the runtime tells the model besides."""
    origin: Origin = RUNTIME
    blob: str | None = None
    """The whole output, when `text` is a preview."""
    format: Literal["json"] | None = None
    partial: bool | None = None
    """It failed, and does not claim that nothing happened."""
    changed: Changed | None = None
    confirmed_by: Literal["tool", "person"] | None = None
    """Who looked, after an interruption, and found out how it had ended."""
    links: tuple[str, ...] | None = None
    """Those of a search's results."""
    private: bool | None = None
    """The tool came across private data as it ran."""
    withheld: str | None = None
    """Why the model is not shown the output."""
    files: tuple[Media, ...] | None = None
    """Kept as evidence."""
    spent: Spent | None = None
    """By all the sessions that it delegated to."""
    only_files: bool | None = None
    """Their checkpoints have all that they did."""

    @property
    def shown(self) -> str:
        """What the model is told."""
        text = self.text or "(no output)"
        if self.withheld:
            text = f"Its result ({self.status}) is withheld. {self.withheld}"
        return f"{text}\n\n[{self.note}]" if self.note else text

    def blobs(self) -> Iterable[str | None]:
        return (self.blob, *(each.blob for each in self.files or ()))

    @property
    def shown_blob(self) -> str | None:
        """What the model may page through."""
        return None if self.withheld else self.blob


class ToolInterrupted(ActionFact):
    """The action started, and nobody knows how it ended."""

    TYPE = "tool.interrupted"

    reason: str
    changed: Changed | None = None
    private: bool | None = None


class ToolReconciling(ActionFact):
    """The tool is about to look for what became of the action. It gets one try."""

    TYPE = "tool.reconciling"


class ToolReportedLate(ActionFact):
    """News of an action from outside its run, such as a worker that had lost the lease.

    It informs whoever must decide, and decides nothing.
    """

    TYPE = "tool.reported_late"

    report: str


class ItemOpened(ActionFact):
    """A person is needed. This is exactly what they are shown."""

    TYPE = "approval.requested"

    item: str
    kind: ItemKind
    tool: str
    arguments: Json
    effect: Effect
    outbound: tuple[str, ...] = ()
    reason: str
    questions: tuple[Question, ...] = ()
    expires: datetime | None = None
    rule: str | None = None
    file: str | None = None
    human_only: bool = False
    destinations: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    """What the call names, with links followed."""
    scope: Json | None = None
    """What a grant for the same again would cover."""
    private: bool | None = None
    """Private data may be behind the call, or in these words."""
    deferred: bool = False
    """The conversation goes on without it."""
    version: str | None = None
    """Of the tool. An approval holds for no other."""
    held_by: str | None = None
    """The running tool that waits for the decision."""


class ItemDecided(ActionFact):
    """A person's decision."""

    TYPE = "approval.decided"
    ACTOR: ClassVar[Actor] = "person"

    item: str
    decision: Decision
    by: str | None = None
    note: str | None = None
    arguments: Json | None = None
    """Replace the ones proposed."""
    answers: tuple[str, ...] | None = None
    revision: int | None = None
    shown: str | None = None
    """The item as their screen put it."""
    grant: str | None = None
    """The grant that was made with it."""


class ItemAdvised(ActionFact):
    """A model's opinion, which decides nothing."""

    TYPE = "approval.advised"
    ACTOR = "model"

    item: str
    model: str
    text: str
    usage: Usage


class ItemDelegated(ActionFact):
    """A person lets a model decide this one item, for a while."""

    TYPE = "approval.delegated"
    ACTOR = "person"

    item: str
    model: str
    until: datetime
    by: str | None = None
    instructions: str | None = None


class DelegateDecided(ItemDecided):
    """The decision of the model that an item was delegated to."""

    TYPE = "approval.delegate_decided"
    ACTOR = "model"

    usage: Usage


class ItemClosed(ActionFact):
    """Nobody decided, and now nobody can."""

    TYPE = "approval.closed"

    item: str
    status: Literal["expired", "voided"]
