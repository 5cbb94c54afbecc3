"""The models that plugins provide."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import attrs

from stead.labels import following, holds_private
from stead.models import registry
from stead.models.base import Model, ModelError, Reply, Request
from stead.models.messages import MODEL, Call, Message, Result, Text, Usage, parse_call
from stead.plugins.asking import ask, checked
from stead_sdk import ModelCall, ModelMessage, ModelReply, ModelRequest, SteadError
from stead_sdk.additions import invalid
from stead_sdk.providers import ModelProvider

if TYPE_CHECKING:
    from stead.plugins.hosting import InProcessHost

log = logging.getLogger("stead")

SECONDS = 600.0
MAX_REPLY = 8_000_000


@attrs.frozen
class Offer:
    """One plugin's provider."""

    plugin: str
    respond: ModelProvider
    window: int | None


def gather_offers(hosts: Sequence["InProcessHost"]) -> dict[str, Offer]:
    """Settle who serves each provider. Policies match names in any case, so clashes do too.

    A clash is an error in a program's own plugins. An installed plugin only loses the name, so
    that it can neither take over another's conversations nor keep the user from removing it.
    """
    claims = [(host, name) for host in hosts for name in host.models]
    offers = {}
    for host, name in claims:
        own = host.lodging.digest is None
        rivals = [
            f"plugin {other.name}"
            for other, spelt in claims
            if spelt.lower() == name.lower()
            and other is not host
            and (other.lodging.digest is None or not own)
        ]
        holder = "Stead" if registry.is_built_in(name) else next(iter(rivals), None)
        if holder is None:
            offers[name] = _offer(host, name)
            continue
        fault = f"Plugin {host.name} cannot provide the models {name}:..., since {holder} does."
        if own:
            raise invalid(fault)
        log.warning("%s", fault)
    return offers


def _offer(host: "InProcessHost", name: str) -> Offer:
    respond, window = host.models[name]
    if window is None or (isinstance(window, int) and window >= 256):
        return Offer(host.name, respond, window)
    fault = f"The window of {name}:... must be 256 tokens or more, not {window!r:.40}."
    if host.lodging.digest is None:
        raise invalid(fault)
    log.warning("%s", fault)
    return Offer(host.name, respond, None)


class ProvidedModel(Model):
    """Its provider is looked up at each use, since models are named before plugins are set up."""

    by_name = True

    def __init__(self, name: str, find: Callable[[str], Offer]) -> None:
        self.name, self._find = name, find

    def window(self) -> int | None:
        try:
            return self._find(self.name).window
        except SteadError:
            return None

    async def respond(self, request: Request) -> Reply:
        offer = self._find(self.name)
        reply = await self._ask(offer, _translate(self.name, request))
        parts: list[Text | Call] = [Text(text=reply.text, origin=MODEL)] if reply.text else []
        parts += [parse_call(each.id, each.name, each.arguments) for each in reply.calls]
        if reply.text:
            request.emit("text", reply.text)
        usage = Usage(
            input_tokens=reply.input_tokens or 0,
            output_tokens=reply.output_tokens or 0,
            complete=None not in (reply.input_tokens, reply.output_tokens),
        )
        return Reply(parts=parts, usage=usage)

    async def _ask(self, offer: Offer, request: ModelRequest) -> ModelReply:
        private = holds_private()
        with following(private=private) as trail:
            try:
                reply = checked(
                    await ask(offer.respond, request, seconds=SECONDS), ModelReply, MAX_REPLY
                )
            except SteadError as error:
                if trail.private == private:
                    raise self._failure(offer, error) from error
        if trail.private != private:
            message = f"Plugin {offer.plugin} read private data, so its reply was left out."
            raise ModelError(message)
        if max(reply.input_tokens or 0, reply.output_tokens or 0) > 10**12:
            raise ModelError(f"{self.name} reported an impossible number of tokens.")
        return reply

    def _failure(self, offer: Offer, error: SteadError) -> ModelError:
        """A provider names a model's error code to have the call retried, or the history cut."""
        message = f"{self.name}, from plugin {offer.plugin}, failed. {error.message}"
        return ModelError(message, code=error.code if error.code in _CODES else None)


_CODES = (
    "model_auth",
    "model_bad_request",
    "model_context_too_long",
    "model_not_found",
    "model_out_of_credit",
    "model_rate_limited",
    "model_unavailable",
    "model_unreachable",
)


def _translate(name: str, request: Request) -> ModelRequest:
    """A deep copy, so that a provider cannot alter the transcript."""
    return ModelRequest(
        model=name.partition(":")[2],
        system=request.system,
        messages=tuple(each for message in request.messages for each in _messages(message)),
        tools=tuple(
            {"name": each.name, "description": each.description, "parameters": each.parameters}
            for each in request.tools
        ),
    ).model_copy(deep=True)


def _messages(message: Message) -> Iterator[ModelMessage]:
    if message.role == "tool":
        for part in message.parts:
            if isinstance(part, Result):
                yield ModelMessage(role="tool", text=part.text, call_id=part.call)
        return
    calls = [each for each in message.parts if isinstance(each, Call)]
    yield ModelMessage(
        role=message.role,
        text=message.text,
        calls=tuple(ModelCall(name=c.name, arguments=c.arguments, id=c.id) for c in calls),
    )
