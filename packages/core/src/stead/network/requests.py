"""A checked HTTP request, and what a redirect makes of it."""

import base64
import json as jsonlib
import re
from collections.abc import Mapping
from typing import Any

import attrs
import httpx

from stead.network.bodies import ACCEPTED
from stead.network.places import PORTS
from stead_sdk import ToolError

MAX_URL = 8000
MAX_BODY = 20 << 20
MAX_HEADERS = 64_000

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_VALUE = re.compile(r"[\t\x20-\x7e]*")
_OURS = re.compile(r"host|content-length|transfer-encoding|connection|upgrade|te|expect|proxy-.*")
_HARMLESS = ("accept", "accept-encoding", "accept-language", "content-type", "user-agent")
"""Any other header may hold a key, so it never goes to another origin."""


@attrs.frozen
class Request:
    """Its URL is http or https and holds no password, and its headers are in lower case."""

    method: str
    url: httpx.URL
    headers: Mapping[str, str] = attrs.field(repr=False)
    body: bytes | None = attrs.field(repr=False)

    @property
    def host(self) -> str:
        return self.url.raw_host.decode("ascii")

    @property
    def port(self) -> int:
        return self.url.port or PORTS[self.url.scheme]

    def redirected(self, status: int, location: str) -> "Request":
        """The request that a redirect asks for."""
        url = read_url(location, self.url).copy_with(userinfo=b"")
        method, body, headers = self.method, self.body, dict(self.headers)
        if (status == 303 and method != "HEAD") or (status in (301, 302) and method == "POST"):
            method, body = "GET", None
            headers.pop("content-type", None)
        moved = Request(method, url, headers, body)
        if (url.scheme, moved.host, moved.port) == (self.url.scheme, self.host, self.port):
            return moved
        return attrs.evolve(moved, headers={k: v for k, v in headers.items() if k in _HARMLESS})


def read_url(text: str, base: httpx.URL | None = None) -> httpx.URL:
    """Parse a URL that can be fetched. The error never quotes it, as it may hold a key."""
    if not isinstance(text, str) or len(text) > MAX_URL:
        raise _invalid(f"A URL is text of up to {MAX_URL:,} characters.")
    try:
        url = base.join(text.strip()) if base else httpx.URL(text.strip())
        named = url.host
    except (httpx.InvalidURL, ValueError) as error:
        raise _invalid(f"The URL is not valid: {error!s:.100}") from None
    if url.scheme not in PORTS or not named:
        raise _invalid("Only a URL that starts with http:// or https:// and a host can be fetched.")
    if url.port is not None and not 0 < url.port < 65536:
        raise _invalid("The URL's port is not from 1 to 65535.")
    return url


def prepare(
    url: str,
    method: str = "GET",
    headers: Mapping[str, str] | None = None,
    body: str | bytes | None = None,
    json: Any = None,
) -> Request:
    """Check the parts of a request."""
    parsed = read_url(url)
    if not (isinstance(method, str) and re.fullmatch("(?i)(?!connect$|trace$)[a-z]{1,20}", method)):
        raise _invalid(f"{method!r:.40} is not a method that can be sent, as GET and POST are.")
    sent = {"user-agent": "Stead", "accept": "*/*"}
    if parsed.userinfo:
        pair = f"{parsed.username}:{parsed.password}".encode()
        sent["authorization"] = f"Basic {base64.b64encode(pair).decode()}"
    if json is not None:
        sent["content-type"] = "application/json"
    sent |= _headers(headers or {}) | {"accept-encoding": ACCEPTED}
    return Request(method.upper(), parsed.copy_with(userinfo=b""), sent, _content(body, json))


def _headers(given: Mapping[str, str]) -> dict[str, str]:
    if not isinstance(given, Mapping):
        raise _invalid("The headers must be a mapping of names to text.")
    for name, value in given.items():
        if not (isinstance(name, str) and _TOKEN.fullmatch(name)):
            raise _invalid(f"{name!r:.40} is not the name of a header.")
        if _OURS.fullmatch(name.lower()):
            raise _invalid(f"The header {name:.40} cannot be set.")
        if not (isinstance(value, str) and _VALUE.fullmatch(value)):
            raise _invalid(f"The header {name:.40} must be one line of ASCII text.")
    if sum(len(name) + len(value) for name, value in given.items()) > MAX_HEADERS:
        raise _invalid(f"The headers are over the limit of {MAX_HEADERS:,} characters.")
    return {name.lower(): value.strip() for name, value in given.items()}


def _content(body: str | bytes | None, json: Any) -> bytes | None:
    if body is not None and json is not None:
        raise _invalid("Give body or json, not both.")
    try:
        body = body if json is None else jsonlib.dumps(json, allow_nan=False)
        content = body.encode() if isinstance(body, str) else body
    except (TypeError, ValueError, RecursionError) as error:
        raise _invalid(f"The body cannot be encoded: {type(error).__name__}.") from None
    if content is not None and not (isinstance(content, bytes) and len(content) <= MAX_BODY):
        raise _invalid(f"A body is text or bytes, of up to {MAX_BODY:,} bytes.")
    return content


def _invalid(message: str) -> ToolError:
    return ToolError(message, code="invalid_request", next_step="Correct it and try again.")
