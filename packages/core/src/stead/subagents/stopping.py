"""Cancelling a whole tree from a process that may have no tools, no model and no event loop."""

from collections.abc import Iterator
from functools import partial

import attrs

from stead.gate.actions import ActionState
from stead.gate.facts import ToolSuspended
from stead.graphs import endings, facts, steering
from stead.graphs.attempts import of_agent
from stead.graphs.decide import decide
from stead.graphs.fold import CANCELLED
from stead.graphs.spending import Spend
from stead.graphs.state import RunState, Task
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.runtime.services import Services
from stead.sessions.controls import cancel_turn
from stead.sessions.state import SessionState
from stead.sessions.views import show_turn
from stead.subagents.family import children, find_run
from stead.subagents.reports import report, without_run


def stop_below(services: Services, state: SessionState, action: ActionState) -> Fact | None:
    """Cancel an action's run, and give its result, or the reviews that it must wait for.

    While another driver is still stopping part of it, the action stays due, since that driver may
    die. None says that this is recorded already.
    """
    if (journal := find_run(services, state, action)) is None:
        return without_run(action)
    journal.append(steering.cancel)
    stopped = [_cancel(services, stream) for _, stream in children(services.store, journal.state)]
    if all(stopped) and _wind_up(services, journal):
        return report(services, state, action, journal)
    last = action.suspended
    if last and last.stopping and not last.watch:
        return None
    return ToolSuspended(action=action.id, status="queued", watch={}, stopping=True)


def _cancel(services: Services, stream: str) -> bool:
    """Say whether nothing is left of a child's work but reviews."""
    with services.journal(stream) as journal:
        for turn in [each for each in journal.state.turns.values() if not each.ended]:
            cancel_turn(services, journal, turn.id)
        return journal.state.active is None or journal.state.active.status == "needs_review"


def _wind_up(services: Services, journal: Journal[RunState]) -> bool:
    if journal.state.root.ended:
        return True
    if (lease := services.store.try_lock(journal.stream)) is None:
        return False
    try:
        fence, epoch = journal.fence()
        services.store.commit(fence)
        journal.append(partial(_bookkeeping, services), epoch)
    finally:
        lease.release()
    return True


def _bookkeeping(services: Services, run: RunState) -> Iterator[Fact]:
    """The part of a run's loop that is left once all of it is to stop."""
    now = services.clock.now()
    yield from [facts.TaskResumed(task=path) for path in run.waiting]
    while (command := decide(run, now, (), winding_up=True)) is not None:
        yield _stop_task(services, run, command) if isinstance(command, Task) else command


def _stop_task(services: Services, run: RunState, task: Task) -> Fact:
    outcome, now = endings.Outcome(error=CANCELLED), services.clock.now()
    if (stream := dict(children(services.store, run)).get(task)) is None:
        return endings.conclude(task, outcome, now)
    with services.journal(stream) as journal:
        state, spent = journal.state, {stream: Spend.of(journal.state)}
        turn = next((each for each in state.turns.values() if not each.accepted.undo), None)
        if turn and not turn.ended:
            in_review = turn.status == "needs_review"  # Unless a person has just settled it.
            return facts.TaskWaiting(
                task=task.path,
                status="needs_review" if in_review else "queued",
                session=stream,
                watch={stream: journal.stored} | turn.below if in_review else None,
                spent=spent,
                stopping=True,
            )
        outcome = of_agent(show_turn(state, turn, services.blobs, None)) if turn else outcome
        private = state.exposure.data_class == "private"
    labelled = attrs.evolve(outcome, untrusted=True, private=private, spent=spent)
    return endings.conclude(task, labelled, now)
