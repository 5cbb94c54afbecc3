"""A folder's files, read once, so that what is scanned, approved and used is the same bytes."""

import hashlib
import os
import posixpath
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Self

import attrs

from stead.home import HOME_MARKER, PROFILE_MARKER
from stead_sdk import InvalidInput

MAX_FILES = 5000
MAX_BYTES = 50 << 20
MAX_DEPTH = 30
LEFT_OUT = frozenset(
    {".git", ".hg", ".svn", ".venv", ".env", ".tox", ".nox", "node_modules", "__pycache__"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".ds_store", "__macosx"}
    | {HOME_MARKER}
)
# Windows takes `git~1` and `.git.` for `.git`, and a colon or backslash for a way out.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f\\:\ud800-\udfff]|^(\.*|git~\d|\.git)[. ]*$", re.IGNORECASE)
_OPENING = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


@attrs.frozen
class Contents:
    """Regular files by their paths, with `/` between the parts."""

    files: Mapping[str, bytes] = attrs.field(repr=False)
    executable: frozenset[str] = frozenset()
    links: Mapping[str, str] = attrs.Factory(dict)
    """What was left out as a link, with its target. Anything else odd has an empty one."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a folder, following no link in it and opening no pipe or device."""
        files, executable, links = {}, set(), {}
        room = Room(str(folder))
        try:
            for path, entry in _walk(folder, "", room):
                if entry.is_symlink():
                    links[path] = os.readlink(entry)  # noqa: PTH115 (the target as it is written)
                elif entry.is_file() and is_safe(path):
                    files[path], mode = _read(entry, room)
                    executable |= {path} if mode & stat.S_IXUSR else set()
                else:
                    links[path] = ""
        except OSError as error:
            message = f"{error.filename or folder} cannot be read: {error.strerror}."
            raise InvalidInput(message, code="invalid_source") from error
        return cls(dict(sorted(files.items())), frozenset(executable), links)

    @property
    def digest(self) -> str:
        """Covers paths and bytes, so it is the same on every system."""
        whole = hashlib.sha256()
        for path, data in sorted(self.files.items()):
            whole.update(path.encode() + b"\0" + hashlib.sha256(data).digest())
        return f"sha256:{whole.hexdigest()}"

    def under(self, folder: str) -> Self:
        """The part in a sub-folder. An empty name means all of it."""
        prefix = f"{folder}/" if folder else ""
        cut = len(prefix)
        return type(self)(
            {path[cut:]: data for path, data in self.files.items() if path.startswith(prefix)},
            frozenset(path[cut:] for path in self.executable if path.startswith(prefix)),
            {path[cut:]: to for path, to in self.links.items() if path.startswith(prefix)},
        )

    def write(self, folder: Path) -> None:
        """Write the files into a new folder. Two names that the disk takes for one are an error."""
        folder.mkdir(parents=True)
        for path, data in self.files.items():
            if not is_safe(path):
                raise InvalidInput(f"{path!r} is not a safe name.", code="invalid_source")
            target = folder / path
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                file.write(data)
            target.chmod(0o755 if path in self.executable else 0o644)


@attrs.define
class Room:
    """Counts entries and bytes, and refuses before the first one too many is read."""

    _what: str
    _entries: int = 0
    _bytes: int = 0

    def take(self, *, entries: int = 0, size: int = 0) -> None:
        """Make room, or raise `too_large`."""
        self._entries += entries
        self._bytes += size
        if self._entries > MAX_FILES or self._bytes > MAX_BYTES:
            raise self.refusal(f"more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB")

    def refusal(self, holds: str) -> InvalidInput:
        """The error for a source that is past a limit."""
        step = "Name a smaller folder of it, or remove what is not needed."
        return InvalidInput(f"{self._what} holds {holds}.", code="too_large", next_step=step)


def is_safe(path: str) -> bool:
    """Whether a path stays inside its folder on every system."""
    parts = path.split("/")
    return len(parts) <= MAX_DEPTH and not any(_UNSAFE.search(part) for part in parts)


def is_left_out(path: str) -> bool:
    """Whether a path is a tool's own: a repository, an environment or a cache."""
    return not LEFT_OUT.isdisjoint(path.lower().split("/"))


def _walk(folder: Path, inner: str, room: Room) -> Iterator[tuple[str, os.DirEntry[str]]]:
    if inner.count("/") >= MAX_DEPTH - 1:
        raise room.refusal(f"folders more than {MAX_DEPTH} deep")
    if os.path.lexists(folder / PROFILE_MARKER):
        return  # It holds secrets, and opening its database would drop SQLite's locks.
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_left_out(entry.name):
                continue
            room.take(entries=1)
            path = posixpath.join(inner, entry.name)
            junction = getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) == 0xA0000003
            if junction or not entry.is_dir(follow_symlinks=False):
                yield path, entry
            elif not Path(entry, "pyvenv.cfg").exists():
                yield from _walk(Path(entry), path, room)


def _read(entry: os.DirEntry[str], room: Room) -> tuple[bytes, int]:
    with os.fdopen(os.open(entry, os.O_RDONLY | _OPENING), "rb") as file:
        found = os.fstat(file.fileno())
        room.take(size=found.st_size)
        return file.read(found.st_size) or b"", found.st_mode
