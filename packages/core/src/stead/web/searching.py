"""One search, from the query to what the model reads."""

import inspect
import re
from collections.abc import Sequence

import anyio
from anyio.to_thread import run_sync

from stead.gate.runner import MAX_LINK
from stead.ledger.redaction import storable
from stead.web import apis
from stead.web.engines import Engine
from stead_sdk import SearchHit, SearchResults, ToolError

MAX_QUERY = 1000
SECONDS = 60

_APIS = {"searxng": apis.ask_searxng, "brave": apis.ask_brave, "tavily": apis.ask_tavily}
_LINK = re.compile(r"(?i)https?://[^\x00-\x1f\x7f]+")


async def search(engine: Engine, query: str, count: int) -> SearchResults:
    """Return up to `count` different pages."""
    if not 0 < len(query.strip()) <= MAX_QUERY:
        raise ToolError(f"A query is from 1 to {MAX_QUERY:,} characters.", code="invalid_query")
    with anyio.move_on_after(SECONDS):
        return _present(engine, await _ask(engine, query.strip(), count), count)
    raise ToolError(f"{engine.name} did not answer in {SECONDS} seconds.", code="search_failed")


async def _ask(engine: Engine, query: str, count: int) -> Sequence[SearchHit]:
    if api := _APIS.get(engine.name):
        return await api(engine, query, count)
    provider = apis.ask_ddgs if engine.name == "ddgs" else engine.provider
    given = await run_sync(provider, query, count, abandon_on_cancel=True)
    hits = await given if inspect.isawaitable(given) else given
    if not (isinstance(hits, list | tuple) and all(isinstance(each, SearchHit) for each in hits)):
        message = f"The search {engine.name} did not return a list of SearchHit."
        raise ToolError(message, code="search_failed")
    return hits


def _present(engine: Engine, hits: Sequence[SearchHit], count: int) -> SearchResults:
    pages: dict[str, SearchHit] = {}
    for hit in hits:
        url = storable(hit.url).strip().replace(" ", "%20")
        if len(pages) < count and len(url) <= MAX_LINK and _LINK.fullmatch(url):
            pages.setdefault(url, hit)
    entries = [
        f"{number}. {_line(hit.title, 200)}\n{url}\n{_line(hit.snippet, 500)}".rstrip()
        for number, (url, hit) in enumerate(pages.items(), 1)
    ]
    # ddgs gives the same answer when every engine turns it away.
    doubt = " The search engines may also be refusing ddgs." if engine.name == "ddgs" else ""
    return SearchResults(text="\n\n".join(entries) or f"No results.{doubt}", links=tuple(pages))


def _line(text: str, limit: int) -> str:
    line = " ".join(storable(text[: limit * 10]).split())
    return line if len(line) <= limit else f"{line[:limit]}..."
