"""Which actions an undo takes up, and by what steps."""

from collections.abc import Iterator

from stead.gate.actions import ActionState
from stead.limits import check_name
from stead.runtime.services import Services
from stead.sessions.marks import marks_of, recorded
from stead.sessions.state import SessionState
from stead.sessions.undo_tools import find_tool
from stead.sessions.undone import UNDO_CALL, UNDO_FILES
from stead_sdk import NotFound

_Attempts = dict[str, list[ActionState]]
"""By action, its steps in the latest undo that covered it."""


def choose(services: Services, state: SessionState, action: str | None) -> list[ActionState]:
    """Pick the named action, or else what is left of the last turn that has anything left."""
    if action is not None:
        return [found] if marks_of(services, state, found := find_action(state, action)) else []
    attempts = _attempts(state)
    for turn in reversed(state.turns.values()):
        targets = [
            each
            for each in reversed(turn.own_actions if turn.accepted.undo is None else ())
            if marks_of(services, state, each) and _is_open(services, state, each, attempts)
        ]
        if targets:
            return targets
    return []


def _attempts(state: SessionState) -> _Attempts:
    found: _Attempts = {}
    for turn in state.turns.values():
        if turn.accepted.undo and turn.before is not None:
            found |= {action: [] for action in turn.accepted.undo.covers}
            for step in turn.actions:
                found[step.arguments["action"]].append(step)
    return found


def _is_open(
    services: Services, state: SessionState, action: ActionState, attempts: _Attempts
) -> bool:
    """Whether undoing it here could do more than was done. If not, it must not bar the way."""
    if _was_redone(action, attempts):
        return True
    if action.undo_tried:
        return False
    steps = attempts.get(action.id)
    if steps is None or any(step.status not in ("ok", "unknown") for step in steps):
        return True
    return UNDO_CALL in steps_for(services, state, action)


def _was_redone(action: ActionState, attempts: _Attempts) -> bool:
    """Whether its undo was itself taken back, and that stands."""
    depth = 0
    while step := next(filter(_restored_files, attempts.get(action.id, ())), None):
        action, depth = step, depth + 1
    return depth > 0 and depth % 2 == 0


def _restored_files(step: ActionState) -> bool:
    return step.call.name == UNDO_FILES and step.status == "ok"


def find_action(state: SessionState, action: str) -> ActionState:
    """Return an action by its id, or raise `NotFound`."""
    if check_name(action, "An action's id") not in state.actions:
        raise NotFound(
            f"Session {state.name!r} has no action {action!r}.",
            code="action_not_found",
            next_step="`stead replay` and `Turn.actions` give the ids.",
        )
    return state.actions[action]


def steps_for(services: Services, state: SessionState, action: ActionState) -> Iterator[str]:
    """Name the tools that would take an action back, in order."""
    own = find_tool(services, state, action)
    if own and own.undo and action.status == "ok" and not was_reversed(state, action.id):
        yield UNDO_CALL
    if recorded(services, state, action):
        yield UNDO_FILES


def was_reversed(state: SessionState, action: str) -> bool:
    """Whether a tool's own undo has run for an action, or may have."""
    return any(
        step.call.name == UNDO_CALL
        and step.arguments["action"] == action
        and step.status in ("ok", "unknown")
        for turn in state.turns.values()
        if turn.accepted.undo
        for step in turn.actions
    )
