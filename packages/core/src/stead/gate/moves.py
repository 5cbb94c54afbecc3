"""The state machine of one action.

Invariants:

- An action runs only from `proposed`, or from `unknown` if it was safe to repeat when it started.
- An approval leads back to `proposed`, so the gate is passed again. Nothing else does.
- A review never leads to a run.
- A model decides only what a person has delegated, in time, and never what is for people only.
- An action that has changed something through a call of its own is never repeated.
- Only a delegation is suspended. It is taken up unjudged: each action below it is judged.
- `done` is final.
"""

from typing import Literal

from stead.gate import facts
from stead.gate.actions import ActionState, ItemState, Phase
from stead.ledger.facts import IllegalEvent, Stamp

Move = Literal[
    "ask_approval", "ask_question", "ask_review", "approve", "settle",
    "start", "repeat", "reconcile", "interrupt", "finish", "abandon", "annotate", "illegal",
    "suspend", "resume",
]  # fmt: skip

MOVES: dict[tuple[Phase, Move], Phase] = {
    ("proposed", "ask_approval"): "waiting",
    ("proposed", "start"): "running",
    ("proposed", "finish"): "done",
    ("running", "finish"): "done",
    ("running", "ask_question"): "waiting",
    ("running", "interrupt"): "unknown",
    ("running", "suspend"): "suspended",
    ("suspended", "suspend"): "suspended",
    ("suspended", "resume"): "running",
    ("suspended", "finish"): "done",
    ("unknown", "repeat"): "running",
    ("unknown", "reconcile"): "running",
    ("unknown", "ask_review"): "waiting",
    ("unknown", "abandon"): "done",
    ("waiting", "annotate"): "waiting",
    ("waiting", "approve"): "proposed",
    ("waiting", "settle"): "settled",
    ("settled", "finish"): "done",
}
ASKS: dict[facts.ItemKind, Move] = {
    "approval": "ask_approval",
    "question": "ask_question",
    "review": "ask_review",
}


def apply_to_action(action: ActionState, fact: facts.ActionFact, stamp: Stamp) -> None:
    """Fold one fact into an action, or raise `IllegalEvent` and change nothing."""
    if not isinstance(fact, facts.ToolReportedLate):
        phase = MOVES.get((action.phase, _move(action, fact, stamp)))
        if phase is None:
            raise IllegalEvent(f"{fact.TYPE} cannot happen to the {action.phase} {action.id}.")
        action.phase = phase
    action.seq = stamp.seq
    _note(action, fact, stamp)


def _move(action: ActionState, fact: facts.ActionFact, stamp: Stamp) -> Move:
    unknown = action.phase == "unknown"
    match fact:
        case facts.ToolStarted() if not action.outdated:
            return "repeat" if unknown and action.repeatable else "start"
        case facts.ToolFinished():
            return "abandon" if unknown and (action.was_read or action.composite) else "finish"
        case facts.ToolInterrupted():
            return "interrupt"
        case facts.ToolSuspended() | facts.ToolResumed() if action.delegates:
            return "suspend" if isinstance(fact, facts.ToolSuspended) else "resume"
        case facts.ToolReconciling() if not action.reconciled:
            return "reconcile"
        case facts.ItemOpened():
            return ASKS[fact.kind]
        case _:
            return "illegal" if action.pending is None else _reply(action.pending, fact, stamp)


def _reply(item: ItemState, fact: facts.ActionFact, stamp: Stamp) -> Move:
    if getattr(fact, "item", None) != item.opened.item:
        return "illegal"
    match fact:
        case facts.ItemAdvised():
            return "annotate"
        case facts.ItemDelegated() if not item.human_only:
            return "annotate"
        case facts.DelegateDecided() if not item.delegated or stamp.time > item.delegated.until:
            return "illegal"
        case facts.ItemDecided() | facts.ItemClosed() if item.takes(_status(fact)):
            return "approve" if _status(fact) == "approved" else "settle"
        case _:
            return "illegal"


def _status(fact: facts.ItemDecided | facts.ItemClosed) -> str:
    return fact.decision if isinstance(fact, facts.ItemDecided) else fact.status


def _note(action: ActionState, fact: facts.ActionFact, stamp: Stamp) -> None:
    match fact:
        case facts.ToolStarted():
            action.started = fact
            action.attempts += 1
        case facts.ToolFinished():
            action.finished, action.changed = fact, fact.changed or action.changed
        case facts.ToolInterrupted():
            action.doubts.append(fact.reason)
            action.changed = fact.changed or action.changed
        case facts.ToolSuspended():
            action.suspended, action.run = fact, fact.run or action.run
        case facts.ToolResumed():
            pass
        case facts.ToolReconciling():
            action.reconciled = True
        case facts.ItemOpened():
            action.items += (ItemState(fact, stamp),)
            action.deferred |= fact.deferred
        case facts.ToolReportedLate() if not (action.pending or action.reviewed):
            action.doubts.append(fact.report)
        case _:
            assert action.item is not None
            _note_on_item(action, action.item, fact)


def _note_on_item(action: ActionState, item: ItemState, fact: facts.ActionFact) -> None:
    match fact:
        case facts.ItemDecided() | facts.ItemClosed():
            _decide(action, item, fact)
        case facts.ToolReportedLate():
            item.late_report = fact.report
            item.revision += 1
        case facts.ItemAdvised():
            item.advice = fact.text
        case facts.ItemDelegated():
            item.delegated = fact
        case _:
            pass


def _decide(
    action: ActionState, item: ItemState, fact: facts.ItemDecided | facts.ItemClosed
) -> None:
    item.status = _status(fact)
    item.revision += 1
    if isinstance(fact, facts.ItemDecided):
        item.decided = fact
        if fact.decision == "approved":
            action.approval = item
            if fact.arguments is not None:
                action.edited = fact.arguments
