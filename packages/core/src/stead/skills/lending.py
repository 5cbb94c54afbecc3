"""Copies of skills for the sandboxed `shell`, from which the rest of Stead's home is hidden.

A copy's path depends only on the profile and the files, so it still holds after a restart.
"""

import shutil
from contextlib import suppress
from pathlib import Path

from stead.ids import new_id
from stead.skills.reports import LENT
from stead.vetting.contents import Contents
from stead_sdk import SteadError


def lend(profile: Path, name: str, contents: Contents) -> Path:
    """Return a folder that holds just these files."""
    folder = profile / LENT / name / contents.digest[-12:]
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
    shutil.rmtree(profile / LENT / name, ignore_errors=True)


def _holds(folder: Path, contents: Contents) -> bool:
    with suppress(SteadError):
        return not folder.is_symlink() and Contents.read(folder).digest == contents.digest
    return False
