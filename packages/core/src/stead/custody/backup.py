"""Backing up a profile that is in use."""

import hashlib
import io
import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from stead.custody import archive
from stead.custody.copies import noting_copy
from stead.custody.places import BLOBS, check_destination, is_secret, list_files, occupied
from stead.custody.results import Backup
from stead.custody.snapshots import open_copy, snapshot, verify_copy
from stead.home import DATABASE, StrPath
from stead.ledger.ledger import Ledger, Verification
from stead.store.blobs import sync_folder
from stead.store.faults import StoreError, fault, naming_faults
from stead.store.protocol import Store

if TYPE_CHECKING:
    from stead.runtime.services import Services


def back_up(
    services: "Services", ledger: Ledger, path: StrPath, *, secrets: bool = False
) -> Backup:
    """Write one verified archive of a profile, whole or not at all."""
    folder = services.folder
    target = check_destination(path, folder, "The backup")
    with snapshot(services) as database, naming_faults(target):
        with open_copy(database) as copy:
            manifest, blobs = _describe(services, copy), sorted(copy.references())
            found = _require_sound(copy, services)
        listing = list_files(folder, services.store, secrets=secrets)
        with noting_copy(services.records, "backup", target, manifest.time) as draft:
            files = {DATABASE: database, **dict(sorted(listing.files.items()))}
            written = _write(draft, manifest, files, blobs, ledger)
            size, digest = _read_back(draft)
            publish(draft, target)
    return Backup(
        path=target,
        profile=manifest.profile,
        time=manifest.time,
        size=size,
        sha256=digest,
        streams=found.streams,
        events=found.events,
        blobs=len(blobs),
        files=len(written) - len(blobs) - 1,
        secrets=any(map(is_secret, written)),
        left_out=tuple(listing.left_out),
    )


def _describe(services: "Services", copy: Store) -> archive.Manifest:
    return archive.Manifest(
        profile=services.folder.name,
        time=services.clock.now(),
        store_elsewhere=services.folder / DATABASE not in services.store.files(),
        heads={name: (head.seq, head.hash.hex()) for name, head in copy.heads().items()},
        files={},
    )


def _require_sound(copy: Store, services: "Services") -> Verification:
    if damage := copy.check():
        raise fault("store_corrupt", services.folder, damage[0])
    found = verify_copy(copy, services.blobs.folder)
    if not found.ok:
        raise StoreError(
            f"No backup was made, as it could not be restored. {found.problems[0].message}",
            code="ledger_altered",
            next_step="Run `stead verify`. `stead export` saves what is there, damaged or not.",
        )
    return found


def _write(
    draft: Path,
    manifest: archive.Manifest,
    files: Mapping[str, Path],
    blobs: list[str],
    ledger: Ledger,
) -> list[str]:
    draft.touch(0o600, exist_ok=False)
    with draft.open("wb") as file:
        with archive.writing(file) as writer:
            for name, path in files.items():
                _add_file(writer, name, path)
            for blob in blobs:
                writer.add(f"{BLOBS}/{blob[:2]}/{blob}", io.BytesIO(ledger.blob(blob)))
            writer.finish(manifest.model_copy(update={"files": writer.members}))
        file.flush()
        os.fsync(file.fileno())
    return list(writer.members)


def _add_file(writer: archive.Writer, name: str, path: Path) -> None:
    with naming_faults(path):
        try:
            source = path.open("rb")
        except FileNotFoundError:
            if name == DATABASE:
                raise
            return  # It has been removed since it was listed.
    with source:
        executable = bool(os.fstat(source.fileno()).st_mode & stat.S_IXUSR)
        writer.add(name, source, executable=executable)


def _read_back(draft: Path) -> tuple[int, str]:
    with archive.reading(draft) as reader:
        reader.check()
    with draft.open("rb") as file:
        return draft.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest()


def publish(draft: Path, target: Path) -> None:
    """Give a finished file its name."""
    try:
        os.link(draft, target)  # Unlike a rename, it never replaces a file that has appeared.
    except OSError as error:
        if os.path.lexists(target):
            raise occupied(target) from error
        draft.rename(target)  # This file system has no links.
    sync_folder(target.parent)
