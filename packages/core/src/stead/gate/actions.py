"""What the events of one action add up to. `moves` has its transitions."""

from typing import Literal

import attrs

from stead.gate import facts
from stead.gate.delegating import Spent
from stead.ledger.facts import Stamp
from stead.models.messages import Call
from stead_sdk.data import Json
from stead_sdk.effects import DataClass

Phase = Literal["proposed", "waiting", "settled", "running", "suspended", "unknown", "done"]

DECISIONS = {
    "approval": ("approved", "rejected", "expired", "voided"),
    "question": ("answered", "rejected", "expired", "voided"),
    "review": ("happened", "not_happened", "unknown"),
}


@attrs.define
class ItemState:
    """One request to a person."""

    opened: facts.ItemOpened
    created: Stamp
    status: str = "pending"
    revision: int = 1
    decided: facts.ItemDecided | None = None
    late_report: str | None = None
    advice: str | None = None
    delegated: facts.ItemDelegated | None = None

    @property
    def human_only(self) -> bool:
        """Whether only a person may decide it. No model can know what became of an action."""
        opened = self.opened
        return opened.human_only or opened.effect == "payment" or opened.kind == "review"

    @property
    def by_delegate(self) -> bool:
        return isinstance(self.decided, facts.DelegateDecided)

    def takes(self, status: str) -> bool:
        """Whether an item of this kind can end that way."""
        return status in DECISIONS[self.opened.kind]


@attrs.define
class ActionState:
    """One call, from proposal to result."""

    call: Call
    turn: str
    seq: int
    """Its latest event, which is the cause of the next."""
    asked_in: str = attrs.Factory(lambda self: self.turn, takes_self=True)
    """The turn that proposed it, which stays when a later one takes it over."""
    phase: Phase = "proposed"
    items: tuple[ItemState, ...] = ()
    """Its requests to a person."""
    approval: ItemState | None = None
    edited: Json | None = None
    started: facts.ToolStarted | None = None
    attempts: int = 0
    reconciled: bool = False
    outdated: bool = False
    """The session was reloaded since it was proposed, so its tool may mean something else."""
    doubts: list[str] = attrs.Factory(list)
    """Why its outcome is unknown."""
    suspended: facts.ToolSuspended | None = None
    """Its latest wait."""
    run: str | None = None
    """The stream of the run that it is known to have begun."""
    spent: Spent | None = None
    """What its turn has been charged for that run."""
    finished: facts.ToolFinished | None = None
    changed: facts.Changed | None = None
    for_model: bool = False
    """A model proposed it, and will be shown its result."""
    deferred: bool = False
    """Its conversation went on without it."""
    undo_tried: bool = False
    """An undo has dealt with it, as far as it could."""
    undone: bool = False
    """All of it was taken back."""
    alias: str | None = None
    """The fixed tool through which the model called it."""
    parent: "ActionState | None" = attrs.field(default=None, eq=False, repr=False)
    """The running action that called it."""
    children: list["ActionState"] = attrs.field(factory=list, repr=False)
    secret: bool = False
    """Its caller had private data that the model had not, so only that caller may see into it."""
    judged: Json | None = attrs.field(default=None, eq=False, repr=False)
    """The very values that the gate has just let through. They are never stored."""

    @property
    def id(self) -> str:
        return self.call.action

    @property
    def item(self) -> ItemState | None:
        """The latest request to a person."""
        return self.items[-1] if self.items else None

    @property
    def arguments(self) -> Json:
        """What it runs with."""
        return self.call.arguments if self.edited is None else self.edited

    @property
    def pending(self) -> ItemState | None:
        """The request that it waits on."""
        return self.item if self.phase == "waiting" else None

    @property
    def reviewed(self) -> bool:
        """Whether its outcome has been put to a person."""
        return self.item is not None and self.item.opened.kind == "review"

    @property
    def status(self) -> str:
        """Where it stands, in the words of `Action.status`."""
        if self.finished:
            return self.finished.status
        if self.pending and self.reviewed:
            return "unknown"
        if self.deferred and not self.started:
            return "deferred"
        return "waiting" if self.phase in ("settled", "suspended") else self.phase

    @property
    def data_class(self) -> DataClass:
        """The class of what it read."""
        if self.finished and self.finished.private:
            return "private"
        if self.children and any(e.data_class == "private" for e in self.children if e.disclosed):
            return "private"
        return (self.started and self.started.data_class) or "internal"

    @property
    def only_files(self) -> bool:
        """Whether its checkpoints have all that it did."""
        if self.delegates:
            return bool(self.finished and self.finished.only_files)
        started = self.started
        return bool(
            started and started.writes and started.effect == "write" and not started.lasting
        )

    @property
    def was_read(self) -> bool:
        """Whether it started as an action that changes nothing."""
        return self.started is not None and self.started.effect == "read"

    @property
    def repeatable(self) -> bool:
        """Whether it was safe to repeat when it started."""
        safe = self.was_read or (self.started is not None and self.started.idempotent)
        acted = any(each.started and not each.was_read for each in self.children)
        return safe and not (self.outdated or self.composite or acted or self.parent)

    @property
    def composite(self) -> bool:
        """Whether all that it did is in its children."""
        return bool(self.started and self.started.composite)

    @property
    def delegates(self) -> bool:
        """Whether all that it did is in other sessions."""
        return bool(self.started and self.started.delegates)

    @property
    def disclosed(self) -> bool:
        """Whether a model may be told its arguments and its result."""
        return not (self.secret or (self.finished and self.finished.withheld))

    @property
    def descendants(self) -> "list[ActionState]":
        """The actions that ran inside it, in the order of their requests."""
        return [each for child in self.children for each in (child, *child.descendants)]

    @property
    def ancestors(self) -> "list[ActionState]":
        """The actions that it runs inside, innermost first."""
        return [] if self.parent is None else [self.parent, *self.parent.ancestors]
