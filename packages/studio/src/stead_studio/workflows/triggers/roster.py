"""The triggers that the saved workflows have, and since when each has been as it is."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

import attrs

from stead.ledger.projections import read_row
from stead.records.history import PROJECTION
from stead.scheduler.schedules import Schedule
from stead.store.protocol import Query, Row, Store
from stead_sdk import Record
from stead_studio.workflows.saved import KIND, Workflow, from_record
from stead_studio.workflows.triggers.definitions import Trigger

if TYPE_CHECKING:
    from stead_studio.workflows.plugin import Workflows


@attrs.frozen(eq=False)
class Watch:
    """One trigger of one revision of a workflow."""

    workflow: Workflow
    trigger: Trigger
    armed: int
    """The revision that last added or enabled it, or changed what it watches."""
    since: datetime
    """When that was saved."""

    @property
    def name(self) -> str:
        return self.trigger.name

    @property
    def family(self) -> tuple[str | None, str]:
        """What all the triggers of its workflow share."""
        return self.workflow.owner, self.workflow.name

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps([*self.family, self.name]).encode()).hexdigest()[:32]

    @property
    def enabled(self) -> bool:
        return _is_enabled(self.workflow)

    @cached_property
    def schedule(self) -> Schedule:
        """Such as `every 2h` and `tomorrow` count from when it was saved."""
        assert self.trigger.schedule is not None
        return self.trigger.schedule.made(self.since)


@attrs.define
class Roster:
    """Reads the history, so that a change counts even if no daemon ran to see it."""

    _workflows: "Workflows"
    _store: Store
    _read: dict[Row, list[Watch]] = attrs.Factory(dict)
    """It is asked several times a second, so a workflow is parsed only when it changes."""

    def enabled(self, kind: str) -> list[Watch]:
        """Those of one kind, of every owner."""
        known, rows = self._read, self._store.rows(Query(PROJECTION, kind=KIND, state="live"))
        self._read = read = {
            row: known[row] if row in known else self.of(from_record(read_row(Record, row)))
            for row in rows
        }
        found = (each for watches in read.values() for each in watches)
        return [each for each in found if each.enabled and each.trigger.kind == kind]

    def ever(self, history: Sequence[Workflow], name: str | None) -> list[Watch]:
        """Those of the latest revision that had one of this name, or had any."""
        for each in reversed(history):
            if any(name in (None, trigger.name) for trigger in _triggers(each)):
                return self.of(each)
        return self.of(history[-1])

    def is_current(self, watch: Watch) -> bool:
        """Whether nobody has changed, disabled or removed a trigger since it was read."""
        found = self.enabled(watch.trigger.kind)
        read = watch.key, watch.armed, watch.trigger
        return any((each.key, each.armed, each.trigger) == read for each in found)

    def of(self, workflow: Workflow) -> list[Watch]:
        """Those of one revision."""
        if not (triggers := _triggers(workflow)):
            return []
        history = self._workflows.history(workflow.name, owner=workflow.owner)
        earlier = [each for each in reversed(history) if each.revision < workflow.revision]
        return [_arm(each, workflow, earlier) for each in triggers]


def _arm(trigger: Trigger, latest: Workflow, earlier: list[Workflow]) -> Watch:
    def is_same(revision: Workflow) -> bool:
        moved = trigger.files is not None and revision.workspace != latest.workspace
        watched = map(_watched, _triggers(revision))
        return _is_enabled(revision) and not moved and _watched(trigger) in watched

    first = [latest, *takewhile(is_same, earlier)][-1]
    assert first.time is not None
    return Watch(latest, trigger, first.revision, first.time)


def _watched(trigger: Trigger) -> object:
    """Its other keys say only when to look and what to make of an event."""
    files = trigger.files and trigger.files.model_dump(exclude={"settle"})
    return trigger.name, trigger.schedule, files, trigger.webhook, trigger.source


def _triggers(workflow: Workflow) -> list[Trigger]:
    return [Trigger.model_validate(each) for each in workflow.document.get("triggers") or ()]


def _is_enabled(workflow: Workflow) -> bool:
    return not workflow.removed and bool(workflow.document.get("enabled", True))
