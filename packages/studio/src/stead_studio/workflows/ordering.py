"""Faults in the order of one graph's nodes."""

from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter

from stead.graphs.validation import Place
from stead_studio.workflows.nodes import Common
from stead_studio.workflows.sight import Needs, Note

Branch = tuple[str, bool]
"""A condition, and how it must come out."""

_MAX_CYCLES = 20


def check_order(
    nodes: Mapping[str, Common],
    needs: Mapping[str, Needs],
    branches: Mapping[str, Collection[Branch]],
    place: Place,
    note: Note,
) -> None:
    """Note each cycle, and each node that could never run."""
    taken: dict[str, set[Branch]] = {}
    for name in _in_order(needs, note):
        own = {*branches.get(name, ())}
        if nodes[name].join == "all":
            own.update(*(taken.get(each, ()) for each in needs[name]))
        if both := sorted(test for test, result in own if result and (test, False) in own):
            message = f"{name} would never run: it needs both branches of {both[0]}."
            note((*place, "nodes", name), f"{message} Give it `join: any`.", "")
        else:
            taken[name] = own


def _in_order(needs: Mapping[str, Needs], note: Note) -> list[str]:
    edges = {name: [*each] for name, each in needs.items()}
    for _ in range(_MAX_CYCLES):
        try:
            return [*TopologicalSorter(edges).static_order()]
        except CycleError as error:
            ring = error.args[1][::-1]
        shown = ring if len(ring) <= 12 else [*ring[:10], "...", ring[-1]]
        message = f"These nodes wait for each other: {' needs '.join(shown)}."
        place, words = needs[ring[0]][ring[1]]
        note(place, f"{ring[0]} waits for itself." if len(ring) == 2 else message, words)
        edges[ring[0]].remove(ring[1])
    return []
