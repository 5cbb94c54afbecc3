"""How far a run or a session got, by its own events."""

import json
from collections.abc import Iterator
from datetime import datetime

import attrs

from stead.delivery.shapes import CheckResult, Outcome, Part
from stead.graphs.definition import Approval, Call
from stead.graphs.state import RunState, Task
from stead.models.messages import text_of
from stead.sessions.state import SessionState, TurnState
from stead_sdk.data import Json

MAX_SUMMARY = 20_000
_ENDINGS: dict[str, Outcome] = {
    "completed": "completed",
    "failed": "failed",
    "cancelled": "cancelled",
}


@attrs.frozen(kw_only=True)
class Progress:
    """What a run and a session have in common."""

    subject: str
    kind: str
    title: str
    ending: Outcome
    accepted: datetime | None
    finished: datetime | None
    delivered: datetime | None = None
    summary: str
    parts: list[Part]
    missing: list[str]
    caveats: list[str]
    next_steps: list[str]


def of_run(run: RunState) -> Progress:
    """A node that a condition skipped, or whose fallback took over, leaves nothing missing."""
    root, tasks = run.root, [each for each in run.root.family() if each.parent]
    short = [each for each in tasks if each.phase not in ("completed", "skipped")]
    short = [
        e for e in short if not any(t.fell_back and t.phase == "completed" for t in e.lineage())
    ]
    missing = [_shortfall(each) for each in short if not (each.children or each.backup)]
    if root.error and not missing:
        missing.append(root.error.message)
    reviews = [each for each in tasks if _is_review(each)]
    passed = root.phase == "completed" and all(each.phase == "completed" for each in reviews)
    reviews += [root] * (run.opened.kind == "goal")  # Its review need not have asked a person.
    return Progress(
        subject=run.id,
        kind=run.opened.kind,
        title=run.title,
        ending=_ENDINGS.get(root.phase, "unfinished"),
        accepted=run.created,
        finished=root.stamp.time if root.ended and root.stamp else None,
        delivered=max((e.stamp.time for e in reviews if e.stamp), default=None) if passed else None,
        summary=_summary(root.output) if root.phase == "completed" else "",
        parts=[_part(each) for each in tasks],
        missing=missing,
        caveats=[f"{e.name}: {_note(e)}" for e in tasks if e.phase == "completed" and _note(e)],
        next_steps=list(_run_steps(run)),
    )


def of_session(session: SessionState, accepted: datetime | None, resume: str) -> Progress:
    """The last turn says how it ended. An earlier one that fell short makes it partial."""
    turns = [each for each in session.turns.values() if not each.accepted.undo]
    parts = [
        Part(id=each.id, title=_request(each), status=each.status.value, note=_error(each))
        for each in turns
    ]
    ended = bool(turns) and all(each.ended for each in turns) and not session.pending
    last = turns[-1].ended if ended else None
    missing = [
        f"The request “{each.title}” {_said(each.status)}. {each.note or ''}".strip()
        for each in parts
        if each.status != "completed"
    ]
    answers = (each.answer for each in reversed(turns) if each.status == "completed")
    answer = next(filter(None, answers), None)
    steps = [last.error.next_step] if last and last.error else []
    return Progress(
        subject=session.name,
        kind="session",
        title=parts[0].title if parts else session.name,
        ending=last.status if last else "unfinished",
        accepted=accepted,
        finished=turns[-1].stamp.time if ended else None,
        summary=_summary(text_of(answer.parts)) if answer else "",
        parts=parts,
        missing=missing if turns else ["Nothing has been asked of it."],
        caveats=[],
        next_steps=steps if ended or not turns else [f"Carry it on with `{resume}`."],
    )


def findings_of(run: RunState, *, by_model: bool) -> Iterator[CheckResult]:
    """Those of each node's latest attempt. A goal's `recheck` repeats, and replaces, `review`'s."""
    again = run.tasks.get("recheck") if run.opened.kind == "goal" and not by_model else None
    for task in run.root.family():
        for each in () if again and again.findings and task.path == "review" else task.findings:
            if each.by_model == by_model:
                found: Json = each.model_dump(include=set(CheckResult.model_fields))
                yield CheckResult(part=task.path, **found)


def _is_review(task: Task) -> bool:
    return isinstance(task.node.do, Approval) and task.node.do.gate == "review"


def _status(task: Task) -> str:
    if task.phase == "waiting" and task.held:
        return task.held.status
    return "waiting" if task.phase in ("sleeping", "backoff") else task.phase


def _note(task: Task) -> str | None:
    if task.fell_back and task.phase == "completed" and task.error:
        return f"Its fallback took its place. {task.error.message}"
    return task.error.message if task.error and task.phase != "completed" else task.note


def _part(task: Task) -> Part:
    step = task.node.do
    title = task.node.title or (step.tool if isinstance(step, Call) else step.kind)
    return Part(id=task.path, title=title, status=_status(task), note=_note(task))


def _shortfall(task: Task) -> str:
    title = f" ({task.node.title})" if task.node.title else ""
    return f"{task.name}{title} {_said(_status(task))}. {_note(task) or ''}".strip()


def _said(status: str) -> str:
    words = {
        "failed": "failed",
        "blocked": "never ran",
        "pending": "has not started",
        "cancelled": "was cancelled",
    }
    return words.get(status) or f"is {status}".replace("is needs_", "needs ")


def _run_steps(run: RunState) -> Iterator[str]:
    if run.root.error:
        yield run.root.error.next_step
    if run.opened.parent:  # Only the session that delegated it can move it.
        return
    if run.opened.kind == "goal":
        if run.root.phase not in ("completed", "cancelled"):
            yield f"Carry it on with `stead goals resume {run.opened.source}`, or amend it."
    elif run.root.phase in ("failed", "cancelled"):
        yield f"`stead runs retry {run.id}` tries again what did not complete."
    elif not run.root.ended:
        yield f"Carry it on with `stead runs resume {run.id}`."


def _request(turn: TurnState) -> str:
    call = turn.accepted.call
    return " ".join((call.name if call else turn.accepted.prompt)[:1000].split())[:200] or turn.id


def _error(turn: TurnState) -> str | None:
    return turn.ended.error.message if turn.ended and turn.ended.error else None


def _summary(output: object) -> str:
    if isinstance(output, dict) and isinstance(output.get("summary"), str):
        output = output["summary"]
    if output is None:
        return ""
    text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, indent=1)
    if len(text) > MAX_SUMMARY:
        return f"{text[:MAX_SUMMARY]}\n[{len(text) - MAX_SUMMARY:,} more characters are left out.]"
    return text
