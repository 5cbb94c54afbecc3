"""Which tasks there are, and how they depend on each other."""

import unicodedata
from collections import deque
from collections.abc import Iterable

from stead.labels import holds_private
from stead.limits import check_choice, check_list, check_name, check_text
from stead_sdk import Conflict, InvalidInput
from stead_sdk.data import Json
from stead_sdk.effects import DATA_CLASSES, DataClass
from stead_studio.board.shelf import Entry, Shelf, check_not_erased, label_after, number_of, shown
from stead_studio.board.tasks import STATUSES, Status, Stored, Task

MAX_TASKS = 5000
MAX_DESCRIPTION = 20_000
MAX_LINKS = 100
"""Dependencies, or required artifacts, of one task."""


def listing(shelf: Shelf, status: Status | None) -> list[Task]:
    """The tasks that the reader may have, oldest first."""
    check_choice("status", status, STATUSES)
    entries, now = shelf.entries("trashed" if status == "trashed" else "live"), shelf.now
    known = {each.id: each for each in entries}
    found = []
    for entry in filter(shelf.may_see, entries):
        after = (known.get(each) or shelf.peek(each) for each in entry.task.after)
        blockers = tuple(each.id for each in after if not each.task.done)
        task = shown(entry, shelf.last_claim(entry), blockers, now)
        if status in (None, task.status):
            found.append(shelf.show(entry) if task.data_class == "private" else task)
    return found


def history(shelf: Shelf, task_id: str) -> list[Task]:
    """Every revision. Whether it was blocked then is not kept."""
    record, found = shelf.open(task_id, trashed=True).record, list[Task]()
    for entry in map(Entry.of, shelf.services.records.history(record.kind, record.id)):
        last = entry.task.claims[-1] if entry.task.claims else None
        task = shown(entry, None, (), entry.record.time)
        if last and not last.ended and not entry.record.trashed:
            task = task.model_copy(update={"status": "claimed", "claim": last})
        if entry.record.trashed or (found and found[-1].status == "trashed"):
            change = "trashed" if entry.record.trashed else "restored"
            task = task.model_copy(update={"change": change, "changed_by": ""})
        found.append(task)
    return found


def add(shelf: Shelf, given: Json, data_class: DataClass | None) -> Task:
    """Make a task. Nothing depends on it yet, so it cannot close a cycle."""
    check_choice("data_class", data_class, DATA_CLASSES)
    fields = _checked(shelf, given)
    task = Stored(**fields, change="added", changed_by=shelf.author)
    with shelf.locked():
        _check_room(shelf)
        for each in task.after:
            _check_live(shelf.peek(each))
        label = "private" if holds_private() else data_class or "internal"
        key = shelf.next_key("task")
        shelf.services.store.commit(
            shelf.draft("task", key, task.model_dump(mode="json"), 0, label)
        )
        return shelf.show(shelf.peek(key))


def edit(
    shelf: Shelf, task_id: str, revision: int, given: Json, data_class: DataClass | None
) -> Task:
    """Replace the fields that are not None."""
    check_choice("data_class", data_class, DATA_CLASSES)
    fields = _checked(shelf, {name: each for name, each in given.items() if each is not None})
    with shelf.locked():
        entry = shelf.open(task_id)
        if revision != entry.record.revision:
            message = f"{entry.id} is at revision {entry.record.revision}, not {revision}."
            raise Conflict(message, code="stale_revision")
        if fields:
            check_unfinished(entry)
        for each in fields.get("after", ()):
            _check_link(shelf, entry, each)
        kept = label_after(entry.record.data_class, None) if fields else None
        label = "private" if holds_private() else data_class or kept
        return shelf.revise(entry, "edited", fields, data_class=label)


def link(shelf: Shelf, task_id: str, on: str, *, linked: bool = True) -> tuple[Task, bool]:
    """Add one dependency or take it away, and say whether that changed anything."""
    with shelf.locked():
        entry, other = shelf.open(task_id), shelf.peek(on).id
        if (other in entry.task.after) == linked:
            return shelf.show(entry), False
        check_unfinished(entry)
        after = [each for each in entry.task.after if each != other]
        if linked:
            _check_link(shelf, entry, other)
            after.append(other)
        return shelf.revise(entry, "edited", _checked(shelf, {"after": after})), True


def reopen(shelf: Shelf, task_id: str, revision: int | None = None) -> Task:
    """Take "done" back. What is done keeps its dependencies done."""
    with shelf.locked():
        entry = shelf.open(task_id)
        if not entry.task.done:
            return shelf.show(entry)
        if revision not in (None, entry.record.revision):
            raise Conflict(f"{entry.id} has changed since.", code="stale_revision")
        if later := [e.id for e in shelf.entries(None) if e.task.done and entry.id in e.task.after]:
            raise Conflict(
                f"Tasks that are done depend on {entry.id}: {listed(later)}.",
                code="task_needed",
                next_step="Reopen those first, after restoring any that is in the trash.",
            )
        return shelf.revise(entry, "reopened", {"done": False})


def trash(shelf: Shelf, task_id: str) -> Task:
    """Hide a task that nobody works on or waits for."""
    with shelf.locked():
        entry = shelf.open(task_id, trashed=True)
        record, task = entry.record, shelf.show(entry)
        if record.trashed:
            return task
        if task.claim:
            message = f"{entry.id} is claimed by {task.claim.by}."
            raise Conflict(message, code="task_claimed", next_step="Release it first.")
        if not entry.task.done and (
            waiting := [each.id for each in shelf.entries() if entry.id in each.task.after]
        ):
            raise Conflict(
                f"Other tasks wait for {entry.id}: {listed(waiting)}.",
                code="task_needed",
                next_step="Remove those first, or edit what they come after.",
            )
        shelf.services.records.trash(record.kind, record.id, revision=record.revision)
        return shelf.show(shelf.peek(task_id))


def restore(shelf: Shelf, task_id: str) -> Task:
    """Bring a task back. Its links were counted all along, so it closes no cycle."""
    with shelf.locked():
        if (record := shelf.open(task_id, trashed=True).record).trashed:
            _check_room(shelf)
            shelf.services.records.restore(record.kind, record.id, revision=record.revision)
        return shelf.show(shelf.peek(task_id))


def check_unfinished(entry: Entry) -> None:
    """What was checked for "done" stays as it was."""
    if entry.task.done:
        raise Conflict(
            f"{entry.id} is done.", code="task_done", next_step="Reopen it to change it."
        )


def listed(names: Iterable[str]) -> str:
    """The first few of some names."""
    first, more = (every := [*names])[:10], len(every) - 10
    return ", ".join(first) + (f" and {more} more" if more > 0 else "")


def check_artifact_name(shelf: Shelf, name: object) -> str:
    """One spelling, so that a required name matches a file's on any system."""
    checked = check_name(name, "An artifact's name").strip()
    return shelf.services.redactor.text(unicodedata.normalize("NFC", checked))


def _checked(shelf: Shelf, given: Json) -> Json:
    fields = dict(given)
    if "title" in given:
        fields["title"] = check_name(given["title"], "A task's title").strip()
    if "description" in given:
        text = check_text(given["description"], "The description", MAX_DESCRIPTION)
        fields["description"] = shelf.services.redactor.text(text)
    for name in {"after", "requires"} & given.keys():
        if len(items := check_list(given[name], name)) > MAX_LINKS:
            raise InvalidInput(f"{name} takes at most {MAX_LINKS} items.", code="too_large")
        spelt = (
            f"T{number_of(e)}" if name == "after" else check_artifact_name(shelf, e) for e in items
        )
        fields[name] = tuple(dict.fromkeys(spelt))
    return fields


def _check_room(shelf: Shelf) -> None:
    if len(shelf.rows("task")) >= MAX_TASKS:
        message = f"A board holds at most {MAX_TASKS:,} tasks."
        raise InvalidInput(message, code="too_large", next_step="Remove some that are done.")


def _check_live(entry: Entry) -> None:
    check_not_erased(entry)
    if entry.record.trashed:
        message = f"{entry.id} is in the trash, so nothing new can wait for it."
        raise Conflict(message, code="task_trashed", next_step="Restore it first.")


def _check_link(shelf: Shelf, entry: Entry, on: str) -> None:
    """Search from a new dependency for a way back to the task."""
    if on in entry.task.after:
        return
    _check_live(shelf.peek(on))
    paths, queue = {on: entry.id}, deque([on])
    while queue and entry.id not in paths:
        for each in shelf.peek(at := queue.popleft()).task.after:
            if each not in paths:
                paths[each] = at
                queue.append(each)
    if entry.id in paths:
        cycle = [entry.id, paths[entry.id]]
        while cycle[-1] != entry.id:
            cycle.append(paths[cycle[-1]])
        steps = " after ".join(cycle[::-1][:20]) + " and so on" * (len(cycle) > 20)
        raise InvalidInput(
            f"That would make a cycle: {steps}.",
            code="dependency_cycle",
            next_step="Take one of those dependencies away first.",
        )
