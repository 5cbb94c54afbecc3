"""What an action may have changed, by itself or through its subagents."""

from typing import NamedTuple

from stead.gate.actions import ActionState
from stead.runtime.services import Services
from stead.sessions.state import SessionState


class Mark(NamedTuple):
    """An action that may have changed something, and its session."""

    stream: str
    session: str
    action: ActionState


def marks_of(services: Services, state: SessionState, action: ActionState) -> list[Mark]:
    """The action itself, or for a delegation the actions below it that stand, newest first."""
    if not action.delegates:
        return [Mark(state.stream, state.name, action)] if left_a_mark(action) else []
    from stead.subagents.family import sessions_below

    found: list[tuple[str, int, Mark]] = []
    for stream in sessions_below(services, state, [action]):
        with services.journal(stream) as journal:
            child, times = journal.state, {e.seq: e.time for e in services.store.read(stream)}
            own = (e for t in child.turns.values() if not t.accepted.undo for e in t.own_actions)
            found += [
                (times[each.seq], each.seq, Mark(stream, child.name, each))
                for each in own
                if not (each.delegates or each.undone) and left_a_mark(each)
            ]
    return [mark for *_, mark in sorted(found, key=lambda each: each[:2], reverse=True)]


def recorded(services: Services, state: SessionState, action: ActionState) -> list[Mark]:
    """Those of its marks that have checkpoints."""
    if not action.delegates:
        return [Mark(state.stream, state.name, action)] if has_files(action) else []
    return [each for each in marks_of(services, state, action) if has_files(each.action)]


def left_a_mark(action: ActionState) -> bool:
    """Whether it may have changed anything."""
    started, done = action.started, action.finished
    if started is None or done is None or started.effect == "read":
        return False
    if action.composite and not has_files(action):
        return False
    if has_files(action):
        return True
    if done.status == "failed":
        return done.partial is True and not action.only_files
    return done.status in ("ok", "unknown") and not (action.only_files or _asked(action))


def has_files(action: ActionState) -> bool:
    if action.changed is not None:
        return action.changed.count != 0
    return bool(action.started and action.started.writes and action.doubts)


def _asked(action: ActionState) -> bool:
    return action.item is not None and action.item.opened.kind == "question"
