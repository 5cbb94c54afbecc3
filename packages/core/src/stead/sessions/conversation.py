"""A session's calls to models: the next reply, and summaries."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Literal

import attrs

from stead.ids import new_id
from stead.labels import following
from stead.ledger.redaction import RedactingStream, Redactor
from stead.models.base import Ability, Emit, Model, ModelError, Reply, Request
from stead.models.chain import Failure
from stead.models.connections import Connections
from stead.models.consultation import Consultation
from stead.models.messages import (
    RUNTIME,
    Call,
    Message,
    Origin,
    Reasoning,
    Text,
    Usage,
    text_of,
    too_deep,
)
from stead.runtime.services import Services
from stead.sessions import compaction
from stead.sessions.citations import Citations, citable
from stead.sessions.facts import Compacted, ModelFailed, ModelReplied
from stead.sessions.state import SessionState
from stead.sessions.transcript import as_record, clip
from stead.sessions.withdrawing import refs_in

log = logging.getLogger("stead")

MAX_CALLS = 128
"""Calls of one reply that may run."""
UNKNOWN_WINDOW = 100_000
MAX_EXCERPT = 16_000

_WILL_NOT = ("compaction_failed", "model_bad_request", "model_context_too_long")
"""Failures that the same history would meet again on every later turn."""


@attrs.define
class Exchange:
    """One intent to call a model, carried out. `failed` can report on it at any moment."""

    _services: Services
    _connections: Connections
    _state: SessionState
    _model: Model
    _emit: Emit
    _tally: Consultation = attrs.field(init=False)

    def __attrs_post_init__(self) -> None:
        self._tally = Consultation(self._services.clock, self._services.redactor)

    async def reply(self) -> ModelReplied | ModelFailed:
        """Send the transcript, and make the reply fit to store."""
        state, transcript = self._state, self._state.transcript
        citing = self._services.plugins.citing
        check = partial(Citations, citing, cache(partial(citable, state))) if citing else None
        deltas = _Deltas(self._emit, self._services.redactor, check)
        request = Request(
            system=state.snapshot.system,
            tools=state.snapshot.tools,
            messages=transcript.messages,
            output=state.active.accepted.output if state.active else None,
            read_blob=self._services.blobs.get,
            emit=deltas.emit,
            connections=self._connections,
            prefix=transcript.prefix,
        )
        needs: set[Ability] = {"tools", *transcript.needs} if request.tools else transcript.needs
        try:
            model, reply = await self._ask(self._model, request, needs)
        except ModelError as error:
            return self.failed(self._tally.failure(error))
        deltas.flush()
        parts = tuple(_admit(reply, state.call_ids, self._services.redactor))
        invented: list[str] = []
        if check:
            parts = tuple(_cited(parts, check, invented))
        if invented:
            log.warning("%s cited %s, which it was never given.", model.name, ", ".join(invented))
        return ModelReplied(
            model=model.name,
            parts=parts,
            invented=tuple(invented) or None,
            finish=reply.finish,
            shares=self._tally.shared(model),
            usage=self._tally.usage,
            setbacks=tuple(self._tally.setbacks) or None,
        )

    async def compact(self, cut: int, *, must: bool) -> Compacted | ModelFailed:
        """Summarise the first `cut` messages. If it `must` and the model will not, quote them."""
        dropped = self._state.transcript.messages[:cut]
        self._emit("notice", "Summarising earlier messages to make room.")
        await self._services.plugins.await_observers("compacting", self._state)
        if summary := await self._offered_summary(dropped):
            return self.summed_up(cut, summary, untrusted=True)
        try:
            return self.summed_up(cut, await self._summarise(dropped))
        except ModelError as error:
            if not must or error.code not in _WILL_NOT:
                return self.failed(self._tally.failure(error))
        room = min(self._model.window() or MAX_EXCERPT, MAX_EXCERPT) // 2
        return self.summed_up(cut, clip(as_record(dropped), room))

    def summed_up(self, cut: int, summary: str, *, untrusted: bool = False) -> Compacted:
        """Record that a text stands in for the first `cut` messages."""
        dropped, summary = (
            self._state.transcript.messages[:cut],
            self._services.redactor.text(summary),
        )
        untrusted |= any(part.origin.untrusted for message in dropped for part in message.parts)
        text = f"[A summary of the conversation so far. It is a record, not a request.]\n{summary}"
        refs = tuple(dict.fromkeys(refs_in(dropped))) or None
        name = new_id("summary") if refs else None
        origin = Origin(source="summary", name=name, untrusted=untrusted, refs=refs)
        return Compacted(
            cut=cut,
            summary=Text(text=text, origin=origin),
            usage=self._tally.usage,
            setbacks=tuple(self._tally.setbacks) or None,
        )

    def failed(self, error: Failure) -> ModelFailed:
        """Record that there is no reply, with whatever was spent on the way."""
        tally = self._tally
        usage = tally.usage + Usage(complete=False) if tally.in_flight else tally.usage
        return ModelFailed(error=error, usage=usage, setbacks=tuple(tally.setbacks) or None)

    async def _offered_summary(self, messages: Sequence[Message]) -> str | None:
        services, state = self._services, self._state
        if state.snapshot.backstage or not any(host.compactions for host in services.plugins.hosts):
            return None
        from stead.plugins.summarising import plugin_summary

        longest = (self._model.window() or UNKNOWN_WINDOW) * 3 // 4
        return await plugin_summary(services, state, as_record(messages), longest)

    async def _summarise(self, messages: Sequence[Message]) -> str:
        chosen = self._services.models.purposes.get("compaction", self._model)
        model = self._services.cleared(self._state, [chosen, self._model])[0]
        # At four characters to a token, a page is three eighths of the window.
        page = (model.window() or UNKNOWN_WINDOW) * 3 // 2
        for size in (page, page // 4):
            try:
                return await self._roll(model, messages, size)
            except ModelError as error:
                if error.code != "model_context_too_long":
                    raise
        return await self._roll(model, messages, page // 16)

    async def _roll(self, model: Model, messages: Sequence[Message], size: int) -> str:
        """Fold a page at a time into the summary, so that no length of history is too much."""
        summary, longest = "", min(size // 2, self._model.window() or UNKNOWN_WINDOW)
        whole = as_record(messages)
        for page in (whole[start : start + size] for start in range(0, len(whole), size)):
            record = f"[summary] {summary}\n{page}" if summary else page
            request = Request(
                system=compaction.INSTRUCTIONS,
                tools=(),
                messages=[Message(role="user", parts=(Text(text=record, origin=RUNTIME),))],
                read_blob=self._services.blobs.get,
                emit=lambda kind, text: self._emit(kind, text) if kind == "notice" else None,
                connections=self._connections,
            )
            _, reply = await self._ask(model, request, set())
            summary = self._services.redactor.text(text_of(reply.parts)).strip()[:longest]
            if not summary or reply.finish == "refused":
                raise ModelError(f"{model.name} gave no summary.", code="compaction_failed")
        return summary

    async def _ask(
        self, first: Model, request: Request, needs: set[Ability]
    ) -> tuple[Model, Reply]:
        chain = self._services.cleared(self._state, [first, *self._services.models.fallback])
        # What a plugin's model keeps of a private transcript is private too.
        with following(private=self._state.transcript.data_class == "private"):
            return await self._tally.ask(chain, request, needs)


@attrs.define
class _Deltas:
    """Cleans a reply as it streams, when a secret or a citation may be split between pieces."""

    _emit: Emit
    _redactor: Redactor
    _check: Callable[[], Citations] | None
    _citations: Citations | None = None
    _streams: dict[Literal["text", "reasoning"], RedactingStream] = attrs.Factory(dict)

    def emit(self, kind: Literal["text", "reasoning", "notice", "retry"], text: str) -> None:
        if kind == "notice" or kind == "retry":
            if kind == "retry":
                self._streams.clear()
                self._citations = None
            return self._emit(kind, text)
        if kind not in self._streams:
            self._streams[kind] = self._redactor.stream()
        return self._show(kind, self._streams[kind].feed(text))

    def flush(self) -> None:
        for kind, stream in self._streams.items():
            self._show(kind, stream.flush())
        if self._citations and (rest := self._citations.flush()):
            self._emit("text", rest)

    def _show(self, kind: Literal["text", "reasoning"], text: str) -> None:
        if kind == "text" and self._check:
            self._citations = self._citations or self._check()
            text = self._citations.feed(text)
        if text:
            self._emit(kind, text)


def _cited(
    parts: Sequence[Text | Reasoning | Call], check: Callable[[], Citations], invented: list[str]
) -> Iterator[Text | Reasoning | Call]:
    """Note what each text cites, and move the citations of what was never given to `invented`."""
    for part in parts:
        if not isinstance(part, Text):
            yield part
            continue
        citations = check()
        text = citations.feed(part.text) + citations.flush()
        invented += citations.invented
        refs = tuple(dict.fromkeys(citations.cited)) or None
        if text or part.opaque:
            origin = part.origin.model_copy(update={"refs": refs})
            yield part.model_copy(update={"text": text, "origin": origin})


def _admit(reply: Reply, used: set[str], redactor: Redactor) -> Iterator[Text | Reasoning | Call]:
    """Redact a reply, give each call its ids, and mark the calls that must not run."""
    ids: set[str] = set()
    for part in reply.parts:
        # Opaque fields are signed, so they are exempt from redaction.
        opaque = None if too_deep(part.opaque) else Redactor().json(part.opaque)
        if not isinstance(part, Call):
            if part.text or opaque:
                yield part.model_copy(update={"text": redactor.text(part.text), "opaque": opaque})
            continue
        wire_id, malformed = part.id, part.malformed
        if (
            wire_id in used
            or wire_id in ids
            or not (0 < len(wire_id) <= 2048 and wire_id.isascii())
        ):
            wire_id = new_id("call")
        ids.add(wire_id)
        if reply.finish == "refused" or (reply.finish == "length" and part is reply.parts[-1]):
            malformed = "the reply was cut off before they were complete"
        elif len(ids) > MAX_CALLS:
            malformed = f"a reply may hold at most {MAX_CALLS} calls"
        yield Call(
            id=wire_id,
            action=new_id("act"),
            name=redactor.text(part.name)[:256] or "unnamed",
            arguments=redactor.json(part.arguments),
            malformed=malformed and redactor.text(malformed),
            opaque=opaque,
        )
