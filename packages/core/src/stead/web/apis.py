"""The requests and the answers of each built-in search service."""

import html
import json
import re
from typing import Any

import httpx

from stead.network.exchange import Exchange, MayHaveArrived
from stead.network.guard import Guard
from stead.network.requests import Request, prepare, read_url
from stead.web.engines import KEYS, Engine
from stead_sdk import Response, SearchHit, ToolError
from stead_sdk.data import Json

MAX_ANSWER = 2 << 20

_JSON = {"accept": "application/json"}
_OUT_OF_CREDIT = (402, 432, 433)


def ask_ddgs(query: str, count: int) -> list[SearchHit]:
    """Search through ddgs, which blocks."""
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException, RatelimitException

    try:
        found = DDGS().text(query, max_results=count)
    except RatelimitException as error:
        raise _limited("ddgs", "") from error
    except DDGSException as error:
        if str(error) == "No results found.":
            return []
        raise ToolError(
            f"ddgs got no answer from any search engine: {error!s:.300}", code="search_failed"
        ) from error
    return _hits(found, url="href", snippet="body")


async def ask_searxng(engine: Engine, query: str, count: int) -> list[SearchHit]:
    """SearXNG takes no count. It answers 403 to a format that is not switched on."""
    url = _endpoint(engine, "/search").copy_merge_params({"q": query, "format": "json"})
    response = await _send(engine, prepare(str(url), headers=_JSON))
    if response.status == 403:
        raise ToolError(
            "SearXNG refused the search (HTTP 403), as it does while its JSON format is off. "
            "Add `json` to `search.formats` in its settings.yml.",
            code="search_json_off",
        )
    answer = _parse(engine, response)
    hits = _hits(answer.get("results"), snippet="content")
    if not hits and (silent := answer.get("unresponsive_engines")):
        message = f"SearXNG found nothing, and these engines did not answer it: {silent!s:.300}"
        raise ToolError(message, code="search_failed")
    return hits


async def ask_brave(engine: Engine, query: str, count: int) -> list[SearchHit]:
    """Brave leaves `web` out when it finds nothing, and its texts are HTML."""
    url = _endpoint(engine, "/res/v1/web/search").copy_merge_params({"q": query, "count": count})
    request = prepare(str(url), headers=_JSON | {"x-subscription-token": engine.key})
    answer = _parse(engine, await _send(engine, request))
    web = answer.get("web") or ({"results": []} if answer.get("type") == "search" else None)
    return [
        each.model_copy(update={"title": _plain(each.title), "snippet": _plain(each.snippet)})
        for each in _hits(web.get("results") if isinstance(web, dict) else None, "description")
    ]


async def ask_tavily(engine: Engine, query: str, count: int) -> list[SearchHit]:
    """Tavily's search is a POST that changes nothing."""
    headers = _JSON | {"authorization": f"Bearer {engine.key}"}
    body = {"query": query, "max_results": count}
    request = prepare(str(_endpoint(engine, "/search")), "POST", headers, json=body)
    return _hits(_parse(engine, await _send(engine, request)).get("results"), snippet="content")


def _endpoint(engine: Engine, path: str) -> httpx.URL:
    """People give the site, the API's base or the whole endpoint."""
    url = read_url(engine.url)
    given = url.path.rstrip("/")
    shared = next(path[:n] for n in range(len(path), -1, -1) if _ends(given, path, n))
    return url.copy_with(path=given.removesuffix(shared) + path)


def _ends(given: str, path: str, length: int) -> bool:
    return path[length : length + 1] in ("", "/") and given.endswith(path[:length])


async def _send(engine: Engine, request: Request) -> Response:
    # The user named this service, so it may be on their own network. Where it redirects may not.
    guard = Guard([request.host])
    try:
        return await Exchange(guard, max_bytes=MAX_ANSWER).send(request)
    except (ToolError, MayHaveArrived) as error:
        message = f"The search with {engine.name} failed. {error.message}"
        raise ToolError(message, code="search_failed") from error


def _parse(engine: Engine, response: Response) -> Json:
    name, status, text = engine.name, response.status, response.content.decode(errors="replace")
    if status == 401 or (status == 422 and "SUBSCRIPTION_TOKEN_INVALID" in text):
        fix = f"Run: stead secrets set {KEYS[name]}" if name in KEYS else "Check `web_search_url`."
        message = f"{name} rejected the credentials (HTTP {status}). {fix}"
        raise ToolError(message, code="search_key_rejected")
    if status == 429:
        raise _limited(name, response.headers.get("retry-after", ""))
    if status in _OUT_OF_CREDIT:
        message = f"The plan at {name} is used up (HTTP {status}). Searching again will not help."
        raise ToolError(message, code="search_out_of_credit")
    if not response.ok:
        message = f"{name} answered HTTP {status}: {' '.join(text[:300].split())}"
        raise ToolError(message, code="search_failed")
    try:
        if isinstance(answer := json.loads(text), dict):
            return answer
    except (ValueError, RecursionError):
        pass
    raise _no_results_list()


def _hits(found: Any, snippet: str, url: str = "url") -> list[SearchHit]:
    if not isinstance(found, list):
        raise _no_results_list()
    return [
        SearchHit.model_construct(
            title=str(each.get("title") or ""), url=each[url], snippet=str(each.get(snippet) or "")
        )
        for each in found
        if isinstance(each, dict) and isinstance(each.get(url), str)
    ]


def _plain(text: str) -> str:
    return html.unescape(re.sub(r"</?strong>", "", text))


def _limited(name: str, wait: str) -> ToolError:
    when = f"in {wait} seconds" if re.fullmatch("[0-9]{1,6}", wait) else "later"
    message = f"{name} is limiting searches (HTTP 429). Try again {when}."
    return ToolError(message, code="search_rate_limited")


def _no_results_list() -> ToolError:
    message = "The search service did not answer with JSON results. Check `web_search_url`."
    return ToolError(message, code="search_failed")
