"""The part of the fold that deals with the end of an undo."""

from stead.gate.actions import ActionState
from stead.models.messages import RUNTIME, Text
from stead.sessions.state import News, SessionState, TurnState

UNDO_FILES, UNDO_CALL = "undo_files", "undo_call"
NOTHING_LEFT = '{"left":[]'
"""How the result of `undo_files` begins if every path was restored. A preview keeps that much."""

_UNDID = "[The user undid {}. Do not redo it unless asked.]"
_REDID = "[The user took back the undo of {}. Those changes to files are in place again.]"


def note_undone(state: SessionState, turn: TurnState) -> None:
    """Mark what an undo has dealt with, and tell the model which of its actions stand."""
    if turn.accepted.undo is None:
        return
    told: dict[tuple[str, str], list[str]] = {}
    for action in (state.actions[each] for each in turn.accepted.undo.covers):
        steps = _steps(turn, action)
        missed = _missed_handler(action, steps)
        action.undo_tried |= not missed and all(step.status in ("ok", "unknown") for step in steps)
        action.undone |= (wholly := not missed and _took_all_back(action, steps))
        if wholly or any(map(_took_some_back, steps)):
            first, stands, wholly = _follow_back(state, action, wholly=wholly)
            if first.for_model:
                call = [first, *first.ancestors][-1].call
                name = f"{first.call.name} (call {call.id}{'' if wholly else ', in part'})"
                told.setdefault((first.asked_in, _REDID if stands else _UNDID), []).append(name)
    for (about, words), names in told.items():
        text = words.format(", ".join(names)[:2000])
        state.news.append(News(about, (Text(text=text, origin=RUNTIME),)))


def _follow_back(
    state: SessionState, action: ActionState, *, wholly: bool
) -> tuple[ActionState, bool, bool]:
    """Taking back a step of an undo brings back its target, which may be such a step too.

    Return the action that it all began with, whether that now stands, and whether wholly so.
    """
    stands = False
    while (undo := state.turns[action.turn]).accepted.undo is not None:
        action, stands = state.actions[action.arguments["action"]], not stands
        steps = _steps(undo, action)
        if stands:  # What a tool's own undo took back stays so.
            wholly &= not any(s.call.name == UNDO_CALL and s.status == "ok" for s in steps)
        else:
            wholly &= not _missed_handler(action, steps) and _took_all_back(action, steps)
        action.undone = wholly and not stands
    return action, stands, wholly


def _steps(undo: TurnState, action: ActionState) -> list[ActionState]:
    return [each for each in undo.actions if each.arguments["action"] == action.id]


def _missed_handler(action: ActionState, steps: list[ActionState]) -> bool:
    owed = action.status == "ok" and action.started is not None and action.started.has_undo
    return bool(owed) and all(step.call.name != UNDO_CALL for step in steps)


def _took_all_back(action: ActionState, steps: list[ActionState]) -> bool:
    names = [step.call.name for step in steps]
    clean = all(
        step.finished
        and step.status == "ok"
        and (step.call.name == UNDO_CALL or step.finished.text.startswith(NOTHING_LEFT))
        for step in steps
    )
    return bool(steps) and clean and (UNDO_CALL in names or action.only_files)


def _took_some_back(step: ActionState) -> bool:
    called = step.call.name == UNDO_CALL and step.status == "ok"
    return called or bool(step.changed and step.changed.count)
