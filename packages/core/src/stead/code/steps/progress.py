"""Taking checked steps through a session, each as a call with a request id of its own."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import attrs

from stead.code.reports import StepResult
from stead.sessions.requests import DirectCall
from stead_sdk import SteadError

if TYPE_CHECKING:
    from stead.code.steps.document import Step
    from stead.sessions.session import Session
    from stead.sessions.views import Turn

_ENDED = ("completed", "failed", "cancelled")


@attrs.define
class Progress:
    """The ledger is the only memory: a repeated request returns the turn that it had."""

    _session: "Session"
    _request_id: str
    _retry: bool
    _deps: Any
    _results: dict[str, Any] = attrs.Factory(dict)
    _earlier: "dict[str | None, Turn]" = attrs.Factory(dict)
    last: "Turn | None" = None

    async def through(
        self, steps: "Sequence[Step]", tell: Callable[[StepResult], object]
    ) -> list[StepResult]:
        """Run steps until one does not complete, and report on all."""
        self._earlier = {turn.request_id: turn for turn in self._session.turns()}
        reports: list[StepResult] = []
        for number, step in enumerate(steps, 1):
            about = {"number": number, "id": step.id, "line": step.line, "kind": step.kind}
            about |= {"tool": step.tool}
            if reports and reports[-1].status != "completed":
                reports.append(StepResult.model_validate(about | {"status": "not_run"}))
            else:
                reports.append(StepResult.model_validate(about | await self._take(number, step)))
                tell(reports[-1])
        return reports

    async def _take(self, number: int, step: "Step") -> dict[str, Any]:
        request_id = self._attempt(number)
        before, self.last = self._earlier.get(request_id), None
        try:
            arguments = step.arguments(self._results)
            call = DirectCall(
                tool=step.tool, arguments=arguments, request_id=request_id, for_program=True
            )
            turn = self.last = await self._session._advance(call, None, self._deps)
        except SteadError as error:
            if error.code == "request_conflict":
                return {"status": "failed", "error": _changed(before, self._session)}
            if error.code not in ("bad_reference", "too_large", "invalid_arguments"):
                raise
            return {"status": "failed", "error": error.message}
        output = None
        if turn.status == "completed" and not _output_lost(turn):
            output = after_exit_code(turn.text) if step.kind == "shell" else turn.output
            self._results[step.id or ""] = output
        return {
            "status": turn.status,
            "output": output,
            "error": turn.error and turn.error.message,
            "turn": turn.id,
            "earlier": before is not None and before.status in _ENDED,
            "warnings": turn.warnings,
        }

    def _attempt(self, number: int) -> str:
        """Name a step's latest attempt, or the next one if that failed and may be tried again."""
        name, attempt = f"{self._request_id}/{number}", 1
        while f"{name}.{attempt + 1}" in self._earlier:
            attempt += 1
        latest = self._earlier.get(f"{name}.{attempt}")
        if self._retry and latest is not None and latest.status in ("failed", "cancelled"):
            attempt += 1
        return f"{name}.{attempt}"


def _output_lost(turn: "Turn") -> bool:
    """What a review says of an interrupted call is not that call's result."""
    reviewed = (each.action for each in turn.receipt.verified if each.by in ("person", "tool"))
    return turn.actions[0].id in reviewed


def after_exit_code(text: str) -> str:
    """A command's output, as `$(...)` gives it."""
    return text.partition("\n")[2].rstrip("\r\n")


def _changed(before: "Turn | None", session: "Session") -> str:
    if before is not None and before.status in ("failed", "cancelled"):
        return "Not run. It has been changed since it failed, and only a retry runs it again."
    said = "Not run. It is not the step that this request began here. Use a new request id"
    if all(turn.status in _ENDED for turn in session.turns()):
        return f"{said}."
    return f"{said}, or give that run up: stead sessions cancel {session.name}"
