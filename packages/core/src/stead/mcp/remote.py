"""A server at a URL."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from stead.mcp.calls import note_status
from stead.mcp.evidence import MAX_MESSAGE, TOO_LONG, Evidence
from stead.mcp.servers import Server


def has_credentials(server: Server) -> bool:
    """Whether its own settings say who the user is, so that OAuth must stay out of the way."""
    return "@" in urlsplit(server.url).netloc or "authorization" in map(str.lower, server.headers)


@asynccontextmanager
async def remote(
    server: Server, auth: httpx2.Auth | None, evidence: Evidence
) -> AsyncIterator[Any]:
    """Yield the streams of a server's messages."""
    for key, value in server.headers.items():
        if not (value.isascii() and value.strip().isprintable()):
            raise OSError(f"its header {key} is not one line of ASCII")

    async def inspect(response: httpx2.Response) -> None:
        if response.request.method == "POST" or server.transport == "sse":
            note_status(response.status_code)
            failed = response.status_code >= 400
            evidence.cause = f"answered HTTP {response.status_code}" if failed else ""
        streamed = response.headers.get("content-type", "").startswith("text/event-stream")
        if not streamed and isinstance(response.stream, httpx2.AsyncByteStream):
            response.stream = _Limited(response.stream, evidence)

    def client(headers: Any = None, timeout: Any = None, auth: Any = auth) -> httpx2.AsyncClient:
        given = {key: value.strip() for key, value in server.headers.items()}
        made = httpx2.AsyncClient(
            headers=given,
            auth=auth,
            timeout=httpx2.Timeout(15, read=None),  # A call has a clock of its own.
            event_hooks={"response": [inspect]},
        )
        made.headers["Accept-Encoding"] = "identity"  # So that the limit is on the real size.
        return made

    if server.transport == "sse":
        async with sse_client(
            server.url, httpx_client_factory=client, auth=auth, max_sse_event_size=MAX_MESSAGE
        ) as streams:
            yield streams
        return
    async with (
        client() as http,
        streamable_http_client(
            server.url,
            http_client=http,
            max_sse_event_size=MAX_MESSAGE,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


class _Limited(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, evidence: Evidence) -> None:
        self._stream, self._evidence = stream, evidence

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_MESSAGE:
                self._evidence.cause = TOO_LONG
                raise httpx2.ReadError(TOO_LONG)
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
