"""Undo is a turn with no model: one call for each action to take back, the newest first."""

import json
from collections.abc import Iterator, Sequence

import attrs

from stead.gate.actions import ActionState
from stead.gate.calling import enclosing
from stead.ids import new_id
from stead.models.messages import USER, Call
from stead.runtime.services import Services
from stead.sessions.budget import Allowance
from stead.sessions.facts import TurnAccepted, Undoing
from stead.sessions.intake import fingerprint
from stead.sessions.marks import marks_of, recorded
from stead.sessions.output import Output
from stead.sessions.requests import check_request_id, find_repeat
from stead.sessions.reversals import CallUndo, FileUndo, NotUndone, Undone, UndoPlan
from stead.sessions.state import SessionState, TurnState
from stead.sessions.undo_targets import choose, find_action, steps_for, was_reversed
from stead.sessions.undone import UNDO_CALL
from stead.sessions.views import Turn
from stead_sdk import Conflict, InvalidInput, NotFound
from stead_sdk.data import Json


@attrs.frozen(kw_only=True)
class UndoRequest:
    """A request to take back the actions of a plan, one action, or else the last turn."""

    action: str | None
    plan: UndoPlan | None
    request_id: str | None

    def accept(
        self, services: Services, state: SessionState, output: Output | None
    ) -> TurnAccepted:
        """Make its turn. An undo that has not ended is carried on instead."""
        digest = fingerprint(["undo", self.action, self.plan and self.plan.actions])
        if earlier := find_repeat(state, self.request_id, digest) or _carried_on(
            state, self.action
        ):
            return earlier.accepted
        targets = self._targets(services, state)
        if not targets:
            raise NotFound(
                f"Session {state.name!r} has nothing to undo.",
                code="nothing_to_undo",
                next_step="Name an action to try it again, or choose another session.",
            )
        calls = [_call(name, each) for each in targets for name in steps_for(services, state, each)]
        return TurnAccepted(
            turn=new_id("turn"),
            request_id=check_request_id(self.request_id),
            fingerprint=digest,
            budget=Allowance(),
            parent="#".join(inside[-1]) if (inside := enclosing()) else None,
            undo=Undoing(covers=tuple(each.id for each in targets), calls=tuple(calls)),
        )

    def _targets(self, services: Services, state: SessionState) -> list[ActionState]:
        if self.plan is None:
            return choose(services, state, self.action)
        if not isinstance(self.plan, UndoPlan) or self.action is not None:
            raise InvalidInput("Give either an action's id, or a plan from undo_plan.")
        return [find_action(state, action) for action in self.plan.actions]


def plan_undo(services: Services, state: SessionState, action: str | None) -> UndoPlan:
    """Say what an undo would do now."""
    if (unfinished := _carried_on(state, action)) and (undo := unfinished.accepted.undo):
        targets = [state.actions[each] for each in undo.covers]
    else:
        _require_idle(state)
        targets = choose(services, state, action)
    steps = {each.id: [*steps_for(services, state, each)] for each in targets}
    owners = {(m.stream, m.action.id): e.id for e in targets for m in recorded(services, state, e)}
    previews = services.checkpoints.preview_across([*owners]) if owners else []
    reversals = [
        each.model_dump(mode="json") | {"action": owner}
        for each, owner in zip(previews, owners.values(), strict=True)
    ]
    return UndoPlan(
        session=state.name,
        turn=targets[0].turn if targets else None,
        actions=tuple(steps),
        files=tuple(_files(reversals)),
        calls=tuple(_call_undo(each) for each in targets if UNDO_CALL in steps[each.id]),
        left=(*_conflicts(state, reversals), *_beyond_reach(services, state, targets, steps)),
    )


def check_undo(state: SessionState, undo: Undoing) -> None:
    """Refuse an undo that another process has overtaken."""
    _require_idle(state)
    again = [
        c for c in undo.calls if c.name == UNDO_CALL and was_reversed(state, c.arguments["action"])
    ]
    if again or _unfinished(state):
        raise Conflict("Another undo has just taken that up.", next_step="Look at the plan again.")


def report_undo(services: Services, state: SessionState, turn: Turn) -> Undone:
    """Say what an undo's turn has done so far."""
    own = state.turns[turn.id]
    assert own.accepted.undo is not None
    targets = [state.actions[each] for each in own.accepted.undo.covers]
    steps: dict[str, list[str]] = {each.id: [] for each in targets}
    reversals, calls, missed = [], [], []
    for call in own.accepted.undo.calls:
        target, step = state.actions[call.arguments["action"]], state.actions.get(call.action)
        steps[target.id].append(call.name)
        done = step and step.finished
        if not done or done.status != "ok":
            missed.append(_left(target, done.text if done else "Its undo has not run yet."))
        elif call.name == UNDO_CALL:
            calls.append(_call_undo(target))
        elif done.format == "json":
            reversals.append(json.loads(services.blobs.get(done.blob) if done.blob else done.text))
        else:
            missed.append(_left(target, "Its files were restored, but the report was lost."))
    left = *missed, *_conflicts(state, reversals), *_beyond_reach(services, state, targets, steps)
    complete = turn.status == "completed" and not left
    files = tuple(_files(reversals))
    return Undone(turn=turn, complete=complete, files=files, calls=tuple(calls), left=left)


def _left_below(
    services: Services, state: SessionState, action: ActionState
) -> Iterator[NotUndone]:
    """Only files are restored for a subagent. Its own session can call a tool's undo."""
    for _, session, each in marks_of(services, state, action):
        if each.started and each.started.has_undo and each.status == "ok":
            yield _left(each, f"A subagent called it. Undo it in its session, {session}.")
        elif not each.only_files:
            yield _left(each, f"A subagent called it, in {session}. It cannot be wholly undone.")


def _beyond_reach(
    services: Services,
    state: SessionState,
    targets: Sequence[ActionState],
    steps: dict[str, list[str]],
) -> Iterator[NotUndone]:
    for action in (each for each in targets if each.delegates):
        yield from _left_below(services, state, action)
    for action in (each for each in targets if not each.delegates):
        started = action.started
        if (
            started is None
            or UNDO_CALL in steps[action.id]
            or (action.only_files and not started.has_undo)
        ):
            continue
        if was_reversed(state, action.id):
            yield _left(action, "Its own undo was called before, and is never called twice.")
        elif action.status != "ok" and not started.writes:
            yield _left(action, "It did not end well, so nobody knows what there is to take back.")
        elif started.has_undo and action.status == "ok":
            yield _left(
                action,
                "Its tool has an undo, but only the program that made the call can run it. "
                "If its plugin has been updated, roll that back or reload the session.",
            )
        elif started.effect != "write":
            beyond = "Beyond the workspace's files, it" if started.writes else "It"
            yield _left(action, started.lasting or f"{beyond} cannot be undone.")
        else:
            yield _left(action, started.lasting or "Its tool has no undo.")


def _files(reversals: Sequence[Json]) -> Iterator[FileUndo]:
    return (FileUndo(action=one["action"], **each) for one in reversals for each in one["restored"])


def _conflicts(state: SessionState, reversals: Sequence[Json]) -> Iterator[NotUndone]:
    for one in reversals:
        action = state.actions[one["action"]]
        yield from (_left(action, each["reason"], each.get("path")) for each in one["left"])


def _left(action: ActionState, reason: str, path: str | None = None) -> NotUndone:
    return NotUndone(action=action.id, tool=action.call.name, path=path, reason=reason)


def _call_undo(action: ActionState) -> CallUndo:
    arguments = json.loads(json.dumps(action.arguments))
    return CallUndo(action=action.id, tool=action.call.name, arguments=arguments)


def _call(name: str, target: ActionState) -> Call:
    action = new_id("act")
    return Call(id=action, action=action, name=name, arguments={"action": target.id}, origin=USER)


def _unfinished(state: SessionState) -> TurnState | None:
    turn = state.active or state.up_next
    return turn if turn and turn.accepted.undo else None


def _carried_on(state: SessionState, action: str | None) -> TurnState | None:
    turn = _unfinished(state)
    if turn and turn.accepted.undo and action not in (None, *turn.accepted.undo.covers):
        raise Conflict(
            f"Session {state.name!r} has an undo of other actions that has not ended.",
            code="session_busy",
            next_step="Undo without naming an action to finish it, or cancel it.",
        )
    return turn


def _require_idle(state: SessionState) -> None:
    if state.active is not None:
        raise Conflict(
            f"Session {state.name!r} is in the middle of a turn ({state.active.status}).",
            code="session_busy",
            next_step="Let the turn end or cancel it, and settle any review. Then undo.",
        )
