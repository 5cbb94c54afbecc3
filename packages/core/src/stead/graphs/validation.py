"""Finding all that is wrong with a graph, before anything runs."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, reduce
from graphlib import CycleError, TopologicalSorter
from operator import or_
from typing import Any, NamedTuple

import attrs

from stead.graphs import expressions
from stead.graphs.checks.terms import MAX_CHECKS, find_fault
from stead.graphs.decide import size
from stead.graphs.definition import (
    MAX_DEPTH,
    MAX_NODES,
    Agent,
    Call,
    Condition,
    Each,
    Graph,
    Node,
    Wait,
)
from stead.graphs.scope import ABOUT_NODES
from stead_sdk import InvalidInput, SteadError

ID = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
TEMPLATES = (
    "prompt", "attach", "arguments", "question", "details", "value", "seconds", "until", "over",
    "input",
)  # fmt: skip

Place = tuple[str | int, ...]


class Fault(NamedTuple):
    """Something wrong, at a path into the graph's fields."""

    place: Place
    message: str


@attrs.frozen
class _Order:
    """Which nodes of one graph come after which."""

    nodes: Mapping[str, Node]

    def comes_after(self, reader: str, wanted: str) -> bool:
        return bool(self._ancestors[reader] & self._bits[wanted])

    @cached_property
    def _bits(self) -> dict[str, int]:
        return {name: 1 << number for number, name in enumerate(self.nodes)}

    @cached_property
    def _ancestors(self) -> dict[str, int]:
        """As sets of bits. In a cycle, which is a fault of its own, no order can be told."""
        needs = {name: [e for e in n.needs if e in self.nodes] for name, n in self.nodes.items()}
        found, sorter = dict.fromkeys(needs, -1), TopologicalSorter(needs)
        with suppress(CycleError):
            sorter.prepare()
        while ready := sorter.get_ready():
            for name in ready:
                found[name] = reduce(or_, (found[e] | self._bits[e] for e in needs[name]), 0)
            sorter.done(*ready)
        return found


@attrs.frozen
class _Sight:
    """What the expressions at one place may name."""

    variables: frozenset[str] = frozenset({"input", "run", *ABOUT_NODES})
    graphs: tuple[tuple[_Order, str | None], ...] = ()
    """Each graph around it, innermost first, with the node of it that holds the place."""

    def adding(self, *variables: str) -> "_Sight":
        return attrs.evolve(self, variables=self.variables | set(variables))

    def why_not(self, name: str, key: str | None) -> str | None:
        if name not in self.variables:
            return f"There is no variable {name} here, only {', '.join(sorted(self.variables))}."
        if name not in ABOUT_NODES or key is None:
            return None
        for order, reader in self.graphs:
            if key in order.nodes:
                sure = reader is None or order.comes_after(reader, key)
                return None if sure else f"It reads {name}.{key}, and does not come after {key}."
        return f"There is no node {key}."


def check_graph(graph: Graph) -> None:
    """Refuse a graph that has a fault."""
    if found := next(find_faults(graph), None):
        where = ".".join(map(str, found.place))
        raise InvalidInput(
            f"The graph is not valid at {where}. {found.message}", code="invalid_graph"
        )


def find_faults(graph: Graph) -> Iterator[Fault]:
    """Yield each cycle, bad id, bad reference and passed limit."""
    if (count := sum(map(size, graph.nodes))) > MAX_NODES:
        yield Fault(("nodes",), f"It has {count:,} nodes; the limit is {MAX_NODES:,}.")
    else:
        yield from _graph(graph, (), _Sight(), 0)


def _graph(graph: Graph, place: Place, sight: _Sight, depth: int) -> Iterator[Fault]:
    nodes: dict[str, Node] = {}
    for number, node in enumerate(graph.nodes):
        if not ID.fullmatch(node.id):
            rule = "up to 64 letters, digits and _, with no digit first"
            yield Fault((*place, "nodes", number, "id"), f"An id is {rule}, not {node.id[:80]!r}.")
        elif node.id in nodes:
            yield Fault((*place, "nodes", number, "id"), f"Two nodes are named {node.id}.")
        nodes.setdefault(node.id, node)
    yield from _cycle(graph, nodes, place)
    order = _Order(nodes)
    for number, node in enumerate(graph.nodes):
        here, first = (*place, "nodes", number), dict[str, int]()
        for index, need in enumerate(node.needs):
            if need not in nodes or first.setdefault(need, index) != index:
                why = f"It needs {need} twice." if need in nodes else f"There is no node {need}."
                yield Fault((*here, "needs", index), why)
        own = attrs.evolve(sight, graphs=((order, node.id), *sight.graphs))
        yield from _node(node, here, own, depth)
    whole = attrs.evolve(sight, graphs=((order, None), *sight.graphs))
    yield from _template(graph.output, (*place, "output"), whole)


def _cycle(graph: Graph, nodes: Mapping[str, Node], place: Place) -> Iterator[Fault]:
    try:
        TopologicalSorter({name: node.needs for name, node in nodes.items()}).prepare()
    except CycleError as error:
        ring = error.args[1][::-1]
        node = nodes[ring[0]]
        where = (*place, "nodes", graph.nodes.index(node), "needs", node.needs.index(ring[1]))
        shown = ring if len(ring) <= 12 else [*ring[:10], "...", ring[-1]]
        yield Fault(where, f"These nodes wait for each other: {' needs '.join(shown)}.")


def _node(node: Node, place: Place, sight: _Sight, depth: int) -> Iterator[Fault]:
    step, do = node.do, (*place, "do")
    if depth > MAX_DEPTH:
        yield Fault(place, f"Nodes nest at most {MAX_DEPTH} deep.")
        return
    if node.when is not None:
        yield from _expression(node.when, (*place, "when"), sight)
    for name, template in step:
        if name in TEMPLATES:
            yield from _template(template, (*do, name), sight)
    yield from _checks(node, place, sight)
    if isinstance(step, Condition):
        yield from _expression(step.test, (*do, "test"), sight)
    elif isinstance(step, Wait) and (step.seconds is None) == (step.until is None):
        yield Fault(do, "A wait needs either a length or a time.")
    elif isinstance(step, Graph):
        yield from _graph(step, do, sight if step.input is None else _Sight(), depth + 1)
    elif isinstance(step, Each):
        yield from _lone(step.node, (*do, "node"), sight.adding("item", "index"), depth)
    if node.fallback is not None:
        yield from _lone(node.fallback, (*place, "fallback"), sight.adding("error"), depth)


def _checks(node: Node, place: Place, sight: _Sight) -> Iterator[Fault]:
    if node.checks and not isinstance(node.do, Agent | Call):
        yield Fault((*place, "checks"), "Only an agent or a tool can have checks.")
    if len(node.checks) > MAX_CHECKS:
        yield Fault((*place, "checks"), f"A node has at most {MAX_CHECKS} checks.")
    for number, check in enumerate(node.checks[:MAX_CHECKS]):
        if fault := find_fault(check):
            yield Fault((*place, "checks", number), fault)
        yield from _template(check.path, (*place, "checks", number, "path"), sight)


def _lone(node: Node, place: Place, sight: _Sight, depth: int) -> Iterator[Fault]:
    if node.needs:
        yield Fault((*place, "needs"), "Only the node around this one can have needs.")
    yield from _node(node, place, sight, depth + 1)


def _template(template: Any, place: Place, sight: _Sight) -> Iterator[Fault]:
    if isinstance(template, dict | list):
        for key, each in template.items() if isinstance(template, dict) else enumerate(template):
            yield from _template(each, (*place, key), sight)
        return
    try:
        for each in expressions.expressions_in(template):
            yield from _expression(each, place, sight)
    except SteadError as error:
        yield Fault(place, error.message)


def _expression(text: str, place: Place, sight: _Sight) -> Iterator[Fault]:
    try:
        read = sorted(expressions.references(text), key=str)
    except SteadError as error:
        yield Fault(place, error.message)
        return
    yield from (Fault(place, why) for name, key in read if (why := sight.why_not(name, key)))
