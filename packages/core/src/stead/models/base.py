"""What a session asks of a model, and what it gets back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import attrs

from stead.models.connections import Connections
from stead.models.messages import Call, Message, Reasoning, Text, Usage
from stead_sdk import SteadError
from stead_sdk.data import Data, Json

Ability = Literal["tools", "images", "documents"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh"]
Emit = Callable[[Literal["text", "reasoning", "notice", "retry"], str], None]
"""Shows a delta, or a line of progress, as it happens. Call it on the event loop only."""

TRANSIENT = frozenset(
    {"model_rate_limited", "model_unavailable", "model_unreachable", "model_stream_broken"}
)


class ModelError(SteadError):
    """A model call failed. Sessions retry the transient kinds and report the rest on the turn."""

    code = "model_failed"
    next_step = "Try again, or choose another model."
    retry_after: float | None = None
    """The wait in seconds that the server asked for."""


class ToolSchema(Data):
    """A tool as a model sees it, under its real name and with its original schema."""

    name: str
    description: str
    parameters: Json


@attrs.frozen(kw_only=True)
class Request:
    """One call to a model."""

    system: str
    tools: Sequence[ToolSchema]
    messages: Sequence[Message]
    output: Json | None = None
    """A schema for the final answer. The prompt states it already; a model may also enforce it."""
    read_blob: Callable[[str], bytes] = attrs.field(repr=False)
    emit: Emit = attrs.field(repr=False)
    connections: Connections = attrs.field(repr=False)
    prefix: dict[str, Any] = attrs.field(factory=dict, repr=False)
    """Room for a model to keep encoded bytes between calls, under its own name.

    While the same dict is passed, `system` and `tools` are the same and `messages` only grows.
    """


@attrs.frozen(kw_only=True)
class Reply:
    """A whole answer. Half of one is a `ModelError`."""

    parts: Sequence[Text | Reasoning | Call]
    usage: Usage
    finish: Literal["stop", "length", "refused"] = "stop"


class Model(ABC):
    """A model that sessions can use. Making one does no I/O, and one may serve many sessions."""

    name: str
    """Its provider and name, by which a session remembers it."""
    abilities: frozenset[Ability] = frozenset({"tools"})
    secrets: Mapping[str, str] = {}
    """Values to redact, by an upper-case label."""
    by_name: bool = False
    """It was built from its name alone, so another process may build it the same way."""

    @abstractmethod
    async def respond(self, request: Request) -> Reply:
        """Make one attempt. The session retries and falls back."""

    def window(self) -> int | None:
        """The context window in tokens, if known. It does no network I/O."""
        return None

    def cost(self, usage: Usage) -> float | None:
        """The price of one call in US dollars, if known."""
        return None

    def _unready(self) -> ModelError | None:
        """The error that any call would end in for want of a key. It does no I/O."""
        return None

    def close(self) -> None:  # noqa: B027 (most models hold nothing)
        """Free what the model holds. It may be used again afterwards."""
