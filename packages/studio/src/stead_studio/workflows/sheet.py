"""The text of a workflow: its plain values, the line of each, and the faults found so far."""

import re
from typing import Any

import yaml

from stead.code.reports import Fault
from stead.code.steps.nodes import Faults, compose, line_of, text_of, value_of
from stead.graphs.validation import Place

MAX_FAULTS = 100

_NUMBERED = re.compile(r" (#[0-9]+)")


class Sheet:
    """Making one raises `Unreadable` if the text is neither YAML nor JSON."""

    def __init__(self, text: str, *, is_json: bool = False) -> None:
        root = compose(text, is_json=is_json)
        self.faults = Faults()
        self.data: Any = value_of(root, self.faults)
        self._lines = text.split("\n")
        self._faulted: set[Place] = set()
        self._nodes: dict[Place, tuple[yaml.Node, yaml.Node]] = {}
        """The key and the value at each place."""
        self._index((), root, root)

    def node(self, place: Place) -> Any:
        """The YAML node of the value at a place."""
        return self._nodes[place][1]

    def written(self, place: Place) -> str | None:
        """The text at a place as it was typed, if one value is there."""
        node = self.node(place) if place in self._nodes else None
        return text_of(node) if isinstance(node, yaml.ScalarNode) else None

    def add(self, place: Place, message: str, words: str = "") -> None:
        """Note a fault. In a value of many lines, it is on the one that has these words."""
        self._faulted.update(place[:size] for size in range(len(place) + 1))
        while place not in self._nodes:
            place = place[:-1]
        key, value = self._nodes[place]
        words = re.escape(words.strip().partition("\n")[0])
        lines = range(line_of(value), min(value.end_mark.line + 1, len(self._lines)) + 1)
        ways = rf"\{{\{{\s*{words}\s*\}}\}}", rf"(?<!\w){words}(?!\w)", words
        having = (n for way in ways for n in lines if re.search(way, self._lines[n - 1]))
        self.faults.add(next(having, line_of(key)) if words else line_of(key), message)

    def is_faulted(self, place: Place) -> bool:
        """Whether a fault has been noted at or under a place."""
        return place in self._faulted

    def report(self) -> list[Fault]:
        """List the first faults, by line."""
        found = sorted(dict.fromkeys(self.faults.found), key=lambda each: each[0])
        return [Fault(line=line, message=message) for line, message in found[:MAX_FAULTS]]

    def _index(self, place: Place, key: yaml.Node, value: yaml.Node) -> None:
        if place in self._nodes:  # Of two equal keys, the first counts.
            return
        self._nodes[place] = key, value
        if isinstance(value, yaml.MappingNode):
            for name, each in value.value:
                if isinstance(name, yaml.ScalarNode):
                    self._index((*place, text_of(name)), name, each)
        elif isinstance(value, yaml.SequenceNode):
            for number, each in enumerate(value.value):
                self._index((*place, number), each, each)
        elif isinstance(value, yaml.ScalarNode) and not value.style:
            self._note_cut(value.end_mark)

    def _note_cut(self, end: Any) -> None:
        """`Fix bug #12` loses its end to a comment."""
        row = self._lines[end.line] if end.line < len(self._lines) else ""
        if found := _NUMBERED.match(row, end.column):
            said = f"YAML takes {found[1]} for the start of a comment. Put the text in quotes."
            self.faults.add(end.line + 1, said)
