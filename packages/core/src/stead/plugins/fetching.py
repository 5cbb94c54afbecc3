"""What is behind `Host.fetch`."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import anyio

from stead.network.exchange import MAX_BYTES, SECONDS, Exchange
from stead.network.guard import Guard
from stead.network.requests import prepare
from stead_sdk import Response


async def fetch(
    url: str,
    *,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | bytes | None = None,
    json: Any = None,
    guard: Guard | None = None,
    seconds: float = SECONDS,
    max_bytes: int = MAX_BYTES,
) -> Response:
    """Make a request and follow its redirects. Any status is returned.

    Every hop passes `guard`. With none, the caller is the user's own code and may go anywhere.

    Raises:
        ToolError: Nothing was sent, or only a GET or a HEAD.
        MayHaveArrived: Any other request failed after it was sent.
    """
    request = prepare(url, method, headers, body, json)
    return await Exchange(guard or Guard.unrestricted(), seconds, max_bytes).send(request)


def fetch_sync(url: str, **options: Any) -> Response:
    """The twin of `fetch`."""
    call = partial(fetch, url, **options)
    # This thread may be running a loop, or have the context of one, as a tool's thread does.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(anyio.run, call).result()
