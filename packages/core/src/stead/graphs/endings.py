"""What follows from how an attempt went: an end, a retry or the fallback."""

from datetime import datetime, timedelta

import attrs
from pydantic_core import to_json

from stead.gate.facts import ToolFinished
from stead.graphs import facts
from stead.graphs.checks.terms import Finding
from stead.graphs.definition import MAX_OUTPUT
from stead.graphs.fold import VOIDED
from stead.graphs.spending import Spend
from stead.graphs.state import Task
from stead.models.chain import Failure
from stead.models.messages import too_deep
from stead_sdk import SteadError

UNKNOWN = "outcome_unknown"
LONGEST_BACKOFF = 86_400

NEVER_RETRIED = (
    UNKNOWN, "cancelled", "rejected", "approval_expired", "denied", "invalid_arguments",
    "budget_exhausted", "cost_unknown", "bad_expression", "too_large", "model_not_cleared",
    "erased",
)  # fmt: skip
"""Another attempt could do it twice, would ask a person again, or would end the same way."""


@attrs.frozen(kw_only=True)
class Outcome:
    """How an attempt went."""

    output: object = None
    error: Failure | None = None
    note: str | None = None
    untrusted: bool = False
    private: bool = False
    internal: bool = False
    findings: tuple[Finding, ...] | None = None
    spent: dict[str, Spend] | None = None
    finished: ToolFinished | None = None
    """That of a call which had no session."""


def failure_of(error: SteadError) -> Failure:
    """Make an error fit to store."""
    return Failure(code=error.code, message=error.message[:4000], next_step=error.next_step)


def timed_out(task: Task) -> Failure:
    """Make the error for an attempt that took too long."""
    return Failure(
        code="timed_out",
        message=f"It did not end within its {task.node.timeout:,.10g} seconds.",
        next_step="Give the node a longer timeout.",
    )


def conclude(task: Task, outcome: Outcome, now: datetime) -> facts.TaskReport:
    """A result that is in is kept, even if the task had been told to stop."""
    report = {"task": task.path, "spent": outcome.spent, "findings": outcome.findings}
    labels = {name: True for name in ("untrusted", "private", "internal") if getattr(outcome, name)}
    error, node = outcome.error or _unfit(outcome.output), task.node
    if error is None:
        result = {"status": "completed", "output": outcome.output, "note": outcome.note}
        return facts.TaskEnded.model_validate(report | labels | result)
    final = error.code in NEVER_RETRIED and not (task.stop and error.code == "cancelled")
    if task.stop and error.code != UNKNOWN:
        error = task.stop
    if not task.fell_back and not (task.stop and task.stop.code == "cancelled"):
        voided = error.code == VOIDED
        if voided or (task.tries <= node.retries and not (final or error.code in NEVER_RETRIED)):
            pause = 0 if voided else min(node.backoff * 2 ** (task.tries - 1), LONGEST_BACKOFF)
            again = {"error": error, "due": now + timedelta(seconds=pause)}
            return facts.TaskRetrying.model_validate(report | labels | again)
        if node.fallback and error.code not in (UNKNOWN, "cancelled"):
            return facts.TaskFellBack.model_validate(report | labels | {"error": error})
    status = "cancelled" if task.stop and error.code == "cancelled" else "failed"
    return facts.TaskEnded.model_validate(report | labels | {"status": status, "error": error})


def first_fault(task: Task) -> Failure | None:
    """The gravest failure among the tasks inside one, as that task's own."""
    inside = [task.backup] if task.fell_back and task.backup else task.children.values()
    failed = [(e, e.error) for e in inside if e.error and e.phase in ("failed", "cancelled")]
    if not failed:
        return None
    worst, error = min(failed, key=lambda pair: _rank(*pair))
    more = f" {len(failed) - 1:,} more did not complete." if len(failed) > 1 else ""
    said = error.message if worst.holds_others and not worst.stop else None
    message = said or f"{worst.name} did not complete. {error.message}"
    return error.model_copy(update={"message": message[:4000] + more})


def _rank(task: Task, error: Failure) -> int:
    if task.phase == "cancelled":  # It was stopped from above, which must not hide a failure.
        return len(NEVER_RETRIED) + 1
    return NEVER_RETRIED.index(error.code) if error.code in NEVER_RETRIED else len(NEVER_RETRIED)


def _unfit(output: object) -> Failure | None:
    if too_deep(output):
        message = "Its result nests too deeply to be stored."
    elif (size := len(to_json(output).decode())) > MAX_OUTPUT:
        message = f"Its result has {size:,} characters; the limit is {MAX_OUTPUT:,}."
    else:
        return None
    next_step = "What it did stays done. Have it write a file and return the path."
    return Failure(code="too_large", message=message, next_step=next_step)
