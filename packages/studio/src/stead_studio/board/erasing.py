"""Removing a task from the disk."""

from stead.custody.scrubbing import Eraser
from stead.ledger.journal import Journal
from stead.records.history import RECORD, Trashed, Written
from stead.store.protocol import Append
from stead_sdk import Conflict
from stead_studio.board import planning
from stead_studio.board.shelf import Entry, Shelf, beats_of, comments_of
from stead_studio.board.tasks import Stored

REASON = "A task of the board was erased on request."


def erase(shelf: Shelf, task_id: str) -> None:
    """It goes by way of the trash, so what holds there holds here."""
    services = shelf.services
    eraser = Eraser(services.store, services.folder, services.clock, services.redactor)
    planning.trash(shelf, task_id)
    record = shelf.peek(task_id).record
    own = services.records._history(record.kind, record.id).stream
    with eraser.holding(own):
        with shelf.locked():
            if not (entry := shelf.open(task_id, trashed=True)).record.trashed:
                raise Conflict(f"{entry.id} was restored just now.", code="stale_revision")
            tokens = range(1, entry.task.claims[-1].token + 1) if entry.task.claims else ()
            kinds = comments_of(entry), *(beats_of(entry, each) for each in tokens)
            streams = [own, *(row.stream for kind in kinds for row in shelf.rows(kind, None))]
            eraser.bury(streams, REASON, also=[_marker(shelf, entry)])
        eraser.scrub(streams)


def _marker(shelf: Shelf, entry: Entry) -> Append:
    """Other tasks may name it, and must not come to mean a new one."""
    left = Stored(title="", change="erased", changed_by="", done=entry.task.done, erased=True)
    journal = Journal(RECORD, RECORD.new_stream(), shelf.services.store, shelf.services.clock)
    record = entry.record
    journal.stage(Written(kind=record.kind, id=record.id, data=left.model_dump(mode="json")))
    journal.stage(Trashed())
    return journal.staged()
