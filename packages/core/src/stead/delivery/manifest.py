"""Collecting the artifacts of some actions: what, where, its hash, and which event made it."""

import logging
import stat
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs

from stead.checkpoints.nodes import Node
from stead.checkpoints.tree import Tree
from stead.delivery.changes import Touch, find_changes, outcome_of
from stead.delivery.dossier import Deed, Dossier, Manifest
from stead.delivery.family import gather
from stead.delivery.withholding import holds_secret, why_withheld
from stead.graphs.facts import ArtifactRecorded, ArtifactsMissed
from stead.workspace.decoding import printable
from stead_sdk import SteadError

if TYPE_CHECKING:
    from stead.runtime.services import Services

log = logging.getLogger("stead")

MAX_ARTIFACTS = 1000
MAX_FILE = 20 << 20
MAX_TOTAL = 100 << 20
MAX_GAPS = 20
WRITERS = 16
"""Each blob takes several syncs, which a disk shares among those that wait together."""

Keep = Callable[[Mapping[str, bytes]], None]

ALTERED = "Something else has changed or removed it since."
UNSURE = "No checkpoint has its hash, so this is the file as it was found afterwards."


def record_run(services: "Services", stream: str, sessions: Sequence[str]) -> Manifest:
    """Keep what some sessions made, for their run that is ending."""

    def keep(contents: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(WRITERS) as writers:
            list(writers.map(services.blobs.put, contents.values()))

    return collect(services, partial(gather, services.store, stream, sessions), keep)


def collect(services: "Services", read: Callable[[], Dossier], keep: Keep) -> Manifest:
    """List what stands of some actions, or why not. `keep` is given the contents, by hash."""
    try:
        return _collect(services, read(), keep)
    except Exception as error:  # noqa: BLE001 (whatever it is, the run must end)
        said = error.message if isinstance(error, SteadError) else repr(error)
        reason = f"The artifacts could not be collected: {services.redactor.text(said)[:1000]}"
        log.warning("%s", reason)
        return [ArtifactsMissed(reason=reason)]


def _collect(services: "Services", dossier: Dossier, keep: Keep) -> Manifest:
    deeds = dossier.deeds()
    changes = find_changes(services.checkpoints, deeds)
    recorded = (each for run in dossier.runs.values() for each in run.artifacts)
    earlier = {e.blob: e for e in recorded if isinstance(e, ArtifactRecorded) and e.blob}
    collector, found = _Collector(services, earlier), list(_returned(services, deeds))
    gaps, left = changes.gaps[:MAX_GAPS], max(0, len(found) - MAX_ARTIFACTS)
    del found[MAX_ARTIFACTS:]
    # The shallowest first, so that a flood of generated files does not push a report out.
    for workspace, path in sorted(changes.touches, key=lambda at: (at[1].count("/"), at)):
        if len(found) >= MAX_ARTIFACTS:
            left += 1
        elif artifact := collector.look(workspace, path, changes.touches[workspace, path]):
            found.append(artifact)
    if left:
        gaps.append(f"A manifest lists {MAX_ARTIFACTS:,} files, and {left:,} more were touched.")
    keep(collector.contents)
    clean = services.redactor.text
    return [*found, *(ArtifactsMissed(reason=clean(each)) for each in gaps)]


def _returned(services: "Services", deeds: Sequence[Deed]) -> Iterator[ArtifactRecorded]:
    for deed in deeds:
        done = deed.action.finished
        for file in (done.files or ()) if done and not deed.undone else ():
            fields = {"path": file.name, "change": "returned", "state": "kept", "blob": file.blob}
            sums = {"sha256": file.blob, "size": len(services.blobs.get(file.blob))}
            private = {"private": deed.action.data_class == "private" or None}
            yield ArtifactRecorded.model_validate(fields | sums | private | _source(deed))


def _source(deed: Deed) -> dict[str, Any]:
    return {"session": deed.stream, "seq": deed.action.seq, "action": deed.action.id}


@attrs.define
class _Collector:
    _services: "Services"
    _earlier: Mapping[str, ArtifactRecorded]
    """What runs that have ended kept, by hash."""
    _used: int = 0
    contents: dict[str, bytes] = attrs.Factory(dict)

    def look(self, workspace: str, path: str, touches: Sequence[Touch]) -> ArtifactRecorded | None:
        now, data, fault = _read(tree := Tree(workspace, self._services.folder.parent), path)
        touch = outcome_of(touches, now)
        if touch is None or (not touch.sure and now and stat.S_ISDIR(now.mode)):
            return None
        left = touch.after if touch.sure else now
        new = touches[0].sure and touches[0].before is None
        unfit, session = why_withheld(tree, path, new=new), touch.deed.session
        assert session is not None
        book = self._services.rulebook(session.snapshot, session.exposure.pack)
        private = "private" in (book.class_of(Path(workspace, path)), session.exposure.data_class)
        clean = self._services.redactor.text
        fields = {
            "path": clean(printable(path)),
            "workspace": clean(workspace),
            "change": "deleted" if left is None and not fault else "created" if new else "changed",
            "private": private or None,
        }
        state = self._state(path, touch, left, (now, data, fault), unfit)
        return ArtifactRecorded.model_validate(fields | state | _source(touch.deed))

    def _state(
        self,
        path: str,
        touch: Touch,
        left: Node | None,
        found: tuple[Node | None, bytes | None, str | None],
        unfit: str | None,
    ) -> dict[str, Any]:
        now, data, fault = found
        if left is None and not fault:
            return {"state": "altered", "why": ALTERED} if now else {"state": "deleted"}
        if left and not left.is_file:
            return _withheld("It is a link or a special file, and was not followed.")
        if unfit:
            return _withheld(unfit)
        sums = {"sha256": left.blob, "size": left.size} if left else {}
        if left and left.blob in self._earlier:
            return sums | {"state": "kept", "blob": left.blob}
        if fault:
            return sums | _withheld(fault)
        if now is None or data is None or not _is_as_left(touch, now):
            return (sums if touch.sure else {}) | {"state": "altered", "why": ALTERED}
        if holds_secret(self._services.redactor, data):
            return _withheld("It holds a known secret or a private key.")
        if self._used + len(data) > MAX_TOTAL:
            return sums | _withheld(f"A manifest keeps {MAX_TOTAL >> 20} MiB, and it did not fit.")
        self._used += len(data)
        self.contents[str(now.blob)] = data
        why = None if touch.sure else UNSURE
        return sums | {"state": "kept", "blob": now.blob, "why": why}


def _read(tree: Tree, path: str) -> tuple[Node | None, bytes | None, str | None]:
    """What is at a path, its contents if it is a plain file, or why those cannot be had."""
    now = None
    try:
        with suppress(FileNotFoundError):
            if (now := tree.look(path)) and now.is_file:
                if now.size > MAX_FILE:
                    return now, None, f"It is larger than {MAX_FILE >> 20} MiB."
                return *tree.read(path, MAX_FILE), None
    except OSError as error:
        return now, None, f"It could not be read: {error.strerror}."
    return now, None, None


def _is_as_left(touch: Touch, now: Node) -> bool:
    if touch.sure:
        return touch.after is not None and touch.after.blob == now.blob
    return now.modified / 1e9 <= (touch.deed.time + timedelta(seconds=2)).timestamp()


def _withheld(why: str) -> dict[str, Any]:
    return {"state": "withheld", "why": why}
