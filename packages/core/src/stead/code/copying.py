"""Copies between the workspace and a scratch folder. The gate judges each as a read or a write."""

from collections.abc import Sequence
from pathlib import Path

import attrs

from stead.code.limits import MAX_COPIED, MAX_FILES
from stead.workspace import disk
from stead.workspace.paths import admit, confine, reads_path, workspace_of
from stead.workspace.reading import explained
from stead_sdk import Footprint, ToolContext, ToolError


def reads_files(context: ToolContext, files: Sequence[str]) -> Footprint:
    """The footprint of copying some files."""
    if len(files) > MAX_FILES:
        raise ToolError(f"At most {MAX_FILES} files can be copied in.", code="too_large")
    each = [reads_path(context, path) for path in files]
    return Footprint(
        reads=tuple(path for one in each for path in one.reads),
        selective=True,
        human_only=any(one.human_only for one in each),
        reason=" ".join(one.reason for one in each if one.reason),
    )


def read_files(context: ToolContext, files: Sequence[str]) -> dict[Path, bytes]:
    """Read them, each under the path by which the code will look for it."""
    found: dict[Path, bytes] = {}
    for path in files:
        place = confine(workspace_of(context), path)
        judged = (place,) if place in context.paths else context.paths
        workspace, place = admit(attrs.evolve(context, paths=judged), path)
        plain = not Path(path).is_absolute() and not {"..", "~"} & {*Path(path).parts}
        with explained(context, workspace, place, path):
            name = Path(path) if plain else place.relative_to(workspace)
            found[name] = disk.read_bytes(place, workspace=workspace)
        if sum(map(len, found.values())) > MAX_COPIED:
            raise ToolError(f"The files hold more than {MAX_COPIED:,} bytes.", code="too_large")
    return found
