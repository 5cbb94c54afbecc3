"""The plugin that offers `delegate`."""

from typing import TYPE_CHECKING

import attrs

from stead.gate.delegating import Delegating
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead.subagents.tasks import Task
from stead_sdk import Host, InvalidInput, ToolContext, tool

if TYPE_CHECKING:
    from stead.ledger.facts import Fact
    from stead.sessions.suspending import Charge

MAX_DEPTH = 5
MAX_TASKS = 64


class Subagents(Resident):
    """The tool `delegate`, which hands tasks to child sessions that work in parallel.

    Args:
        depth: How many levels of subagents there may be, from 1 to 5.
        tasks: How many tasks one call may hand out, from 1 to 64.
        catalog: Put the tool in a catalogue, where it costs the prompt nothing.
    """

    name = "subagents"

    def __init__(self, *, depth: int = 2, tasks: int = 8, catalog: bool = False) -> None:
        for name, given, most in (("depth", depth, MAX_DEPTH), ("tasks", tasks, MAX_TASKS)):
            if type(given) is not int or not 1 <= given <= most:
                raise InvalidInput(f"{name} must be from 1 to {most}, not {given!r}.")
        self._depth, self._tasks, self._catalog = depth, tasks, catalog
        self._tool: Delegating | None = None

    def _move_in(self, backstage: Backstage) -> Lodging:
        async def lead(charge: "Charge") -> "Fact":
            from stead.subagents.leading import Leader

            return await Leader(backstage, made, self._depth, self._tasks).lead(charge)

        made = self._tool = Delegating(lead=lead, **attrs.asdict(delegate, recurse=False))
        return Lodging()

    def setup(self, host: Host) -> None:
        made = self._tool
        assert made is not None
        if self._catalog:
            host.add_catalog(lambda: [made])
        else:
            host.add_tool(made)


def _delegate(context: ToolContext, tasks: list[Task]) -> object:
    """Hand independent tasks to subagents, which work in parallel, and get their answers.

    They share your workspace and what is left of your budget.
    """
    from stead.subagents.ordering import make_graph

    return make_graph(tasks)


delegate = tool(_delegate, name="delegate")
