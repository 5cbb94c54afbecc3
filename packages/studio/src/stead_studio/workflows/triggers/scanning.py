"""Listing the files that some globs match. Only folders that could hold one are opened."""

import errno
import os
import stat
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from stead.workspace.folders import Folder, reach
from stead.workspace.guarded import Guarded
from stead_sdk import SteadError

MAX_FILES = 10_000
MAX_ENTRIES = 100_000
UNFINISHED = ("~$*", "*~", "*.tmp", "*.part", "*.partial", "*.crdownload", "*.swp")
"""What editors and browsers write on the way to a file."""

Rest = frozenset[tuple[str, ...]]
"""What is left of each glob that has matched so far."""


class Found(NamedTuple):
    """A file as it is now."""

    size: int
    modified: int
    """In nanoseconds."""
    touched: float
    """When it was last written or moved here, which its modification time need not show."""

    @property
    def mark(self) -> str:
        return f"{self.size}:{self.modified}"


def scan(
    workspace: Path, paths: Sequence[str], ignore: Sequence[str], hidden: Iterable[str]
) -> dict[str, Found]:
    """Find the regular files. No link is followed, and homes and credentials are passed over."""
    guarded, found, visited = Guarded.within(workspace, hidden), dict[str, Found](), 0
    pending = [("", _parse(paths), _parse(ignore))]
    while pending:
        prefix, wanted, ignored = pending.pop()
        try:
            with reach(workspace, workspace / prefix) as folder:
                visited += len(entries := folder.entries())
                _check(visited, MAX_ENTRIES, "The globs lead through", "names")
                for name, is_folder in entries:
                    rest = _step(wanted, name, strict=True)
                    shunned = _step(ignored, name, strict=False) if rest else rest
                    if not rest or () in shunned or guarded.lists(folder.path, name):
                        continue
                    if is_folder and rest != {()}:
                        pending.append((f"{prefix}{name}/", rest, shunned))
                    elif () in rest and not is_folder:
                        found.update(_regular(folder, prefix, name))
        except OSError as error:
            # One that cannot be read must not pass for empty, or its files would count as deleted.
            if not prefix or error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise _unreadable(workspace / prefix, error) from error
        _check(len(found), MAX_FILES, "The globs match", "files")
    return found


def _parse(globs: Sequence[str]) -> Rest:
    split = (tuple(part for part in _fold(g).split("/") if part not in ("", ".")) for g in globs)
    return frozenset((*parts, "*") if parts[-1] == "**" else parts for parts in split)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def _step(globs: Rest, given: str, *, strict: bool) -> Rest:
    """Match one name. If `strict`, a hidden or unfinished one must be asked for."""
    name, left = _fold(given), set()
    for glob in globs:
        parts = glob
        while parts[:1] == ("**",):
            if not (strict and name.startswith(".")):
                left.add(parts)
            parts = parts[1:]
        if parts and (name == parts[0] or _fits(name, parts[0], strict=strict)):
            left.add(parts[1:])
    return frozenset(left)


def _fits(name: str, part: str, *, strict: bool) -> bool:
    if not fnmatchcase(name, part):
        return False
    shy = (".*", *UNFINISHED) if strict else ()
    return all(fnmatchcase(part, each) for each in shy if fnmatchcase(name, each))


def _regular(folder: Folder, prefix: str, name: str) -> Iterator[tuple[str, Found]]:
    with suppress(FileNotFoundError):
        if stat.S_ISREG((status := folder.status(name)).st_mode):
            yield prefix + name, Found(status.st_size, status.st_mtime_ns, _touched(status))


def _touched(status: os.stat_result) -> float:
    return status.st_mtime if sys.platform == "win32" else status.st_ctime


def _check(count: int, limit: int, verb: str, unit: str) -> None:
    if count > limit:
        raise SteadError(
            f"{verb} over {limit:,} {unit}.",
            code="too_many_files",
            next_step="Narrow the trigger's paths, or add to its ignore.",
        )


def _unreadable(folder: Path, error: OSError) -> SteadError:
    return SteadError(
        f"The folder {folder} cannot be read: {error.strerror}.",
        code="folder_unreadable",
        next_step="Restore it, or add it to the trigger's ignore.",
    )
