"""From what the loop decides to the facts that must be stored before any work begins."""

from collections.abc import Awaitable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import attrs
from anyio import to_thread

from stead.gate.actions import ActionState
from stead.gate.facts import (
    ItemOpened,
    ToolReconciling,
    ToolResumed,
    ToolStarted,
)
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.runtime.services import Services
from stead.sessions import decide, endings
from stead.sessions.caller import Caller
from stead.sessions.facts import CancelRequested, ModelRequested
from stead.sessions.output import judge_answer
from stead.sessions.performer import Performer, Work
from stead.sessions.state import SessionState
from stead.sessions.suspending import call_off, find_due, why_stop
from stead_sdk import Conflict

T = TypeVar("T")


@attrs.frozen
class Intents:
    """Stages what comes next in one session. Its driver commits that."""

    _services: Services
    _journal: Journal[SessionState]
    _caller: Caller

    async def stage(self, performer: Performer) -> Work | None:
        """Stage facts until there is work to perform, or nothing more to do."""
        state, caller = self._journal.state, self._caller
        withdrawal = partial(self._withdrawal, performer)
        while not (caller.detached or caller.parks()):
            if not self._may_go_on():
                return None
            match command := decide.decide(state, performer.setting):
                case decide.Record(facts):
                    self._stage(facts)
                case decide.Start(turn):
                    unfit = performer.undoing != bool(turn.accepted.undo)
                    if unfit or caller.is_served(state) or caller.must_yield(state):
                        return None
                    self._stage(await withdrawal())
                    self._stage([await self._consult(performer.start(state, turn))])
                case decide.CheckOutput(turn, text):
                    self._stage([judge_answer(turn, text, caller.output, self._services.redactor)])
                case decide.Run(actions):
                    if admitted := await self._admit(performer, actions):
                        return decide.Run(admitted)
                case decide.Wait() if stopped := call_off(self._services, state):
                    self._stage([stopped])
                case decide.Wait(behind):
                    return await self._wait(performer, behind)
                case decide.AskModel() | decide.Compact() if (
                    first := await withdrawal() or self._refusal()
                ):
                    self._stage(first)
                case _:
                    self._stage([_intent(command)])
                    return command
        self._wind_up(performer)
        return None

    def _may_go_on(self) -> bool:
        """A caller who has left cancels their own turn, and leaves another's as it is."""
        turn, caller = self._journal.state.active, self._caller
        if caller.gone and turn and not turn.cancelling:
            if not caller.answers_for(turn):
                return False
            self._stage([CancelRequested(turn=turn.id)])
        return True

    async def _wait(self, performer: Performer, behind: Sequence[ActionState]) -> Work | None:
        """Take a delegation up if something below it has moved, or else ask what can be asked."""
        state, services = self._journal.state, self._services
        if state.active and state.active.below:
            services.scheduler.fire_due()  # An approval below may have expired.
        if (due := find_due(services.store, state)) and not why_stop(state, due):
            await self._consult(performer.find_leader(state, due))
            self._stage([ToolResumed(action=due.id)])
            return decide.Run([due])
        rulings = await self._consult(performer.gate.rule_all(behind, state.exposure))
        self._stage(ruling for ruling in rulings if isinstance(ruling, ItemOpened))
        return None

    def _refusal(self) -> Sequence[Fact]:
        overseer, turn = self._caller.overseer, self._journal.state.active
        why = overseer.refusal() if overseer else None
        return endings.unanswered(turn, why) if turn and why else ()

    async def _withdrawal(self, performer: Performer) -> Sequence[Fact]:
        """An installed plugin may take seconds to answer, so it is asked off the loop."""
        state, hosts = self._journal.state, self._services.plugins.hosts
        if not any(host.withdrawn and host.lodging.digest for host in hosts):
            return performer.withdrawal(state)
        return await self._consult(to_thread.run_sync(performer.withdrawal, state))

    def _wind_up(self, performer: Performer) -> None:
        """With no caller, record what has happened and begin nothing. `resume` goes on from it."""
        state = self._journal.state
        while isinstance(command := decide.decide(state, performer.setting), decide.Record):
            self._stage(command.facts)

    async def _admit(
        self, performer: Performer, actions: Sequence[ActionState]
    ) -> list[ActionState]:
        exposure = self._journal.state.exposure
        rulings = await self._consult(performer.gate.rule_all(actions, exposure))
        self._stage(rulings)
        return [a for a, r in zip(actions, rulings, strict=True) if isinstance(r, ToolStarted)]

    async def _consult(self, hooks: Awaitable[T]) -> T:
        """Await the program's own hooks. If the turn is cancelled meanwhile, decide afresh."""
        with self._caller.stoppable(self._journal.stored, by_leaving=True) as scope, scope:
            return await hooks
        raise Conflict("The turn was cancelled.")

    def _stage(self, facts: Iterable[Fact]) -> None:
        for fact in facts:
            self._journal.stage(fact)


def _intent(work: decide.AskModel | decide.Compact | decide.Reconcile) -> Fact:
    if isinstance(work, decide.Reconcile):
        return ToolReconciling(action=work.action.id)
    return ModelRequested(purpose="compaction" if isinstance(work, decide.Compact) else None)
