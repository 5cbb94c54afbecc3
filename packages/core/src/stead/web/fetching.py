"""One fetch, from the URL to the text and the evidence."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

from anyio.to_thread import run_sync

from stead.network.exchange import Exchange
from stead.network.guard import Guard
from stead.network.requests import prepare
from stead.web.charsets import decode
from stead.web.converting import Converter, Page
from stead.web.formats import Format, identify
from stead.web.redirects import Redirects
from stead_sdk import File, InvalidInput, Response, SearchResults, ToolError, WithFiles

_HEADERS = {
    "user-agent": "Mozilla/5.0 (compatible; Stead)",
    "accept": "text/html, text/markdown, application/xhtml+xml, */*;q=0.8",
}
_ADVICE = {
    401: "The page needs a login.",
    403: "The site may need a login, or refuse programs. A browser may get further.",
    429: "The site is limiting requests.",
}


def saved_guard(allow: Sequence[str]) -> Guard:
    """Make the guard of the profile's setting. A bad entry fails fetches, and nothing else."""
    try:
        return Guard(allow)
    except InvalidInput as error:
        message = f"The `web_allow` setting is not valid. {error.message} {error.next_step}"
        raise ToolError(message, code=error.code) from error


async def fetch_page(
    url: str,
    guard: Guard,
    redirects: Redirects,
    converter: Converter,
    owner: str | None,
    *,
    whole: bool,
) -> WithFiles | SearchResults:
    """Read what is at a URL."""
    exchange = Exchange(guard, follows=lambda request: run_sync(redirects.follows, request))
    response = await exchange.send(prepare(url, headers=_HEADERS))
    if elsewhere := redirects.handed_back():
        return elsewhere
    found, content = identify(response), response.content
    if response.status >= 300:
        raise ToolError(await run_sync(_refusal, response, found), code="http_error")
    if found.kind == "pdf":
        page = await converter.pdf(content, owner)
    elif found.kind == "image":
        page = Page(text=f"An image ({found.media_type}, {len(content):,} bytes).")
    elif found.kind == "other":
        raise ToolError(
            f"It is {found.media_type} ({len(content):,} bytes), which cannot be read. HTML, text, "
            "JSON, XML, PDF, PNG, JPEG, GIF and WebP can.",
            code="unsupported_type",
        )
    else:
        text = await run_sync(decode, content, found.charset, found.kind == "html")
        if found.kind == "text":  # With no heading, so that a script can parse it.
            return _with_evidence(text or "The response is empty.", response, found)
        page = await converter.html(text, response.url, owner, whole=whole)
    heading = [f"Title: {page.title}"] if page.title else []
    heading += [f"URL: {response.url}", *(f"[{note}]" for note in page.notes)]
    return _with_evidence("\n".join([*heading, "", page.text]).rstrip(), response, found)


def _with_evidence(text: str, response: Response, found: Format) -> WithFiles:
    last = unquote(urlsplit(response.url).path.rstrip("/").rpartition("/")[2])
    name = re.sub(r"[^\w.-]+", "_", last)[-100:].lstrip(".") or "page"
    raw = File(name=name, media_type=found.media_type, content=response.content)
    return WithFiles(text=text, files=(raw,))


def _refusal(response: Response, found: Format) -> str:
    status = response.status
    phrase = next((f" {each.phrase}" for each in HTTPStatus if each == status), "")
    words = [f"{response.url} answered HTTP {status}{phrase}.", _ADVICE.get(status, "")]
    if wait := response.headers.get("retry-after"):
        words.append(f"Retry-After: {wait:.40}.")
    if found.kind in ("html", "text"):
        said = decode(response.content[:20_000], found.charset, found.kind == "html")
        if found.kind == "html":
            said = re.sub(r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^>]*>?", " ", said)
        words.append(said.strip() and f"It says: {' '.join(said.split()):.500}")
    return " ".join(filter(None, words))
