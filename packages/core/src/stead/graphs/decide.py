"""`decide`: what a run does next. It reads no clock and does no I/O.

A task that is running and not in flight here was left by a process that is gone. Taking it up
again repeats nothing, since its session has its request and knows how far that got.
"""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any

from stead.graphs import endings, facts
from stead.graphs.definition import (
    MAX_ITEMS,
    MAX_TASKS,
    TEN_YEARS,
    Agent,
    Call,
    Condition,
    Each,
    Graph,
    Node,
    Value,
    Wait,
)
from stead.graphs.endings import Outcome
from stead.graphs.expressions import as_text
from stead.graphs.scope import Scope
from stead.graphs.state import RunState, Task
from stead.graphs.tree import is_barred
from stead.sessions.schemas import find_mismatch
from stead_sdk import InvalidInput, SteadError


def decide(
    state: RunState, now: datetime, flying: Collection[str], *, winding_up: bool = False
) -> facts.TaskFact | Task | None:
    """Return the next fact, or a task to put in flight, or None if there is neither.

    While the run is paused or `winding_up`, only what is being stopped moves.
    """
    still = state.paused or winding_up
    for task in state.chores.values():
        if task.stop or not still:
            return _next_fact(state, task, now)
    for task in state.running.values():
        if task.path not in flying:
            return (
                task
                if task.stop or not still
                else facts.TaskWaiting(task=task.path, status="queued")
            )
    if state.ready and not still and len(state.running) < state.opened.parallel:
        return _next_fact(state, next(iter(state.ready.values())), now)
    return None


def overdue(state: RunState, now: datetime) -> Iterator[facts.TaskFact]:
    """Fire the timers that are due, earliest first. Each fact must be applied before the next."""
    while (wakes := state.wakes) and wakes <= now:
        task = state.tasks[state.alarms[0][1]]
        if task.late and task.phase != "backoff":
            yield facts.TaskStopping(task=task.path, error=endings.timed_out(task))
        else:
            yield facts.TaskWoken(task=task.path)


def _next_fact(state: RunState, task: Task, now: datetime) -> facts.TaskFact:
    if task.phase == "running":
        return endings.conclude(task, _outcome(state, task), now)
    if task.stop:
        status: facts.Ending = "cancelled" if task.stop.code == "cancelled" else "failed"
        if task.phase == "sleeping" and status == "failed":
            return facts.TaskWoken(task=task.path)
        return facts.TaskEnded(task=task.path, status=status, error=task.stop)
    if need := is_barred(task):
        ending: facts.Ending = "skipped" if need.phase == "skipped" else "blocked"
        why = "was skipped" if ending == "skipped" else "did not complete"
        return facts.TaskEnded(task=task.path, status=ending, note=f"{need.name} {why}.")
    if (when := task.node.when) and (ended := _unless(when, task, Scope(state, task))):
        return ended
    if not (task.node.timeout or task.node.do.kind in ("wait", "map", "graph")):
        return facts.TaskStarted(task=task.path)
    scope = Scope(state, task)
    try:
        return _start(state, task, scope, now)
    except SteadError as error:
        return facts.TaskStarted(task=task.path, error=endings.failure_of(error), **scope.marks)


def _unless(when: str, task: Task, scope: Scope) -> facts.TaskEnded | None:
    try:
        if scope.holds(when):
            return None
    except SteadError as error:
        failure = endings.failure_of(error)
        return facts.TaskEnded(task=task.path, status="failed", error=failure, **scope.marks)
    return facts.TaskEnded(task=task.path, status="skipped", note=f"Its condition is false: {when}")


def _start(state: RunState, task: Task, scope: Scope, now: datetime) -> facts.TaskStarted:
    step, given = task.node.do, dict[str, Any]()
    if isinstance(step, Wait):
        given["due"] = _due(scope.fill(step.seconds), scope.fill(step.until), now)
    elif isinstance(step, Each) and task.began is None:
        given["items"] = _items(state, step, scope.fill(step.over))
    elif isinstance(step, Graph) and step.input is not None and task.began is None:
        given["input"] = _input(step, scope.fill(step.input))
    if task.node.timeout and not isinstance(step, Agent | Call):
        given["deadline"] = now + timedelta(seconds=task.node.timeout)
    return facts.TaskStarted(task=task.path, **given, **scope.marks)


def _outcome(state: RunState, task: Task) -> Outcome:
    """That of a task which needs no session, or whose tasks have all ended."""
    step = task.node.do
    scope = Scope(state, task, task.holds_others)
    error = task.stillborn or (endings.first_fault(task) if task.holds_others else task.stop)
    output = None
    try:
        if error is not None or task.fell_back:
            pass
        elif isinstance(step, Condition):
            output = scope.holds(step.test)
        elif isinstance(step, Value | Graph):
            output = scope.fill(step.value if isinstance(step, Value) else step.output)
    except SteadError as fault:
        error = endings.failure_of(fault)
    return Outcome(output=output, error=error, **scope.marks)


def _due(seconds: Any, until: Any, now: datetime) -> datetime:
    if until is not None:
        try:
            seconds = (datetime.fromisoformat(until) - now).total_seconds()
        except (TypeError, ValueError):
            raise _bad(f"until must be an ISO time with its offset, not {_shown(until)}.") from None
        seconds = max(seconds, 0)
    if type(seconds) not in (int, float) or not 0 <= seconds <= TEN_YEARS:
        raise _bad(f"A wait must be seconds, from 0 up to ten years, not {_shown(seconds)}.")
    return now + timedelta(seconds=seconds)


def _items(state: RunState, step: Each, items: Any) -> list[Any]:
    if not isinstance(items, list):
        raise _bad(f"A map needs a list, and was given {_shown(items)}.")
    if len(items) > MAX_ITEMS or len(state.tasks) + len(items) * size(step.node) > MAX_TASKS:
        raise InvalidInput(
            f"The list has {len(items):,} items. A map takes at most {MAX_ITEMS:,}, and a run has "
            f"at most {MAX_TASKS:,} tasks.",
            code="too_large",
            next_step="Split the list over several runs.",
        )
    return items


def _input(step: Graph, given: Any) -> Any:
    if not isinstance(given, dict):
        raise _bad(f"An input must be an object, and is {_shown(given)}.")
    if mismatch := step.input_schema and find_mismatch(given, step.input_schema):
        message = f"The input of {step.source or 'the graph'} is not valid: {mismatch}."
        raise InvalidInput(message, code="invalid_arguments")
    return given


def size(node: Node) -> int:
    """How many tasks a node makes, counting one item for each map."""
    step = node.do
    inside = (
        step.nodes if isinstance(step, Graph) else [step.node] if isinstance(step, Each) else []
    )
    return 1 + sum(map(size, [*inside, *filter(None, [node.fallback])]))


def _shown(value: Any) -> str:
    return repr(value[:100]) if isinstance(value, str) else as_text(value)[:100]


def _bad(message: str) -> InvalidInput:
    return InvalidInput(message, code="bad_expression", next_step="Correct the node, or its input.")
