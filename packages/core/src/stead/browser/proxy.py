"""Chromium's only way out. Each connection goes to an address that the guard has just checked."""

import asyncio
import base64
import hmac
import re
import secrets
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from stead.network.guard import Guard
from stead_sdk import ToolError

CONNECT_SECONDS = 10
MAX_ADDRESSES = 4
MAX_CONNECTIONS = 256
MAX_HEAD = 512 * 1024
MAX_FAULTS = 200
PORTAL_CHECK = "connectivitycheck.gstatic.com"
"""Chromium asks it after every TLS error, and has no flag against that."""

_CHALLENGE = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=stead\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)
_HOP = re.compile(rb"(?:connection|keep-alive|proxy-[\w-]+)\s*:", re.IGNORECASE)
_BROKEN = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    """An HTTP proxy on loopback that serves only whoever has its password."""

    def __init__(self, guard: Guard) -> None:
        self.password = secrets.token_urlsafe(24)
        self.faults: dict[tuple[str, int], str] = {}
        """Why a host and port was last not reached. Chromium learns only that it was not."""
        self._guard = guard
        self._server: asyncio.Server | None = None
        self._serving: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Listen, and return the proxy's URL."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0, limit=MAX_HEAD)
        return f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def stop(self) -> None:
        """Stop listening, and end every connection."""
        if self._server:
            self._server.close()
        for task in self._serving:
            task.cancel()
        await asyncio.gather(*self._serving, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._serving) >= MAX_CONNECTIONS:
            writer.close()
            return
        self._serving.add(task := asyncio.create_task(self._serve(reader, writer)))
        task.add_done_callback(self._serving.discard)
        task.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(*_BROKEN):
            first, *headers = await asyncio.wait_for(_read_head(reader), 30)
            expected = b"Basic " + base64.b64encode(f"stead:{self.password}".encode())
            if not hmac.compare_digest(_header(headers, b"proxy-authorization"), expected):
                writer.write(_CHALLENGE)
                return
            method, target, version = first.decode("ascii").split(" ")
            parts = urlsplit(f"//{target}" if method == "CONNECT" else target)
            host = parts.hostname
            if parts.scheme not in ("", "http") or not host or host == PORTAL_CHECK:
                return
            if (far := await self._connect(host, parts.port or 80)) is None:
                return
            try:
                if method == "CONNECT":
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    await _tunnel((reader, writer), far)
                else:
                    path = target.removeprefix(f"http://{parts.netloc}")
                    head = [f"{method} {path} {version}".encode(), *headers]
                    await _exchange(head, (reader, writer), far)
            finally:
                far[1].close()

    async def _connect(self, host: str, port: int) -> Streams | None:
        try:
            addresses = await self._guard.check_async(host, port)
        except ToolError as error:
            fault = error.message
        else:
            # A broken route for IPv6 must not use up every try.
            for address in sorted(addresses, key=lambda each: ":" in each)[:MAX_ADDRESSES]:
                with suppress(OSError):
                    opening = asyncio.open_connection(address, port, limit=MAX_HEAD)
                    far = await asyncio.wait_for(opening, CONNECT_SECONDS)
                    self.faults.pop((host, port), None)
                    return far
            fault = f"Could not connect to {host} on port {port}."
        self.faults[host, port] = fault
        if len(self.faults) > MAX_FAULTS:
            del self.faults[next(iter(self.faults))]
        return None


async def _tunnel(near: Streams, far: Streams) -> None:
    await _either(_copy(near[0], far[1]), _copy(far[0], near[1]))


async def _exchange(head: list[bytes], near: Streams, far: Streams) -> None:
    """Pass on one request and no more: Chromium would send the next host's down the same line."""

    async def ask() -> None:
        far[1].write(_closing(head))
        left = int(_header(head[1:], b"content-length") or 0)
        while left > 0 and (chunk := await near[0].read(min(left, 65536))):
            left -= len(chunk)
            far[1].write(chunk)
            await far[1].drain()
        await near[0].read(1)  # It ends when Chromium gives up.

    async def answer() -> None:
        while re.match(rb"\S+ +1", (reply := await _read_head(far[0]))[0]):
            continue
        near[1].write(_closing(reply))
        await _copy(far[0], near[1])

    await _either(ask(), answer())


async def _either(*works: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(each) for each in works]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    while chunk := await source.read(65536):
        sink.write(chunk)
        await sink.drain()


async def _read_head(reader: asyncio.StreamReader) -> list[bytes]:
    lines, size = [], 0
    while line := (await reader.readuntil(b"\n")).rstrip(b"\r\n"):
        if (size := size + len(line)) > MAX_HEAD:
            raise ValueError("the head is too long")
        lines.append(line)
    if not lines:
        raise ValueError("the head is empty")
    return lines


def _header(headers: list[bytes], name: bytes) -> bytes:
    pairs = (each.partition(b":") for each in headers)
    return next((value.strip() for key, _, value in pairs if key.lower() == name), b"")


def _closing(head: list[bytes]) -> bytes:
    kept = [each for each in head if not _HOP.match(each)]
    return b"\r\n".join([*kept, b"Connection: close", b"", b""])
