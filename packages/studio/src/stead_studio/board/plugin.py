"""The board's tools as a plugin. Every start of the command line imports it, and no more."""

from functools import cache, partial
from typing import TYPE_CHECKING, Any

from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host, InvalidInput, Tool

if TYPE_CHECKING:
    from stead.runtime.services import Services


class BoardPlugin(Resident):
    """Offers the `board.*` tools in a catalogue."""

    name = "board"

    def __init__(self) -> None:
        self._services: Services | None = None

    def _move_in(self, backstage: Backstage) -> Lodging:
        if self._services is not None:
            raise _misplaced("This Board() belongs to a runtime that is still open.")
        self._services = backstage.services
        return Lodging()

    def setup(self, host: Host) -> None:
        assert self._services is not None
        host.add_catalog(cache(partial(_catalog, self._services)))

    def close(self) -> None:
        self._services = None

    def _open(self) -> "Services":
        if self._services is None:
            raise _misplaced("This Board() is in no open runtime.")
        return self._services


def _catalog(services: "Services") -> list[Tool[..., Any]]:
    from stead_studio.board.tools import BoardTools

    return BoardTools(services).catalog()


def _misplaced(message: str) -> InvalidInput:
    next_step = "Make one for each runtime, and pass it in Runtime(plugins=[...])."
    return InvalidInput(message, code="invalid_plugin", next_step=next_step)
