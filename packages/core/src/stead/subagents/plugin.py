"""The plugin that offers `delegate`."""

from functools import cache
from typing import Any

from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host, InvalidInput, Tool

MAX_DEPTH = 5
MAX_TASKS = 64


class Subagents(Resident):
    """The tool `delegate`, which hands tasks to child sessions that work in parallel.

    Args:
        depth: How many levels of subagents there may be, from 1 to 5.
        tasks: How many tasks one call may hand out, from 1 to 64.
        catalog: Put the tool in a catalogue, where it costs the prompt one short line.
    """

    name = "subagents"

    def __init__(self, *, depth: int = 2, tasks: int = 8, catalog: bool = False) -> None:
        for name, given, most in (("depth", depth, MAX_DEPTH), ("tasks", tasks, MAX_TASKS)):
            if type(given) is not int or not 1 <= given <= most:
                raise InvalidInput(f"{name} must be from 1 to {most}, not {given!r}.")
        self._depth, self._tasks, self._catalog = depth, tasks, catalog
        self._backstage: Backstage | None = None

    def _move_in(self, backstage: Backstage) -> Lodging:
        self._backstage = backstage
        return Lodging()

    def setup(self, host: Host) -> None:
        backstage = self._backstage

        @cache
        def tools() -> list[Tool[..., Any]]:
            from stead.subagents.leading import Leader

            assert backstage is not None
            return [Leader(backstage, self._depth, self._tasks).offer()]

        if self._catalog:
            host.add_catalog(tools)
            host.add_instructions("search_tools finds subagents.")
        else:
            host.add_tool(*tools())
