"""HTML as Markdown."""

import re
from html.parser import HTMLParser
from textwrap import indent
from typing import Any
from urllib.parse import urljoin

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from .content import keep_main_content
from .document import Document
from .formulas import spell_out
from .tables import straighten

MAX_TAGS = 200_000
MAX_DEPTH = 200

_UNSEEN = ("script", "style", "template", "svg", "title", "annotation-xml")
_INLINE = re.compile("a|b|i|u|s|em|strong|span|font|code|small|sub|sup|abbr|mark|time")
_BLOCKS = (
    *("address", "aside", "center", "details", "fieldset", "figure", "footer", "form", "header"),
    *("legend", "main", "nav", "noscript", "option", "summary"),
)
_NUMBER = "data-stead-number"
_WITHIN_THE_PAGE = re.compile(r"^#(?![!/])")
_STYLE: dict[str, Any] = {
    "heading_style": "atx",
    "escape_asterisks": False,
    "escape_underscores": False,
    "table_infer_header": True,
    "sub_symbol": "<sub>",
    "sup_symbol": "<sup>",
}


def read_page(html: str, url: str, *, whole: bool) -> Document:
    """Convert a page: all of it, or without its menus where those can be told apart."""
    html = html.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    # Browsers read on past these end tags, and libxml2 does not always.
    html = re.sub(r"(?i)</(?:body|html)\s{0,9}>|^\s*<\?xml[^>]{0,200}>", "", html)
    if html.count("<") > MAX_TAGS:
        return _as_plain_text(html)
    soup = BeautifulSoup(f"<!---->{html}", "lxml")  # Or a page that is only a URL is warned of.
    if _depth(soup) > MAX_DEPTH:
        return _as_plain_text(html)
    titles = (each for each in soup.find_all("title") if not each.find_parent("svg"))
    title = next((each.get_text() for each in titles), "")
    base = soup.find("base", href=True)
    url = (base and _absolute(url, str(base["href"]))) or url
    notes = _forwarding(soup, url)
    spell_out(soup)
    for each in soup.find_all(_UNSEEN):
        each.extract()
    straighten(soup)
    if not whole and keep_main_content(soup, html):
        notes.append("Menus and the like were left out. For those, fetch with whole=true.")
    _prepare(soup, url)
    _number_items(soup)
    text = _Markdown(**_STYLE).convert_soup(soup).strip()
    if len(text) < 200 and (not text or "<script" in html.lower()):
        notes.append("It has little or no text. If scripts fill it in, it needs a browser.")
    return Document(title, text, notes)


class _Markdown(MarkdownConverter):
    def convert_pre(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        if "pre" in parent_tags or not text.strip():
            return text
        classes = " ".join(
            name for each in (el, el.code) if each for name in each.get_attribute_list("class")
        )
        language = re.search(r"\blang(?:uage)?-([\w+#-]{1,30})", classes)
        fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", text))])
        code = text.strip("\n")
        return f"\n\n{fence}{language[1] if language else ''}\n{code}\n{fence}\n\n"

    def convert_td(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        return " " + " ".join(text.split()).replace("|", r"\|") + " |"

    convert_th = convert_td

    def convert_li(self, el: Tag, text: str, parent_tags: set[str]) -> str:
        # markdownify counts the items before each one, which takes a long list half a minute.
        mark = f"{el.get(_NUMBER)}. " if el.has_attr(_NUMBER) else "- "
        return f"{mark}{indent(text.strip(), ' ' * len(mark)).lstrip()}\n" if text.strip() else "\n"


def _number_items(soup: BeautifulSoup) -> None:
    for listed in soup.find_all("ol"):
        items = listed.find_all("li", recursive=False)
        first, step = (len(items), -1) if listed.has_attr("reversed") else (1, 1)
        number = _whole(listed.get("start"), first)
        for item in items:
            number = _whole(item.get("value"), number)
            item[_NUMBER] = str(number)
            number += step


def _whole(given: object, default: int) -> int:
    return int(str(given)) if re.fullmatch("[0-9]{1,9}", str(given)) else default


def _prepare(soup: BeautifulSoup, url: str) -> None:
    for each in soup.find_all("a", href=_WITHIN_THE_PAGE):
        if each.get_text().strip() in ("¶", "#", "§"):
            each.extract()
        del each["href"]
    for each in soup.find_all(True):
        if each.name in _BLOCKS:
            each.name = "div"
        elif each.name in ("iframe", "frame"):
            each.name, each["href"] = "a", each.get("src") or ""
            each.insert(0, "Embedded page")
        elif each.name == "br" and each.find_parent("pre"):
            each.replace_with("\n")
        elif each.name == "img":
            each["src"] = each.get("data-src") or each.get("src") or ""
        each.attrs.pop("title", None)
        for name in {"href", "src", "poster"} & each.attrs.keys():
            each[name] = _absolute(url, str(each[name]))
    for each in soup.find_all("img"):
        if not each["src"] or each.get("alt") == "":  # An empty `alt` marks a decoration.
            each.replace_with(str(each.get("alt", "")))


def _absolute(base: str, link: str) -> str:
    try:
        url = urljoin(base, link.strip()) if link.strip() else ""
    except ValueError:
        return ""
    if len(url) > 4000 or not re.match(r"(?i)https?://|mailto:|tel:|ftp://", url):
        return ""
    return url.replace(" ", "%20")


def _forwarding(soup: BeautifulSoup, url: str) -> list[str]:
    meta = soup.find("meta", attrs={"http-equiv": re.compile("(?i)^refresh$")})
    found = meta and re.search(r"""(?i)url\s?=\s?["']?([^"']+)""", str(meta.get("content")))
    return [f"It forwards to {to}"] if found and (to := _absolute(url, found[1])) else []


def _depth(soup: BeautifulSoup) -> int:
    level: list[Tag] = [soup]
    depth = 0
    while level and depth <= MAX_DEPTH:
        level = [child for each in level for child in each.children if isinstance(child, Tag)]
        depth += 1
    return depth


class _PlainText(HTMLParser):
    """It builds no tree, so neither depth nor size troubles it."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.title: list[str] = []
        self._within = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._within = tag
        if not _INLINE.fullmatch(tag):
            self.parts.append(" | " if tag in ("td", "th") else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._within = ""

    def handle_data(self, data: str) -> None:
        if self._within not in _UNSEEN:
            self.parts.append(data)
        elif self._within == "title" and not self.title:
            self.title.append(data)


def _as_plain_text(html: str) -> Document:
    parser = _PlainText()
    parser.feed(html.replace("<![", "<!"))  # Older parsers raise at a section that they don't know.
    parser.close()
    lines = (line.rstrip() for line in "".join(parser.parts).split("\n"))
    note = "It is too large or too deeply nested for Markdown, so this is its plain text."
    return Document("".join(parser.title), "\n".join(filter(None, lines)), [note])
