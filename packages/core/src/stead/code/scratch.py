"""A process's scratch folder. The code may have made any name on the way to it a link."""

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import attrs

from stead.workspace import disk
from stead.workspace.folders import reach
from stead_sdk import ToolError

_LISTED = 1000


@attrs.frozen
class Scratch:
    """Stead is not confined, so it follows no link here."""

    _folder: Path

    def put(self, files: Mapping[Path, bytes]) -> None:
        """Write files, each at its relative path."""
        for name, content in files.items():
            place = self._folder / name
            try:
                before = disk.writable_status(self._folder, place)
                disk.replace(self._folder, place, content, before)
            except OSError as error:
                raise disk.refusal("copy", name.as_posix(), error) from error

    def get(self, name: str) -> bytes:
        """Read a file that the code made."""
        place = Path(os.path.normpath(self._folder / name))
        if "\0" in name or not place.is_relative_to(self._folder):
            raise ToolError(f"{name!r} is not in the scratch folder.", code="invalid_path")
        try:
            return disk.read_bytes(place, workspace=self._folder)
        except OSError as error:
            raise disk.refusal("read", name, error) from error

    def listing(self) -> dict[str, int]:
        """The time at which each name at its top was last written."""
        with suppress(OSError), reach(self._folder, self._folder) as folder:
            names = [each.name for each in folder.entries() if not each.name.startswith(".")]
            found = ((name, folder.status(name)) for name in names[:_LISTED])
            return {name: s.st_mtime_ns for name, s in found if not stat.S_ISLNK(s.st_mode)}
        return {}
