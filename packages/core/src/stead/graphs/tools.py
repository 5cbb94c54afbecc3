"""The commands that only a run's own sessions have.

A graph's approval is a call of one of them, so it waits in the same inbox as any other.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

from stead_sdk import Footprint, Tool, tool

GATES = "approve", "plan", "review"


async def _decide(question: str, details: Any = None) -> dict[str, Any]:
    """Ask a person whether a run may go on."""
    return {"details": details}


def _for_a_person(question: str) -> Footprint:
    return Footprint(human_only=True, reason=question[:1000])


@cache
def run_tools() -> Mapping[str, Tool[..., Any]]:
    """Make them, once."""
    gates = [tool(_decide, name=f"gate.{g}", effect="read", footprint=_for_a_person) for g in GATES]
    return {each.name: each for each in gates}
