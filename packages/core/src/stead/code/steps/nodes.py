"""YAML or JSON as nodes that know their lines, and as plain values."""

import json
import re
from contextlib import suppress
from typing import Any

import attrs
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

MAX_NODES = 100_000
"""With every alias written out."""
MAX_DEPTH = 50

_PLAIN = "plain"
_KNOWN = (_PLAIN, *(f"tag:yaml.org,2002:{each}" for each in ("str", "seq", "map")))
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


class Unreadable(Exception):
    """Nothing after this line can be checked."""

    def __init__(self, line: int, message: str) -> None:
        self.line, self.message = line, message


class _Composer(yaml.composer.Composer, yaml.resolver.BaseResolver):
    """It takes the events of either parser. libyaml's own has no limit to its recursion."""

    def __init__(self, parser: Any) -> None:
        yaml.composer.Composer.__init__(self)
        yaml.resolver.BaseResolver.__init__(self)
        self.check_event, self.peek_event = parser.check_event, parser.peek_event
        self.get_event = parser.get_event

    def compose_scalar_node(self, anchor: Any) -> ScalarNode:
        """YAML would drop a lone `!`, and so turn `! done` into its opposite."""
        tag, node = self.peek_event().tag, super().compose_scalar_node(anchor)
        node.tag = tag or node.tag
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        if kind is ScalarNode and implicit[0]:
            return _PLAIN
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]


@attrs.define
class Faults:
    """All that is wrong with a file."""

    found: list[tuple[int, str]] = attrs.Factory(list)

    def add(self, place: Node | int, message: str) -> None:
        """Note a fault at a node or a line."""
        self.found.append((place if isinstance(place, int) else line_of(place), message))


def line_of(node: Node) -> int:
    """The line on which a node starts."""
    return int(node.start_mark.line) + 1


def compose(text: str, *, is_json: bool) -> Node:
    """Parse one document, of bounded size and depth."""
    try:
        text = _as_yaml(text, is_json=is_json)
        root = _compose(text)
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise Unreadable(line, "It holds a control character.") from None
    except RecursionError:
        raise Unreadable(1, f"It nests more than {MAX_DEPTH} deep.") from None
    if root is None:
        raise Unreadable(1, "It is empty.")
    _check_size(root)
    return root


def entries(node: MappingNode, faults: Faults) -> dict[str, Node]:
    """The values of a mapping by their keys."""
    found: dict[str, Node] = {}
    for key, value in node.value:
        if not isinstance(key, ScalarNode):
            faults.add(key, "A key must be text. A value that starts with { needs quotes.")
        elif key.tag == _PLAIN and key.value == "<<":
            faults.add(key, "Merging with << is not supported. Write the keys out.")
        elif (name := text_of(key)) in found:
            faults.add(key, f"The key {name!r} is there twice.")
        else:
            found[name] = value
    return found


def key_of(node: MappingNode, name: str) -> Node:
    """The node of one of a mapping's keys."""
    keys = (key for key, _ in node.value if isinstance(key, ScalarNode) and text_of(key) == name)
    return next(keys, node)


def text_of(node: ScalarNode) -> str:
    """A scalar as it is written. JSON spells some characters as two escapes, which this joins."""
    return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def value_of(node: Node, faults: Faults) -> Any:
    """Only what JSON would read as a number, a truth or null is one, so `no` and `007` are text."""
    if isinstance(node, MappingNode):
        return {key: value_of(each, faults) for key, each in entries(node, faults).items()}
    if not isinstance(node, ScalarNode):
        return [value_of(each, faults) for each in node.value]
    text = text_of(node)
    if node.tag == _PLAIN and text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return json.loads(text) if node.tag == _PLAIN and _NUMBER.fullmatch(text) else text


def node_at(node: Node, path: tuple[str | int, ...]) -> Node:
    """Follow keys and indexes as far as they lead."""
    for step in path:
        if isinstance(node, MappingNode):
            node = entries(node, Faults()).get(str(step), node)
        elif isinstance(node, SequenceNode) and isinstance(step, int):
            node = node.value[step]
    return node


def _compose(text: str) -> Node | None:
    """libyaml is four times as quick. PyYAML's parser says more of a fault, and takes all JSON."""
    if yaml.__with_libyaml__:
        with suppress(yaml.YAMLError, UnicodeError):
            return _Composer(yaml.CBaseLoader(text)).get_single_node()
    return _Composer(yaml.BaseLoader(text)).get_single_node()


def _as_yaml(text: str, *, is_json: bool) -> str:
    """YAML reads all JSON alike, but for tabs and some characters in strings."""
    try:
        json.loads(text)
    except ValueError as error:
        if is_json and text.strip():
            said = f"It is not valid JSON: {getattr(error, 'msg', error)}."
            raise Unreadable(getattr(error, "lineno", 1), said) from None
        return text
    return re.sub(r"[^\n -~]", lambda c: " " if c[0] == "\t" else f"\\U{ord(c[0]):08x}", text)


def _explain(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    unclosed = "end of stream" in (error.problem or "") or "stream end" in (error.problem or "")
    mark = (error.context_mark if unclosed else None) or error.problem_mark
    line = mark.line + 1 if mark else 1
    row = "".join(text.split("\n")[line - 1 : line])
    if "\t" in row:
        hint = " Indent with spaces, not tabs."
    elif (odd := text.find("\xa0")) >= 0:
        number = text.count("\n", 0, odd) + 1
        hint = f" Line {number} has a no-break space, which YAML does not take for a space."
    elif "${{" in row and re.search(r":\s+[\[{]", row):
        hint = " Inside [ ] or { }, a reference needs quotes."
    elif "block mapping start" in (error.problem or "") or re.fullmatch(r"[ \w]+: [^:'\"]*", row):
        hint = " Is it indented like the keys beside it?"
    else:
        hint = " Put the whole value in quotes, or under a |." * bool(
            re.search(""": .*(: |["'])""", row)
        )
    cause = ", ".join(filter(None, [error.context, error.problem]))
    return Unreadable(line, f"It is not valid YAML: {cause}.{hint}")


def _check_size(root: Node) -> None:
    pending = [(root, 0)]
    for node, depth in pending:
        if depth > MAX_DEPTH or len(pending) > MAX_NODES:
            limits = f"{MAX_NODES:,} values, or nests more than {MAX_DEPTH} deep"
            raise Unreadable(line_of(node), f"It holds more than {limits}.")
        if node.tag not in _KNOWN:
            raise Unreadable(
                line_of(node), "Tags are not supported. Quote a value that starts with !."
            )
        if isinstance(node, MappingNode):
            pending += [(each, depth + 1) for pair in node.value for each in pair]
        elif isinstance(node, SequenceNode):
            pending += [(each, depth + 1) for each in node.value]
    if sum(len(node.value) for node, _ in pending if isinstance(node, ScalarNode)) > 8 << 20:
        raise Unreadable(1, "With its aliases written out, it is longer than 8 MiB.")
