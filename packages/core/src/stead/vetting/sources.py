"""Copying a folder or a git commit into quarantine, where nothing of it runs."""

import os
import shutil
from pathlib import Path

import attrs

from stead.vetting.contents import Contents
from stead.vetting.locations import Location, locate
from stead.vetting.repositories import read_commit
from stead_sdk import Conflict, InvalidInput, NotFound


@attrs.frozen(kw_only=True)
class Quarantined:
    """A copy that nobody has approved yet."""

    folder: Path
    contents: Contents
    source: str
    """Without credentials. Giving it again fetches the same ref and sub-folder."""
    name: str
    """What the source's own folder is called."""
    commit: str | None = None

    @property
    def digest(self) -> str:
        """Of the files' paths and bytes."""
        return self.contents.digest


def quarantine(
    source: str | os.PathLike[str],
    into: Path,
    *,
    ref: str | None = None,
    subdirectory: str | None = None,
) -> Quarantined:
    """Copy a source's regular files to the new folder `into`. A failure leaves nothing there."""
    if os.path.lexists(into):
        raise Conflict(f"{into} exists already.")
    location, commit, contents = read_source(locate(source, ref=ref, subdirectory=subdirectory))
    try:
        contents.write(into)
    except OSError as error:
        shutil.rmtree(into, ignore_errors=True)
        message = f"{location.shown} could not be copied: {error}."
        raise InvalidInput(message, code="invalid_source") from error
    return Quarantined(
        folder=into, contents=contents, source=location.shown, name=location.name, commit=commit
    )


def read_source(location: Location) -> tuple[Location, str | None, Contents]:
    """Return the location as it turned out, the commit if there is one, and the files."""
    if location.remote:
        return read_commit(location)
    folder = Path(location.address, location.subdirectory)
    if not folder.is_dir() or folder.resolve() != folder:
        raise NotFound(f"{location.public} has no folder {location.subdirectory!r}.")
    return location, None, Contents.read(folder)
