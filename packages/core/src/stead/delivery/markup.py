"""HTML in which text cannot become markup: only what `tag` made goes in unescaped."""

import html
import re
from collections.abc import Iterable

_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


class Html(str):
    """Markup that is safe as it is."""

    __slots__ = ()


Content = str | Iterable["Content"] | None


def tag(name: str, *content: Content, **attributes: str | None) -> Html:
    """Make an element. An attribute's name loses a closing underscore."""
    given = (
        f' {key.rstrip("_")}="{html.escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "\n" if name in ("section", "tr", "li", "article", "div") else ""
    return Html(f"<{name}{''.join(given)}>{_flatten(content)}</{name}>{end}")


def table(headings: Iterable[str], rows: Iterable[Html]) -> Html:
    """Make a table that scrolls sideways on a narrow screen."""
    head = tag("thead", tag("tr", (tag("th", each) for each in headings)))
    return tag("div", tag("table", head, tag("tbody", rows)), class_="wide")


def row(*cells: Content, id_: str | None = None) -> Html:
    """Make a row of a table."""
    return tag("tr", (tag("td", each) for each in cells), id_=id_)


def _flatten(content: Content) -> str:
    if content is None or isinstance(content, Html):
        return content or ""
    if isinstance(content, str):
        # What could reorder or hide a line is spelt out.
        text = _UNSEEN.sub(lambda c: ascii(c[0])[1:-1], content.replace("\r\n", "\n"))
        return html.escape(text, quote=False)
    return "".join(map(_flatten, content))
