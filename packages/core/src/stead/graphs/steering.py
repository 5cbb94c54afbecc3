"""Changing a run from outside its loop: pausing, cancelling, retrying, reloading, amending."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from stead.graphs import facts, tree
from stead.graphs.briefs import session_id
from stead.graphs.endings import UNKNOWN
from stead.graphs.fold import CANCELLED, may_amend
from stead.graphs.orders import as_terms, clean_graph, clean_purpose, clean_title
from stead.graphs.state import RunState
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.runtime.backstage import Backstage
from stead.sessions.budget import Allowance
from stead.sessions.controls import reload_session
from stead.store.protocol import Append
from stead_sdk import Conflict


def pause(on: bool, state: RunState) -> Iterator[Fact]:
    """Move the switch, unless it is there already."""
    if state.paused != on:
        _refuse_delegated(state, "paused")
        if state.root.ended:
            raise _over(state, "paused")
        yield facts.RunPaused(on=on)


def cancel(state: RunState) -> Iterator[Fact]:
    """A repeat changes nothing, and nor does one that comes too late."""
    if not (state.root.ended or state.root.stop):
        yield facts.TaskStopping(task=facts.ROOT, error=CANCELLED)


def retry(budget: Allowance | None, even_unknown: bool, state: RunState) -> Iterator[Fact]:
    """Reopen what did not complete."""
    _refuse_delegated(state, "retried")
    if state.root.phase not in ("failed", "cancelled"):
        raise Conflict(
            f"Run {state.id} is {state.status}. Only a failed or cancelled one can be retried.",
            code="run_not_failed",
            next_step="Start a new run." if state.root.ended else "Resume it instead.",
        )
    if not even_unknown:
        _refuse_unknown(state)
    yield facts.RunReopened(budget=Allowance(**dict(budget)) if budget else state.root.node.budget)


def reload(backstage: Backstage, journal: Journal[RunState]) -> None:
    """Take new terms, for the run and for the sessions of the tasks that may yet use theirs."""
    services, state = backstage.services, journal.state
    _refuse_delegated(state, "reloaded")
    if state.root.phase == "completed":
        raise _over(state, "reloaded")
    if (lease := services.store.try_lock(journal.stream)) is None:
        raise Conflict(f"Run {state.id} is running.", code="run_busy", next_step="Pause it first.")
    try:
        journal.refresh()
        for task in state.tasks.values():
            own = {*task.spent, session_id(state.stream, task.path, task.edition)}
            for stream in own if task.parent and task.phase != "completed" else ():
                if services.store.head(stream).seq:
                    with services.journal(stream) as session:
                        take = backstage.opener.next_snapshot
                        reload_session(services, session, take, dry_run=False)
        terms = backstage.opener.in_place(state.terms, state.opened.owner, state.opened.pack)
        journal.append(lambda _: [facts.RunReloaded(terms=as_terms(terms))])
    finally:
        lease.release()


async def amend(
    backstage: Backstage,
    journal: Journal[RunState],
    fact: facts.RunAmended,
    also: Callable[[], Sequence[Append]] = tuple,
) -> None:
    """Give a run another graph, stopping the tasks that this drops. A failed run is reopened.

    The run is paused meanwhile, and stays so if one of those tasks needs a review first.
    """
    services = backstage.services
    cleaned = {
        "graph": clean_graph(services, fact.graph),
        "title": clean_title(services, fact.title),
        "purpose": clean_purpose(services, fact.purpose),
    }
    fact = fact.model_copy(update=cleaned | {"reason": services.redactor.text(fact.reason)})
    was_paused = journal.state.paused
    journal.append(partial(_make_way, fact))
    if not may_amend(journal.state, fact.graph):
        await backstage.runs._advance(journal)
    journal.append(partial(_amended, fact, was_paused), also=also())


def check_amendable(state: RunState) -> None:
    """Refuse a run that no amendment could change."""
    root = state.root
    if root.phase in ("completed", "cancelled") or (root.stop and not root.ended):
        raise _over(state, "amended")
    _refuse_unknown(state)


def _make_way(fact: facts.RunAmended, state: RunState) -> Iterator[Fact]:
    check_amendable(state)
    busy = [e for e in tree.dropped(state, fact.graph) if not e.ended and e.phase != "pending"]
    if busy:
        yield from pause(True, state)
        yield from (facts.TaskStopping(task=each.path, error=CANCELLED) for each in busy)


def _amended(fact: facts.RunAmended, was_paused: bool, state: RunState) -> Iterator[Fact]:
    if not may_amend(state, fact.graph):
        raise Conflict(
            f"Run {state.id} is paused and not amended: a node that would change has not stopped.",
            code="run_busy",
            next_step="Review what was cut off in the inbox, and amend it again.",
        )
    _refuse_unknown(state)
    yield fact
    yield from pause(was_paused, state)


def _refuse_delegated(state: RunState, what: str) -> None:
    if state.opened.parent is not None:
        raise Conflict(
            f"Run {state.id} is a delegation, so it cannot be {what} by itself.",
            code="run_delegated",
            next_step="Go through the session or the run that delegated it.",
        )


def _refuse_unknown(state: RunState) -> None:
    doubts = (e for e in state.tasks.values() if e.error and e.error.code == UNKNOWN)
    if names := [e.path for e in doubts if e.phase == "failed" and not e.holds_others]:
        raise Conflict(
            f"What {', '.join(names[:10])} did may have happened, so it is not done again unasked.",
            code=UNKNOWN,
            next_step="If it did not happen, retry with even_unknown=True (--even-unknown).",
        )


def _over(state: RunState, what: str) -> Conflict:
    how = state.status if state.root.ended else "being cancelled"
    message = f"Run {state.id} is {how}, so it cannot be {what}."
    return Conflict(message, code="run_ended", next_step="Start a new run.")
