"""How a job's message reaches a file or a URL. Only its deliveries have these commands."""

import os
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from stead.home import inside_home
from stead_sdk import Footprint, Tool, ToolError, tool

APPEND, POST = "job.append", "job.post"
SECONDS = 30


def _append(path: str, text: str) -> str:
    """Add a job's message to the end of a file."""
    file = Path(os.path.realpath(path))
    if inside_home(file, file.parent) or (file.exists() and not file.is_file()):
        raise ToolError(f"{path} is not an ordinary file outside Stead's own data.")
    try:
        opened = file.open("a+b")
    except OSError as error:
        raise ToolError(f"{path} cannot be written: {error.strerror}.") from error
    with opened:
        opened.seek(0)
        opened.write(_in_the_manner_of(opened.read(4096), text))
        opened.flush()
        os.fsync(opened.fileno())
    return f"Added to {path}."


def _in_the_manner_of(start: bytes, text: str) -> bytes:
    """Keep to a file's line ends and, if it is UTF-16, its encoding."""
    encoding = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(start[:2], "utf-8")
    lines = ("\n" if start else "") + text.replace("\r\n", "\n").rstrip("\n") + "\n"
    crlf = "\r\n".encode(encoding) in start
    return (lines.replace("\n", "\r\n") if crlf else lines).encode(encoding)


async def _post(url: str, message: dict[str, Any]) -> str:
    """Post a job's message to a URL, as JSON."""
    import httpx

    try:
        async with (
            httpx.AsyncClient(timeout=SECONDS) as client,
            client.stream("POST", url, json=message) as response,
        ):
            answer = f"The server answered {response.status_code}."
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
        raise ToolError(f"The server could not be reached: {error!r}.") from error
    if response.is_server_error:
        raise RuntimeError(answer)  # It may have taken the message before it failed.
    if not response.is_success:
        raise ToolError(answer)
    return answer


def _writes(path: str) -> Footprint:
    return Footprint(writes=(path,))


@cache
def delivery_commands() -> Mapping[str, Tool[..., Any]]:
    """Make them, once."""
    return {
        APPEND: tool(_append, name=APPEND, effect="irreversible", footprint=_writes),
        POST: tool(_post, name=POST, effect="irreversible", outbound="url"),
    }
