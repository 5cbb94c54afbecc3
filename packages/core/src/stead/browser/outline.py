"""A page's accessibility tree as lines of text."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import attrs

from stead_sdk.data import Json

MAX_LINK = 500
FIELDS = ("textbox", "searchbox", "combobox", "listbox", "spinbutton", "slider")
BOXES = ("checkbox", "radio", "switch")
_STATES = ("level", "checked", "pressed", "selected", "expanded", "disabled", "invalid")
_ITEMS = ("row", "listitem")

Nodes = Sequence[Json | str]


@attrs.frozen
class Element:
    """What the model was shown of an element. If any of it changes, it is another element."""

    key: str
    """Playwright's ref, or for a box that has none, its place among those of its name."""
    document: int
    """Playwright numbers afresh in each document of a frame."""
    role: str
    name: str
    link: str | None
    item: int
    """A hash of its row's words, since pages reuse a row's nodes for other data."""


def walk(nodes: Nodes, *, frames: bool = True) -> Iterator[Json]:
    """Yield every node, in the order of the page, with those inside `frames` or without."""
    for node in nodes:
        if not isinstance(node, str):
            yield node
            if frames or node["role"] != "iframe":
                yield from walk(node.get("children", ()), frames=frames)


def texts(nodes: Nodes) -> Iterator[str]:
    """Yield all that can be read."""
    for node in nodes:
        if isinstance(node, str):
            yield node
        else:
            yield from filter(None, (node.get("name"), node.get("text")))
            yield from texts(node.get("children", ()))


def elements_in(nodes: Nodes, item: int = 0) -> Iterator[Element]:
    """Yield all that can be acted on."""
    for node in nodes:
        if not isinstance(node, str):
            within = hash(" ".join(_words([node]))) if node["role"] in _ITEMS else item
            if key := node.get("ref"):
                name = node.get("name") or ("" if node["role"] in FIELDS else node.get("text", ""))
                yield Element(key, node["document"], node["role"], name, node.get("url"), within)
            yield from elements_in(node.get("children", ()), within)


def render(nodes: Nodes, ref_of: Callable[[str], str], depth: int = 0) -> Iterator[str]:
    """Yield a line for each node. Text is neither cut nor escaped, so that secrets stay whole."""
    for node in nodes:
        if isinstance(node, str):
            yield f"{'  ' * depth}- text: {node}"
        elif _is_wrapper(node):
            yield from render(node["children"], ref_of, depth)
        else:
            yield f"{'  ' * depth}- {_line(node, ref_of)}"
            yield from render(node.get("children", ()), ref_of, depth + 1)


def changes(before: str, after: str) -> str:
    """The lines that went and came, or all of `after` if that is no longer to read."""
    old, new = Counter(before.split("\n")), Counter(after.split("\n"))
    lines = [f"gone: {each.lstrip('- ')}" for each in (old - new).elements()]
    lines += [f"new: {each.lstrip('- ')}" for each in (new - old).elements()]
    if before == after:
        return "Nothing on the page has changed."
    told = "\n".join(["What changed (other refs still hold):", *lines])
    return told if lines and len(told) < len(after) / 2 else after


def _is_wrapper(node: Json) -> bool:
    plain = node["role"] in ("generic", "rowgroup") and not node.get("name")
    return plain and "children" in node and "cursor" not in node


def _line(node: Json, ref_of: Callable[[str], str]) -> str:
    words = [node["role"]]
    if name := node.get("name"):
        words.append(f'"{name}"')
    states = filter(node.get, _STATES)
    words += (f"[{each}]" if node[each] is True else f"[{each}={node[each]}]" for each in states)
    if key := node.get("ref"):
        words.append(f"[ref={ref_of(key)}]")
    if placeholder := node.get("placeholder"):
        words.append(f'[placeholder="{placeholder}"]')
    if 0 < len(link := node.get("url") or "") <= MAX_LINK:
        words.append(f"-> {link}")
    line = " ".join(words) + (f": {node['text']}" if node.get("text") else "")
    return " ".join(line.splitlines())


def _words(nodes: Nodes) -> Iterator[str]:
    """What is written there, leaving out what filling it in would change."""
    for node in nodes:
        if isinstance(node, str):
            yield node
        elif node["role"] not in FIELDS:
            inner = node.get("children")
            yield from _words(inner) if inner else (node.get("name", ""), node.get("text", ""))
