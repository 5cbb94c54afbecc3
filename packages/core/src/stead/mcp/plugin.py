"""The plugin that offers what MCP servers have."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Host
from stead_sdk.data import Json
from stead_sdk.effects import Effect

if TYPE_CHECKING:
    from stead.mcp.catalogue import Catalogue
    from stead.mcp.entries import Entry
    from stead.runtime.services import Services

KIND = "mcp.server"


class MCP(Resident):
    """The tools, resources and prompts of MCP servers, each named `SERVER.TOOL`.

    They are behind `search_tools`, `describe_tool` and `call_tool`. A server starts when it is
    first needed, and a local one runs unconfined. Give each runtime a plugin of its own.

    Args:
        servers: By name, what `mcpServers` holds: a `command` with any `args`, `env` and `cwd`,
            or a `url` with any `headers`.
        effects: Your ratings, by `SERVER`, `SERVER.TOOL`, or `SERVER.TOOL@VERSION` for one that
            lapses when the tool's definition changes. A tool with no rating asks every time.
    """

    name = "mcp"

    def __init__(
        self,
        servers: Mapping[str, Mapping[str, Any]],
        *,
        effects: Mapping[str, Effect] | None = None,
    ) -> None:
        self._given: dict[str, Entry] | None = (
            _checked(servers, effects) if servers or effects else {}
        )
        self._services: Services | None = None
        self._catalogue: Catalogue | None = None

    @classmethod
    def saved(cls) -> Self:
        """Offer the `SavedServers` of the runtime's profile. If it never had any, add nothing."""
        plugin = cls({})
        plugin._given = None
        return plugin

    def _move_in(self, backstage: Backstage) -> Lodging:
        if self._catalogue is not None:
            from stead_sdk.additions import invalid

            raise invalid("This MCP plugin is in use by another runtime. Make one for each.")
        self._services = backstage.services
        return Lodging()

    def setup(self, host: Host) -> None:
        services = self._services
        assert services is not None
        # One in the trash counts, or the sessions that knew it would lose the catalogue's tools.
        kept = partial(services.records.list, KIND)
        if not (self._given if self._given is not None else kept() or kept(trashed=True)):
            return
        self._catalogue = catalogue = self._open(services)
        host.add_catalog(catalogue.tools)
        host.add_instructions(self._mention)

    def close(self) -> None:
        catalogue, self._catalogue = self._catalogue, None
        if catalogue is not None:
            catalogue.close()

    def _open(self, services: "Services") -> "Catalogue":
        from stead.mcp import entries
        from stead.mcp.catalogue import Catalogue
        from stead.mcp.grounds import Grounds

        if self._given is not None:
            return Catalogue(Grounds(services), self._entries, lambda *_: None, saved=False)
        found = partial(entries.note, services.records)
        return Catalogue(Grounds(services), self._entries, found, saved=True)

    def _entries(self) -> "Mapping[str, Entry]":
        from stead.mcp.entries import read_all

        assert self._services is not None
        return read_all(self._services.records) if self._given is None else self._given

    def _mention(self, about: Json) -> str | None:
        names = ", ".join(name for name, e in self._entries().items() if not e.server.disabled)
        shown = (
            names if len(names) <= 64 else f"{names[:65].rpartition(', ')[0] or names[:64]}, ..."
        )
        return f"search_tools finds the tools of MCP servers: {shown}" if names else None


def _checked(servers: Any, effects: Mapping[str, Effect] | None) -> "dict[str, Entry]":
    from stead.mcp.entries import Entry
    from stead.mcp.ratings import read_effects
    from stead.mcp.servers import MAX_SERVERS, check_server_name, invalid, read_entry

    if isinstance(servers, Mapping) and set(servers) == {"mcpServers"}:
        servers = servers["mcpServers"]
    if not isinstance(servers, Mapping) or len(servers) > MAX_SERVERS:
        raise invalid(f"servers must map up to {MAX_SERVERS} names to their settings.")
    ratings = read_effects(effects or {}, [*map(check_server_name, servers)])
    return {
        name: Entry(server=read_entry(name, entry, Path.cwd()), ratings=dict(ratings[name]))
        for name, entry in servers.items()
    }
