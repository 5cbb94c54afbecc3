"""The commands that only a run's own sessions have.

A graph's approval is a call of one of them, so it waits in the same inbox as any other. So is a
check of a file or a value, which therefore works however the run's tools have been narrowed.
"""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from stead.graphs.checks import digests, probes
from stead.ledger.redaction import MARKER
from stead.workspace.paths import reads_path
from stead_sdk import Footprint, Tool, tool
from stead_sdk.data import Json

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
    checks: list[Tool[..., Any]] = [
        tool(probes.check_file, name="check.file", effect="read", footprint=reads_path),
        tool(digests.check_digest, name="check.digest", effect="read", footprint=reads_path),
        tool(probes.check_value, name="check.value", effect="read"),
        tool(probes.gather, name="check.gather", effect="read"),
    ]
    return {each.name: each for each in (*gates, *checks)}


def passable(name: str, arguments: Json) -> Json:
    """The gate refuses the mark of a hidden secret. These tools only show or judge such text."""
    if name not in run_tools() or not MARKER.search(text := json.dumps(arguments, default=str)):
        return arguments
    return dict(json.loads(MARKER.sub("(a hidden secret)", text)))
