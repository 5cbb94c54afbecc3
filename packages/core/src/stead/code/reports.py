"""What checking and running a script file gives."""

from typing import Any, Literal

from stead.inbox.items import InboxItem
from stead.sessions.state import TurnStatus
from stead_sdk.data import Data


class Fault(Data):
    """Something in a script file that keeps all of it from running."""

    line: int
    message: str


class StepResult(Data):
    """What has become of one step."""

    number: int
    id: str | None = None
    line: int
    kind: str
    tool: str
    status: TurnStatus | Literal["not_run"]
    output: Any = None
    """The value that later steps can use."""
    error: str | None = None
    turn: str | None = None
    earlier: bool = False
    """It ended in an earlier run of this request, and was not repeated."""
    warnings: tuple[str, ...] = ()


class ScriptRun(Data):
    """How far a script file got. The same `session` and `request_id` carry it on."""

    status: TurnStatus
    """That of the step at which it stopped."""
    session: str
    request_id: str
    steps: tuple[StepResult, ...]
    pending: tuple[InboxItem, ...] = ()
