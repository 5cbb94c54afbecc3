"""What a plugin's models, searches, triggers and channels are given, and what they return."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from pydantic import ConfigDict, Field

from stead_sdk.data import Data, Json, Many
from stead_sdk.effects import DataClass


class _Exact(Data):
    """Most fields have defaults, so a misspelt one would otherwise be lost without a word."""

    model_config = ConfigDict(extra="forbid")


class ModelCall(_Exact):
    """A model's request to run a tool."""

    name: str
    arguments: Json = Field(default_factory=dict)
    id: str = ""


class ModelMessage(_Exact):
    """One entry of a conversation. Each result of a call is a `tool` message of its own."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    calls: Many[ModelCall] = ()
    call_id: str | None = None
    """The call that a `tool` message answers."""


class ModelRequest(_Exact):
    """One call to a plugin's model."""

    model: str
    """What follows the provider's name."""
    system: str
    messages: Many[ModelMessage]
    tools: Many[Json] = ()
    """Each has a `name`, a `description` and its `parameters`."""


class ModelReply(_Exact):
    """A whole answer."""

    text: str = ""
    calls: Many[ModelCall] = ()
    input_tokens: int | None = Field(default=None, ge=0)
    output_tokens: int | None = Field(default=None, ge=0)


class SearchHit(_Exact):
    """One result of a web search."""

    title: str
    url: str
    snippet: str = ""


class Happening(_Exact):
    """Something that a trigger saw, or a message that a channel received."""

    id: str = Field(min_length=1, max_length=256)
    """The same each time that it is seen, so that repeats can be dropped."""
    data: Json
    data_class: DataClass | None = None
    """The runs that it starts have this class. The default is `internal`."""


class Polled(_Exact):
    """What has happened since a cursor."""

    happenings: Many[Happening] = Field(default=(), max_length=1000)
    cursor: str | None = Field(default=None, max_length=10_000)
    """Handed back at the next look."""
    more: bool = False
    """Whether another page is waiting at that cursor."""


ModelProvider = Callable[[ModelRequest], ModelReply | Awaitable[ModelReply]]
SearchProvider = Callable[[str, int], Sequence[SearchHit] | Awaitable[Sequence[SearchHit]]]
CompactionProvider = Callable[[str], str | Awaitable[str | None] | None]
Poller = Callable[[str | None], Polled | Awaitable[Polled]]
Sender = Callable[[str, str], str | Awaitable[str]]
