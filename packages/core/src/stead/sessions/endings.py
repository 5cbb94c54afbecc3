"""The ways in which a turn stops, and what is said about each."""

from stead.gate.actions import ActionState
from stead.gate.facts import ToolFinished, ToolInterrupted
from stead.ledger.facts import Fact
from stead.models.chain import Failure
from stead.models.messages import RUNTIME, Text, text_of
from stead.sessions.facts import ModelFailed, ModelReplied, Noted, TurnEnded
from stead.sessions.fold import INTERRUPTED
from stead.sessions.state import TurnState

INTERRUPTED_CALL = Failure(
    code=INTERRUPTED,
    message="The process ended while the model was answering.",
    next_step="Send the request again.",
)
CANCELLED_CALL = Failure(
    code="cancelled", message="The call was cancelled.", next_step="Send the request again."
)

_REFUSED_INPUT = ("model_bad_request", "model_context_too_long", "model_unsupported")
_CALL_FAILURES = {
    "failed": ("tool_failed", "Fix the cause, then call it with a new request id."),
    "invalid": ("invalid_arguments", "Correct the call."),
    "denied": ("denied", "Change the call or the policy."),
    "rejected": ("rejected", "Ask the person who rejected it."),
    "expired": ("approval_expired", "Call it with a new request id."),
    "skipped": ("skipped", "Call it with a new request id."),
    "unknown": ("outcome_unknown", "Find out what happened before you call it again."),
}


def note(about: str, text: str) -> Noted:
    """Tell the model something in the runtime's own voice."""
    return Noted(about=about, note=Text(text=f"[{text}]", origin=RUNTIME))


def failed(turn: TurnState, error: Failure) -> TurnEnded:
    """End a turn with an error."""
    set_aside = error.code in _REFUSED_INPUT or None
    return TurnEnded(turn=turn.id, status="failed", error=error, set_aside=set_aside)


def unanswered(turn: TurnState, error: Failure) -> list[Fact]:
    """Fail a turn that got no answer. Untold, the model would take it up again next turn."""
    told = note(
        "failure", f"That request failed ({error.code}). Do not go on with it unless asked."
    )
    return [told, failed(turn, error)]


def cancelled(turn: TurnState) -> list[Fact]:
    """End a turn on request. The model is told, or it would take the work up again next turn."""
    told = note("cancel", "The user cancelled that request. Do not go on with it unless asked.")
    return [told, TurnEnded(turn=turn.id, status="cancelled")]


def as_interrupted(outcome: Fact) -> Fact:
    """Record work that was cut off, and is still wanted, so that the next driver takes it up."""
    if isinstance(outcome, ModelFailed) and outcome.error == CANCELLED_CALL:
        return outcome.model_copy(update={"error": INTERRUPTED_CALL})
    if isinstance(outcome, ToolFinished) and outcome.status == "skipped":
        return ToolInterrupted(action=outcome.action, reason="Its process was told to stop.")
    return outcome


def of_answer(turn: TurnState, answer: ModelReplied) -> TurnEnded:
    """End a turn on a reply that has no calls."""
    if answer.finish == "stop":
        return TurnEnded(turn=turn.id, status="completed")
    if answer.finish == "length":
        code, message = "output_truncated", "The answer was cut off at the model's output limit."
        next_step = "Ask for less at once, or raise the model's max_tokens."
    else:
        code, message = "model_refused", f"The model refused. {text_of(answer.parts)[:500]}".strip()
        next_step = "Reword the request, or choose another model."
    return failed(turn, Failure(code=code, message=message, next_step=next_step))


def of_calls(turn: TurnState) -> TurnEnded:
    """End a turn that had no model. Its first call that did not succeed is its failure."""
    if turn.cancelling and any(map(_was_cut_short, turn.actions)):
        return TurnEnded(turn=turn.id, status="cancelled")
    outcomes = (action.finished for action in turn.actions if action.parent is None)
    done = next((each for each in outcomes if each and each.status != "ok"), None)
    if done is None:
        return TurnEnded(turn=turn.id, status="completed")
    if turn.cancelling and done.status == "skipped":
        return TurnEnded(turn=turn.id, status="cancelled")
    code, next_step = _CALL_FAILURES[done.status]
    return failed(turn, Failure(code=code, message=done.text, next_step=next_step))


def _was_cut_short(action: ActionState) -> bool:
    skipped = action.parent is not None and action.status == "skipped"
    skipped |= action.delegates and action.status != "ok"
    return skipped or (action.composite and bool(action.doubts))


def halt(turn: TurnState) -> str | None:
    """Say why no further action may start."""
    if turn.cancelling:
        return "The turn was cancelled."
    if turn.steering:
        return "The user has sent new instructions. Call it again if it is still wanted."
    spent = overspent(turn, next_step=False)
    return spent.message if spent else None


def overspent(turn: TurnState, *, next_step: bool) -> Failure | None:
    """Check the budget. Steps are counted only against a `next_step`, so its calls still run."""
    budget = turn.accepted.budget
    if budget.cost is not None and turn.unpriced:
        return Failure(
            code="cost_unknown",
            message="The turn has a cost budget, but the model's price or usage is unknown.",
            next_step="Give the model prices=, or limit tokens instead.",
        )
    for limit, used, unit in (
        (budget.steps if next_step else None, turn.steps, "steps"),
        (budget.tokens, turn.usage.total_tokens, "tokens"),
        (budget.cost, turn.known_cost, "dollars"),
        (budget.seconds, turn.seconds, "seconds"),
    ):
        if limit is not None and used >= limit:
            return exhausted(limit, unit)
    return None


def exhausted(limit: float, unit: str) -> Failure:
    """Make the error for a spent budget."""
    return Failure(
        code="budget_exhausted",
        message=f"The turn used up its budget of {limit:,.10g} {unit}.",
        next_step="Send another message to go on, or raise the budget.",
    )


def loop_warning() -> Noted:
    """Tell a model that it is repeating itself."""
    return note(
        "loop",
        "You keep repeating the same tool call. Use the results you have, do something different, "
        "or give your answer. Otherwise the turn will be stopped.",
    )


def looping(turn: TurnState) -> Failure:
    """Make the error for a model that went on repeating itself."""
    return Failure(
        code="loop_detected",
        message=f"The model was warned, but kept repeating {turn.rounds[-1][-1].call.name}.",
        next_step="Reword the request, or choose a stronger model.",
    )
