"""Downloading a skill that a site publishes file by file, under a well-known index."""

import hashlib
import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from stead.skills.document import FILE
from stead.skills.indexes import MAX_INDEX, entries_in, public
from stead.vetting.contents import MAX_BYTES, Contents, Room, is_left_out, is_safe
from stead.vetting.locations import is_protected
from stead.vetting.repositories import SECONDS
from stead.vetting.sources import Quarantined
from stead_sdk import InvalidInput, NotFound, SteadError

_PUBLISHED = re.compile(r"https?://[^?#\s]+/\.well-known/(?:agent-)?skills/([\w-]+)/SKILL\.md")


def is_published(source: object) -> bool:
    """Whether a source is the address of a `SKILL.md` under a well-known index."""
    return isinstance(source, str) and bool(_PUBLISHED.fullmatch(source[:2001]))


def download(url: str, into: Path) -> Quarantined:
    """Copy the files that the index lists into quarantine, checking any digests that it gives."""
    name, deadline = url.split("/")[-2], time.monotonic() + SECONDS
    entries = entries_in(_get(urljoin(url, "../index.json"), MAX_INDEX, deadline))
    if (entry := next((e for e in entries if e.get("name") == name), None)) is None:
        raise NotFound(f"The index beside {public(url)} does not list it.", code="skill_not_found")
    room, files = Room(public(url)), {}
    listed = _files(entry)
    room.take(entries=len(listed))
    for path, digest in listed.items():
        files[path] = data = _get(urljoin(url, quote(path)), MAX_BYTES, deadline)
        room.take(size=len(data))
        if digest and digest != f"sha256:{hashlib.sha256(data).hexdigest()}":
            raise _invalid(f"{path} does not have the digest that the index gives.")
    (contents := Contents(dict(sorted(files.items())))).write(into)
    return Quarantined(folder=into, contents=contents, source=public(url), name=name)


def _files(entry: dict[str, Any]) -> dict[str, Any]:
    """Each path with its digest, if it has one. The format has had three forms."""
    if not isinstance(listed := entry.get("files"), list):
        return {FILE: entry.get("digest")}
    files = {}
    for each in listed:
        path, digest = (
            (each.get("path"), each.get("digest")) if isinstance(each, dict) else (each, None)
        )
        if not (isinstance(path, str) and is_safe(path)):
            raise _invalid(f"The index lists {path!r:.80}, which is not a path inside the skill.")
        if not is_left_out(path):
            files[path] = digest
    return files


def _get(url: str, limit: int, deadline: float) -> bytes:
    from stead.plugins.fetching import fetch_sync

    _check(url)
    response = fetch_sync(url, seconds=max(deadline - time.monotonic(), 0.01), max_bytes=limit)
    _check(response.url)
    if response.status != 200:
        message = f"{public(url)} answered {response.status}."
        raise SteadError(message, code="download_failed", next_step="Check the address.")
    return response.content


def _check(url: str) -> None:
    try:
        protected = is_protected(urlsplit(url))
    except ValueError:
        raise _invalid("The URL's host is not valid.") from None
    if not protected:
        raise _invalid("Anyone on the way can alter what http:// sends. Use https.")


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_source", next_step="Tell whoever publishes it.")
