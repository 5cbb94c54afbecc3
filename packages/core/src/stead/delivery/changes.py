"""What some actions did to their workspaces, all told.

Checkpoints give the names and the hashes. Their contents are never read here.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from stead.checkpoints.nodes import Node, alike, is_folder
from stead.checkpoints.places import is_rebuildable
from stead.delivery.dossier import Deed
from stead.sessions.marks import has_files

if TYPE_CHECKING:
    from stead.checkpoints.vault import Checkpoints


@attrs.frozen
class Touch:
    """One action's change to one path. If it is not `sure`, only the path is known."""

    deed: Deed
    before: Node | None = None
    after: Node | None = None
    sure: bool = True


@attrs.define
class Changes:
    """Each path's changes in order, by workspace and path, and what could not be found out."""

    touches: dict[tuple[str, str], list[Touch]] = attrs.Factory(dict)
    gaps: list[str] = attrs.Factory(list)


def find_changes(checkpoints: "Checkpoints", deeds: Sequence[Deed]) -> Changes:
    """Go through some actions, oldest first."""
    changes = Changes()
    for deed in deeds:
        # A delegation only repeats the paths of its subagents' actions, which have the hashes.
        if has_files(deed.action) and not deed.action.delegates:
            for workspace, path, touch in _touches(checkpoints, deed, changes.gaps):
                if _is_work(deed, path) and not (is_folder(touch.after or touch.before)):
                    changes.touches.setdefault((workspace, path), []).append(touch)
    return changes


def outcome_of(touches: Sequence[Touch], now: Node | None) -> Touch | None:
    """The change whose result stands, or None if the path is as it was before the work.

    An undo makes nothing of its own: it brings back what an earlier action left.
    """
    own = [each for each in touches if not each.deed.is_undo and not each.deed.undone]
    if not all(each.sure for each in touches):
        return own[-1] if own else None
    # Actions that ran side by side may be recorded out of order, so the disk has the last word.
    last = next((e for e in reversed(own) if e.after and alike(e.after, now)), touches[-1])
    if not own or alike(touches[0].before, last.after):
        return None
    return next((each for each in reversed(own) if alike(each.after, last.after)), own[-1])


def _touches(
    checkpoints: "Checkpoints", deed: Deed, gaps: list[str]
) -> Iterator[tuple[str, str, Touch]]:
    action, name = deed.action, f"{deed.action.call.name} ({deed.action.id})"
    if delta := checkpoints.changes(deed.stream, action.id):
        for path, (before, after) in delta.steps.items():
            yield delta.workspace, path, Touch(deed, before, after)
        for path in delta.stays:
            yield delta.workspace, path, Touch(deed, sure=False)
        if unseen := [path for path in delta.unseen if _is_work(deed, path)]:
            gaps.append(f"{name} may have changed more, unseen, in {', '.join(unseen[:5])}.")
        return
    changed = action.changed
    paths = [path for path in (changed.paths if changed else ()) if not path.endswith("/")]
    for path in paths if (workspace := deed.session and deed.session.snapshot.workspace) else ():
        yield str(workspace), path, Touch(deed, sure=False)
    whole = changed is not None and changed.count == len(changed.paths)
    if not (whole or deed.undone or deed.is_undo):
        gaps.append(f"Not all that {name} changed is known, as its checkpoint is not whole.")


def _is_work(deed: Deed, path: str) -> bool:
    """Git's own files, caches and dependencies count only if a tool was asked for that file."""
    if ".git" not in path.split("/") and not is_rebuildable(path):
        return True
    started = deed.action.started
    return deed.is_undo or bool(started and path in (started.writes or ()))
