"""Running the plugin's functions for Stead, and giving what they return a JSON form."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

import attrs
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from stead_sdk._worker.host import RemoteHost, serving
from stead_sdk.additions import as_tool, specify
from stead_sdk.context import ToolContext
from stead_sdk.data import Data, Json, explain
from stead_sdk.effects import Footprint
from stead_sdk.errors import ToolError
from stead_sdk.passages import Passage
from stead_sdk.providers import ModelReply, ModelRequest, Polled
from stead_sdk.results import Ask, FailedResult, SearchResults, WithFiles
from stead_sdk.signature import Mismatch, parameters, takes_context
from stead_sdk.tools import Tool

_RESULTS = (Ask, FailedResult, SearchResults, WithFiles)


@attrs.frozen
class Calls:
    """Each public method is one that Stead may call, with keywords."""

    _host: RemoteHost

    async def tool(
        self, name: str, listed: bool, role: str, arguments: Json, context: Json, extras: Json
    ) -> Any:
        tool, given = await self._find(name, listed), self._context(context)
        try:
            values = tool.signature.keywords(tool.signature.parse(arguments))
        except (ValidationError, Mismatch) as error:
            fault = explain(error) if isinstance(error, ValidationError) else error
            raise ToolError(f"The arguments are not valid: {fault}.") from error
        if role == "run":
            bound = {tool.signature.context: given} if tool.signature.context else {}
            return _result(await invoke(tool.function, **bound, **values))
        values, hook = extras | values, getattr(tool, role)
        wanted = {
            each.name: given if takes_context(each) else values[each.name]
            for each in parameters(hook, tool.name)
            if takes_context(each) or each.name in values
        }
        found = await invoke(hook, **wanted)
        if role == "footprint":
            return _dump(found, Footprint)
        return _result(found) if role == "undo" else found

    async def catalog(self) -> list[Json]:
        return [specify(each) for each in (await self._listed()).values()]

    async def model(self, name: str, request: Json) -> Any:
        respond, _ = self._host.models[name]
        return _dump(await invoke(respond, ModelRequest.model_validate(request)), ModelReply)

    async def search(self, name: str, query: str, limit: int) -> Any:
        return await invoke(self._host.searches[name], query, limit)

    async def compaction(self, index: int, text: str) -> Any:
        return await invoke(self._host.compactions[index], text)

    async def trigger(self, name: str, cursor: str | None) -> Any:
        return _dump(await invoke(self._host.triggers[name], cursor), Polled)

    async def send(self, name: str, to: str, text: str) -> Any:
        return await invoke(self._host.channels[name][0], to, text)

    async def receive(self, name: str, cursor: str | None) -> Any:
        return _dump(await invoke(self._host.channels[name][1], cursor), Polled)

    async def instructions(self, index: int, about: Json) -> Any:
        return await invoke(self._host.instructions[index], about)

    async def context(self, index: int, about: Json) -> Any:
        return await invoke(self._host.contexts[index], about)

    async def withdrawn(self, about: Json) -> Any:
        return await invoke(self._host.withdrawn, about)

    async def observe(self, topic: str, news: Json) -> None:
        faults = []
        for observer in (each for wanted, each in self._host.observers if wanted == topic):
            try:
                await invoke(observer, from_json(to_json(news)))
            except Exception as error:  # noqa: BLE001 (the others must still hear)
                faults.append(error)
        if faults:
            raise faults[0]

    async def _listed(self) -> dict[str, Tool[..., Any]]:
        lists = [await invoke(catalog) for catalog in reversed(self._host.catalogs)]
        return {each.name: each for tools in lists for each in map(as_tool, tools)}

    async def _find(self, name: str, listed: bool) -> Tool[..., Any]:
        tools = await self._listed() if listed else self._host.tools | self._host.commands
        if name not in tools:
            raise ToolError(f"{self._host.name} no longer offers {name}.")
        return tools[name]

    def _context(self, given: Json) -> ToolContext:
        within = serving.get()

        def link(verb: str, request: Json) -> Future[Any]:
            return self._host.channel.request(verb, request, within)

        known = attrs.fields_dict(ToolContext)
        fields = {name: value for name, value in given.items() if name in known}
        fields["workspace"] = given["workspace"] and Path(given["workspace"])
        fields["paths"] = tuple(map(Path, given["paths"]))
        return ToolContext(
            **fields,
            link=link,
            read_result=lambda reference: link("read_result", {"name": reference}).result(),
            may_read=lambda path: link("may_read", {"name": str(path)}).result(),
        )


async def invoke(function: Any, /, *arguments: Any, **keywords: Any) -> Any:
    """Call an async function here, or a plain one in a thread, which a cancellation waits for."""
    call: Callable[[], Any] = partial(function, *arguments, **keywords)
    if inspect.iscoroutinefunction(call):
        return _drained(await call())
    work = asyncio.ensure_future(asyncio.to_thread(_in_thread, call))
    try:
        value = await asyncio.shield(work)
    except asyncio.CancelledError:
        await asyncio.wait([work])
        raise
    return _drained(await value) if inspect.isawaitable(value) else value


def _in_thread(call: Callable[[], Any]) -> Any:
    try:
        return _drained(call())
    except (SystemExit, KeyboardInterrupt, StopIteration) as error:  # A task cannot carry these.
        raise RuntimeError(repr(error)) from error


def _drained(value: Any) -> Any:
    return list(value) if isinstance(value, Iterator) else value


def _dump(value: Any, kind: type[Data]) -> Json:
    if not isinstance(value, kind):
        raise TypeError(f"It returned {type(value).__name__}, not a {kind.__name__}.")
    return value.model_dump(mode="json")


def _result(value: Any) -> Json:
    for kind in _RESULTS:
        if isinstance(value, kind):
            return {kind.__name__: _dump(value, kind)}
    if isinstance(value, list) and value and all(isinstance(each, Passage) for each in value):
        return {"passages": value}
    if isinstance(value, str):
        return {"value": storable(value)}
    try:
        return {"value": from_json(to_json(value, fallback=repr, inf_nan_mode="strings"))}
    except ValueError:  # The call happened, whatever it returned.
        return {"value": storable(repr(value))}


def storable(text: str) -> str:
    """Replace what UTF-8 cannot hold, as in the name of some files."""
    return text.encode(errors="replace").decode()
