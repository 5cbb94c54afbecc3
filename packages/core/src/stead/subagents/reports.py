"""What a run's state means for the action that leads it."""

from collections.abc import Iterable
from functools import reduce

from pydantic_core import to_json

from stead.gate import outcomes
from stead.gate.actions import ActionState
from stead.gate.delegating import Spent
from stead.gate.facts import Changed, ToolFinished, ToolSuspended
from stead.gate.previews import MAX_RESULT, preview
from stead.graphs.state import RunState, Task
from stead.ledger.journal import Journal
from stead.runtime.services import Services
from stead.sessions.marks import Mark, marks_of
from stead.sessions.state import SessionState
from stead.sessions.suspending import why_stop
from stead.sessions.withdrawing import held
from stead.subagents.family import children
from stead_sdk.data import Json

MAX_PATHS = 50


def total(parts: Iterable[Spent]) -> Spent:
    """Add some sessions up."""
    return reduce(Spent.plus, parts, Spent())


def without_run(action: ActionState) -> ToolFinished:
    """End an action that has no run."""
    if action.run is None:
        return outcomes.not_run(action, "skipped", "The turn was stopped.")
    text = "Its subagents' work was erased, so what they did is unknown. Do not retry unasked."
    return ToolFinished(action=action.id, status="unknown", text=text)


def report(
    services: Services,
    state: SessionState,
    action: ActionState,
    journal: Journal[RunState],
    limit: int = MAX_RESULT,
) -> ToolSuspended | ToolFinished:
    """Give the results if the run has ended, and otherwise what it waits for."""
    run = journal.state
    spent = total(each for task in run.tasks.values() for each in task.spent.values())
    if run.root.ended:
        return _finish(services, state, action, run, limit).model_copy(update={"spent": spent})
    status = run.status
    return ToolSuspended.model_validate(
        {
            "action": action.id,
            "status": status if status.startswith("needs_") else "queued",
            "run": run.stream,
            "watch": _watch(journal),
            "spent": spent,
            "stopping": why_stop(state, action) is not None or None,
        }
    )


def _watch(journal: Journal[RunState]) -> dict[str, int]:
    """The numbers are those that the tasks saw, so that no decision since can be missed."""
    run = journal.state
    if run.running or run.ready or run.chores or not all(e.watch for e in run.waiting.values()):
        return {}
    below = {key: seq for task in run.waiting.values() for key, seq in task.watch.items()}
    return {journal.stream: journal.stored} | below


def _finish(
    services: Services, state: SessionState, action: ActionState, run: RunState, limit: int
) -> ToolFinished:
    tasks = [*run.root.children.values()]
    private = any(each.private for each in tasks)
    refusal = services.refusal(state, "private") if private and action.for_model else None
    names, refs, changes = {}, list[str](), list[Changed]()
    for task, stream in children(services.store, run):
        with services.journal(stream) as child:
            names[task.path] = child.state.name
            refs += held(child.state)
            changes += filter(None, (each.changed for each in child.state.actions.values()))
    results = [_result(each, names.get(each.path), refusal) for each in tasks]
    text, blob = preview(to_json(results).decode(), min(limit, MAX_RESULT), services.blobs)
    missed = sum(each.phase != "completed" for each in tasks)
    shortfall = f"{missed} of {len(tasks)} tasks did not complete. What they did stays done."
    notes = outcomes.edit_note(action), missed and why_stop(state, action), missed and shortfall
    new = tuple(sorted(set(refs) - {each.ref for each in state.snapshot.passages or ()}))
    return ToolFinished(
        action=action.id,
        status="failed" if missed else "ok",
        text=text,
        note=" ".join(each for each in notes if each) or None,
        # An answer may hold any passage that its subagent had, so it goes when one is withdrawn.
        origin=outcomes.tool_origin(action).model_copy(update={"refs": new or None}),
        blob=blob,
        format="json",
        partial=bool(missed) or None,
        changed=_sum(changes),
        only_files=all(map(_is_only_files, marks_of(services, state, action))) or None,
        private=(private and not refusal) or None,
    )


def _result(task: Task, session: str | None, refusal: str | None) -> Json:
    result: Json = {"status": task.phase, "session": session}
    if refusal and task.private:
        return result | {"withheld": refusal}
    if task.phase == "completed":
        return result | {"output": task.output} | ({"note": task.note} if task.note else {})
    error = task.error and {"code": task.error.code, "message": task.error.message}
    return result | {"error": error}


def _is_only_files(mark: Mark) -> bool:
    started = mark.action.started
    return mark.action.only_files and not (started and started.has_undo)


def _sum(changes: list[Changed]) -> Changed | None:
    if not changes:
        return None
    paths = [*dict.fromkeys(path for each in changes for path in each.paths)]
    unlisted = sum((each.count or 0) - len(each.paths) for each in changes)
    return Changed(
        count=None if any(each.count is None for each in changes) else len(paths) + unlisted,
        paths=tuple(paths[:MAX_PATHS]),
        warnings=tuple(dict.fromkeys(warning for each in changes for warning in each.warnings)),
    )
