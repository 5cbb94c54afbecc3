"""Canned responses for `Host.fetch`."""

import json as jsonlib
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal
from urllib.parse import parse_qsl, urljoin, urlsplit

import attrs

from stead_sdk.errors import NotPermitted, ToolError
from stead_sdk.http import Response
from stead_sdk.permissions import allows_url

MAX_REDIRECTS = 10
_HARMLESS = ("accept", "accept-language", "content-type", "user-agent")
"""Any other header may hold a key, so it never goes to another origin."""

Reach = Literal["none", "read", "any"]
_reach: ContextVar[Reach] = ContextVar("stead_reach", default="any")


@contextmanager
def reaching(reach: Reach) -> Iterator[None]:
    """Say how much of the network the code inside would have once installed."""
    token = _reach.set(reach)
    try:
        yield
    finally:
        _reach.reset(token)


@attrs.frozen(kw_only=True)
class SentRequest:
    """An HTTP request that the plugin made."""

    method: str
    url: str
    headers: dict[str, str]
    """Those that the plugin set, with their names in lower case."""
    body: bytes

    @property
    def query(self) -> dict[str, str]:
        """The URL's parameters, decoded."""
        return _query(self.url)

    @property
    def json(self) -> Any:
        """The body, parsed."""
        return jsonlib.loads(self.body)


@attrs.define
class _Canned:
    method: str | None
    url: str
    outcome: Response | Exception
    used: bool = False

    def fits(self, request: SentRequest) -> bool:
        same_query = _query(self.url).items() <= request.query.items()
        same_place = _place(self.url) == _place(request.url)
        return self.method in (None, request.method) and same_place and same_query


class FakeNetwork:
    """What `Host.fetch` reaches in a test, as `Harness.network`.

    Attributes:
        requests: All that were sent, oldest first.
    """

    def __init__(self, hosts: Sequence[str] | None) -> None:
        self.requests: list[SentRequest] = []
        self._hosts = hosts
        self._canned: list[_Canned] = []
        self._lock = threading.Lock()

    def reply(
        self,
        url: str,
        *,
        json: Any = None,
        body: str | bytes | None = None,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
        method: str | None = None,
    ) -> None:
        """Answer the requests for a URL that have at least its parameters, by any `method`.

        Replies that fit the same request are used in order, and the last one is repeated.
        """
        content, given = _content(headers, body, json)
        response = Response(url=url, status=status, headers=given, content=content)
        self._canned.append(_Canned(method and method.upper(), url, response))

    def fail(self, url: str, error: Exception | None = None) -> None:
        """Have a request raise. The default is the `ToolError` of a server that is down."""
        down = ToolError(f"{urlsplit(url).hostname} could not be reached.", code="host_unreachable")
        self._canned.append(_Canned(None, url, error or down))

    def _fetch(
        self, url: str, method: str, headers: Mapping[str, str] | None, body: Any, json: Any
    ) -> Response:
        content, given = _content(headers, body, json)
        request = SentRequest(method=method.upper(), url=url, headers=given, body=content)
        if self._hosts is not None:
            _check_reach(request.method)
        for _ in range(MAX_REDIRECTS + 1):
            response = self._hop(request)
            if response.status not in (301, 302, 303, 307, 308) or not (
                location := response.headers.get("location")
            ):
                return response
            request = _redirected(request, response.status, urljoin(request.url, location))
        raise ToolError(
            f"{url} redirects more than {MAX_REDIRECTS} times.", code="too_many_redirects"
        )

    def _hop(self, request: SentRequest) -> Response:
        parts = urlsplit(request.url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise _invalid(f"{request.url!r:.200} is not an http or https URL.")
        for name, value in request.headers.items():
            if not (isinstance(value, str) and re.fullmatch(r"[\t -~]*", value)):
                raise _invalid(f"The header {name} must be one line of ASCII text.")
        if self._hosts is not None and not allows_url(self._hosts, request.url):
            raise NotPermitted(f"{parts.netloc} is not among the plugin's permissions.hosts.")
        with self._lock:
            self.requests.append(request)
            if not (fitting := [each for each in self._canned if each.fits(request)]):
                known = ", ".join(dict.fromkeys(each.url for each in self._canned)) or "none"
                raise AssertionError(
                    f"The test has no reply for {request.method} {request.url}. "
                    f"Add one with network.reply(). It has: {known}."
                )
            canned = next((each for each in fitting if not each.used), fitting[-1])
            canned.used = True
        if isinstance(canned.outcome, Exception):
            raise canned.outcome
        return canned.outcome.model_copy(update={"url": request.url})


def _check_reach(method: str) -> None:
    if _reach.get() == "none":
        raise NotPermitted(
            "The plugin has no network here.",
            next_step="Fetch from a tool, or from a model, search, trigger or channel.",
        )
    if _reach.get() == "read" and method not in ("GET", "HEAD"):
        raise NotPermitted(
            f"A call that only reads may GET or HEAD, and not {method}.",
            next_step="Declare a graver effect for the tool.",
        )


def _content(headers: Mapping[str, str] | None, body: Any, json: Any) -> tuple[bytes, Any]:
    given = {name.lower(): value for name, value in (headers or {}).items()}
    if json is None:
        return body.encode() if isinstance(body, str) else body or b"", given
    if body is not None:
        raise _invalid("Give body or json, not both.")
    return jsonlib.dumps(json).encode(), {"content-type": "application/json"} | given


def _redirected(request: SentRequest, status: int, url: str) -> SentRequest:
    if _place(url)[:2] != _place(request.url)[:2]:
        kept = {name: value for name, value in request.headers.items() if name in _HARMLESS}
        request = attrs.evolve(request, headers=kept)
    if (status == 303 and request.method != "HEAD") or (status < 303 and request.method == "POST"):
        return attrs.evolve(request, url=url, method="GET", body=b"")
    return attrs.evolve(request, url=url)


def _invalid(message: str) -> ToolError:
    return ToolError(message, code="invalid_request", next_step="Correct it and try again.")


def _place(url: str) -> tuple[str, str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.lower(), parts.path or "/"


def _query(url: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
