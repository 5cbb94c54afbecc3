"""Workflows as records."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from difflib import get_close_matches

import attrs

from stead.code.reports import Fault
from stead.ledger.facts import Fact
from stead.limits import check_name, check_owner
from stead.records.history import Restored, Trashed, Written
from stead.records.records import Records
from stead_sdk import Conflict, InvalidInput, NotFound, Record
from stead_sdk.data import Data, Json

KIND = "workflow"

_STORED = {"name", "owner", "workspace", "text", "document", "calls"}


class Workflow(Data):
    """One revision of a definition that was checked."""

    name: str
    revision: int = 0
    """Zero if it is not saved."""
    owner: str | None = None
    workspace: str | None = None
    """The folder that its runs work in, wherever they are started from."""
    text: str
    """As it was written, comments included."""
    document: Json
    """What the text says."""
    calls: tuple[str, ...] = ()
    """The names of its sub-workflows."""
    removed: bool = False
    time: datetime | None = None
    """When this revision was made."""


class InvalidWorkflow(InvalidInput):
    """A definition has faults. Its code is `invalid_workflow`.

    Attributes:
        faults: Each has a `line` and a `message`.
    """

    faults: Sequence[Fault] = ()


def refuse(label: str, faults: Sequence[Fault]) -> InvalidWorkflow:
    """Make the error that lists some faults."""
    listed = "".join(f"\nLine {each.line}: {each.message}" for each in faults)
    next_step = "Nothing was saved or run. Correct the workflow."
    error = InvalidWorkflow(
        f"{label} is not valid.{listed}", code="invalid_workflow", next_step=next_step
    )
    error.faults = tuple(faults)
    return error


def record_id(name: str, owner: str | None) -> str:
    """Each owner has names of their own. No workflow's name has a slash."""
    return f"{hashlib.sha256(owner.encode()).hexdigest()[:32]}/{name}" if owner else name


def from_record(record: Record) -> Workflow:
    """Read any revision."""
    about = {"revision": record.revision, "removed": record.trashed, "time": record.time}
    return Workflow.model_validate(record.data | about)


@attrs.frozen
class Shelf:
    """A profile's workflows."""

    _records: Records

    def every(self, *, removed: bool = False) -> list[Workflow]:
        """Those of all owners."""
        return [from_record(each) for each in self._records.list(KIND, trashed=removed)]

    def of(self, owner: str | None, *, removed: bool = False) -> list[Workflow]:
        """Those of one owner, by name."""
        check_owner(owner)
        return [each for each in self.every(removed=removed) if each.owner == owner]

    def latest(self, name: str, owner: str | None) -> Workflow | None:
        """Read the last revision, even if that is a removal."""
        if "/" in check_name(name, "A workflow's name") or len(name) > 64:
            return None
        record = self._records.get(KIND, record_id(name, check_owner(owner)))
        return from_record(record) if record else None

    def get(self, name: str, owner: str | None, *, removed: bool = False) -> Workflow:
        """Read the last revision, which may be a removal only if that is said."""
        found = self.latest(name, owner)
        if found and (removed or not found.removed):
            return found
        if found:
            message, next_step = f"The workflow {name} was removed.", "Restore it, or save it anew."
        else:
            near = get_close_matches(name, [each.name for each in self.of(owner)], 1)
            hint = "".join(f" Did you mean {each}?" for each in near)
            message = f"There is no workflow {name!r}.{hint}"
            next_step = "Save it first, or list the workflows."
        raise NotFound(message, code="workflow_not_found", next_step=next_step)

    def history(self, name: str, owner: str | None) -> list[Workflow]:
        """Every revision, oldest first."""
        self.get(name, owner, removed=True)
        return [*map(from_record, self._records.history(KIND, record_id(name, owner)))]

    def write(self, workflow: Workflow, revision: int) -> Workflow:
        """Make a revision, unless it would be the same as the last."""
        last, data = self.latest(workflow.name, workflow.owner), _stored(workflow)
        if last and not last.removed and _stored(last) == data:
            return last
        key = record_id(workflow.name, workflow.owner)
        written = Written(kind=KIND, id=key, data=self._records._clean(data))
        if last and last.removed:
            return self._change(workflow, revision or last.revision, Restored(), written)
        return self._change(workflow, revision, written)

    def remove(self, name: str, owner: str | None, revision: int) -> Workflow:
        """Put one in the trash, unless another calls it."""
        found = self.get(name, owner)
        if callers := [each.name for each in self.of(owner) if name in each.calls]:
            raise Conflict(
                f"{name} is called by {', '.join(callers)}.",
                code="workflow_in_use",
                next_step="Change or remove what calls it first.",
            )
        return self._change(found, revision, Trashed())

    def restore(self, name: str, owner: str | None, revision: int) -> Workflow:
        """Bring one back."""
        if not (found := self.get(name, owner, removed=True)).removed:
            raise Conflict(f"{name} is not removed.", next_step="There is nothing to restore.")
        return self._change(found, revision, Restored())

    def _change(self, workflow: Workflow, revision: int, *facts: Fact) -> Workflow:
        journal = self._records._journal(KIND, record_id(workflow.name, workflow.owner))
        journal.refresh()
        next_step = "Read it again, and pass its revision."
        if revision != (actual := len(journal.state.revisions)):
            message = f"The workflow {workflow.name} is at revision {actual}, not {revision}."
            raise Conflict(message, code="stale_revision", next_step=next_step)
        for fact in facts:
            journal.stage(fact)
        try:
            journal.commit()
        except Conflict as conflict:
            message = f"The workflow {workflow.name} was written by someone else just now."
            raise Conflict(message, code="stale_revision", next_step=next_step) from conflict
        return from_record(journal.state.revisions[-1])


def _stored(workflow: Workflow) -> Json:
    return workflow.model_dump(mode="json", include=_STORED)
