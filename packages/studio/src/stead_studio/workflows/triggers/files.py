"""A look at a file trigger: what differs from the stored index, and has settled, is an event."""

import json
import time
import zlib
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import attrs

from stead_sdk import SteadError
from stead_sdk.data import Json
from stead_studio.workflows.triggers.admission import Admission, Sighting
from stead_studio.workflows.triggers.authorship import Authorship, Blame
from stead_studio.workflows.triggers.definitions import Change
from stead_studio.workflows.triggers.logbook import Logbook
from stead_studio.workflows.triggers.roster import Watch
from stead_studio.workflows.triggers.scanning import Found, scan

MAX_AMENDMENTS = 64
"""Each state repeats them, and a new index repeats every file."""
MAX_DEPTH = 10
BATCH = 100
"""Events to a look, so that the lock is soon free again."""


class Unsettled(NamedTuple):
    """A file that differs from the index."""

    mark: str
    since: float
    before: float
    """The last look at which it was not so."""


@attrs.define
class FileWatch:
    """What one process remembers between looks."""

    seconds: float = 0
    """How long the last scan took."""
    _unsettled: dict[str, Unsettled] = attrs.Factory(dict)
    _index: tuple[str | None, dict[str, str]] = (None, {})
    _looked: float | None = None

    def look(
        self, admission: Admission, peers: Callable[[], list[Watch]], is_current: Callable[[], bool]
    ) -> None:
        """Scan, and store what has changed."""
        watch, book = admission.watch, admission.book
        assert watch.trigger.files is not None
        before, now = book.read(), book.services.clock.now().timestamp()
        began, found = time.monotonic(), _scan(admission)
        self.seconds = time.monotonic() - began
        if before.armed != watch.armed:
            with book.locked() as state:
                if state == before and is_current():
                    admission.set_baseline(index=_store(book, _marks(found)), amendments={})
            self._looked = now
        elif settled := self._settled(self._known(book), found, now, watch.trigger.files.settle):
            with book.locked() as state:
                # If another process has moved the index meanwhile, this scan may be the older.
                if state == before and is_current():
                    authorship = Authorship(admission.backstage, watch, peers())
                    for path in settled[:BATCH]:
                        self._absorb(admission, authorship, path, found.get(path))

    def _settled(
        self, known: dict[str, str], found: dict[str, Found], now: float, settle: float
    ) -> list[str]:
        earlier, self._unsettled, marks = self._unsettled, {}, _marks(found)
        for path in sorted({path for path, _ in known.items() ^ marks.items()}):
            mark, last = marks.get(path, ""), earlier.get(path)
            fresh = Unsettled(mark, now, self._looked or now)
            if self._looked is None:  # A process that looks only once must go by the file's age.
                age = time.time() - found[path].touched if mark else settle + 1
                fresh = fresh._replace(since=now - max(age, 0))
            self._unsettled[path] = last if last and last.mark == mark else fresh
        self._looked = now
        # A clock that was put back must not keep a file waiting.
        return [path for path, each in self._unsettled.items() if abs(now - each.since) >= settle]

    def _known(self, book: Logbook) -> dict[str, str]:
        if self._index[0] != (blob := book.state.index) and blob:
            self._index = blob, json.loads(zlib.decompress(book.services.blobs.get(blob)))
        merged = self._index[1] | book.state.amendments
        return {path: mark for path, mark in merged.items() if mark}

    def _absorb(
        self, admission: Admission, authorship: Authorship, path: str, file: Found | None
    ) -> None:
        book, files = admission.book, admission.watch.trigger.files
        if admission.is_flooded():
            return
        known, seen = self._known(book), self._unsettled[path]
        change: Change = "deleted" if not file else "modified" if path in known else "created"
        progress: Json = {"amendments": book.state.amendments | {path: seen.mark}}
        if len(book.state.amendments) >= MAX_AMENDMENTS:
            progress = {"amendments": {}, "index": _store(book, known | {path: seen.mark})}
        if files and change in files.changes:
            span = (
                (file.touched, file.touched)
                if file
                else (seen.before, max(seen.before, seen.since))
            )
            blame = authorship.blame(path, *span)
            event_id = f"{change} {path} #{book.state.events + 1}"
            admission.admit(_sighting(event_id, _data(path, change, file), blame), **progress)
        else:
            book.commit(book.state.but(**progress))


def folder_of(watch: Watch) -> Path:
    """The folder that a trigger's globs start from."""
    if watch.workflow.workspace is None:
        message, next_step = "The workflow has no workspace to watch.", "Save it with one."
        raise SteadError(message, code="no_workspace", next_step=next_step)
    return Path(watch.workflow.workspace)


def _scan(admission: Admission) -> dict[str, Found]:
    watch, services = admission.watch, admission.book.services
    assert watch.trigger.files is not None
    files, hidden = watch.trigger.files, services.confinement.hidden
    found = scan(folder_of(watch), files.paths, files.ignore, hidden)
    return {services.redactor.text(path): each for path, each in found.items()}


def _marks(found: dict[str, Found]) -> dict[str, str]:
    return {path: each.mark for path, each in found.items()}


def _store(book: Logbook, marks: dict[str, str]) -> str:
    return book.services.blobs.put(zlib.compress(json.dumps(marks).encode()))


def _data(path: str, change: Change, file: Found | None) -> Json:
    data: Json = {"path": path, "name": path.rpartition("/")[2], "change": change}
    seconds = min(max(file.modified // 10**9, 0), 2**34) if file else None
    modified = None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat()
    return data | {"size": file.size if file else None, "modified": modified}


def _sighting(event_id: str, data: Json, blame: Blame) -> Sighting:
    if blame.own:
        return Sighting(event_id, data, fate="own_write", why=f"{blame.own} made this change.")
    if blame.depth >= MAX_DEPTH:
        why = f"It looks like a loop: {MAX_DEPTH} runs in a row were writing as the next file came."
        return Sighting(event_id, data, fate="limited", why=why)
    return Sighting(event_id, data, depth=blame.depth)
