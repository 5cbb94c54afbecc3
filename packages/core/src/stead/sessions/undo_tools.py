"""The two tools of an undo. No model is offered them, and they pass the gate like any other."""

import inspect
from concurrent.futures import Executor
from functools import partial
from typing import Any

from stead.gate.actions import ActionState
from stead.gate.calling import Raised, call_hook
from stead.gate.declarations import declare_listed, find_change
from stead.gate.outcomes import whole_result
from stead.gate.proposals import MAX_NAMED
from stead.runtime.services import Services
from stead.sessions.marks import recorded
from stead.sessions.snapshot import find_updated
from stead.sessions.state import SessionState
from stead.sessions.undone import UNDO_CALL, UNDO_FILES
from stead_sdk import Footprint, Tool, ToolContext, ToolError, tool
from stead_sdk.data import Json


def undo_tools(
    services: Services, state: SessionState, threads: Executor
) -> dict[str, Tool[..., Any]]:
    """Make them for one session."""

    def same_paths(action: str) -> Footprint:
        starts = (each.action.started for each in recorded(services, state, state.actions[action]))
        writes = (*dict.fromkeys(path for each in starts if each for path in each.writes or ()),)
        if state.actions[action].delegates and ("." in writes or len(writes) > MAX_NAMED):
            writes = (".",)
        # A command was judged by its words, and not by every file in the workspace. So is its
        # undo, or a ban on one file would forbid taking any command back.
        return Footprint(writes=writes, command="" if writes == (".",) else None)

    def same_effect(action: str) -> Footprint:
        target = state.actions[action]
        assert target.started is not None
        return Footprint(
            effect=target.started.effect,
            destinations=target.started.destinations or (),
            human_only=target.approval is not None and target.approval.human_only,
            reason=f"It takes back a call to {target.started.tool}.",
        )

    # Each path is compared before it is restored, so a repeat does no harm.
    @tool(name=UNDO_FILES, idempotent=True, footprint=same_paths)
    def restore(action: str) -> Json:
        """Restore the files that an action changed."""
        marks = recorded(services, state, state.actions[action])
        done = [services.checkpoints.restore(each.stream, each.action.id) for each in marks]
        restored = (each for one in done for each in one.restored)
        return {
            "left": [each.model_dump(mode="json") for one in done for each in one.left],
            "action": action,
            "restored": [each.model_dump(mode="json", exclude={"diff"}) for each in restored],
        }

    @tool(name=UNDO_CALL, footprint=same_effect)
    async def reverse(context: ToolContext, action: str) -> Any:
        """Call a tool's own undo."""
        target = state.actions[action]
        own = find_tool(services, state, target)
        if own is None or own.undo is None:
            raise ToolError(f"The undo of {target.call.name} is not in this program.")
        result = _result(services, target)
        try:
            return await call_hook(
                own.undo,
                own,
                partial(_values, own, target),
                context,
                state.stream,
                threads,
                result=result,
            )
        except Raised as raised:
            raise raised.args[0] from None

    return {UNDO_FILES: restore, UNDO_CALL: reverse}


def find_tool(
    services: Services, state: SessionState, action: ActionState
) -> Tool[..., Any] | None:
    """Return an action's tool, if this runtime has it as it was then, and a policy if it had."""
    if state.snapshot.has_policy and services.policy is None:
        return None
    name, workspace = action.call.name, state.snapshot.workspace
    if name.partition(".")[0] in find_updated(state.snapshot, services.plugins.digests):
        return None
    frozen = next((each for each in state.snapshot.tools if each.name == name), None)
    if frozen is None and action.started and action.started.has_undo:
        found = services.plugins.catalogs.at_hand(name, state.snapshot)
        same = found and declare_listed(found, services.redactor).version == action.started.version
        return found if same else None
    current = services.plugins.declarations(workspace).get(name)
    if frozen is None or action.started is None or find_change(frozen, current):
        return None
    return (
        services.plugins.tools(workspace)[name]
        if action.started.version == frozen.version
        else None
    )


def _values(own: Tool[..., Any], action: ActionState) -> Json:
    """What the call ran with. A default that is made anew each time would name something else."""
    assert own.undo is not None
    given, parse = action.arguments, own.signature.parse
    values, again = parse(given), parse(given)
    taken = inspect.signature(own.undo).parameters
    fresh = [
        name for name in values.keys() - given if name in taken and values[name] != again[name]
    ]
    if not fresh:
        return values
    if action.approval is None or action.edited is not None:
        raise ToolError(
            f"Its undo needs {min(fresh)!r}, whose default differs each time and was not recorded.",
            next_step="Have the tool return that value, and have its undo take `result`.",
        )
    return parse(given | {name: action.approval.opened.arguments[name] for name in fresh})


def _result(services: Services, action: ActionState) -> Any:
    done = action.finished
    if done is None or done.confirmed_by:
        return None  # It was lost in the interruption.
    return whole_result(done, services.blobs)[1]
