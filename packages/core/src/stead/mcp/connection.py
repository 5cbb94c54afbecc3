"""One live connection to a server, in either generation of the protocol."""

import asyncio
import logging
import math
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from contextvars import Context
from importlib import metadata
from typing import Any

import anyio
import attrs
from mcp import Client, MCPError, types

from stead.ledger.redaction import Redactor
from stead.mcp.calls import Calls
from stead.mcp.evidence import Evidence
from stead.mcp.listing import (
    MAX_DESCRIPTION,
    MAX_TOOLS,
    PROMPT,
    READ,
    Definition,
    Listing,
    define,
    mend,
)
from stead_sdk.data import Json

FRESH = 30
"""Seconds for which a list of tools is believed, since many servers announce no change."""
MAX_PAGES = 500

# The SDK logs a traceback, with the server's words in it, for faults that we report ourselves.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


@attrs.define(eq=False)
class Connection:
    """It lives in a task of its own, which outlasts the call that opened it."""

    name: str
    evidence: Evidence
    _redactor: Redactor
    calls: Calls = attrs.Factory(lambda self: Calls(self.name), takes_self=True)
    changed: bool = False
    """The server has said that its tools changed, or a call has cast doubt on the connection."""
    client: Client = attrs.field(init=False)
    _listed: float = -math.inf
    _left_out: list[str] = attrs.Factory(list)
    _scope: anyio.CancelScope = attrs.Factory(anyio.CancelScope)
    _task: "asyncio.Task[None] | None" = None

    @property
    def alive(self) -> bool:
        return not self.evidence.ended.is_set()

    @property
    def stale(self) -> bool:
        """A busy server is not asked again without cause: it may answer one thing at a time."""
        old = anyio.current_time() - self._listed > FRESH
        return self.changed or (old and not self.calls.open)

    async def open(self, transport: AbstractAsyncContextManager[Any], *, legacy: bool) -> None:
        """Connect, or raise the cause. Whoever calls this must call `close`."""
        self.client = Client(
            transport,
            mode="legacy" if legacy else "auto",
            client_info=types.Implementation(name="stead", version=_version()),
            elicitation_callback=self._elicit,
            message_handler=self._hear,
            middleware=[self._mend],
            cache=None,
            validate_tool_results=False,  # The call has happened, whatever shape its result has.
        )
        ready: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._live(ready), context=Context())
        if error := await asyncio.shield(ready):
            raise error

    async def close(self) -> None:
        """Hang up, and wait until the server's processes have ended."""
        self.evidence.ended.set()
        if self._listed == -math.inf:
            self._scope.cancel()
        self._scope.deadline = min(self._scope.deadline, anyio.current_time() + 3)
        if self._task is not None:
            with anyio.CancelScope(shield=True):
                await asyncio.wait([self._task])

    async def list_tools(self, source: str) -> Listing:
        """Ask what the server offers now."""
        self.changed, self._left_out = False, []
        offers = self.client.server_capabilities
        found: dict[str, Definition] = {}
        try:
            tools = await self.every(self.client.list_tools, "tools")
        except MCPError as error:
            if offers.tools or error.code != types.METHOD_NOT_FOUND:
                raise
            tools = []
        for tool in tools[:MAX_TOOLS]:
            definition = define({"annotations": {}} | tool, self._redactor)
            if found.setdefault(definition.name, definition) is not definition:
                self._left_out.append(f"A second tool is named {definition.name}.")
        if len(tools) > MAX_TOOLS:
            self._left_out.append(f"It has more than {MAX_TOOLS:,} tools.")
        more = [READ] * (offers.resources is not None) + [PROMPT] * (offers.prompts is not None)
        self._listed = anyio.current_time()
        return Listing(
            source=source,
            protocol=self.client.protocol_version,
            instructions=self._redactor.text(self.client.instructions or "")[:MAX_DESCRIPTION],
            definitions=(*found.values(), *more),
            left_out=tuple(map(self._redactor.text, self._left_out[-20:])),
        )

    async def every(self, list_page: Callable[..., Awaitable[Any]], field: str) -> list[Json]:
        """Go through the pages of a list, until it is past the limit or goes in a circle."""
        items: list[Json] = []
        cursors: list[str | None] = [None]
        while True:
            page = await list_page(cursor=cursors[-1])
            items += map(wire, getattr(page, field))
            if not page.next_cursor or page.next_cursor in cursors or len(items) > MAX_TOOLS:
                return items
            if len(cursors) == MAX_PAGES:
                raise OSError(f"its list of {field} has more than {MAX_PAGES} pages")
            cursors.append(page.next_cursor)

    async def _live(self, ready: "asyncio.Future[Exception | None]") -> None:
        fault: Exception = OSError("it was stopped")
        try:
            with self._scope:
                async with self.client, anyio.create_task_group() as tasks:
                    await tasks.start(self._listen)
                    ready.set_result(None)
                    await self.evidence.ended.wait()
                    tasks.cancel_scope.cancel()
        except Exception as error:  # noqa: BLE001 (one server's fault must go no further)
            fault = error
        finally:
            self.evidence.ended.set()
            if not ready.done():
                ready.set_result(fault)

    async def _listen(self, task_status: anyio.abc.TaskStatus[None]) -> None:
        """Since 2026 a server announces changes only to those who subscribe."""
        tools = self.client.server_capabilities.tools
        with suppress(Exception), anyio.move_on_after(5) as waiting:  # The list ages in any case.
            if tools and tools.list_changed and self.client.session.discover_result:
                async with self.client.listen(tools_list_changed=True) as changes:
                    waiting.deadline = math.inf
                    task_status.started()
                    async for _ in changes:
                        self.changed = True
        if waiting.deadline != math.inf:
            task_status.started()

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.changed = True

    async def _elicit(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        return types.ElicitResult.model_validate(await self.calls.answer(wire(params)))

    async def _mend(self, message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
        result = await send(message)
        if message.method == "tools/list" and isinstance(result.get("tools"), list):
            mended = [*map(mend, result["tools"])]
            self._left_out += [each for each in mended if isinstance(each, str)][:20]
            return result | {"tools": [each for each in mended if isinstance(each, dict)]}
        return {"content": []} | result if message.method == "tools/call" else result


def wire(model: Any) -> Json:
    """Turn one of the SDK's values back into the JSON that the protocol has for it."""
    return dict(model.model_dump(mode="json", by_alias=True, exclude_none=True))


def _version() -> str:
    try:
        return metadata.version("stead")
    except metadata.PackageNotFoundError:
        return "unknown"
