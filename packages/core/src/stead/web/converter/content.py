"""Telling a page's content from what surrounds it.

trafilatura's own output loses tables, code and short lines. So it only votes on which parts of
the page matter, and those are kept whole.
"""

from collections import Counter

from bs4 import BeautifulSoup, Tag

SHORT = 500
"""With fewer letters than this left, nothing is taken away."""
MAX_EXTRACTED = 1_000_000
_WINDOW = 20

_AROUND = "nav, [role=navigation], [role=banner], [role=contentinfo], [role=search]"
_AROUND_IF_OUTSIDE = "header, footer, aside, [role=complementary]"
_KEPT = ("table", "pre", "h1")


def keep_main_content(soup: BeautifulSoup, html: str) -> bool:
    """Take menus, banners and footers out of a page, and say whether there were any."""
    if soup.body is None or (total := _letters(soup.body)) < SHORT:
        return False
    outside = (e for e in soup.select(_AROUND_IF_OUTSIDE) if not _is_in_content(e))
    around = [*soup.select(_AROUND), *outside]
    if len(html) <= MAX_EXTRACTED:
        around += _outvoted(soup.body, html)
    chosen = {id(each): each for each in around if each.name not in ("html", "body", *_KEPT)}
    chosen = {key: each for key, each in chosen.items() if not each.find((*_KEPT, "main"))}
    outermost = [e for e in chosen.values() if not any(id(up) in chosen for up in e.parents)]
    dropped = sum(map(_letters, outermost))
    if not dropped or total - dropped < SHORT:
        return False
    for each in outermost:
        each.extract()
    return True


def _is_in_content(tag: Tag) -> bool:
    return any(
        each.name in ("main", "article", "section") or each.get("role") == "main"
        for each in tag.parents
    )


def _outvoted(body: Tag, html: str) -> list[Tag]:
    """Walk down to the content, and list what stands beside the way and holds none of it."""
    votes = _votes(body, html)
    prose = _letters(body) - _linked(body)
    if votes[id(body)] < max(SHORT, prose / 3) or prose < _letters(body) / 4:
        return []  # A list of links, or a page that trafilatura did not understand.
    beside: list[Tag] = []
    node = body
    while node.name not in ("main", "article", *_KEPT) and node.get("role") != "main":
        children = [each for each in node.children if isinstance(each, Tag)]
        best = max(children, key=lambda each: votes[id(each)], default=None)
        if best is None or best.name == "p" or votes[id(best)] < 0.9 * votes[id(body)]:
            break
        beside += [each for each in children if not votes[id(each)] and _is_clutter(each)]
        node = best
    return beside


def _is_clutter(tag: Tag) -> bool:
    """A short line, such as a price or a date, is too short to have been voted on."""
    if tag.name in ("p", "article", "h2", "h3"):
        return False
    letters = _letters(tag)
    return letters > 100 or _linked(tag) > letters / 2


def _votes(body: Tag, html: str) -> Counter[int]:
    """Count, for each element, the letters in it that trafilatura takes for content."""
    from trafilatura import extract

    try:
        found = "".join((extract(html, fast=True, favor_recall=True) or "").split())
    except Exception:  # noqa: BLE001 (with no votes, the page is kept whole)
        found = ""
    windows = {found[at : at + _WINDOW] for at in range(len(found))}
    votes: Counter[int] = Counter()
    for string in body.strings:
        letters = "".join(string.split())
        if len(letters) >= _WINDOW and {letters[:_WINDOW], letters[-_WINDOW:]} <= windows:
            for each in getattr(string, "parents", ()):
                votes[id(each)] += len(letters)
    return votes


def _letters(tag: Tag) -> int:
    return len("".join(tag.get_text().split()))


def _linked(tag: Tag) -> int:
    return _letters(tag) if tag.name == "a" else sum(map(_letters, tag.find_all("a", href=True)))
