"""Reading a response's body, with a limit on what it inflates to."""

import zlib

import httpx

from stead_sdk import ToolError

ACCEPTED = "gzip, deflate"
_MAX_MEMBERS = 1000


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Return the whole body, decoded. httpx's own decoders inflate without a limit."""
    declared = response.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limit:
        raise _too_large(limit)
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > limit:
            raise _too_large(limit)
    coding = response.headers.get("content-encoding", "").strip().lower()
    if not body or not any(each in coding for each in ("gzip", "deflate", "br", "zstd")):
        return bytes(body)  # Servers also put "none" or a charset in that header.
    if coding not in ("gzip", "x-gzip", "deflate"):
        message = f"The response is compressed as {coding!r:.40}, which was not asked for."
        raise ToolError(message, code="bad_response")
    from anyio.to_thread import run_sync

    return await run_sync(_inflate, bytes(body), limit)


def _inflate(packed: bytes, limit: int) -> bytes:
    # Whatever the header says, servers send gzip, zlib or bare deflate.
    wrapped = packed[:2] == b"\x1f\x8b" or (
        packed[0] & 0x0F == 8 and int.from_bytes(packed[:2]) % 31 == 0
    )
    body = bytearray()
    for _ in range(_MAX_MEMBERS):
        inflater = zlib.decompressobj(47 if wrapped else -15)
        try:
            body += inflater.decompress(packed, limit + 1 - len(body))
        except zlib.error:
            break
        if len(body) > limit:
            raise _too_large(limit)
        if not inflater.eof:
            break
        if not (packed := inflater.unused_data).startswith(b"\x1f\x8b"):
            return bytes(body)
    raise ToolError("The response's compression is damaged or cut short.", code="bad_response")


def _too_large(limit: int) -> ToolError:
    return ToolError(
        f"The response is over the limit of {limit:,} bytes.",
        code="response_too_large",
        next_step="Ask for something smaller.",
    )
