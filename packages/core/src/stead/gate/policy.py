"""Whether an action runs, asks or is refused."""

from collections.abc import Awaitable, Callable
from typing import Literal

from stead.gate.terms import Decision, Verdict
from stead.models.messages import Media, Status
from stead_sdk.data import Data, Json
from stead_sdk.effects import DataClass, Effect


class Action(Data):
    """One use of a tool: what a policy is asked about, and what `Turn.actions` lists."""

    id: str
    tool: str
    arguments: Json
    """A policy gets them validated, with defaults filled in. A turn lists them as given."""
    effect: Effect | None
    """None if the session has no such tool."""
    outbound: tuple[str, ...]
    session: str
    """For a policy, a subagent goes by the name of the session that began the delegating."""
    owner: str | None
    status: Status | Literal["proposed", "waiting", "running"]
    result: str | None = None
    """What the model was told."""
    blob: str | None = None
    """The whole output, when `result` is a preview."""
    destinations: tuple[str, ...] = ()
    """Where this call sends data."""
    data_class: DataClass = "internal"
    """For a policy, the highest that the session or the call has touched. Else of what it read."""
    rule: str | None = None
    """What let it run: `default`, `policy`, a pack's rule, or the id of a grant or an approval."""
    file: str | None = None
    """The pack that holds the rule."""
    changed: tuple[str, ...] = ()
    """The first 50 paths that it was seen to change."""
    undone: bool = False
    parent: str | None = None
    """The id of the action that called it, such as a script."""
    files: tuple[Media, ...] = ()
    """What came with its result. `Ledger.blob` reads each."""


class Explanation(Decision):
    """What the gate would do with a call: `allow`, `ask`, `human_only` or `deny`, and why."""

    effect: Effect
    data_class: DataClass
    destinations: tuple[str, ...]
    considered: tuple[Decision, ...]
    """All that had a say. The strictest stands, unless it is `ask` and a grant answers it."""


Answer = Verdict | tuple[Verdict, str] | None
Policy = Callable[[Action], Answer | Awaitable[Answer]]
"""Returns a verdict, alone or with a reason, or None to leave it to the effect's default."""

ASKS_BY_DEFAULT: dict[Effect, str] = {
    "irreversible": "This cannot be undone.",
    "payment": "This commits or moves money.",
}
