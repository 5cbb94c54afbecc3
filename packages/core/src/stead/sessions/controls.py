"""Changing a session from outside its loop: cancelling, reloading, compacting."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.limits import check_text
from stead.models.messages import Usage
from stead.runtime.services import Services
from stead.sessions.compaction import find_cut
from stead.sessions.decide import Record, Setting, decide
from stead.sessions.deferrals import withdraw
from stead.sessions.facts import CancelRequested, ModelFailed, Reloaded, TurnEnded, Withdrawn
from stead.sessions.performer import Performer
from stead.sessions.snapshot import Snapshot
from stead.sessions.state import SessionState
from stead.sessions.suspending import call_off
from stead.sessions.views import pending_below
from stead.sessions.withdrawing import subjects
from stead_sdk import Conflict, SteadError
from stead_sdk.data import Data


class Reload(Data):
    """What a reload changes, and what that costs."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
    instructions_changed: bool
    policy_removed: bool
    voided: tuple[str, ...]
    """The approvals that no longer hold."""
    uncached_tokens: int
    """About how much of the next request will miss the provider's cache."""
    cost: float | None
    """The price of those tokens in US dollars, if known."""


@contextmanager
def lease(services: Services, journal: Journal[SessionState]) -> Iterator[int]:
    """Hold a session's lease and yield its epoch, or refuse at once if the session is running."""
    lock = services.store.try_lock(journal.stream)
    if lock is None:
        raise Conflict(
            f"Session {journal.state.name!r} is running.",
            code="session_busy",
            next_step="Wait for the turn to stop, or cancel it.",
        )
    try:
        journal.refresh()
        fence, epoch = journal.fence()
        services.store.commit(fence)
        yield epoch
    finally:
        lock.release()


def cancel_turn(services: Services, journal: Journal[SessionState], turn_id: str) -> None:
    """Ask a turn to stop, and wind it up here if no process is driving it."""

    def request(state: SessionState) -> Iterator[Fact]:
        turn = state.turns[turn_id]
        if turn is state.active and not turn.cancelling:
            yield CancelRequested(turn=turn_id)
        elif turn is not state.active and not turn.ended:
            yield TurnEnded(turn=turn_id, status="cancelled")
        yield from withdraw(state, turn_id)

    services.announce_append(journal, request)
    if not journal.state.turns[turn_id].ended:
        tidy_up(services, journal)


def tidy_up(services: Services, journal: Journal[SessionState]) -> None:
    """Record what follows from a cancellation or from steering, unless a driver is there to."""
    try:
        with lease(services, journal) as epoch:
            services.announce_append(journal, partial(_wind_up, services), epoch)
    except Conflict as conflict:
        if conflict.code != "session_busy":
            raise


def reload_session(
    services: Services,
    journal: Journal[SessionState],
    take_snapshot: Callable[[SessionState], Snapshot],
    *,
    dry_run: bool,
) -> Reload:
    """Replace a session's snapshot, and void what was proposed under the old one."""
    snapshot = take_snapshot(journal.state)
    if dry_run:
        return _assess(services, journal.state, snapshot)

    def plan(state: SessionState) -> Iterator[Fact]:
        yield Reloaded(snapshot=snapshot)
        # Without their plugin, nothing could say that passages had been revoked.
        present = services.plugins.names
        if orphans := [each for each in subjects(state) if each.partition(":")[0] not in present]:
            yield from _bookkeeping(state)
            yield Withdrawn(keys=(), refs=tuple(sorted(orphans)), quotes=())
        yield from _wind_up(services, state)

    with lease(services, journal) as epoch:
        report = _assess(services, journal.state, snapshot)
        services.announce_append(journal, plan, epoch)
    return report


async def compact_now(
    services: Services, journal: Journal[SessionState], summary: str | None
) -> bool:
    """Summarise all that can be, and say whether there was any."""
    with lease(services, journal) as epoch:
        performer = Performer(services, await services.loops.current(), journal.state, None, None)
        # What a dead process left open is settled first, or this would pass for its outcome.
        services.announce_append(journal, partial(_bookkeeping, setting=performer.setting), epoch)
        services.announce_append(journal, performer.withdrawal, epoch)
        state = journal.state
        waiting = state.active is not None and bool(state.active.prompt and state.active.batch)
        if not (cut := find_cut(state.transcript.messages, state.active, 0, keep_last=waiting)):
            return False
        exchange = performer.exchange(state)
        if summary is None:
            fact = await exchange.compact(cut, must=False)
        else:
            fact = exchange.summed_up(cut, check_text(summary, "The summary"))
        if isinstance(fact, ModelFailed):
            error = fact.error
            raise SteadError(error.message, code=error.code, next_step=error.next_step)
        services.announce_append(journal, lambda _: [fact], epoch)
        return True


def _bookkeeping(state: SessionState, setting: Setting | None = None) -> Iterator[Fact]:
    """The part of the loop that needs neither tools nor a model. The caller holds the lease."""
    while isinstance(command := decide(state, setting or Setting()), Record):
        yield from command.facts


def _wind_up(services: Services, state: SessionState) -> Iterator[Fact]:
    """The same, in the sessions below too if they are to stop."""
    yield from _bookkeeping(state)
    if stopped := call_off(services, state):
        yield stopped
        yield from _bookkeeping(state)


def _assess(services: Services, state: SessionState, snapshot: Snapshot) -> Reload:
    old = {tool.name: tool for tool in state.snapshot.tools}
    new = {tool.name: tool for tool in snapshot.tools}
    tokens = 0 if snapshot == state.snapshot else state.transcript.tokens
    try:
        cost = services.model_of(state).cost(Usage(input_tokens=tokens))
    except SteadError:
        cost = None
    below = pending_below(services.store, state.active) if state.active else []
    return Reload(
        added=tuple(name for name in new if name not in old),
        removed=tuple(name for name in old if name not in new),
        changed=tuple(name for name in new if old.get(name, new[name]) != new[name]),
        instructions_changed=snapshot.system != state.snapshot.system,
        policy_removed=state.snapshot.has_policy and not snapshot.has_policy,
        voided=tuple(
            action.item.opened.item
            for action in (*(state.active.batch if state.active else ()), *state.parked.values())
            if action.item
            and action.item.opened.kind == "approval"
            and action.phase in ("waiting", "proposed")
        )
        + tuple(each.id for each in below if each.kind == "approval"),
        uncached_tokens=tokens,
        cost=cost,
    )
