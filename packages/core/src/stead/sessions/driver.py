"""`advance`: take the lease, fold, decide, commit the intent, perform it, commit the outcome.

Running, resuming and recovering are all this one loop. An outcome shares its commit with the
next intent, so a step of one model call and one tool costs two syncs.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial

import anyio
from anyio import to_thread

from stead.gate.facts import (
    ToolFinished,
    ToolReportedLate,
)
from stead.ledger.facts import Fact, IllegalEvent
from stead.ledger.journal import Journal
from stead.runtime.loops import LoopResources
from stead.runtime.services import Services
from stead.sessions import decide, endings
from stead.sessions.caller import Caller
from stead.sessions.controls import cancel_turn
from stead.sessions.facts import TurnAccepted
from stead.sessions.intents import Intents
from stead.sessions.nesting import Nesting
from stead.sessions.performer import Performer, Work, changes, delegation_in
from stead.sessions.requests import check_admission, find_repeat
from stead.sessions.rules import overdue
from stead.sessions.state import SessionState
from stead.sessions.suspending import find_due
from stead.sessions.views import Turn, show_turn
from stead.store.protocol import Append, Fenced
from stead_sdk import Conflict

LEASE_POLL = 0.02


class Driver:
    """Advances one session for one caller."""

    def __init__(
        self,
        services: Services,
        resources: LoopResources,
        journal: Journal[SessionState],
        caller: Caller,
    ) -> None:
        self._services, self._resources = services, resources
        self._journal, self._caller = journal, caller
        self._intents = Intents(services, journal, caller)
        self._report: Turn | None = None

    async def advance(self, request: TurnAccepted | None) -> None:
        """Work until the request's turn has ended, or without one until the queue is empty.

        Either way it stops when the session waits for a person.
        """
        caller, journal = self._caller, self._journal
        try:
            if request is not None:
                await self._accept(request)
            await self._take_turns()
            if turn := caller.abandoned(journal.state):
                await to_thread.run_sync(cancel_turn, self._services, journal, turn)
                # As with any other tool, leaving waits until this one has stopped.
                if caller.relieved and journal.state.turns[turn].cancelling:
                    await caller.relieved.released.wait()
        finally:
            caller.release()
            if self._resources.holding.get(journal.stream) is caller:
                del self._resources.holding[journal.stream]

    def report(self) -> Turn | None:
        """The turn that the caller waits on. For a detached one it is as it was at that moment."""
        state, caller, blobs = self._journal.state, self._caller, self._services.blobs
        turn = state.current if caller.goal is None else state.turns[caller.goal]
        if self._report is None and turn is not None:
            self._report = show_turn(state, turn, blobs, caller.output, self._services.store)
        return self._report

    async def _accept(self, request: TurnAccepted) -> None:
        def plan(state: SessionState) -> Iterator[Fact]:
            first = find_repeat(state, request.request_id, request.fingerprint)
            first = first or state.turns.get(request.turn)
            self._caller.goal = first.id if first else request.turn
            if first is None:
                # An incompatible session refuses before anything is written.
                self._bind(request)
                check_admission(state, request)
                bare = self._caller.deps is None
                yield request if bare else request.model_copy(update={"has_deps": True})

        self._caller.claim(request.turn)
        await self._journal.append_with(self._resources.commits, plan)

    async def _take_turns(self) -> None:
        caller, journal, store = self._caller, self._journal, self._services.store
        while not caller.is_served(journal.state):
            lease = None if caller.must_yield(journal.state) else store.try_lock(journal.stream)
            if lease is None:
                if self._is_held():
                    return
                caller.take_over(self._resources.holding.get(journal.stream))
                await anyio.sleep(LEASE_POLL)
                journal.refresh()
                continue
            try:
                journal.refresh()
                first = journal.state.active or journal.state.up_next
                performer = self._bind(first.accepted if first else None)
                fence, epoch = journal.fence()
                await self._resources.commits.commit(fence)
                await self._drive(performer, epoch)
            finally:
                lease.release()
            # A decision or a cancellation may have landed while its sender saw the lease held.
            journal.refresh()
            waits = isinstance(decide.decide(journal.state, performer.setting), decide.Wait)
            if waits and not find_due(store, journal.state):
                return
            if waits:  # Another driver may be in the middle of stopping a session below.
                await anyio.sleep(LEASE_POLL)

    def _is_held(self) -> bool:
        """Whether whoever has the lease is keeping a tool alive for a decision."""
        state = self._journal.state
        if state.active is None or not state.active.held or endings.halt(state.active):
            return False
        now = self._services.clock.now()
        return all(not item.opened.expires or now < item.opened.expires for item in state.pending)

    def _hold(self) -> bool:
        """Let the caller go and fetch the decision, while the tool that needs it lives on."""
        if self._caller.detach():
            self.report()
            self._journal.taken = True
            self._resources.holding[self._journal.stream] = self._caller
        return self._caller.detached

    async def _drive(self, performer: Performer, epoch: int) -> None:
        journal = self._journal
        commit = partial(self._commit_nested, epoch)
        nests = Nesting(self._services, journal, performer, commit, self._hold).nest
        await performer.recall(journal.state)
        outcomes: Sequence[Fact] = ()
        while work := await self._commit(performer, outcomes, epoch):
            theirs = self._caller.answers_for(journal.state.active)
            leader = delegation_in(work)
            with self._caller.stoppable(
                journal.stored,
                by_leaving=theirs,
                harmless=not changes(work),
                delegates=bool(leader),
            ) as scope:
                if leader is not None:
                    outcomes = [await performer.lead(journal.state, leader, self._caller, scope)]
                    continue
                outcomes = await performer.perform(journal.state, work, scope, nests)
            if self._caller.interrupted and scope.cancel_called:
                outcomes = [endings.as_interrupted(each) for each in outcomes]

    async def _commit(
        self, performer: Performer, outcomes: Sequence[Fact], epoch: int
    ) -> Work | None:
        """Commit outcomes and the next intent. A conflict repeats this, and never the work."""
        journal = self._journal
        while True:
            journal.refresh()
            try:
                self._stage_outcomes(outcomes, epoch)
                hooks_next = journal.state.queue or performer.has_hooks(journal.state)
                if hooks_next and any(isinstance(fact, ToolFinished) for fact in outcomes):
                    # An outcome must not wait on a policy or a context provider, or die in one.
                    await self._flush(epoch)
                    outcomes = ()
                work = await self._intents.stage(performer)
                await self._flush(epoch)
            except Fenced:
                await journal.append_with(self._resources.commits, partial(_late_reports, outcomes))
                raise
            except Conflict:
                continue
            return work

    async def _commit_nested(
        self, epoch: int, facts: Sequence[Fact], go_on: Callable[[], Awaitable[None]]
    ) -> None:
        journal = self._journal
        while True:
            journal.refresh()
            try:
                self._stage_outcomes(facts, epoch)
                await go_on()
                return await self._flush(epoch)
            except Fenced:
                await journal.append_with(self._resources.commits, partial(_late_reports, facts))
                raise
            except Conflict:
                continue

    def _stage_outcomes(self, outcomes: Sequence[Fact], epoch: int) -> None:
        journal = self._journal
        try:
            for fact in outcomes:
                journal.stage(fact)
        except IllegalEvent:
            # Only a worker that took over can have moved these actions on. The store confirms it.
            self._services.store.commit(Append(journal.stream, journal.head.seq, epoch=epoch))
            raise
        for fact in overdue(journal.state, self._services.clock.now()):
            journal.stage(fact)

    async def _flush(self, epoch: int) -> None:
        facts = await self._journal.commit_with(self._resources.commits, epoch)
        self._services.announce(self._journal.state, facts, self._caller.listener)

    def _bind(self, turn: TurnAccepted | None) -> Performer:
        return Performer(
            self._services,
            self._resources,
            self._journal.state,
            self._caller.deps,
            self._caller.listener,
            undoing=turn is not None and turn.undo is not None,
        )


def _late_reports(outcomes: Sequence[Fact], state: SessionState) -> Iterator[Fact]:
    for fact in outcomes:
        if isinstance(fact, ToolFinished):
            report = f"The worker that ran it reported late ({fact.status}): {fact.text[:1000]}"
            yield ToolReportedLate(action=fact.action, report=report)
