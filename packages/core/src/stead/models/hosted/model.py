"""What every model behind an HTTP API has in common."""

import re
from abc import abstractmethod
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs

from stead.models.base import Ability, Effort, Model, ModelError, Reply, Request, ToolSchema
from stead.models.hosted.aliases import tool_alias
from stead.models.hosted.body import Body, filler, open_list
from stead.models.hosted.decoder import Decoder
from stead.models.hosted.encoding import ReadBlob
from stead.models.hosted.endpoint import Endpoint, checked_headers, url_under
from stead.models.hosted.failures import Server
from stead.models.hosted.prices import Listing
from stead.models.hosted.providers import PROVIDERS, unknown_provider
from stead.models.hosted.settings import Settings
from stead.models.hosted.truncation import Gauge
from stead.models.messages import Media, Message, Usage
from stead_sdk.data import Json

PDF = "application/pdf"

THINKING_BUDGETS: Mapping[Effort, int] = {
    "none": 0,
    "minimal": 1_024,
    "low": 2_048,
    "medium": 8_192,
    "high": 16_384,
    "xhigh": 24_576,
}
"""Efforts in tokens, for the models that came before effort levels."""

_STALE_SIGNATURE = r"(?i)signature|encrypted.content|'reasoning' item|thinking.* cannot be modified"


@attrs.frozen
class _Conversation:
    body: Body
    gauge: Gauge | None


class Hosted(Model):
    """A model behind an HTTP API. It never reads the environment."""

    _default_provider: ClassVar[str]
    _decoder: ClassVar[type[Decoder]]
    _image_types: ClassVar[tuple[str, ...]] = ("image/png", "image/jpeg", "image/webp", "image/gif")

    def __init__(
        self,
        name: str,
        *,
        api_key: str | None = None,
        base_url: str | None = None,
        provider: str | None = None,
        effort: Effort | None = None,
        max_tokens: int | None = None,
        window: int | None = None,
        prices: Mapping[str, float] | None = None,
        abilities: Iterable[Ability] | None = None,
        headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        timeout: float = 600.0,
    ) -> None:
        """Check the settings. Nothing is sent yet.

        Args:
            name: The provider's name for the model.
            api_key: Not needed with `base_url`, or for a server of your own.
            base_url: Replaces the provider's URL.
            provider: A preset, such as `"ollama"`, that speaks this class's protocol.
            effort: How much the model should reason. The default is the model's own.
            max_tokens: The longest reply, including reasoning.
            window: The context window in tokens, where the price list lacks it or is wrong.
            prices: Dollars a million tokens for `input`, `output`, `cache_read` and `cache_write`.
            abilities: Which of `"tools"`, `"images"` and `"documents"` the model has.
            headers: Added to every request.
            extra_body: Top-level fields added to every request. `None` removes a field.
            timeout: The longest silence from the server, in seconds.
        """
        self._preset = self._checked_preset(provider or self._default_provider)
        self._provider = PROVIDERS[self._preset]
        self._settings = settings = Settings.checked(
            f"{self._preset}:{self._provider.default or 'qwen3'}",
            name=name,
            api_key=api_key,
            base_url=base_url,
            effort=effort,
            max_tokens=max_tokens,
            window=window,
            prices=prices,
            abilities=self._provider.abilities if abilities is None else abilities,
            headers=headers or {},
            extra_body=extra_body or {},
            timeout=timeout,
        )
        self.name = f"{self._preset}:{name}"
        self.abilities = settings.abilities
        self._base_url = (settings.base_url or self._provider.url).rstrip("/")
        self._official = self._base_url == self._provider.url and not self._provider.self_hosted
        self._endpoint = self._locate(settings.api_key or "", settings.headers)
        self.secrets = self._endpoint.server.secrets

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} at {self._endpoint.server.origin}>"

    def _unready(self) -> ModelError | None:
        return self._endpoint.server.key_missing() if self._official and not self.secrets else None

    async def respond(self, request: Request) -> Reply:
        """Make one attempt, and another only if the server refuses an old signature."""
        if error := self._unready():
            raise error
        conversation = self._conversation(request)
        reply = await self._exchange(conversation.body, request)
        if (gauge := conversation.gauge) and gauge.dropped(request, reply.usage):
            raise self._endpoint.server.truncated(reply.usage.input_tokens, gauge.tokens)
        return reply

    def window(self) -> int | None:
        """The stated context window in tokens, else the listed one."""
        if self._settings.window or not self._listing:
            return self._settings.window
        return self._listing.model.context_window

    def cost(self, usage: Usage) -> float | None:
        """The price of one call in US dollars: as billed, else as stated, else as listed."""
        if usage.cost is not None or not usage.complete:
            return usage.cost
        prices = self._settings.prices or self._listing
        return prices.cost(usage) if prices else None

    @abstractmethod
    def _path(self) -> str:
        """What follows the base URL."""

    @abstractmethod
    def _head(self, system: str, tools: Sequence[ToolSchema]) -> Json:
        """The body of a request with no conversation yet. Its last field is the list to grow."""

    @abstractmethod
    def _encode(self, message: Message, read_blob: ReadBlob) -> list[Json]:
        """The items of that list that stand for one message."""

    def _headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def _accepts(self, media: Media) -> bool:
        if media.media_type == PDF:
            return "documents" in self.abilities
        return "images" in self.abilities and media.media_type in self._image_types

    def _accepts_id(self, call_id: str, *, own: bool) -> bool:
        return re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id) is not None or own

    def _bridge(self, previous: str | None, role: str) -> Message | None:
        """A message that must come between two roles."""
        return filler("user") if previous is None and role != "user" else None

    async def _exchange(self, body: Body, request: Request) -> Reply:
        try:
            return await self._post(body, request)
        except ModelError as error:
            # A signature can stop being valid, as when the key changes. The session must go on.
            stale = error.code == "model_bad_request" and re.search(_STALE_SIGNATURE, error.message)
            if not (stale and body.drop_signatures(request)):
                raise
            request.emit("retry", f"{error.message} Retrying without its earlier reasoning.")
        return await self._post(body, request)

    async def _post(self, body: Body, request: Request) -> Reply:
        decoder = self._decoder(self._endpoint.server, body.names, request.emit)
        return await self._endpoint.post(body.render(request), decoder, request.connections)

    def _conversation(self, request: Request) -> _Conversation:
        known: _Conversation | None = request.prefix.get(self.name)
        # Two objects with one name may differ in their settings.
        if known is None or known.body.wire is not self:
            known = request.prefix[self.name] = _Conversation(self._body(request), self._gauge())
        return known

    def _body(self, request: Request) -> Body:
        tools = [tool.model_copy(update={"name": tool_alias(tool.name)}) for tool in request.tools]
        head = self._head(request.system, tools)
        growing, start = head.popitem()
        merged = (head | self._settings.extra_body).items()
        fields = {key: value for key, value in merged if value is not None and key != growing}
        names = {tool_alias(tool.name): tool.name for tool in request.tools}
        return Body(self, open_list(fields | {growing: start}), names)

    def _gauge(self) -> Gauge | None:
        if self._official:
            return None
        # No window is under 2,048 tokens, and a server that cuts a prompt keeps half a window.
        # One that drops whole messages may keep less, and the presets are known to count.
        return Gauge(credible=256 if self._provider.self_hosted else 1_025)

    @cached_property
    def _listing(self) -> Listing | None:
        price_list = self._provider.price_list
        if price_list and (
            self._official or self._settings.name.startswith(self._provider.families)
        ):
            return Listing.find(price_list, self._settings.name)
        return None

    def _locate(self, key: str, headers: Mapping[str, str]) -> Endpoint:
        provider = self._provider
        url = url_under(self._base_url, self._path(), provider.url_variable)
        secrets = {provider.key_variables[0]: key, "MODEL_URL_PASSWORD": url.password}
        for name, value in (*url.params.items(), *headers.items()):
            if re.search(r"(?i)auth|key|token|secret", name):
                secrets[re.sub(r"\W", "_", name).upper()] = value.removeprefix("Bearer ")
        server = Server(
            model=self.name,
            origin=f"{url.scheme}://{url.netloc.decode()}",
            key_variable=provider.key_variables[0],
            url_variable=provider.url_variable,
            secrets={label: value for label, value in secrets.items() if value},
        )
        login = b64encode(f"{url.username}:{url.password}".encode()).decode()
        basic = {"authorization": f"Basic {login}"} if url.userinfo else {}
        sent = checked_headers(self._headers(key), basic, headers)
        return Endpoint(url=url, headers=sent, timeout=self._settings.timeout, server=server)

    def _checked_preset(self, preset: str) -> str:
        wire = PROVIDERS[self._default_provider].wire
        presets = [name for name, provider in PROVIDERS.items() if provider.wire == wire]
        if preset not in presets:
            raise unknown_provider(preset, presets)
        return preset
