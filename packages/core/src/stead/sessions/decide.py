"""`decide`: what a session does next. It reads no clock and does no I/O.

The driver calls it only with the lease held and nothing in flight. So an intent with no outcome
was left by a process that is gone, and recovery is no more than the first rule below.
"""

from collections.abc import Container, Iterator, Mapping, Sequence

import attrs

from stead.gate import outcomes
from stead.gate.actions import ActionState
from stead.gate.declarations import Declaration
from stead.gate.facts import ItemClosed, ToolInterrupted, ToolSuspended
from stead.ledger.facts import Fact
from stead.models.chain import Failure
from stead.models.messages import Usage, text_of
from stead.sessions import deferrals, endings
from stead.sessions.compaction import choose_cut
from stead.sessions.facts import ModelFailed, SteeringDelivered
from stead.sessions.fold import INTERRUPTED
from stead.sessions.loops import find_loop
from stead.sessions.state import SessionState, TurnState

MAX_ATTEMPTS = 3
"""Starts of one action, or interrupted calls to a model in a row, before a person must look."""
ENDED = "The tool that called it has ended."


@attrs.frozen
class Setting:
    """What the deciding process has."""

    tools: Mapping[str, Declaration] = attrs.Factory(dict)
    reconcilable: Container[str] = frozenset()
    window: int | None = None


@attrs.frozen
class Record:
    """Append these facts."""

    facts: Sequence[Fact]


@attrs.frozen
class Start:
    """Begin the next turn."""

    turn: TurnState


@attrs.frozen
class AskModel:
    """Send the transcript to the model."""


@attrs.frozen
class Compact:
    """Summarise the first `cut` messages."""

    cut: int


@attrs.frozen
class CheckOutput:
    """Hold the answer against the turn's schema."""

    turn: TurnState
    text: str


@attrs.frozen
class Run:
    """Put these actions to the gate, and run together the ones that it lets through."""

    actions: Sequence[ActionState]


@attrs.frozen
class Reconcile:
    """Let a tool look into an unknown outcome."""

    action: ActionState


@attrs.frozen
class Wait:
    """Nothing can be done until there is input or a decision, here or in a session below."""

    behind: Sequence[ActionState] = ()
    """Actions held up by the wait. Any that need approval can ask now, in the same sitting."""


Command = Record | Start | AskModel | Compact | CheckOutput | Run | Reconcile | Wait


def decide(state: SessionState, setting: Setting) -> Command:
    """Return the next command."""
    turn = state.active
    if state.parked and (steps := [*deferrals.next_steps(state)]):
        return Record(steps)
    if turn is None:
        return Start(state.up_next) if state.up_next else Wait()
    if facts := [*_orphans(turn)] or [*_loose_ends(turn)]:
        return Record(facts)
    if turn.nested:
        return _strays(turn, setting)
    if turn.batch:
        return _work(turn, setting)
    if turn.accepted.direct:
        return Record([endings.of_calls(turn)])
    if turn.steering:
        return Record([SteeringDelivered(turn=turn.id)])
    if turn.answer is not None:
        if turn.accepted.output is not None and turn.answer.finish == "stop":
            return CheckOutput(turn, text_of(turn.answer.parts))
        return Record([endings.of_answer(turn, turn.answer)])
    if turn.cancelling:
        return Record(endings.cancelled(turn))
    return _converse(state, turn, setting)


def _orphans(turn: TurnState) -> Iterator[Fact]:
    if turn.asking:
        yield ModelFailed(error=endings.INTERRUPTED_CALL, usage=Usage(complete=False))
    for action in (*turn.nested, *turn.batch):
        if action.phase == "running" and action.delegates:
            yield ToolSuspended(action=action.id, status="queued", watch={})
        elif action.phase == "running":
            yield ToolInterrupted(action=action.id, reason=outcomes.CRASHED)


def _loose_ends(turn: TurnState) -> Iterator[Fact]:
    """Results for the actions that people have settled, or that will never run."""
    halt = endings.halt(turn) if turn.batch else None
    for action in (*turn.nested, *turn.batch):
        why_not = halt or ("The session's tools were reloaded." if action.outdated else None)
        why_not = ENDED if action.parent else why_not
        item = action.item
        if action.phase == "settled" and item:
            yield outcomes.settled(action, item)
        elif action.phase == "proposed" and why_not:
            yield outcomes.not_run(action, "skipped", why_not)
        elif action.phase == "unknown" and action.composite:
            if all(each.phase == "done" for each in action.children):
                yield outcomes.abandoned_composite(action)
        elif action.phase == "unknown" and why_not and action.was_read:
            yield outcomes.abandoned_read(action)
        elif (
            action.phase == "waiting"
            and item
            and _is_moot(action, halted=bool(halt or action.parent))
        ):
            yield ItemClosed(action=action.id, item=item.opened.item, status="voided")


def _is_moot(action: ActionState, *, halted: bool) -> bool:
    kind = action.item and action.item.opened.kind
    return (halted and kind != "review") or (action.outdated and kind == "approval")


def _strays(turn: TurnState, setting: Setting) -> Command:
    """Calls that outlived the tool that made them are looked into, and never repeated."""
    for action in turn.nested:
        if action.phase == "unknown" and not action.composite:
            return _look_into(action, setting)
    return Wait()


def _look_into(action: ActionState, setting: Setting) -> Command:
    can_look = action.call.name in setting.reconcilable and not action.outdated
    if can_look and not action.reconciled:
        return Reconcile(action)
    return Record([outcomes.open_review(action)])


def _work(turn: TurnState, setting: Setting) -> Command:
    """Reads that are next to each other run together. Anything else is a barrier."""
    left = [action for action in turn.batch if action.phase != "done"]
    group = [left[0]]
    for action in left[1:]:
        if not (_reads(group[0], setting) and _reads(action, setting)):
            break
        group.append(action)
    halted = endings.halt(turn) is not None
    for action in group:
        repeats = action.repeatable and action.attempts < MAX_ATTEMPTS and not halted
        if action.phase == "unknown" and not repeats:
            return _look_into(action, setting)
    if ready := [action for action in group if action.phase not in ("waiting", "suspended")]:
        return Run(ready)
    return Wait([action for action in left if action.phase == "proposed"])


def _reads(action: ActionState, setting: Setting) -> bool:
    declared = setting.tools.get(action.call.name)
    return declared is not None and declared.effect == "read"


def _converse(state: SessionState, turn: TurnState, setting: Setting) -> Command:
    loop = None if turn.warned else find_loop(turn.rounds)
    if loop == "stop":
        return Record(endings.unanswered(turn, endings.looping(turn)))
    if spent := endings.overspent(turn, next_step=True):
        return Record(endings.unanswered(turn, spent))
    overflowed = turn.failure is not None and turn.failure.code == "model_context_too_long"
    if cut := choose_cut(state.transcript, turn, setting.window, overflowed=overflowed):
        return Compact(cut)
    if turn.failure is not None and not _repeats(state, turn, turn.failure):
        return Record(endings.unanswered(turn, turn.failure))
    return Record([endings.loop_warning()]) if loop == "warn" else AskModel()


def _repeats(state: SessionState, turn: TurnState, failure: Failure) -> bool:
    allowed = state.opened.repeat_interrupted and turn.interruptions < MAX_ATTEMPTS
    return allowed and failure.code == INTERRUPTED
