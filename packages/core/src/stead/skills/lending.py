"""Copies of skills that the sandboxed `shell` can read, as Stead's home is hidden from it.

A copy's path depends only on the profile and the files, so it still holds after a restart.
"""

import hashlib
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from stead.ids import new_id
from stead.vetting.contents import Contents
from stead_sdk import SteadError


def lend(profile: Path, name: str, contents: Contents) -> Path:
    """Return a folder that holds just these files."""
    folder = _own_folder(profile) / name / contents.digest[-12:]
    if _holds(folder, contents):
        return folder
    draft = folder.with_name(new_id("draft"))
    try:
        contents.write(draft)
        if not _holds(folder, contents):
            shutil.rmtree(folder, ignore_errors=True)
            draft.rename(folder)
    except OSError:
        if not _holds(folder, contents):  # Otherwise another process has just made it.
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def take_back(profile: Path, name: str) -> None:
    """Remove every copy of a skill."""
    with suppress(OSError):
        if _path(profile).exists():
            shutil.rmtree(_own_folder(profile) / name)


def _holds(folder: Path, contents: Contents) -> bool:
    with suppress(SteadError):
        return not folder.is_symlink() and Contents.read(folder).digest == contents.digest
    return False


def _path(profile: Path) -> Path:
    key = hashlib.sha256(os.fsencode(profile)).hexdigest()[:12]
    return Path(tempfile.gettempdir()).resolve() / f"stead-skills-{key}"


def _own_folder(profile: Path) -> Path:
    """Other users share the temp folder, and can guess this name."""
    (folder := _path(profile)).mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    foreign = sys.platform != "win32" and (found.st_uid != os.getuid() or found.st_mode & 0o077)
    if foreign or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(f"{folder} is not a private folder of this user")
    return folder
