"""Telling whether some files are as they were, whatever may have changed them."""

import hashlib
import stat
from contextlib import closing
from typing import Any

from stead.checkpoints.places import is_rebuildable
from stead.workspace.guarded import Guarded
from stead.workspace.paths import admit
from stead.workspace.patterns import Deadline
from stead.workspace.walking import File, Walk
from stead_sdk import ToolContext, ToolError

MAX_FILES = 2000
MAX_SECONDS = 120
MAX_NAMED = 5


def check_digest(
    ctx: ToolContext, path: str, before: dict[str, str] | None = None
) -> dict[str, Any]:
    """Hash a file, or those in a folder. Given the hashes from `before`, name what has changed."""
    try:
        now = _digests(ctx, path)
    except OSError as error:
        raise ToolError(f"{path!r} cannot be hashed: {error.strerror or error}.") from error
    if before is not None:
        changed = sorted(name for name in now | before if now.get(name) != before.get(name))
        return {"changed": changed[:MAX_NAMED]}
    if not now:
        raise ToolError(f"There is no file at {path!r} to protect.")
    return {"files": now}


def _digests(ctx: ToolContext, path: str) -> dict[str, str]:
    workspace, start = admit(ctx, path)
    guarded, digests = Guarded.within(workspace, ctx.confinement.hidden), dict[str, str]()
    walk = Walk(workspace, Deadline.after(MAX_SECONDS), guarded)
    if not start.exists():
        return digests
    with closing(walk.files(start)) as files:
        for file in files:
            if is_rebuildable(file.path.relative_to(start).as_posix()):
                continue  # Running a test writes caches beside it.
            if not ctx.may_read(file.path):
                raise ToolError(f"The policy keeps back a file in {path!r}. Protect less.")
            if len(digests) == MAX_FILES:
                raise ToolError(f"{path!r} has more than {MAX_FILES:,} files. Protect less.")
            digests[file.shown] = _digest(file)
    if walk.skipped["unreadable"]:
        raise ToolError(f"Not all of {path!r} can be read.")
    return digests


def _digest(file: File) -> str:
    if not stat.S_ISREG((status := file.folder.status(file.name)).st_mode):
        return f"{status.st_mode} {status.st_ctime_ns}"  # A link is not followed.
    with open(file.name, "rb", opener=file.folder.open) as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()
