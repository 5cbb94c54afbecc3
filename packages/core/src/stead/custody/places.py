"""Which files of a profile are its data, and where copies of them may be put."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import attrs

from stead.home import DATABASE, PLUGIN_DATA, PROFILE_MARKER, StrPath, resolve_path
from stead.ledger.redaction import storable
from stead.search.files import INDEXES
from stead.store.blobs import DRAFT, sync_folder
from stead.store.faults import naming_faults
from stead.store.protocol import Store
from stead.store.sqlite import files_of
from stead.store.waiting import holding
from stead_sdk import Conflict, InvalidInput

BLOBS = "blobs"
STAGING = ".staging"
PATIENCE = 60.0

MACHINERY = frozenset(
    {BLOBS, INDEXES, STAGING, PROFILE_MARKER, *(path.name for path in files_of(Path(DATABASE)))}
)
"""Names in a profile's folder that are never copied as plain files."""
LOCAL = frozenset({"checkpoints", "dependencies", "lent-skills"})
"""What means nothing elsewhere: copies of workspaces and skills, and packages for this machine."""


@attrs.define
class Listing:
    """The plain files of a profile, by their names within it."""

    files: dict[str, Path] = attrs.Factory(dict)
    left_out: list[str] = attrs.Factory(list)


def is_secret(name: str) -> bool:
    """Whether a name is that of a secrets file, or of an editor's copy of one."""
    return bool(re.fullmatch(r"[.#]*(\.env|secrets\.(toml|json))[^/]*", name, re.IGNORECASE))


def is_portable(name: str) -> bool:
    """Whether a name can only mean one file below a folder."""
    unfit = r"[\x00-\x1f\\\ud800-\udfff]"
    if os.name == "nt":
        unfit += r'|[<>:"|?*]|[. ](/|$)|(^|/)(con|prn|aux|nul|com\d|lpt\d)(\.|/|$)'
    steps_aside = {"", ".", ".."} & set(name.split("/"))
    return len(name) <= 1024 and not steps_aside and not re.search(unfit, name, re.IGNORECASE)


def list_files(folder: Path, store: Store, *, secrets: bool) -> Listing:
    """Find the settings and all else that is neither in the store nor derived from it."""
    listing, untouchable = Listing(), {path.resolve() for path in store.files()}
    hidden = {path.resolve() for path in folder.iterdir() if not secrets and is_secret(path.name)}
    pending = [path for path in folder.iterdir() if path.name not in MACHINERY]
    while pending:
        path = pending.pop()
        name, real = path.relative_to(folder).as_posix(), Path(os.path.realpath(path))
        if real in untouchable or path.name.startswith(f"{DRAFT}_") or _is_lock(path):
            continue
        # A restore refuses these in any case of letters, as some file systems ignore that.
        if name.lower() in LOCAL | MACHINERY or real in hidden or not is_portable(name):
            listing.left_out.append(storable(name))
        elif name.startswith(f"{PLUGIN_DATA}/") and path.is_symlink():
            listing.left_out.append(name)  # A restore would hand the plugin what it points to.
        elif path.is_file():
            listing.files[name] = path
        elif path.is_dir() and not path.is_symlink():
            pending += path.iterdir()
        else:
            listing.left_out.append(name)
    listing.left_out.sort()
    return listing


def check_destination(path: StrPath, folder: Path, what: str) -> Path:
    """Accept a new path, in a folder that exists, outside the profile."""
    target = resolve_path(path, what)
    if os.path.lexists(target):
        raise occupied(target)
    if target.is_relative_to(folder.resolve()):
        fault = "is inside the profile itself"
    elif not os.path.isdir(target.parent):  # noqa: PTH112 (it never raises)
        fault = "is in a folder that does not exist"
    elif storable(str(target)) != str(target):
        fault = "has a name that is not valid Unicode"
    else:
        return target
    message = storable(f"{what} {target} {fault}.")
    raise InvalidInput(message, code="invalid_path", next_step="Choose another place.")


def occupied(path: Path) -> Conflict:
    """Make the error for a destination that is taken."""
    return Conflict(
        storable(f"{path} already exists, and was left as it is."),
        code="path_exists",
        next_step="Name a path that does not exist yet.",
    )


@contextmanager
def in_custody(store: Store, folder: Path, patience: float | None = None) -> Iterator[None]:
    """Be the one backup, export or erasure, so that no copy is made behind an erasure's back."""
    refusal = Conflict(
        "A backup, export or erasure of this profile is still running.",
        code="custody_busy",
        next_step="Try again when it has finished.",
    )
    with holding(store, "lock/custody", PATIENCE if patience is None else patience, refusal):
        # What a killed backup, export or restore left behind.
        remove_tree(folder / STAGING)
        remove_tree(restoring_folder(folder))
        yield


def restoring_folder(folder: Path) -> Path:
    """Where a profile is put together before it takes its place."""
    return folder.with_name(f".restoring-{folder.name}")


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """Make a private folder, and afterwards remove it unless it has been moved."""
    with naming_faults(path):
        path.mkdir(mode=0o700)
    try:
        yield path
    finally:
        remove_tree(path)


def remove_tree(path: Path) -> None:
    """Remove a folder of Stead's own, if it is there."""
    with naming_faults(path):
        if path.exists():
            shutil.rmtree(path)


def sync_tree(root: Path) -> None:
    """Put a new folder's files on the disk, before a rename shows them."""
    for folder, _, names in os.walk(root):
        for path in (Path(folder, name) for name in names):
            if not path.is_symlink() and os.access(path, os.W_OK):
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        sync_folder(Path(folder))


def _is_lock(path: Path) -> bool:
    """A lock file is empty, unlike a `uv.lock` among a skill's files."""
    return path.suffix == ".lock" and path.is_file() and not path.stat().st_size
