"""The messages that a model is sent."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import attrs

from stead.models.base import Ability
from stead.models.messages import (
    RUNTIME,
    Call,
    Media,
    Message,
    Origin,
    Part,
    Reasoning,
    Result,
    Text,
)
from stead_sdk.effects import DataClass

MEDIA_TOKENS = 1500
"""A rough size for an image or a PDF until a provider reports the real one."""
MAX_QUOTE = 4000


class Mark(NamedTuple):
    """A transcript at one moment. Its list only grows, so nothing need be copied."""

    shared: list[Message]
    length: int
    data_class: DataClass

    @property
    def messages(self) -> list[Message]:
        return self.shared[: self.length]


@attrs.define
class Transcript:
    """It only grows, so that each request extends the last, until `rewrite` starts a new prefix."""

    messages: list[Message] = attrs.Factory(list)
    tokens: int = 0
    """The size of the next request: as last reported, plus an estimate for what came since."""
    fixed_tokens: int = 0
    """An estimate for the system prompt and the tools."""
    needs: set[Ability] = attrs.Factory(set)
    data_class: DataClass = "public"
    """The highest of all that has entered it, which says which models may be sent it."""
    refusals: int = 0
    """Requests in a row that the server has refused outright."""
    summarised: dict[str, list[Message]] = attrs.Factory(dict)
    """What each summary with refs stands for, by the name in its origin."""
    prefix: dict[str, Any] = attrs.field(factory=dict, eq=False, repr=False)
    """The models' encoded copies of it."""

    def add(self, message: Message) -> None:
        """Append a message."""
        self.messages.append(message)
        self.tokens += estimate(message)
        for part in message.parts:
            # A tool's picture is an extra, and must not cost the session a model that is blind.
            if isinstance(part, Media) and not is_illustration(part):
                self.needs.add("images" if part.media_type.startswith("image/") else "documents")

    def mark(self) -> Mark:
        """Remember it as it is now."""
        return Mark(self.messages, len(self.messages), self.data_class)

    def rewrite(self, messages: list[Message]) -> None:
        """Start a new prefix. Provider fields were signed for the old one, so they go whole."""
        self.messages, self.tokens, self.needs, self.prefix = [], self.fixed_tokens, set(), {}
        for message in messages:
            kept = _without_opaque(message)
            if kept.parts:
                self.add(kept)

    def set_aside_unanswered(self) -> None:
        """Replace what no model has yet accepted, so that one odd message cannot jam a session.

        If that did not help last time, the fault lies further back. All that came before then
        becomes one plain text, which keeps its content and loses its ids, calls and media.
        """
        self.refusals += 1
        answered = len(self.messages)
        while answered and self.messages[answered - 1].role != "assistant":
            answered -= 1
        rest = [
            message.model_copy(update={"parts": tuple(map(_set_aside, message.parts))})
            for message in self.messages[answered:]
        ]
        messages = self.messages[:answered] + rest
        if self.refusals > 1 and answered:
            text = f"[The conversation so far, as a record.]\n{as_record(messages)}"
            record = Text(text=text, origin=Origin(source="summary", untrusted=True))
            messages = [Message(role="user", parts=(record,))]
        self.rewrite(messages)


def is_illustration(part: Part) -> bool:
    """Whether a part is an image that came with a tool's result."""
    return isinstance(part, Media) and part.origin.source == "tool"


def estimate(message: Message) -> int:
    """Guess a message's size in tokens."""
    tokens = 4
    for part in message.parts:
        if isinstance(part, Media):
            tokens += MEDIA_TOKENS
        else:
            tokens += estimate_text(str(part.arguments) if isinstance(part, Call) else part.text)
    return tokens


def estimate_text(text: str) -> int:
    """Four bytes to a token, which holds roughly for scripts that need more bytes too."""
    return len(text.encode()) // 4 + 1


def as_record(messages: Iterable[Message]) -> str:
    """Write messages out as plain text, with long results and arguments clipped."""
    return "\n".join(line for message in messages for line in _lines(message))


def clip(text: str, size: int) -> str:
    """Keep the two ends of a text that is longer than `size`."""
    return text if len(text) <= size else f"{text[: size // 2]} [...] {text[-size // 2 :]}"


def _lines(message: Message) -> Iterator[str]:
    for part in message.parts:
        if part.origin.source == "plugin" and part.origin.refs:
            continue  # A passage can be recalled again, and must not live on in other words.
        if isinstance(part, Text):
            speaker = message.role if part.origin.source == "import" else part.origin.source
            yield f"[{speaker}] {part.text}"
        elif isinstance(part, Call):
            yield f"[call] {part.name} {clip(str(part.arguments), MAX_QUOTE)}"
        elif isinstance(part, Result):
            yield f"[result of {part.name}: {part.status}] {clip(part.text, MAX_QUOTE)}"
        elif isinstance(part, Media):
            yield f"[attachment] {part.name}"


def _without_opaque(message: Message) -> Message:
    parts = tuple(
        part.model_copy(update={"opaque": None}) if isinstance(part, Text | Call) else part
        for part in message.parts
        if not isinstance(part, Reasoning) and not (isinstance(part, Text) and not part.text)
    )
    return message.model_copy(update={"parts": parts})


def _set_aside(part: Part) -> Part:
    why = "was set aside, because the model's server refused the request that held it"
    if isinstance(part, Result):
        return part.model_copy(update={"text": f"[This result ({part.status}) {why}.]"})
    if part.origin.source in ("summary", "runtime"):
        return part
    return Text(text=f"[Some input {why}.]", origin=RUNTIME)
