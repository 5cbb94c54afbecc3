"""One server over a runtime's life: started when needed, and again after it has gone."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import attrs

from stead.extras import require_extra
from stead.mcp import listing as listings
from stead.mcp.evidence import Evidence
from stead.mcp.grounds import Grounds
from stead.mcp.listing import Listing
from stead.mcp.malware import Finding, look_up
from stead.mcp.servers import Server, check_url
from stead_sdk import SteadError

if TYPE_CHECKING:
    from stead.mcp.connection import Connection

log = logging.getLogger("stead")

LEAST_START = 30
PROBE = 10
"""Seconds in which a server that is running must list its tools, or be started again."""
RETRY = 60
"""Seconds for which the catalogue leaves a server alone after it failed."""


@attrs.define(eq=False)
class Link:
    """Its coroutines run only on the plugin's loop."""

    name: str
    server: Server
    grounds: Grounds
    malware: Finding | None = None
    _found: Callable[[Finding], object] = lambda finding: None
    failure: SteadError | None = None
    _failed: float = 0
    _began: float = 0
    _listing: Listing | None = None
    _stamp: int | None = None
    _cleared: bool = False
    _closed: bool = False
    _connection: "Connection | None" = None
    _opening: "asyncio.Task[Connection | SteadError] | None" = None
    _scope: anyio.CancelScope | None = None

    @property
    def listing(self) -> Listing | None:
        """The latest that is known. Another process may have learnt it."""
        if not (self._connection and self._connection.alive):
            with suppress(OSError):
                if (stamp := self._path.stat().st_mtime_ns) != self._stamp:
                    self._stamp = stamp
                    self._listing = listings.recall(self._path, self.server) or self._listing
        return self._listing

    @property
    def due(self) -> bool:
        """Whether the catalogue should wait for the server before it lists the tools."""
        if self.failure and time.monotonic() - self._failed < RETRY:
            return False
        connection = self._connection
        return bool(connection and connection.alive and connection.changed) or self.listing is None

    async def wait(self, patience: float) -> None:
        """Connect, but wait only until the attempt, whoever began it, is `patience` seconds old."""
        spent = time.monotonic() - self._began if self._opening and not self._opening.done() else 0
        with suppress(SteadError), anyio.move_on_after(patience - spent):  # It is in `failure`.
            await self.connect()

    async def connect(self, *, fresh: bool = False) -> "Connection":
        """Return a connection whose tools are in `listing`. A caller who leaves stops nothing."""
        if self._opening is None or self._opening.done():
            if (found := self._connection) and found.alive and not (fresh or found.stale):
                return found
            self._scope = scope = anyio.CancelScope()
            self._began = time.monotonic()
            self._opening = asyncio.create_task(self._attempt(scope), context=Context())
        if isinstance(outcome := await asyncio.shield(self._opening), SteadError):
            raise SteadError(outcome.message, code=outcome.code, next_step=outcome.next_step)
        return outcome

    async def close(self) -> None:
        """Stop the server for good."""
        self._closed = True
        if self._scope and self._opening:
            self._scope.cancel()
            await asyncio.wait([self._opening])
        if self._connection:
            await self._connection.close()

    @property
    def _path(self) -> Path:
        return listings.cache_path(self.grounds.folder, self.name)

    async def _attempt(self, scope: anyio.CancelScope) -> "Connection | SteadError":
        try:
            with scope:
                if not self._closed:
                    connection = await self._refreshed() or await self._started()
                    self.failure = None
                    return connection
            message = f"The MCP server {self.name} has been removed, changed or closed."
            raise SteadError(message, code="server_unavailable", next_step="Search again.")
        except SteadError as error:
            self.failure, self._failed = error, time.monotonic()
            return error

    async def _refreshed(self) -> "Connection | None":
        if (connection := self._connection) is None:
            return None
        try:
            if connection.alive:
                with anyio.fail_after(PROBE):
                    await self._list(connection)
                return connection
        except Exception as error:  # noqa: BLE001 (a new start will name any lasting cause)
            connection.changed = True
            if connection.calls.open:  # Stopping it would cut those off.
                raise self._unreachable(error, connection.evidence) from None
        await connection.close()
        return None

    async def _started(self) -> "Connection":
        require_extra("mcp", "An MCP server", "mcp")
        server = self.grounds.fill(self.name, self.server)
        await self._vet(server)
        await anyio.to_thread.run_sync(import_module, "stead.mcp.faults")  # It takes a second.
        if server.transport != "stdio":
            return await self._greeted(server, legacy=False)
        # Some older programs stall or exit when they are asked whether they speak 2026.
        legacy = self._listing is not None and self._listing.protocol < "2026"
        began = anyio.current_time()
        try:
            return await self._greeted(server, legacy=legacy)
        except SteadError:
            if anyio.current_time() - began >= self._patience:
                raise
        return await self._greeted(server, legacy=not legacy)

    @property
    def _patience(self) -> float:
        return max(LEAST_START, self.server.timeout / 2)

    async def _greeted(self, server: Server, *, legacy: bool) -> "Connection":
        from stead.mcp.connection import Connection

        self._connection = connection = Connection(self.name, Evidence(), self.grounds.redactor)
        try:
            with anyio.fail_after(self._patience):
                await connection.open(self._transport(server, connection.evidence), legacy=legacy)
                await self._list(connection)
        except Exception as error:  # noqa: BLE001 (the SDK and the server can raise anything)
            failure = self._unreachable(error, connection.evidence)
            await connection.close()
            raise failure from None
        return connection

    def _transport(self, server: Server, evidence: Evidence) -> Any:
        from stead.mcp import oauth, remote, surroundings

        if sys.platform == "win32":
            from stead.mcp.stdio_windows import running
        else:
            from stead.mcp.stdio_posix import running

        if server.transport == "stdio":
            launch = surroundings.prepare(self.name, server, self.grounds)
            return running(launch.argv, launch.environment, launch.folder, evidence)
        check_url(self.name, server.url)
        auth = oauth.authority(self.name, server, self.grounds.tokens(self.name))
        return remote.remote(server, auth, evidence)

    async def _list(self, connection: "Connection") -> None:
        listing = await connection.list_tools(listings.source_of(self.server))
        if listing != self._listing:
            self._listing = listing
            listings.keep(self._path, listing)

    async def _vet(self, server: Server) -> None:
        if self._cleared or server.transport != "stdio":
            return
        if found := await look_up([server.command, *server.args], self.grounds.osv_url):
            self.malware = found = found.over(self.malware)
            self._found(found)
            if found.status == "malware":
                raise found.refusal(self.name)
            if found.status == "not checked":
                words = "The MCP server %s was not checked for malware. %s"
                log.warning(words, self.name, found.detail)
        self._cleared = True

    def _unreachable(self, error: Exception, evidence: Evidence) -> SteadError:
        from stead.mcp.faults import unreachable

        return unreachable(self.name, error, evidence, self.grounds.redactor)
