"""The loop's side of a delegation: when a suspended action goes on, and how it is called off.

Such an action does nothing itself. All that it does is in a run, whose sessions have their own
intents, so it is never unknown: after a wait or a crash alike, it joins that run again.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import anyio
import attrs

from stead.gate.actions import ActionState
from stead.ledger.facts import Fact
from stead.sessions import endings
from stead.sessions.caller import Caller
from stead.sessions.state import SessionState
from stead.store.protocol import Store
from stead_sdk import ToolContext

if TYPE_CHECKING:
    from stead.runtime.services import Services


@attrs.frozen(kw_only=True)
class Charge:
    """All that the tool is given each time that its action is taken up."""

    state: SessionState
    action: ActionState
    context: ToolContext
    caller: Caller
    scope: anyio.CancelScope
    """Not yet entered. If it is cancelled, `caller.called_off` says whether that is for good."""


def why_stop(state: SessionState, action: ActionState) -> str | None:
    """Say why what an action has delegated must not go on."""
    halt = endings.halt(state.turns[action.turn])
    return halt or ("The session's tools were reloaded." if action.outdated else None)


def find_due(store: Store, state: SessionState) -> ActionState | None:
    """The suspended action, if anything has happened that it has not seen."""
    action = state.active.suspended if state.active else None
    if action is None or (last := action.suspended) is None:
        return None
    untold = not last.stopping and why_stop(state, action)
    return action if untold or has_moved(store, last.watch) else None


def has_moved(store: Store, watch: Mapping[str, int]) -> bool:
    """Whether one of some streams has grown past its number. With none, it is always so."""
    return not watch or any(store.head(stream).seq != seq for stream, seq in watch.items())


def call_off(services: "Services", state: SessionState) -> Fact | None:
    """Stop all that is below a halted turn, with no tool or model, and say where that leaves it."""
    action = find_due(services.store, state)
    if action is None or why_stop(state, action) is None:
        return None
    from stead.subagents.stopping import stop_below

    return stop_below(services, state, action)
