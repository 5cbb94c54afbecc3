"""How a job is stored: one record for its terms, and one for each line of its history.

The last of those lines is the job's standing, and holds its timer. Firing turns that record into
an entry and begins the next, so no record grows with a job's age. Every change writes the last
line at the revision that it read, which is why only one of two processes can make it.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import attrs

from stead.clock import Clock
from stead.graphs.spending import Tally
from stead.ledger.chain import format_time
from stead.ledger.redaction import Redactor
from stead.models.chain import Choice, Failure
from stead.models.messages import Usage
from stead.records.history import Written
from stead.records.records import Records
from stead.runtime.services import Services
from stead.scheduler import timers
from stead.scheduler.schedules import CatchUp, Missed, Schedule
from stead.sessions.budget import Allowance
from stead.store.protocol import Append, Query, Store
from stead_sdk.data import Data
from stead_sdk.effects import DataClass

JOB, LINE = "stead:job", "stead:job.line"
TIMER = "job"
JOBS, OPEN, PLANNED = "jobs", "open job entries", "planned jobs"

Period = Literal["day", "week", "month"]
Subject = Literal["result", "failure", "waiting", "stopped", "over_budget", "missed"]
Skip = Literal["missed", "overlapped", "over_budget", "paused", "repeated", "held"]
Ending = Literal["completed", "failed", "cancelled"]


class Terms(Data):
    """What a job is to do. `Job` says what the fields mean."""

    name: str
    key: str
    """Tells it from an earlier job of the same name, whose history it continues."""
    prompt: str
    schedule: Schedule
    tools: tuple[str, ...]
    needs: tuple[str, ...]
    """The tools and commands that a process must have to run it."""
    has_policy: bool
    model: Choice
    workspace: str | None = None
    to: str | None = None
    grant: str | None = None
    owner: str | None = None
    data_class: DataClass
    catch_up: CatchUp
    catch_up_limit: int
    budget: Allowance
    period: Period
    period_budget: Allowance
    max_failures: int
    created: datetime


class Standing(Data):
    """Where a job has got to."""

    status: Literal["active", "paused", "stopped", "removed"] = "active"
    due: datetime | None = None
    planned: datetime | None = None
    """What the clock showed when `due` was worked out."""
    going: int | None = None
    """The entry whose run has not ended."""
    failures: int = 0
    period: str = ""
    used: Tally = Tally()
    warned: str = ""
    """The last period whose spent budget was reported."""
    held: datetime | None = None
    """The last time of which it was reported that the daemon could not run it."""


class Sent(Data):
    """A message about an entry, and the run that delivers it."""

    about: Subject
    run: str


class Entry(Data):
    """One occurrence, or a stretch of them that did not run."""

    number: int
    key: str
    due: datetime
    until: datetime | None = None
    count: int = 1
    skipped: Skip | None = None
    by_hand: bool = False
    fired: datetime | None = None
    run: str | None = None
    ended: datetime | None = None
    ending: Ending | None = None
    error: Failure | None = None
    usage: Usage | None = None
    sent: tuple[Sent, ...] = ()
    told: tuple[str, ...] = ()
    """The inbox items that have been reported."""
    open: bool = False
    """Its run, or one of its messages, has not ended."""


@attrs.frozen
class Book:
    """A job as it was read, with the changes that are to be committed."""

    services: Services
    terms: Terms
    standing: Standing
    number: int
    """That of the last line."""
    revisions: dict[int, int] = attrs.Factory(dict)
    """Of the lines that have been read."""
    entries: dict[int, Entry] = attrs.Factory(dict)
    terms_revision: int = 0

    @classmethod
    def read(cls, services: Services, name: str) -> "Book | None":
        """Find a job, even a removed one."""
        records = services.records
        while last := records._listed(_lines_of(name), limit=1, descending=True):
            line, job = records._peek(LINE, last[0][1]), records._peek(JOB, name)
            if line is None or job is None:
                break
            if "standing" in line.data:  # Or else it has been fired since it was listed.
                terms, standing = Terms(**job.data), Standing(**line.data["standing"])
                number = int(last[0][0])
                return cls(
                    services, terms, standing, number, {number: line.revision}, {}, job.revision
                )
            if last == records._listed(_lines_of(name), limit=1, descending=True):
                break
        return None

    def entry(self, number: int) -> Entry:
        """Read a line of the history."""
        record = self.services.records._peek(LINE, f"{self.terms.name} {number}")
        assert record is not None
        self.revisions[number] = record.revision
        return Entry(**record.data)

    def unended(self) -> list[int]:
        """The numbers of its open entries."""
        found = (split_id(line) for _, line in self.services.records._listed(OPEN))
        return [number for name, number in found if name == self.terms.name]

    def moved(self, **changes: Any) -> "Book":
        """With another standing."""
        return attrs.evolve(self, standing=self.standing.model_copy(update=changes))

    def noting(self, entry: Entry, **changes: Any) -> "Book":
        """With a new or a changed entry."""
        entries = self.entries | {entry.number: entry.model_copy(update=changes)}
        return attrs.evolve(self, entries=entries, number=max(self.number, entry.number + 1))

    def draft(self, due: datetime, **fields: Any) -> Entry:
        """Make the next entry."""
        return Entry(number=self.number, key=self.terms.key, due=due, **fields)

    def skipping(self, times: Missed | None, why: Skip) -> "Book":
        """With an entry for a stretch of times that do not run."""
        if times is None:
            return self
        until = times.last if times.count > 1 else None
        return self.noting(self.draft(times.first, until=until, count=times.count, skipped=why))

    def appends(self) -> list[Append]:
        """The writes of its lines."""
        return [
            self.services.records._stage(fact, self.revisions.get(number, 0))
            for number, fact in self._lines()
        ]

    def terms_append(self) -> Append:
        """The write of its terms. A removed job is on no list."""
        terms, records = self.terms, self.services.records
        lists = None if self.standing.status == "removed" else {JOBS: terms.name}
        data = records._clean(terms.model_dump(mode="json", exclude_none=True))
        fact = Written(kind=JOB, id=terms.name, data=data, lists=lists, data_class=terms.data_class)
        return records._stage(fact, self.terms_revision)

    def commit(self, also: Sequence[Append] = ()) -> None:
        """Write the changes, or raise `Conflict` if the job has moved since it was read."""
        self.services.store.commit(*self.appends(), *also)

    def _lines(self) -> Iterator[tuple[int, Written]]:
        for number, entry in self.entries.items():
            lists = {OPEN: format_time(entry.due)} if entry.open else {}
            yield number, self._line(number, _stored(entry), lists, None)
        standing = self.standing
        due = standing.due if standing.status == "active" else None
        lists = {PLANNED: format_time(standing.planned)} if standing.planned else {}
        yield self.number, self._line(self.number, {"standing": _stored(standing)}, lists, due)

    def _line(
        self, number: int, data: dict[str, Any], lists: dict[str, str], due: datetime | None
    ) -> Written:
        name = self.terms.name
        return Written(
            kind=LINE,
            id=f"{name} {number}",
            data=self.services.records._clean(data),
            lists=lists | {_lines_of(name): f"{number:012}"},
            timers={TIMER: due} if due else None,
        )


def pause_all(store: Store, clock: Clock) -> list[str]:
    """Pause each job that has a timer, in a store that no runtime has open, and name them."""
    records, names = Records(store, clock, Redactor()), []
    for row in store.rows(Query(timers.PROJECTION, kind=TIMER, state="set")):
        history = records._history(LINE, line := row.id.split("\t")[1])
        assert history.written is not None
        data = {"standing": history.written.data["standing"] | {"status": "paused"}}
        paused = history.written.model_copy(update={"data": data, "timers": None})
        store.commit(records._stage(paused, len(history.revisions)))
        names.append(split_id(line)[0])
    return sorted(names)


def split_id(line_id: str) -> tuple[str, int]:
    """The job and the number of a line."""
    name, _, number = line_id.rpartition(" ")
    return name, int(number)


def _lines_of(name: str) -> str:
    return f"job {name}"


def _stored(value: Data) -> dict[str, Any]:
    return value.model_dump(mode="json", exclude_defaults=True)
