"""What stands in for a plugin's providers. Each is given only what it needs."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import attrs
from pydantic import Field

from stead.isolation.answers import is_own, parsed, read_content, read_withdrawals
from stead.isolation.description import check_shape
from stead.isolation.errands import Errands
from stead.isolation.processes import Processes
from stead.isolation.tools import Proxy
from stead.isolation.visits import Visit
from stead.labels import holds_private
from stead_sdk import (
    ModelReply,
    ModelRequest,
    NotPermitted,
    Passage,
    Polled,
    SearchHit,
    Tool,
    Withdrawal,
)
from stead_sdk.data import Data, Json
from stead_sdk.description import ToolSpec

log = logging.getLogger("stead")

QUICK_SECONDS = 20
SLOW_SECONDS = 55
MODEL_SECONDS = 590
"""Each is just short of what its caller waits, so that a process that hangs is ended."""
OPENING_SECONDS = 10
BLOCKING_SECONDS = 3.0
"""These two hold up a caller that cannot await."""
MAX_TEXT = 16_000

_ABOUT_A_TURN = ("session", "session_id", "owner", "prompt", "window", "clearance")


class _Text(Data):
    given: str | None = Field(default=None, max_length=1_000_000)


class _Hits(Data):
    given: tuple[SearchHit, ...] = Field(max_length=200)


class _Listing(Data):
    given: tuple[ToolSpec, ...] = Field(max_length=1000)


@attrs.define
class Providers:
    """Only a model that is cleared for private data, and a gated send, are ever given any."""

    _processes: Processes
    _visit: Callable[..., Visit]
    _errands: Errands
    _listing: tuple[Any, list[Tool[..., Any]]] = attrs.field(default=(None, []), init=False)
    _late: dict[str, Future[Any]] = attrs.field(factory=dict, init=False)

    async def catalog(self) -> list[Tool[..., Any]]:
        given = await self._visit().call("catalog", QUICK_SECONDS)
        accepted = self._processes.standing().accepts(None)
        if (given, accepted) != self._listing[0]:
            adds, tools = self._processes.installation.manifest.adds, []
            for spec in parsed({"given": given}, _Listing).given:
                check_shape(spec)
                if spec.name not in adds.tools and spec.name not in adds.commands:
                    proxy = Proxy(spec, self._processes, self._visit, listed=True)
                    tools.append(proxy.make(accepted=accepted))
            self._listing = (given, accepted), tools
        return self._listing[1]

    async def model(self, name: str, request: ModelRequest) -> ModelReply:
        visit = self._visit(private=holds_private(), network="any")
        asked = request.model_dump(mode="json")
        return parsed(
            await visit.call("model", MODEL_SECONDS, name=name, request=asked), ModelReply
        )

    async def search(self, name: str, query: str, limit: int) -> list[SearchHit]:
        if holds_private():
            raise NotPermitted(
                "The session holds private data, so it cannot use an installed plugin's search.",
                next_step="Choose another search, or use another session.",
            )
        visit = self._visit(network="any")
        hits = await visit.call("search", SLOW_SECONDS, name=name, query=query, limit=limit)
        return [*parsed({"given": hits}, _Hits).given[:limit]]

    async def compaction(self, index: int, text: str) -> str | None:
        if holds_private():
            return None
        summary = await self._visit().call("compaction", SLOW_SECONDS, index=index, text=text)
        return parsed({"given": summary}, _Text).given

    async def poll(self, method: str, name: str, cursor: str | None) -> Polled:
        visit = self._visit(network="any")
        return parsed(await visit.call(method, SLOW_SECONDS, name=name, cursor=cursor), Polled)

    async def send(self, name: str, to: str, text: str) -> str:
        visit = self._visit(private=holds_private(), network="any")
        receipt = await visit.call("send", SLOW_SECONDS, name=name, to=to, text=text)
        return str(receipt)[:MAX_TEXT]

    async def context(self, index: int, about: Json) -> str | list[Passage] | None:
        if holds_private() or not self._processes.may_run():
            return None
        refs = [ref for ref in about["refs"] if is_own(ref, self._name)]
        about = {key: about[key] for key in _ABOUT_A_TURN} | {"refs": refs}
        given = await self._visit().call("context", QUICK_SECONDS, index=index, about=about)
        return read_content(given, self._name)

    def instructions(self, index: int, fixed: str | None, about: Json) -> str | list[Passage]:
        """Text that was installed is trusted. What a provider makes up later is not."""
        if not self._processes.may_run():
            return []
        if fixed is not None:
            return fixed
        about = {key: about[key] for key in ("owner", "window", "workspace", "root")}
        future = self._errands.begin("instructions", index=index, about=about)
        given = read_content(future.result(OPENING_SECONDS), self._name)
        passages = [Passage(text=given[:MAX_TEXT])] if isinstance(given, str) else given or []
        if sum(len(each.text) for each in passages) > MAX_TEXT:
            raise ValueError(f"its instructions have more than {MAX_TEXT:,} characters")
        return passages

    def withdrawn(self, about: Json) -> list[Withdrawal]:
        """Every call to a model waits for this, so a late answer counts before the next one."""
        if not self._processes.may_run():
            return []
        session, prefix = about["session_id"], f"{self._name}/"
        keys = [key.removeprefix(prefix) for key in about["keys"] if key.startswith(prefix)]
        slow = any(not each.done() for each in list(self._late.values()))
        future = self._late.pop(session, None)
        if future is None:
            future = self._errands.begin("withdrawn", about=about | {"keys": keys})
        if not wait([future], 0 if slow else BLOCKING_SECONDS).done:
            self._late[session] = future
            return []
        try:
            return read_withdrawals(future.result(), self._name)
        except Exception:  # noqa: BLE001 (a plugin's fault is not the turn's)
            log.error("Plugin %s could not say which of its passages are withdrawn.", self._name)
            return []

    @property
    def _name(self) -> str:
        return self._processes.installation.name
