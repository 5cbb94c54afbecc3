"""The files of installed plugins, each named by its digest, in the profile's `plugins/NAME/`.

Files are put in place first, one record is written, and then what no record needs is swept away.
All of that happens in the name of a draft, so whoever finds a dead process's draft can finish it.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs

from stead.custody.places import sync_tree
from stead.ids import new_id
from stead.installing.entries import Entry, read_entry, write_entry
from stead.plugins.installed import FOLDER
from stead.runtime.services import Services
from stead.sandbox.launcher.removal import remove_tree
from stead.store.blobs import DRAFT, sync_folder, write_durably
from stead.store.faults import naming_faults
from stead.store.locks import FileLock
from stead.store.waiting import holding
from stead_sdk import Conflict, SteadError
from stead_sdk.additions import NAME

PATIENCE = 60.0
_TOUCHES = "touches"


@attrs.define
class Draft:
    """A private folder for one change. Backups pass over it."""

    folder: Path
    parts: dict[str, Path] = attrs.Factory(dict)

    def add(self, path: Path) -> str:
        """Name a file or folder of the draft by its content. A commit moves it to the shelf."""
        self.parts[part := f"{path.name}-{digest_of(path)}"] = path
        return part


@attrs.frozen
class Shelf:
    """One profile's."""

    _services: Services

    @property
    def folder(self) -> Path:
        return self._services.folder / FOLDER

    def path(self, name: str, part: str) -> Path:
        """Where a part of a plugin is."""
        return self.folder / name.lower() / part

    def intact(self, name: str, part: str) -> bool:
        """Whether a part is there, and is what it was when it was approved."""
        try:
            return digest_of(self.path(name, part)) == part.rpartition("-")[2]
        except OSError:
            return False

    def verify(self, name: str, parts: Iterable[str]) -> None:
        """Refuse files that are not what was approved."""
        for part in parts:
            if not self.intact(name, part):
                kind = part.partition("-")[0]
                raise SteadError(
                    f"The plugin {name} cannot run: it has missing or altered files ({kind}).",
                    code="plugin_altered",
                    next_step=f"Fetch it again with `stead plugins update {name}`.",
                )

    @contextmanager
    def draft(self) -> Iterator[Draft]:
        """Lend a folder that goes afterwards, or with the next recovery if this process dies."""
        self.recover()
        folder = self.folder / new_id(DRAFT)
        with naming_faults(self.folder):
            self.folder.mkdir(mode=0o700, exist_ok=True)
            while (lock := _claim(folder)) is None:  # A recovery took it for a dead one's.
                folder = self.folder / new_id(DRAFT)
        try:
            with naming_faults(self.folder):
                folder.mkdir(mode=0o700)
                yield Draft(folder)
        finally:
            self._clear(folder, lock)

    def commit(self, entry: Entry, draft: Draft) -> Entry:
        """Make an entry the plugin's state, unless that has changed since the entry was read."""
        name, records = entry.name, self._services.records
        needed = {part for version in entry.versions for part in version.parts}
        fresh = {part: path for part, path in draft.parts.items() if part in needed}
        write_durably(draft.folder / _TOUCHES, name.encode())
        if fresh:
            sync_tree(draft.folder)
        with self._locked():
            if read_entry(records, name).revision != entry.revision:
                raise Conflict(
                    f"Something else changed the plugin {name} meanwhile, so this was not done.",
                    code="plugin_changed",
                    next_step="Look at it as it is now, and try again.",
                )
            for part, path in fresh.items():
                if not self.intact(name, part):
                    _remove(target := self.path(name, part))
                    target.parent.mkdir(mode=0o700, exist_ok=True)
                    path.rename(target)
                    sync_folder(target.parent)
            sync_folder(self.folder)
            return write_entry(records, entry)

    def recover(self) -> None:
        """Clear away what killed processes left."""
        for folder in {path.with_suffix("") for path in self.folder.glob(f"{DRAFT}_*")}:
            with suppress(OSError, SteadError):  # It is tried again at the next start.
                if lock := _claim(folder):
                    self._clear(folder, lock)

    def _clear(self, draft: Path, lock: FileLock) -> None:
        try:
            marker = draft / _TOUCHES
            if marker.is_file() and NAME.fullmatch(name := marker.read_text("latin-1")):
                self._sweep(name)
            remove_tree(str(draft))
        finally:
            lock.release()

    def _sweep(self, name: str) -> None:
        folder = self.folder / name.lower()
        with self._locked():
            versions = read_entry(self._services.records, name).versions
            needed = {part for version in versions for part in version.parts}
            for path in [*folder.glob("*")] if needed else [folder]:
                if path.name not in needed:
                    _remove(path)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        busy = Conflict(
            "Another change to this profile's plugins is still running.",
            code="plugins_busy",
            next_step="Try again when it has finished.",
        )
        with holding(self._services.store, "lock/plugins", PATIENCE, busy):
            yield


def digest_of(path: Path) -> str:
    """Hash a file, or a folder's names and bytes. Modes and empty lock files, which a backup does
    not keep, do not count."""
    if not path.is_dir():
        return _hashed(path).hex()
    whole = hashlib.sha256()
    for name, each in sorted((p.relative_to(path).as_posix(), p) for p in path.rglob("*")):
        if each.is_symlink() or not (each.is_file() or each.is_dir()):
            whole.update(os.fsencode(name) + b"\1" + bytes(32))
        elif each.is_file() and (each.stat().st_size or not name.endswith(".lock")):
            whole.update(os.fsencode(name) + b"\0" + _hashed(each))
    return whole.hexdigest()


def _hashed(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _claim(draft: Path) -> FileLock | None:
    return FileLock.take(draft.with_name(f"{draft.name}.lock"))


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        remove_tree(str(path))
    else:
        path.unlink(missing_ok=True)
