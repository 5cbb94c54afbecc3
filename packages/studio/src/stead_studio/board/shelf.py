"""One owner's board in the store. Each owner has kinds of their own, so no read can cross over.

Heartbeats and comments are records beside the task's, which would otherwise be copied for each.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

import attrs

from stead.gate.terms import highest
from stead.labels import holds_private, note_private
from stead.ledger.projections import read_row
from stead.limits import check_name, check_owner
from stead.records.history import PROJECTION, Written
from stead.store.protocol import Append, Query, Row
from stead.store.waiting import holding
from stead_sdk import Conflict, InvalidInput, NotFound, Record, SteadError
from stead_sdk.data import Json
from stead_sdk.effects import DataClass
from stead_studio.board.tasks import Artifact, Claim, Status, Stored, Task

if TYPE_CHECKING:
    from stead.runtime.services import Services

PATIENCE = 30.0
BEATS = 50
"""Heartbeats to a record. A write reads all its record's revisions, so one would grow slow."""


@attrs.frozen
class Entry:
    """A task's record, read."""

    record: Record
    task: Stored

    @classmethod
    def of(cls, record: Record) -> "Entry":
        return cls(record, Stored.model_validate(record.data))

    @property
    def id(self) -> str:
        return f"T{int(self.record.id)}"


@attrs.frozen
class Shelf:
    """Whoever writes holds the lock, since a rule may span tasks, as that against cycles does."""

    services: "Services"
    owner: str | None = attrs.field(converter=check_owner)
    by: str = "user"
    cleared: bool = True
    """Whether the reader may have private tasks."""
    session_id: str | None = None
    """Set if the writer is an agent, so that erasing its session can say what it left here."""

    @property
    def now(self) -> datetime:
        return self.services.clock.now()

    @property
    def author(self) -> str:
        return self.services.redactor.text(check_name(self.by, "A worker's name"))

    def signed(self, by: str) -> "Shelf":
        """The same board, to write to under another name."""
        return attrs.evolve(self, by=by)

    def kind(self, what: str) -> str:
        """Name one of this owner's kinds of record."""
        if self.owner is None:
            return f"stead:board.{what}"
        return f"stead:board.{what}@{hashlib.sha256(self.owner.encode()).hexdigest()[:32]}"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep every other writer of this board out."""
        busy = Conflict("Another process is still changing the board.", code="board_busy")
        with holding(self.services.store, f"lock/{self.kind('task')}", PATIENCE, busy):
            yield

    def rows(self, what: str, state: str | None = "live", **more: Any) -> list[Row]:
        """List a kind's rows, by id."""
        return self.services.store.rows(
            Query(PROJECTION, kind=self.kind(what), state=state, **more)
        )

    def next_key(self, what: str) -> str:
        """Records are numbered, and no number is used twice."""
        last = self.rows(what, None, descending=True, limit=1)
        return key(int(last[0].rank) + 1 if last else 1)

    def entries(self, state: str | None = "live") -> list[Entry]:
        """Every task, oldest first. What is private in them must not be passed on."""
        found = (Entry.of(read_row(Record, row)) for row in self.rows("task", state))
        return [each for each in found if not each.task.erased]

    def peek(self, task_id: str) -> Entry:
        """Read a task, even from the trash. What is private in it must not be passed on."""
        record = self.services.records._peek(self.kind("task"), key(number_of(task_id)))
        if record is None:
            message = f"There is no task {task_id} on this board."
            raise NotFound(message, code="task_not_found", next_step="List the tasks.")
        return Entry.of(record)

    def may_see(self, entry: Entry) -> bool:
        """Whether the reader may have a task."""
        return self.cleared or entry.record.data_class != "private"

    def open(self, task_id: str, *, trashed: bool = False) -> Entry:
        """Read a task for the caller. It must be live, unless it may be `trashed`."""
        check_not_erased(entry := self.peek(task_id))
        if not self.may_see(entry):
            message = f"{entry.id} is private, and this session's model is not cleared for that."
            raise InvalidInput(message, code="model_not_cleared", next_step="Take another task.")
        if entry.record.data_class == "private":
            note_private()
        if entry.record.trashed and not trashed:
            message = f"{entry.id} is in the trash."
            raise Conflict(message, code="task_trashed", next_step="Restore it first.")
        return entry

    def last_claim(self, entry: Entry) -> Claim | None:
        """The claim that nobody has ended, as its latest heartbeat left it. It may have run out."""
        claim = entry.task.claims[-1] if entry.task.claims else None
        if claim is None or claim.ended:
            return None
        beat = self._last_beat(entry, claim)
        return Claim.model_validate(dict(claim) | beat.data) if beat else claim

    def renew(self, entry: Entry, claim: Claim, seconds: float) -> None:
        """Commit a heartbeat."""
        what, last = beats_of(entry, claim.token), self._last_beat(entry, claim)
        fits = last is not None and last.revision < BEATS
        record_id, revision = (
            (last.id, last.revision) if last and fits else (self.next_key(what), 0)
        )
        data = {"expires": self.now + timedelta(seconds=seconds), "seconds": seconds}
        self.services.store.commit(self.draft(what, record_id, data, revision))

    def _last_beat(self, entry: Entry, claim: Claim) -> Record | None:
        rows = self.rows(beats_of(entry, claim.token), descending=True, limit=1)
        return read_row(Record, rows[0]) if rows else None

    def blockers(self, entry: Entry) -> tuple[str, ...]:
        """The dependencies that are not done."""
        return tuple(each for each in entry.task.after if not self.peek(each).task.done)

    def show(self, entry: Entry) -> Task:
        """A task as it stands now."""
        if entry.record.data_class == "private":
            note_private()
        return shown(entry, self.last_claim(entry), self.blockers(entry), self.now)

    def content(self, task_id: str, artifact: Artifact) -> bytes:
        """Read an artifact, which must still match its hash."""
        try:
            return self.services.blobs.get(artifact.sha256)
        except SteadError as error:
            if error.code not in ("blob_not_found", "blob_altered"):
                raise
            raise SteadError(
                f"The artifact {artifact.name!r} of {task_id} is lost or has been altered.",
                code="artifact_damaged",
                next_step="Attach it again, or restore a backup.",
            ) from error

    def draft(
        self,
        what: str,
        record_id: str,
        data: Json,
        revision: int,
        data_class: DataClass = "internal",
        blobs: Sequence[str] = (),
    ) -> Append:
        """Prepare a revision of one of this owner's records."""
        records = self.services.records
        if self.session_id:
            task = f"T{int(record_id)}" if what == "task" else what.split(".")[1]
            data = data | {"made_in": self.session_id, "task": task}
        fact = Written(
            kind=self.kind(what),
            id=record_id,
            data=records._clean(data),
            data_class=data_class,
            attached=tuple(blobs) or None,
        )
        return records._stage(fact, revision)

    def revise(
        self,
        entry: Entry,
        change: str,
        fields: Json,
        *,
        data_class: DataClass | None = None,
        blobs: Sequence[str] = (),
        also: Sequence[Append] = (),
    ) -> Task:
        """Commit the next revision of a task."""
        record = entry.record
        task = entry.task.model_copy(update=fields | {"change": change, "changed_by": self.author})
        data, label = task.model_dump(mode="json"), data_class or record.data_class
        own = self.draft("task", record.id, data, record.revision, label, blobs)
        self.services.store.commit(own, *also)
        return self.show(self.peek(entry.id))


def shown(entry: Entry, claim: Claim | None, blockers: tuple[str, ...], now: datetime) -> Task:
    """Work out what follows from a revision, given its open claim."""
    task, record, claims = entry.task, entry.record, entry.task.claims
    if claim is not None:
        claim = claim if now < claim.expires else claim.model_copy(update={"ended": "expired"})
        claims = (*claims[:-1], claim)
    held = claim if claim and not claim.ended else None
    status: Status = "claimed" if held else "blocked" if blockers else "ready"
    attached = {each.name for each in task.artifacts}
    return Task(
        **dict(task.model_copy(update={"claims": claims})),
        id=entry.id,
        revision=record.revision,
        status="trashed" if record.trashed else "done" if task.done else status,
        blocked_by=blockers,
        missing=tuple(name for name in task.requires if name not in attached),
        claim=held,
        updated=record.time,
        data_class=record.data_class,
    )


def check_not_erased(entry: Entry) -> None:
    """What is left of an erased task is not for callers."""
    if entry.task.erased:
        message = f"{entry.id} has been erased."
        raise NotFound(message, code="task_not_found", next_step="List the tasks.")


def label_after(current: DataClass, given: DataClass | None) -> DataClass:
    """The class of a task once words or a file are added. It never falls by that."""
    return "private" if holds_private() else highest(current, given or "internal")


def beats_of(entry: Entry, token: int) -> str:
    """What the heartbeats of one claim are called."""
    return f"beat.{entry.id}.{token}"


def comments_of(entry: Entry) -> str:
    """What a task's comments are called."""
    return f"comment.{entry.id}"


def key(number: int) -> str:
    """A number as a record's id, which sorts as the number does."""
    return f"{number:09}"


def number_of(task_id: object) -> int:
    """Read `T12`, `t12` or `12`."""
    found = isinstance(task_id, str) and re.fullmatch(r"[Tt]?([0-9]{1,9})", task_id.strip())
    if not found:
        raise InvalidInput(f"{task_id!r:.60} is not a task's id, such as T12.")
    return int(found[1])
