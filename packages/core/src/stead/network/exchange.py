"""Sending a request to addresses that the guard has checked, hop by hop."""

import functools
import os
import ssl
from collections.abc import Awaitable, Callable

import anyio
import attrs
import httpx
from anyio.to_thread import run_sync

from stead.network.bodies import read_body
from stead.network.guard import Guard
from stead.network.requests import Request
from stead_sdk import Response, SteadError, ToolError

MAX_BYTES = 20 << 20
MAX_REDIRECTS = 10
SECONDS = 60
CONNECT_SECONDS = 10
MAX_ADDRESSES = 4

_REDIRECTS = (301, 302, 303, 307, 308)
_PROXIES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
_AS_BYTES = "latin-1"
"""A cookie goes back as it came, whatever its encoding."""


class MayHaveArrived(SteadError):
    """A request that changes things failed after it was sent. It is no `ToolError`."""

    code = "request_unknown"
    next_step = "Find out whether the server acted on it before you send it again."


@attrs.define
class Exchange:
    """One request and its redirects. Connections are direct: a proxy would do its own look-up."""

    guard: Guard
    seconds: float = SECONDS
    max_bytes: int = MAX_BYTES
    follows: Callable[[Request], Awaitable[bool]] | None = None
    """Where it says no, the redirect itself is the response."""
    _cookies: httpx.Cookies = attrs.field(factory=httpx.Cookies, init=False)
    _sent: Request | None = attrs.field(default=None, init=False)
    """The first request that may have changed something."""

    async def send(self, request: Request) -> Response:
        """Return the last response, whatever its status."""
        try:
            with anyio.move_on_after(self.seconds):
                return await self._follow(request)
            message = f"{request.host} did not finish answering in {self.seconds:g} seconds."
            raise ToolError(message, code="request_timeout")
        except ToolError as error:
            if (sent := self._sent) is None:
                raise
            message = f"The {sent.method} to {sent.host} may have arrived. {error.message}"
            raise MayHaveArrived(message) from error

    async def _follow(self, request: Request) -> Response:
        response = await self._hop(request)
        for _ in range(MAX_REDIRECTS):
            if not is_redirect(response):
                return response
            try:
                request = request.redirected(response.status, response.headers["location"])
                if self.follows and not await self.follows(request):
                    return response
                response = await self._hop(request)
            except ToolError as error:
                message = f"It was redirected. {error.message}"
                raise type(error)(message, code=error.code, next_step=error.next_step) from error
        if not is_redirect(response):
            return response
        message = f"It was redirected more than {MAX_REDIRECTS} times."
        raise ToolError(message, code="too_many_redirects")

    async def _hop(self, request: Request) -> Response:
        addresses = await self.guard.check_async(request.host, request.port)
        context = await run_sync(_tls, request.url.scheme == "https")
        fault: Exception | None = None
        for address in _both_families_first(addresses)[:MAX_ADDRESSES]:
            before = self._sent
            if request.method not in ("GET", "HEAD"):
                self._sent = before or request
            try:
                return await self._at(address, request, context)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                self._sent, fault = before, error
            except (httpx.HTTPError, OSError) as error:
                message = f"The answer of {request.host} broke off: {_cause(error)}"
                raise ToolError(message, code="bad_response") from error
        raise _unreachable(request, fault)

    async def _at(self, address: str, request: Request, context: ssl.SSLContext) -> Response:
        named = httpx.Request(request.method, request.url, headers=request.headers)
        named.headers.encoding = _AS_BYTES
        self._cookies.set_cookie_header(named)
        named.headers.pop("content-length", None)
        pinned = httpx.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=named.headers,
            content=request.body,
            extensions={
                "sni_hostname": request.host.removesuffix("."),
                "timeout": {"connect": CONNECT_SECONDS},
            },
        )
        async with httpx.AsyncHTTPTransport(verify=context) as transport:
            answer = await transport.handle_async_request(pinned)
            head = Response(
                url=str(request.url),
                status=answer.status_code,
                headers=dict(answer.headers),
                content=b"",
            )
            answer.request, answer.headers.encoding = named, _AS_BYTES
            self._cookies.extract_cookies(answer)
            if is_redirect(head) or request.method == "HEAD":
                return head
            return head.model_copy(update={"content": await read_body(answer, self.max_bytes)})


def is_redirect(response: Response) -> bool:
    """Whether a response points to another URL."""
    return response.status in _REDIRECTS and "location" in response.headers


def _both_families_first(addresses: tuple[str, ...]) -> list[str]:
    """A broken route for IPv6 must not use up every try."""
    other = [each for each in addresses if (":" in each) != (":" in addresses[0])]
    return [*dict.fromkeys([addresses[0], *other[:1], *addresses])]


def _tls(secure: bool) -> ssl.SSLContext:
    if not secure:
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return _trusting(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@functools.lru_cache(maxsize=1)
def _trusting(file: str | None, folder: str | None) -> ssl.SSLContext:
    """httpx reads both variables itself. They are the cache's key."""
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        message = f"The certificates in {file or folder} cannot be loaded: {error}"
        next_step = "Correct SSL_CERT_FILE or SSL_CERT_DIR."
        raise ToolError(message, code="host_unreachable", next_step=next_step) from error


def _unreachable(request: Request, fault: Exception | None) -> ToolError:
    message = f"Could not connect to {request.host} on port {request.port}: {_cause(fault)}"
    if any(os.environ.get(name) or os.environ.get(name.lower()) for name in _PROXIES):
        message += " The proxy in the environment is not used for this."
    return ToolError(message, code="host_unreachable")


def _cause(error: BaseException | None) -> str:
    words = str(error)[:200].rstrip(".") or type(error).__name__
    return f"{words}."
