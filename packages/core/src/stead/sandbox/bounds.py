"""What one confined command may touch, whatever the mechanism. Every path here is resolved."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

import attrs

from stead.home import HOME_MARKER, PROFILE_MARKER, locate_home
from stead.sandbox.credentials import credential_paths, with_links_followed
from stead.sandbox.runtimes import python_paths, system_paths
from stead.sandbox.worktrees import commit_folders
from stead_sdk import Confinement

_MOST_FOLDERS = 500
"""How many folders of a workspace are searched for other homes, nearest first."""
_NEVER_GRANTED = (Path("/proc"), Path("/dev"))


@attrs.frozen
class Bounds:
    """A command reads `readable` but for `hidden`, and changes only `workspace` and `writable`."""

    workspace: Path
    writable: tuple[Path, ...] = ()
    hidden: frozenset[Path] = frozenset()
    repository: tuple[Path, ...] = ()
    """Those of `writable` that belong to a worktree's main repository."""
    readable: tuple[Path, ...] | None = None
    """None stands for the whole disk. One that lies inside a hidden path can still be read."""
    scratch: Path | None = None
    """From `make_scratch`, if it was needed before the start. It goes when the command ends."""
    shared: bool = False
    """No file can be linked or moved across the folders of `workspace`, or into or out of it.

    Whoever else writes there could otherwise be handed a file of `writable`."""
    shown: tuple[Path, ...] = ()
    """Can be read too, even inside a hidden path."""

    @classmethod
    def around(cls, workspace: Path, confinement: Confinement) -> Self:
        """Apply the user's settings and the defaults to the disk as it is now."""
        homes = (locate_home(None, {}), *_other_homes(workspace))
        hidden = with_links_followed((*map(Path, confinement.hidden), *homes, *credential_paths()))
        granted = _outermost(workspace, [Path(path) for path in confinement.writable])
        repository = commit_folders(workspace, untrusted=(workspace, *granted))
        writable = tuple(path for path in granted + repository if not within(path, hidden))
        shown = tuple(_unmoved([*map(Path, confinement.shown)], (workspace, *granted)))
        return cls(workspace, writable, frozenset(hidden), tuple(repository), shown=shown)

    @classmethod
    def only(
        cls,
        folder: Path,
        confinement: Confinement,
        *,
        own: Sequence[Path] = (),
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
    ) -> Self:
        """Allow the system's libraries, Python and these paths. Only `own` may be in a hidden one.

        The user's settings for commands add to what is hidden, and grant nothing. Nor does a
        `readable` or `writable` path that goes through a link, which anyone may have put there.
        """
        folder = Path(os.path.realpath(folder))
        others = (home for path in (*readable, *writable) for home in _other_homes(path))
        secret = (*map(Path, confinement.hidden), locate_home(None, {}), *others)
        hidden = with_links_followed((*secret, *credential_paths())) | {*_NEVER_GRANTED}
        granted = [
            p for p in _outermost(folder, writable) if p in writable and not within(p, hidden)
        ]
        roots = (folder, *granted)
        named = _unmoved(system_paths(), roots)
        named += [path for path in _unmoved(readable, roots) if path in readable]
        shown = [path for path in named if not within(path, hidden)]
        shown += _unmoved((*python_paths(), *own), roots)
        return cls(folder, tuple(granted), frozenset(hidden), readable=tuple(dict.fromkeys(shown)))

    @property
    def changeable(self) -> tuple[Path, ...]:
        """The workspace, and all else that can be written."""
        return (self.workspace, *self.writable)

    @property
    def exposed(self) -> list[Path]:
        """What should be hidden but lies in the workspace, which is granted whole."""
        inside = {path for path in self.hidden if path.is_relative_to(self.workspace)}
        return sorted(path for path in inside if inside.isdisjoint(path.parents))


def within(path: Path, folders: Collection[Path]) -> bool:
    """Whether a path is one of these, or lies in one."""
    return any(path.is_relative_to(folder) for folder in folders)


def _outermost(workspace: Path, paths: Sequence[Path]) -> list[Path]:
    """Resolve paths, but drop any that passes through a place where a command can put a link."""
    real = {path: Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}  # noqa: PTH110
    roots = (workspace, *real.values())
    return [
        target
        for path, target in real.items()
        if not any(within(Path(os.path.realpath(step)), roots) for step in path.parents)
    ]


def _unmoved(paths: Sequence[Path], changeable: Sequence[Path]) -> list[Path]:
    """Resolve paths, but follow no link that an earlier process could have put on the way."""
    real = {path: Path(os.path.realpath(path)) for path in paths if os.path.exists(path)}  # noqa: PTH110
    return [
        target
        for path, target in real.items()
        if target == path
        or not any(within(Path(os.path.realpath(step)), changeable) for step in path.parents)
    ]


def _other_homes(workspace: Path) -> Iterator[Path]:
    folders = [str(workspace)]
    for folder in islice(folders, _MOST_FOLDERS):
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in islice(entries, _MOST_FOLDERS):
                if entry.name in (HOME_MARKER, PROFILE_MARKER):
                    yield Path(folder)
                elif entry.name != ".git" and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
