"""The user's paths that a plugin was granted, and which of its processes gets which."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import attrs

from stead.gate.rulebook import Rulebook
from stead.sandbox.bounds import within
from stead_sdk import SteadError
from stead_sdk.manifest import Permissions


@attrs.define
class Granted:
    """No path that the process for private data can write is one that the other can read."""

    _permissions: Permissions
    _rulebook: Callable[[Path | None], Rulebook]
    """The packs in force for a workspace."""
    _withheld: set[Path] = attrs.field(factory=set, init=False)
    """Those that hold a private file."""
    _private: set[Path] = attrs.field(factory=set, init=False)
    """Those that are private as a whole."""

    @property
    def read(self) -> list[Path]:
        return [Path(each).expanduser() for each in self._permissions.read]

    @property
    def write(self) -> list[Path]:
        return [Path(each).expanduser() for each in self._permissions.write]

    def find_private(self, workspace: Path | None) -> list[Path]:
        """Find one private file in each path that has any, as a workspace's packs see it."""
        if not (paths := self.read + self.write):
            return []
        book, found = self._rulebook(workspace), []
        for path in paths:
            whole = book.class_of(real := _real(path)) == "private"
            if file := real if whole else book.private_within(real):
                found.append(file)
                self._withheld.update(e for e in paths if within(file, [_real(e)]) or e == path)
            if whole:
                self._private.add(path)
        return found

    def prepare(self, name: str) -> None:
        """Bring the disk and the labels up to date before a process of a plugin starts."""
        for path in self.read + self.write:
            if (real := _real(path)) != path:
                advice = f"Put it back, or approve that with `stead plugins update {name}`."
                message = f"Plugin {name} may use {path}, which now leads to {real}. {advice}"
                raise SteadError(message, code="path_moved", next_step=advice)
        self._make_missing()
        self.find_private(None)

    def open_to(self, *, private: bool, writes: bool) -> tuple[list[Path], list[Path]]:
        """What a process may read, and what it may write."""
        readable = [e for e in self.read + self.write if private or e not in self._withheld]
        writable = [e for e in self.write if e in (self._private if private else readable)]
        return readable, writable if writes else []

    def among(self, claimed: Sequence[str], roots: list[Path], workspace: Path | None) -> list[str]:
        """Keep those of some paths that lie in `roots`."""
        real = [_real(path) for path in roots]
        paths = (_real(Path(workspace or "", each)) for each in claimed if "\0" not in each)
        return [str(path) for path in paths if within(path, real)]

    def _make_missing(self) -> None:
        """The sandbox can grant only what exists. One inside another is the plugin's to make."""
        for path in self.write:
            if os.path.lexists(path) or any(other in path.parents for other in self.write):
                continue
            with suppress(OSError):
                (path.parent if path.suffix else path).mkdir(parents=True, exist_ok=True)
                if path.suffix:
                    path.touch(exist_ok=False)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
