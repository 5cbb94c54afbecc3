"""Searching the indexes of skills that the user has chosen."""

import json
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit
from urllib.request import url2pathname

from stead.skills.document import FILE, MAX_DESCRIPTION, one_line, plain_name
from stead.skills.listing import ranked
from stead.skills.reports import Listed, SkillSearch
from stead.workspace.decoding import decode_text
from stead.workspace.disk import read_bytes
from stead_sdk import InvalidInput, SteadError

MAX_INDEX = 5 << 20
MAX_QUERY = 500
MAX_HITS = 50
SECONDS = 15
WELL_KNOWN = "/.well-known/agent-skills/index.json"


def search(query: str, indexes: Sequence[str], profile: Path) -> SkillSearch:
    """Read the indexes side by side. A relative path is taken from the profile's folder."""
    if not isinstance(query, str) or not query.strip() or len(query) > MAX_QUERY:
        raise InvalidInput(f"A query is 1 to {MAX_QUERY} characters.")
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(partial(_read, profile=profile), indexes))
    offered = {(s.name, s.source): s for each in results if isinstance(each, list) for s in each}
    hits = ranked(query, offered.values(), lambda each: (each.name, each.description))
    failed = zip(indexes, results, strict=True)
    return SkillSearch(
        skills=tuple(hits[:MAX_HITS]),
        problems={public(index): each for index, each in failed if isinstance(each, str)},
    )


def entries_in(index: bytes) -> list[dict[str, Any]]:
    """Read an index as far as its entries, or raise `invalid_index`."""
    try:
        document = json.loads(decode_text(index) or "")
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"The index is not JSON: {error}.", code="invalid_index") from None
    entries = document.get("skills") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise InvalidInput("The index has no list named `skills`.", code="invalid_index")
    return [each if isinstance(each, dict) else {} for each in entries]


def _read(index: str, profile: Path) -> list[Listed] | str:
    """Return an index's entries, or why it cannot be read."""
    try:
        data, base = _download(index) if re.match("https?://", index) else _open(index, profile)
        entries = entries_in(data)
    except SteadError as error:
        return public(error.message)
    except OSError as error:
        return f"{error.strerror}."
    except (ValueError, RuntimeError):
        return "It is not a usable path or URL."
    listed = [found for each in entries if (found := _entry(each, base, public(index)))]
    return listed if listed or not entries else "None of its entries has a name and a source."


def _download(url: str) -> tuple[bytes, str]:
    from stead.plugins.fetching import fetch_sync

    url = urljoin(url, WELL_KNOWN) if urlsplit(url).path in ("", "/") else url
    response = fetch_sync(url, seconds=SECONDS, max_bytes=MAX_INDEX)
    if response.status != 200:
        raise SteadError(f"The server answered {response.status}.")
    return response.content, public(url)


def _open(index: str, profile: Path) -> tuple[bytes, Path]:
    name = url2pathname(urlsplit(index).path) if index.startswith("file://") else index
    path = (profile / Path(name).expanduser()).resolve()
    return read_bytes(path, MAX_INDEX), path.parent


def _entry(fields: dict[str, Any], base: str | Path, index: str) -> Listed | None:
    texts = {key: value for key, value in fields.items() if isinstance(value, str)}
    name, source = plain_name(texts.get("name", "")), texts.get("source") or texts.get("url")
    if source is None and "files" in fields:
        source = f"{quote(name)}/{FILE}"  # A well-known index implies the place.
    if not (name and source and source.isprintable() and len(source) <= 2000):
        return None
    if not re.match(r"[\w+.@-]{2,}:", source):
        try:
            source = urljoin(base, source) if isinstance(base, str) else str(base / source)
        except ValueError:
            return None
    description = one_line(texts.get("description", ""), MAX_DESCRIPTION)
    return Listed(name=name, description=description, source=source, index=index)


def public(text: str) -> str:
    """Drop the passwords and queries of the URLs in a text."""
    return re.sub(r"(?i)(https?://)(?:[^/\s]*@)?([^\s?]*)\S*", r"\1\2", text)
