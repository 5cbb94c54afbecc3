"""Asking plugins for the tools that come and go."""

import inspect
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import anyio
import attrs

from stead.gate.toolbox import Listing
from stead.ledger.redaction import Redactor
from stead.plugins.hosting import InProcessHost
from stead.sessions.snapshot import Snapshot
from stead_sdk import Tool
from stead_sdk.additions import as_tool
from stead_sdk.plugin import Catalog

log = logging.getLogger("stead")

MAX_TOOLS = 10_000
"""Of one catalogue."""
SECONDS = 120


@attrs.define
class Catalogs:
    """A catalogue that fails is left out.

    Of two tools with one name, that of the plugin whose name it bears counts, or else the first.
    """

    _hosts: Callable[[Snapshot], Sequence[InProcessHost]]
    _redactor: Redactor
    _latest: dict[int, Listing] = attrs.field(factory=dict, init=False)

    async def listed(self, snapshot: Snapshot, name: str | None) -> Listing:
        """Ask each catalogue, until one has the tool that is named."""
        found: dict[str, Tool[..., Any]] = {}
        own: dict[str, Tool[..., Any]] = {}
        for host, catalog in self._of(snapshot, name):
            try:
                with anyio.fail_after(SECONDS):
                    given = await anyio.to_thread.run_sync(catalog, abandon_on_cancel=True)
                    tools = await given if inspect.isawaitable(given) else given
                for key, each in self._note(catalog, tools).items():
                    (own if key.partition(".")[0] == host.name else found).setdefault(key, each)
            except Exception as error:  # noqa: BLE001 (a plugin's fault is not the turn's)
                self._log(host, error)
            if name in found or name in own:
                break
        return {key: each for key, each in (found | own).items() if snapshot.allows(key)}

    def at_hand(self, name: str, snapshot: Snapshot) -> Tool[..., Any] | None:
        """Find a listed tool or a command without a loop. An async catalogue is as last seen."""
        for host, catalog in self._of(snapshot, name):
            try:
                if not inspect.iscoroutinefunction(catalog):
                    if inspect.iscoroutine(given := catalog()):
                        given.close()
                    elif not inspect.isawaitable(given):
                        self._note(catalog, given)
            except Exception as error:  # noqa: BLE001 (a plugin's fault is not the turn's)
                self._log(host, error)
            if found := self._latest.get(id(catalog), {}).get(name):
                return found
        return self.commands(snapshot).get(name)

    def commands(self, snapshot: Snapshot) -> Listing:
        """The tools that only the user may call."""
        hosts = reversed(self._hosts(snapshot))
        return {
            n: each for host in hosts for n, each in host.commands.items() if snapshot.allows(n)
        }

    def _of(self, snapshot: Snapshot, name: str | None) -> list[tuple[InProcessHost, Catalog]]:
        """A plugin whose name a tool bears is asked first, so that no other need be woken."""
        owner = (name or "").partition(".")[0]
        hosts = sorted(self._hosts(snapshot), key=lambda host: host.name != owner)
        return [(host, catalog) for host in hosts for catalog in host.catalogs]

    def _note(self, catalog: Catalog, tools: Iterable[Tool[..., Any]]) -> Listing:
        if len(listed := [*tools]) > MAX_TOOLS:
            raise ValueError(f"a catalogue holds at most {MAX_TOOLS:,} tools")
        self._latest[id(catalog)] = found = {each.name: each for each in map(as_tool, listed)}
        return found

    def _log(self, host: InProcessHost, error: Exception) -> None:
        cause = self._redactor.text(repr(error))
        log.error("The catalogue of plugin %s failed: %s", host.name, cause)
