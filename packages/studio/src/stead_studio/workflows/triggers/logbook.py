"""One trigger's state and events, as records. Whoever writes holds its lock."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

import attrs
from pydantic import Field

from stead.ledger.projections import read_row
from stead.models.chain import Failure
from stead.records.history import PROJECTION, Written
from stead.store.protocol import Append, Query, Row
from stead.store.waiting import holding
from stead_sdk import Conflict, Record
from stead_sdk.data import Data
from stead_sdk.effects import DataClass
from stead_studio.workflows.triggers.views import TriggerEvent

if TYPE_CHECKING:
    from stead.runtime.services import Services

TIMER = "trigger"
PATIENCE = 8.0
"""A webhook's sender is still waiting after this long."""
PAGE = 16
"""Revisions to a record. A write reads all its record's revisions, so one would grow slow."""


class State(Data):
    """Where a trigger has got to."""

    armed: int = 0
    """The revision of the workflow for which the baseline was set, or 0 if there is none."""
    resumed: datetime | None = None
    paused: bool = False
    hold: int = 0
    """The last hold that paused it. A restore makes one."""
    source: str | None = None
    cursor: str | None = None
    catching_up: bool = False
    """The source has more of its past to hand over."""
    due: datetime | None = None
    index: str | None = None
    """The blob that lists the files."""
    amendments: dict[str, str] = Field(default_factory=dict)
    """Marks that replace those in the index. An empty one is of a file that has gone."""
    data_class: DataClass = "internal"
    events: int = 0
    hour: datetime | None = None
    """When the hour began in which `started` and `stored` count."""
    started: int = 0
    stored: int = 0
    unfinished: dict[str, int] = Field(default_factory=dict)
    """Runs, each with its event."""
    failures: int = 0
    stopped: Failure | None = None
    error: Failure | None = None

    def but(self, **changes: Any) -> "State":
        return self.model_copy(update=changes)


@attrs.define
class Logbook:
    """`state` is as of the last `read` or `commit`."""

    services: "Services"
    key: str
    _hold: Callable[[], int] = lambda: 0
    state: State = attrs.field(factory=State, init=False)
    _record: Record | None = attrs.field(default=None, init=False)

    def read(self) -> State:
        """Catch up with the store."""
        rows = self._rows("state", limit=1)
        self._record = read_row(Record, rows[0]) if rows else None
        self.state = State.model_validate(self._record.data) if self._record else State()
        if (hold := self._hold()) > self.state.hold:
            self.state = self.state.but(paused=True, hold=hold)
        return self.state

    @contextmanager
    def locked(self) -> Iterator[State]:
        """Keep other writers out, and give the latest state."""
        busy = Conflict("Another process is still working on the trigger.", code="trigger_busy")
        with holding(self.services.store, f"lock/trigger/{self.key}", PATIENCE, busy):
            yield self.read()

    def commit(self, state: State, also: Sequence[Append] = ()) -> None:
        """Write a state with other things, unless there is nothing new."""
        if also or state != self.state:
            self.services.store.commit(*self.draft(state), *also)
            self.read()

    def draft(self, state: State) -> list[Append]:
        """Prepare the write of a state. It conflicts with any other since the last read."""
        last, blobs = self._record, (state.index,) if state.index else None
        page = int(last.id.rpartition(".")[2]) if last else 1
        revision, appends = last.revision if last else 0, []
        if revision >= PAGE:  # An empty revision clears the old page's timer.
            appends.append(self._stage(revision, kind="state", id=self._page(page), data={}))
            page, revision = page + 1, 0
        data = state.model_dump(mode="json", exclude_defaults=True)
        timers = {TIMER: state.due} if state.due and not (state.paused or state.stopped) else None
        fields = {"timers": timers, "attached": blobs, "data_class": state.data_class}
        own = self._stage(revision, kind="state", id=self._page(page), data=data, **fields)
        return [*appends, own]

    def draft_event(self, event: TriggerEvent, digest: str | None = None) -> Append:
        """Prepare the write of a new event, known by a digest, or else of an old one's new fate."""
        record_id, lists, revision = f"{event.number:012}", None, 0
        if digest is not None:
            lists = {f"trigger/{self.key}/{digest}": record_id}
        else:
            history = self.services.records._history(self._kind("event"), record_id)
            assert history.written is not None
            lists, revision = history.written.lists, len(history.revisions)
        data = self.services.redactor.json(event.model_dump(mode="json", exclude_none=True))
        fields = {"data": data, "lists": lists, "data_class": event.data_class}
        return self._stage(revision, kind="event", id=record_id, **fields)

    def sightings(self, digest: str) -> list[int]:
        """The numbers of the first two events with a digest."""
        listed = self.services.records._listed(f"trigger/{self.key}/{digest}", limit=2)
        return [int(rank) for rank, _ in listed]

    def event(self, number: int) -> TriggerEvent | None:
        """Read one."""
        record = self.services.records._peek(self._kind("event"), f"{number:012}")
        return TriggerEvent.model_validate(record.data) if record else None

    def events(self, before: int | None = None) -> Iterator[TriggerEvent]:
        """Read the events, newest first."""
        while True:
            up_to = None if before is None else f"{before - 1:012}"
            if not (rows := self._rows("event", up_to=up_to, limit=50)):
                return
            yield from (TriggerEvent.model_validate(read_row(Record, row).data) for row in rows)
            before = int(rows[-1].rank)

    def _kind(self, what: str) -> str:
        return f"stead:trigger.{what}@{self.key}"

    def _page(self, number: int) -> str:
        return f"{self.key}.{number:012}"

    def _rows(self, what: str, **more: Any) -> list[Row]:
        query = Query(PROJECTION, kind=self._kind(what), state="live", descending=True, **more)
        return self.services.store.rows(query)

    def _stage(self, revision: int, *, kind: str, **fields: Any) -> Append:
        return self.services.records._stage(Written(kind=self._kind(kind), **fields), revision)


def due_keys(services: "Services") -> set[str]:
    """The triggers whose timer has come."""
    return {page.partition(".")[0] for page in services.records._due(TIMER)}
