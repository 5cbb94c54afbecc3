"""The servers of one runtime, as tools behind search, describe and call."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
import attrs

from stead.mcp.entries import Entry
from stead.mcp.grounds import Grounds
from stead.mcp.link import Link
from stead.mcp.malware import Finding
from stead.mcp.servers import Server
from stead.mcp.tools import Maker
from stead.runtime.portal import Portal
from stead_sdk import SteadError, Tool

PATIENCE = 20
"""Seconds that a search waits for a server, which then goes on starting."""


@attrs.define(eq=False)
class Catalogue:
    """Connections live on a loop of its own, so that they serve callers on any other."""

    _grounds: Grounds
    _entries: Callable[[], Mapping[str, Entry]]
    _found: Callable[[str, Server, Finding], object]
    _saved: bool
    _portal: Portal = attrs.Factory(Portal)
    _makers: dict[str, Maker] = attrs.Factory(dict)
    _lock: threading.Lock = attrs.Factory(threading.Lock)
    _used: bool = False

    async def tools(self) -> list[Tool[..., Any]]:
        """List what is on offer. Only a server whose tools are not known is started for it."""
        entries = {name: e for name, e in self._entries().items() if not e.server.disabled}
        makers, gone = self._reconcile(entries)
        due = [maker.link for maker in makers if maker.link.due]
        if due or (gone and self._used):
            await self._run(partial(_tend, due, gone))
        return [each for maker in makers for each in maker.tools(entries[maker.link.name].ratings)]

    def close(self) -> None:
        """Stop every server."""
        if self._used:
            with suppress(SteadError):  # At exit, or in a fork, the loop has gone already.
                self._portal.call(partial(_tend, [], [m.link for m in self._makers.values()]))
        self._portal.close()

    def _reconcile(self, entries: Mapping[str, Entry]) -> tuple[list[Maker], list[Link]]:
        with self._lock:
            old, makers = dict(self._makers), {}
            for name, entry in entries.items():
                if name in old and old[name].link.server == entry.server:
                    makers[name] = old.pop(name)
                    continue
                found = partial(self._found, name, entry.server)
                link = Link(name, entry.server, self._grounds, entry.malware, found)
                current = partial(self._current, name)
                makers[name] = Maker(link, self._run, current, self._saved)
            self._makers = makers
        return [*makers.values()], [maker.link for maker in old.values()]

    def _current(self, name: str) -> Entry | None:
        return self._entries().get(name)

    async def _run(self, work: Callable[[], Awaitable[Any]]) -> Any:
        self._used = True
        with self._portal.running(work) as future:
            return await asyncio.wrap_future(future)


async def _tend(due: list[Link], gone: list[Link]) -> None:
    async with anyio.create_task_group() as tasks:
        for link in gone:
            tasks.start_soon(link.close)
        for link in due:
            tasks.start_soon(link.wait, PATIENCE)
