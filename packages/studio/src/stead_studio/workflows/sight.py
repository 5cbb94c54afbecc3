"""What the expressions at one place may name, and which nodes they do."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import attrs

from stead.code.steps.document import guess
from stead.graphs import expressions
from stead.graphs.scope import ABOUT_NODES
from stead.graphs.validation import Place
from stead_sdk import SteadError
from stead_studio.workflows import nodes
from stead_studio.workflows.schemas import declared, why_undeclared

Note = Callable[[Place, str, str], None]
"""Takes a fault's place, its message, and words that tell its line."""
Needs = dict[str, tuple[Place, str]]
"""Ids, each with the place and the words that first name it."""

_ELSEWHERE = {
    "item": " Only the node under `each` has it.",
    "index": " Only the node under `each` has it.",
    "error": " Only a fallback has it.",
    "steps": " Did you mean nodes?",
}
_NEARLY = re.compile(r"(?:(?<![${])\{\{|\$\{) ?((?:input|nodes)\.[\w.]+) ?\}")
"""A template as other programs spell it, which would pass for plain text."""


@attrs.frozen
class Sight:
    """It notes each fault, and adds to `needs` each node that is named."""

    note: Note
    inputs: list[str] | None
    graphs: tuple[Mapping[str, nodes.Common], ...] = ()
    variables: tuple[str, ...] = ("input", *ABOUT_NODES, "run")
    needs: Needs = attrs.Factory(dict)

    def adding(self, *variables: str) -> "Sight":
        """That of a node inside, whose needs are this one's."""
        return attrs.evolve(self, variables=(*self.variables, *variables))

    def fault(self, place: Place, message: str) -> None:
        """Note one."""
        self.note(place, message, "")

    def need(self, name: str, place: Place, words: str) -> None:
        """Note that a node must have ended first."""
        if any(name in graph for graph in self.graphs):
            self.needs.setdefault(name, (place, words))
        else:
            known = [each for graph in self.graphs for each in graph]
            hint = " Put several in [ ]." if "," in name else guess(name, known)
            self.note(place, f"There is no node {name}.{hint}", words)

    def template(self, value: Any, place: Place) -> bool:
        """Check one, and return whether it is sound."""
        if isinstance(value, str):
            return "{" not in value or self._text(value, place)
        sound = True
        if isinstance(value, dict | list):
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                if isinstance(key, str) and "${{" in key:
                    self.fault((*place, key), "A key is never filled in, only a value.")
                sound &= self.template(each, (*place, key))
        return sound

    def expression(self, text: str, place: Place) -> str:
        """Check one that may stand with or without `${{ }}`, and return it without."""
        text = text.strip()
        if not text.startswith("${{"):
            self._check(text, place)
        elif self.template(text, place):
            if (sole := expressions.sole_expression(text)) is not None:
                return sole
            self.fault(place, "It is one expression. Put all of it inside one ${{ }}, or none.")
        return text

    def _text(self, text: str, place: Place) -> bool:
        try:
            pieces = expressions.split(text)
        except SteadError as error:
            self.note(place, error.message, error.message.split("`")[1][:30])
            return False
        for found in filter(None, map(_NEARLY.search, pieces[::2])):
            self.note(place, f"A template is written ${{{{ {found[1]} }}}}.", found[0])
        return sum(not self._check(each, place) for each in pieces[1::2]) == 0

    def _check(self, expression: str, place: Place) -> bool:
        try:
            read = sorted(expressions.references(expression), key=str)
        except SteadError as error:
            self.note(place, error.message, expression)
            return False
        for name, key in read:
            if name not in self.variables:
                self.note(place, f"There is no variable {name}.{self._hint(name)}", expression)
            elif name in ABOUT_NODES and key is not None:
                self.need(key, place, expression)
            elif key is not None and (why := self._why_no_key(name, key)):
                self.note(place, why, expression)
        for name, key in expressions.fields_read(expression):
            if (("nodes", name) in read) and (why := self._why_no_field(name, key)):
                self.note(place, why, expression)
        return True

    def _why_no_field(self, name: str, key: str) -> str | None:
        """What most nodes give is known only when they run, and a fallback may give anything."""
        node = next((graph[name] for graph in self.graphs if name in graph), None)
        keys = _fields(node) if node and node.fallback is None else None
        if keys is None or key in keys:
            return None
        hint = guess(key, keys) or f" It has {', '.join(keys) or 'none'}."
        if key in ("output", "outputs", "result", "stdout"):
            hint = f" nodes.{name} is the result itself."
        return f"The result of {name} has no field {key}.{hint}"

    def _why_no_key(self, name: str, key: str) -> str | None:
        if name == "input" and self.inputs is not None and key not in self.inputs:
            return why_undeclared(key, self.inputs)
        if name == "run" and key not in ("id", "started"):
            return f"There is no run.{key}, only run.id and run.started."
        return None

    def _hint(self, name: str) -> str:
        if any(name in graph for graph in self.graphs):
            return f" Did you mean nodes.{name}?"
        if name in (self.inputs or ()):
            return f" Did you mean input.{name}?"
        listed = f" There are {', '.join(self.variables)}. A text needs quotes."
        return _ELSEWHERE.get(name) or guess(name, self.variables) or listed


def _fields(node: nodes.Common) -> list[str] | None:
    match node:
        case nodes.AgentNode():
            return [] if node.output is None else declared(node.output)
        case nodes.GroupNode():
            return [*node.nodes] if node.output is None else None
        case nodes.ShellNode() | nodes.ConditionNode() | nodes.MapNode():
            return []
        case _:
            return None
