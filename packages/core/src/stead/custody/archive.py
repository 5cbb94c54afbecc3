"""The format of a backup: a ZIP file of a profile's folder, with a manifest of all that is in it.

A reader trusts nothing in it. It writes only plain files, only under the names and up to the
sizes that the manifest gives, and only once those have been checked.
"""

import hashlib
import json
import shutil
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from pydantic import AwareDatetime, NonNegativeInt

from stead.custody.places import is_portable
from stead.ledger.redaction import storable
from stead.store.faults import fault
from stead_sdk import NotFound, SteadError
from stead_sdk.data import Data

FORMAT = 1
MANIFEST = "manifest.json"
ROOT = "profile/"
MAX_MANIFEST = 128 * 1024 * 1024
CHUNK = 1024 * 1024

UNREADABLE = (
    zipfile.BadZipFile, zlib.error, struct.error,
    EOFError, ValueError, OverflowError, RuntimeError,
)  # fmt: skip


class Member(Data):
    """One file."""

    size: NonNegativeInt
    sha256: str
    executable: bool = False


class Manifest(Data):
    """What a backup holds."""

    stead_backup: int = FORMAT
    profile: str
    time: AwareDatetime
    store_elsewhere: bool
    """The database was not in the profile's folder."""
    heads: dict[str, tuple[int, str]]
    """Each stream's last sequence number and hash."""
    files: dict[str, Member]


class Writer:
    """Adds files to a new archive."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.members: dict[str, Member] = {}

    def add(self, name: str, source: IO[bytes], *, executable: bool = False) -> None:
        """Add a file. Its hash is that of the bytes written, even if it changes meanwhile."""
        digest, size = hashlib.sha256(), 0
        with self._archive.open(plain_header(ROOT + name), "w", force_zip64=True) as member:
            while chunk := source.read(CHUNK):
                digest.update(chunk)
                size += member.write(chunk)
        self.members[name] = Member(size=size, sha256=digest.hexdigest(), executable=executable)

    def finish(self, manifest: Manifest) -> None:
        """Add the manifest."""
        self._archive.writestr(plain_header(MANIFEST), manifest.model_dump_json())


class Reader:
    """An archive whose manifest and list of files agree."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self._path, self._archive = path, archive
        self._headers = {header.filename: header for header in archive.infolist()}
        if found := find_header_fault(archive.infolist(), path.stat().st_size):
            raise damaged(path, found)
        self.manifest = self._read_manifest()
        self._check_listing()

    def check(self) -> None:
        """Compare every file with its hash."""
        for name in self.manifest.files:
            for _ in self._chunks(name):
                pass

    def unpack(self, folder: Path) -> None:
        """Write every file into an empty folder, comparing it with its hash."""
        needed = sum(member.size for member in self.manifest.files.values())
        if needed > shutil.disk_usage(folder).free:
            raise fault("disk_full", folder.parent, f"the backup needs {needed:,} bytes")
        for name, member in self.manifest.files.items():
            try:
                (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o700 if member.executable else 0o600, exist_ok=False)
            except (FileExistsError, NotADirectoryError) as error:
                raise damaged(self._path, f"{name!r} collides with another file") from error
            with path.open("wb") as file:
                file.writelines(self._chunks(name))

    def _chunks(self, name: str) -> Iterator[bytes]:
        digest = hashlib.sha256()
        # zipfile stops at the size in the header, which is the manifest's.
        with _blaming(self._path), self._archive.open(self._headers[ROOT + name]) as member:
            while chunk := member.read(CHUNK):
                digest.update(chunk)
                yield chunk
        if digest.hexdigest() != self.manifest.files[name].sha256:
            raise damaged(self._path, f"{name!r} does not match its hash")

    def _read_manifest(self) -> Manifest:
        header = self._headers.get(MANIFEST)
        if header is None or header.file_size > MAX_MANIFEST:
            raise damaged(self._path, f"it has no manifest of up to {MAX_MANIFEST >> 20} MiB")
        with self._archive.open(header) as member:
            found = json.loads(member.read(MAX_MANIFEST))
        version = found.get("stead_backup") if isinstance(found, dict) else None
        if isinstance(version, int) and version > FORMAT:
            raise too_new(self._path)
        if version != FORMAT:
            raise damaged(self._path, "its manifest is not Stead's")
        try:
            return Manifest.model_validate(found)
        except ValueError as error:
            raise damaged(self._path, "its manifest is malformed") from error

    def _check_listing(self) -> None:
        listed = {ROOT + name: member.size for name, member in self.manifest.files.items()}
        present = {name: h.file_size for name, h in self._headers.items() if name != MANIFEST}
        if differing := sorted(listed.items() ^ present.items()):
            raise damaged(self._path, f"{differing[0][0][:200]!r} is not as its manifest says")
        for name in self.manifest.files:
            if not is_portable(name):
                raise damaged(self._path, f"{name[:200]!r} cannot name a file of a profile")


@contextmanager
def writing(file: IO[bytes]) -> Iterator[Writer]:
    """Write an archive to an open file."""
    with zipfile.ZipFile(file, "w") as archive:
        yield Writer(archive)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    """Open an archive, or raise `backup_damaged` or `backup_too_new`."""
    if not path.is_file():
        message = storable(f"There is no backup file at {path}.")
        raise NotFound(message, code="backup_not_found", next_step="Check the path.")
    try:
        with _blaming(path):
            archive = zipfile.ZipFile(path)
    except PermissionError as error:
        raise SteadError(
            storable(f"Stead has no permission to read {path}."),
            code="no_permission",
            next_step="A backup is private to its maker. Change the file's owner or mode.",
        ) from error
    with archive:
        with _blaming(path):
            reader = Reader(path, archive)
        yield reader


def find_header_fault(headers: list[zipfile.ZipInfo], size: int) -> str | None:
    """Say why a ZIP file of some size holds anything but distinct, plain files."""
    if len(headers) != len({header.filename for header in headers}):
        return "a name is in it twice"
    # With these two, it cannot unpack to much more than a thousand times its size.
    if sum(header.compress_size for header in headers) > size:
        return "its files overlap"
    for header in headers:
        kind = stat.S_IFMT(header.external_attr >> 16)
        known = header.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if kind not in (0, stat.S_IFREG) or not known or header.header_offset < 0:
            return f"{header.filename[:200]!r} is not a plain file"
    return None


def damaged(path: Path, finding: str) -> SteadError:
    """Make the error for a file that is not a whole, true backup."""
    return SteadError(
        storable(f"{path} is not an intact backup: {finding.rstrip('.')}. Nothing was changed."),
        code="backup_damaged",
        next_step="Use another backup, or another copy of this one.",
    )


def too_new(path: Path) -> SteadError:
    """Make the error for a backup that this version cannot read."""
    return SteadError(
        storable(f"{path} was written by a newer version of Stead. Nothing was changed."),
        code="backup_too_new",
        next_step="Upgrade Stead.",
    )


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        raise damaged(path, str(error)[:200] or "it ends too early") from error


def plain_header(name: str) -> zipfile.ZipInfo:
    """Describe a private, compressed file."""
    header = zipfile.ZipInfo(name)
    header.compress_type = zipfile.ZIP_DEFLATED
    header.external_attr = (stat.S_IFREG | 0o600) << 16
    return header
