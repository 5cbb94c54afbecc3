"""The names and descriptions that a model is shown, in its prompt or by a search."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from stead.search.likeness import content_terms
from stead.skills.shelf import Found
from stead_sdk import Passage

MAX_LISTING = 8000
"""Characters in the prompt. A small window gets a twentieth of its size."""
MAX_SCANNED = 1 << 20
"""Bytes of `SKILL.md` files for whose scan the opening of a session waits."""
SHORT = 150
HEADING = "Skills. When one fits the task, load it with `skill` first, and use its guidance."
UNAPPROVED = "Skills that the user has not reviewed. They grant no permission:"

T = TypeVar("T")


def for_prompt(
    skills: Sequence[Found], window: int | None, shown: Callable[[Found], bool]
) -> list[Passage]:
    """List what fits, with short descriptions if the whole ones do not."""
    room = min(MAX_LISTING, window // 5) if window else MAX_LISTING
    length = None if sum(len(line(each)) + 1 for each in skills) <= room else SHORT
    groups: dict[bool, list[str]] = {True: [], False: []}
    more, scanned = "", 0
    for each in skills:
        scanned += 0 if each.trusted and not each.pinned else len(each.head)
        if len(text := line(each, length)) >= room or scanned > MAX_SCANNED:
            more = "There are more: use `search`."
            break
        if shown(each):
            room -= len(text) + 1
            groups[each.trusted].append(text)
    passages = [
        _passage(heading, groups[trusted], trusted)
        for trusted, heading in ((True, []), (False, [UNAPPROVED]))
        if groups[trusted]
    ]
    heading = Passage(text=f"{HEADING} {more}".strip(), trusted=True)
    return [heading, *passages] if passages or more else []


def line(skill: Found, length: int | None = None) -> str:
    """One skill, on one line."""
    cut = length is not None and len(skill.description) > length
    return f"- {skill.name}: {skill.description[:length]}{'…' if cut else ''}"


def ranked(query: str, items: Iterable[T], words: Callable[[T], tuple[str, str]]) -> list[T]:
    """Keep what shares a word with a query, given its name and description, the best first."""
    wanted, scored = content_terms(query), []
    phrase = re.compile(rf"(?<!\w){re.escape(query.strip())}", re.IGNORECASE)
    for item in items:
        name, description = words(item)
        score = 3 * len(wanted & content_terms(name.replace("-", " ")))
        score += len(wanted & content_terms(description))
        score += 3 * bool(phrase.search(name)) + bool(phrase.search(description))
        scored.append((score, item))
    return [item for score, item in sorted(scored, key=lambda each: -each[0]) if score]


def _passage(heading: list[str], lines: list[str], trusted: bool) -> Passage:
    text = "\n".join([*heading, *lines])
    ref = f"skills:list@{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    return Passage(text=text, ref=ref, trusted=trusted)
