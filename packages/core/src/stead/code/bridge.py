"""A running script's requests, turned into calls through the gate."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import anyio
from pydantic import ValidationError
from pydantic_core import to_json

from stead.code.limits import MAX_RESULT
from stead_sdk import CallFailed, ToolContext
from stead_sdk.data import Data, Json


class _Request(Data):
    tool: str
    positional: list[Any]
    named: Json


class Bridge:
    """Serves one run. Nothing that the script sends is trusted."""

    def __init__(self, context: ToolContext, stop: Callable[[str], None]) -> None:
        self._context, self._stop = context, stop
        self._loop = asyncio.get_running_loop()
        self._schemas: dict[str, Json] | None = None
        self._in_doubt = False

    def serve(self, method: str, params: Any) -> Future[Any]:
        """Begin a request, from any thread."""
        work = self._names() if method == "names" else self._call(params)
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _names(self) -> list[str]:
        return sorted(await self._tools())

    async def _call(self, params: Any) -> Any:
        try:
            request = _Request.model_validate(params)
        except ValidationError:
            raise CallFailed("That is not a call of a tool.", status="invalid") from None
        schema = (await self._tools()).get(request.tool) if request.positional else None
        arguments = request.named if schema is None else _bind(request, schema)
        try:
            result = await self._context.call(request.tool, arguments)
        except CallFailed as failure:
            if why := self._fatal(request.tool, failure.status):
                await anyio.to_thread.run_sync(self._stop, why)
            raise
        if len(to_json(result)) > MAX_RESULT:
            message = f"{request.tool} succeeded, but its result is over {MAX_RESULT:,} bytes."
            raise CallFailed(message, status="too_large")
        return result

    def _fatal(self, tool: str, status: str) -> str | None:
        """Say why the script must not get the chance to catch a failure and go on."""
        self._in_doubt |= status == "unknown"
        if status == "expired":
            return f"was stopped because nobody decided on its call of {tool} in time"
        # Calls are skipped after an unknown outcome, and otherwise only when the turn is stopping.
        return "was stopped with its turn" if status == "skipped" and not self._in_doubt else None

    async def _tools(self) -> dict[str, Json]:
        """Listing may start servers, so it is done only for a script that needs it."""
        if self._schemas is None:
            listed = await self._context.tools()
            self._schemas = {each["name"]: each["parameters"] for each in listed}
        return self._schemas


def _bind(request: _Request, schema: Json) -> Json:
    """Name positional arguments by the order of a schema's properties."""
    properties, given = schema.get("properties", {}), request.positional
    if len(given) == 1 and isinstance(given[0], dict) and not request.named:
        first = next(iter(properties.values()), None)
        takes_object = isinstance(first, dict) and (
            first.get("type") == "object" or "$ref" in first
        )
        if not takes_object:
            return given[0]
    usage = f"{request.tool}({', '.join(properties)})"
    if len(given) > len(properties):
        raise CallFailed(f"{usage} was given {len(given)} arguments.", status="invalid")
    bound = dict(zip(properties, given, strict=False))
    if twice := sorted(bound.keys() & request.named.keys()):
        raise CallFailed(f"{usage} was given {twice[0]} twice.", status="invalid")
    return bound | request.named
