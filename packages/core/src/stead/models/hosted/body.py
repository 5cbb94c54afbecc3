"""A request body that grows with its conversation, so that each message is encoded once."""

from collections.abc import Iterator
from typing import Literal, Protocol

import attrs

from stead.models.base import Request
from stead.models.hosted.aliases import call_alias, tool_alias
from stead.models.hosted.encoding import ReadBlob, dumps
from stead.models.messages import RUNTIME, Call, Media, Message, Part, Reasoning, Result, Text
from stead_sdk.data import Json


class Wire(Protocol):
    """What a body needs to know of a model."""

    name: str

    def _accepts(self, media: Media) -> bool: ...
    def _accepts_id(self, call_id: str, *, own: bool) -> bool: ...
    def _bridge(self, previous: str | None, role: str) -> Message | None: ...
    def _encode(self, message: Message, read_blob: ReadBlob) -> list[Json]: ...


@attrs.define
class Body:
    """The encoded start of a request, ending inside its list of messages.

    A wire is only shown messages that it can take as they are: names and ids are acceptable,
    reasoning and opaque fields are the model's own, and no text is blank unless it is signed.
    """

    wire: Wire
    head: bytes
    names: dict[str, str]
    """Real tool names, by alias."""
    _items: bytearray = attrs.field(factory=bytearray)
    _count: int = 0
    _role: str | None = None
    _ids: dict[str, str] = attrs.field(factory=dict)
    _unsigned: int = 0
    """How many leading messages go without their reasoning and opaque fields."""

    def render(self, request: Request) -> bytes:
        """The whole body, encoding only the messages that are new."""
        for message in request.messages[self._count :]:
            self._append(message, request.read_blob)
            self._count += 1
        items = self._items[1:] if self.head.endswith(b"[") else self._items
        return b"".join((self.head, items, b"]}"))

    def drop_signatures(self, request: Request) -> bool:
        """Start again without the opaque fields so far. False when there are none to drop."""
        own = (each for each in request.messages[self._unsigned :] if each.model == self.wire.name)
        if not any(getattr(part, "opaque", None) for message in own for part in message.parts):
            return False
        self._unsigned = len(request.messages)
        self._items, self._count, self._role = bytearray(), 0, None
        return True

    def _append(self, message: Message, read_blob: ReadBlob) -> None:
        parts = list(self._parts(message))
        # Providers refuse reasoning that leads to nothing.
        while parts and isinstance(parts[-1], Reasoning):
            parts.pop()
        if not parts and message.role == "assistant":
            return
        ready = Message(role=message.role, parts=tuple(parts) or (_note("(empty)"),))
        bridge = self.wire._bridge(self._role, message.role)
        items = [*(self.wire._encode(bridge, read_blob) if bridge else ())]
        items += self.wire._encode(ready, read_blob)
        self._items += b"".join(b"," + dumps(item) for item in items)
        self._role = message.role

    def _parts(self, message: Message) -> Iterator[Part]:
        own = message.model == self.wire.name
        signed = own and self._count >= self._unsigned
        for part in message.parts:
            match part:
                case Reasoning():
                    if signed and part.opaque:
                        yield part
                case Text():
                    if signed and part.opaque:
                        yield part
                    elif part.text.strip():
                        yield part.model_copy(update={"opaque": None}) if part.opaque else part
                case Media():
                    yield self._media(part)
                case Call():
                    yield self._call(part, own=own, signed=signed)
                case Result():
                    call = self._ids.pop(part.call, part.call)
                    yield part.model_copy(update={"call": call, "name": tool_alias(part.name)})

    def _media(self, media: Media) -> Part:
        if self.wire._accepts(media):
            return media
        return _note(f"[{media.name} ({media.media_type}) was attached, but you cannot see it.]")

    def _call(self, call: Call, *, own: bool, signed: bool) -> Call:
        # A listed tool is not among the request's, but the model may copy its alias from here.
        self.names.setdefault(tool_alias(call.name), call.name)
        if not self.wire._accepts_id(call.id, own=own):
            self._ids[call.id] = call_alias(call.id)
        return call.model_copy(
            update={
                "id": self._ids.get(call.id, call.id),
                "name": tool_alias(call.name),
                "opaque": call.opaque if signed else None,
            }
        )


def open_list(fields: Json) -> bytes:
    """Encode an object whose last field is a list, and leave that list open."""
    return dumps(fields)[: -len("]}")]


def filler(role: Literal["user", "assistant"]) -> Message:
    """A message that says nothing, for a provider that insists on an order of roles."""
    return Message(role=role, parts=(_note("(continue)"),))


def _note(text: str) -> Text:
    return Text(text=text, origin=RUNTIME)
