"""Cancelling a whole tree from a process that may have no tools, no model and no event loop."""

from collections.abc import Iterator
from functools import partial

import attrs

from stead.gate.actions import ActionState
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


def stop_below(services: Services, state: SessionState, action: ActionState) -> Fact:
    """Cancel an action's run, and give its result, or the reviews that it must wait for."""
    if (journal := find_run(services, state, action)) is None:
        return without_run(action)
    journal.append(steering.cancel)
    if _wind_up(services, journal):
        return report(services, state, action, journal)
    # Another driver has the run. It will see the cancellation, and move the stream.
    watch = {"watch": {journal.stream: journal.stored}}
    return report(services, state, action, journal).model_copy(update=watch)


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
        for each in [each for each in journal.state.turns.values() if not each.ended]:
            cancel_turn(services, journal, each.id)
        state, spent = journal.state, {stream: Spend.of(journal.state)}
        turn = next((each for each in state.turns.values() if not each.accepted.undo), None)
        if turn and not turn.ended:
            return facts.TaskWaiting(
                task=task.path,
                status="needs_review" if turn.status == "needs_review" else "queued",
                session=stream,
                watch={stream: journal.stored} | turn.below,
                spent=spent,
                stopping=True,
            )
        outcome = of_agent(show_turn(state, turn, services.blobs, None)) if turn else outcome
        private = state.exposure.data_class == "private"
    labelled = attrs.evolve(outcome, untrusted=True, private=private, spent=spent)
    return endings.conclude(task, labelled, now)
