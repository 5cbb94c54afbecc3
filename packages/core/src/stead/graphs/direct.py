"""Calls that need no session: the run's own stream holds their intent and their outcome.

A session costs several commits, and most calls use nothing that it gives. These pass the same gate
and leave the same events, which share one commit with their neighbours'. As soon as one does need
a session (a person, files, an unknown outcome), it is handed over to one as it stands.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import cached_property, partial

import anyio
import attrs

from stead.gate.actions import ActionState
from stead.gate.exposure import Exposure
from stead.gate.facts import ToolFinished, ToolRequested, ToolStarted
from stead.gate.gate import Gate
from stead.gate.outcomes import not_run
from stead.gate.previews import MAX_KEPT
from stead.gate.runner import Runner
from stead.graphs.briefs import Brief
from stead.graphs.definition import Call as CallStep
from stead.graphs.seats import open_seat
from stead.graphs.state import RunState
from stead.ids import new_id
from stead.ledger.facts import Fact, Stamp
from stead.limits import check_arguments
from stead.models.messages import Call, Origin
from stead.runtime.services import Services
from stead.sessions import caller
from stead.sessions.budget import Allowance
from stead.sessions.facts import SessionOpened, TurnAccepted, TurnStarted
from stead.sessions.fold import apply
from stead.sessions.gating import open_gate, open_toolbox
from stead.sessions.state import SessionState
from stead_sdk import InvalidInput, ToolContext


@attrs.define
class Direct:
    """A call that the gate has let through."""

    action: ActionState
    _runner: Runner
    _scope: anyio.CancelScope = attrs.Factory(anyio.CancelScope)
    _stopped: bool = False

    @property
    def intent(self) -> Sequence[Fact]:
        """What must be on disk before it runs."""
        action = self.action
        assert action.started is not None
        return ToolRequested(action=action.id, parent=action.turn, call=action.call), action.started

    async def run(self, *, private: bool) -> Fact | None:
        """Return its outcome, or None if it was cut off."""
        if self._stopped:
            return not_run(self.action, "skipped", "Its task was stopped.")
        with self._scope:
            return await self._runner.run(self.action, private=private)
        return None

    def stop(self) -> None:
        """Cut it off, or keep it from beginning."""
        self._stopped = True
        self._scope.cancel()

    def leave(self) -> None:
        """Cut a read off, and give a change a while to end."""
        grace = 0 if self.action.was_read else caller.GRACE
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + grace)


def hand_over(services: Services, brief: Brief, action: ActionState, outcome: Fact | None) -> None:
    """Give a call a session, in which it stands just as if it had begun there."""
    assert action.started is not None
    accepted = TurnAccepted(
        turn=new_id("turn"),
        request_id=brief.request_id("attempt"),
        fingerprint=action.id,
        call=action.call,
        for_program=True,
        budget=Allowance(),
        parent=brief.parent,
        data_class=brief.data_class,
    )
    past = accepted, TurnStarted(turn=accepted.turn), action.started, *filter(None, [outcome])
    open_seat(services, brief, "", lambda: brief.terms.narrowed((action.call.name,)), None, past)


def is_plain(outcome: Fact | None) -> bool:
    """Whether an outcome leaves nothing for a person, and nothing to deliver."""
    return isinstance(outcome, ToolFinished) and not (outcome.files or outcome.changed)


@attrs.frozen
class DirectGate:
    """The gate that any session of a run would have."""

    _services: Services
    _state: RunState
    _threads: Executor

    async def admit(self, brief: Brief) -> Direct | None:
        """Rule on a new attempt's call. Whatever is not simply allowed is for a session."""
        step, services = brief.step, self._services
        if not isinstance(step, CallStep) or brief.checks or brief.spent:
            return None
        if step.tool not in self._simple:
            return None
        try:
            arguments = services.redactor.json(check_arguments(step.arguments))
        except InvalidInput:
            return None
        name, origin = new_id("act"), Origin(source="run", untrusted=brief.untrusted)
        call = Call(id=name, action=name, name=step.tool, arguments=arguments, origin=origin)
        action = ActionState(call, brief.path, 0)
        exposure = Exposure(brief.untrusted, brief.data_class, pack=brief.opened.pack)
        if not isinstance(ruling := await self._gate.rule(action, exposure), ToolStarted):
            return None
        action.started, action.attempts = ruling, 1
        return Direct(action, self._runner)

    @cached_property
    def _simple(self) -> frozenset[str]:
        """The program's own hooks are told of a session, and an outcome must not wait on them."""
        services, terms = self._services, self._state.terms
        if services.policy is not None or "tracing" in services.plugins.names:
            return frozenset()
        if any(
            topic == "tool_finished" for h in services.plugins.hosts for topic, _ in h.observers
        ):
            return frozenset()
        tools = services.plugins.tools(terms.workspace)
        own = (tools[each.name] for each in terms.tools)
        return frozenset(t.name for t in own if not (t.signature.context or t.footprint or t.undo))

    @cached_property
    def _gate(self) -> Gate:
        services, state, run = self._services, self._state, self._state.opened
        opened = SessionOpened(
            name=state.id,
            owner=run.owner,
            snapshot=state.terms,
            model=run.model,
            repeat_interrupted=True,
        )
        apply(session := SessionState(state.stream), opened, Stamp(1, state.created, b""))
        toolbox = open_toolbox(services, session)
        return open_gate(services, session, toolbox, partial(_context, state.id), self._threads)

    @cached_property
    def _runner(self) -> Runner:
        return Runner(
            stream=self._state.stream,
            tools=self._gate.examiner.toolbox.tools,
            context=partial(_context, self._state.id),
            refusal=lambda _: None,
            blobs=self._services.blobs,
            redactor=self._services.redactor,
            threads=self._threads,
        )


def _context(run: str, action: ActionState) -> ToolContext:
    """No such tool is given it. It tells the runner how much of a result to keep."""
    return ToolContext(action_id=action.id, session=run, result_limit=MAX_KEPT, for_program=True)
