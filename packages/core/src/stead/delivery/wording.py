"""The words in which a report and a terminal both state a bundle's facts."""

from datetime import UTC, datetime

from stead.delivery.shapes import Approval, Bundle, Evidence, Outcome, Verified
from stead.models.messages import Usage

OUTCOMES: dict[Outcome, str] = {
    "completed": "The work ran to its end.",
    "partial": "The work ended, and part of it is missing.",
    "unknown": "The work ended, and nobody knows whether some of its actions happened.",
    "failed": "The work did not succeed.",
    "cancelled": "The work was stopped before its end.",
    "unfinished": "The work has not ended.",
}
_VERIFIED: dict[Verified, str] = {
    "passed": "Yes, its checks passed",
    "failed": "No, a check did not pass",
    "opinion": "No, it has only a model's opinion",
    "incomplete": "No, the checks that ran passed, but the work is not whole",
    "unchecked": "No, the result was not checked",
}


def standing(bundle: Bundle) -> dict[str, str]:
    """Four facts that are not to be confused, and the cost."""
    return {
        "Accepted": moment(bundle.accepted) if bundle.accepted else "No",
        "Finished": moment(bundle.finished) if bundle.finished else "No",
        "Verified": _VERIFIED[bundle.verified],
        "Delivered": moment(bundle.delivered) if bundle.delivered else "No review has passed it",
        "Cost": cost(bundle.usage),
    }


def moment(time: datetime) -> str:
    """A time that reads the same everywhere."""
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def cost(usage: Usage) -> str:
    """Tokens and dollars, with no more certainty than there is."""
    tokens = f"{usage.total_tokens:,} tokens"
    if usage.cost is None or not usage.complete:
        return f"Unknown, for {tokens if usage.complete else f'at least {tokens}'}"
    if not usage.total_tokens and not usage.cost:
        return "Nothing on models"
    return f"{'Under $0.0001' if 0 < usage.cost < 0.0001 else f'${usage.cost:,.4f}'}, for {tokens}"


def allowed_by(evidence: Evidence) -> str:
    """What let an action run."""
    if evidence.rule is None:
        return "Nothing: it did not start"
    if any(each.item == evidence.rule for each in evidence.approvals):
        return f"The approval {evidence.rule}"
    known = {"default": "The default for its effect", "policy": "The program's policy"}
    kind = "grant" if evidence.rule.startswith("grant_") else "rule"
    return known.get(evidence.rule, f"The {kind} {evidence.rule}")


def decision(approval: Approval) -> str:
    """Who decided what, and when."""
    said = approval.decision.replace("_", " ")
    if approval.decision in ("pending", "expired", "voided"):
        return f"{said.capitalize()}: nobody has decided"
    who = approval.by or "a person"
    who = f"a model ({who}), to which a person had left it" if approval.by_model else who
    when = f" at {moment(approval.time)}" if approval.time else ""
    edited = ", with edited arguments" * approval.edited
    lead = f"Reviewed as {said}" if approval.kind == "review" else said.capitalize()
    return f"{lead} by {who}{when}{edited}" + (f": {approval.note}" if approval.note else "")
