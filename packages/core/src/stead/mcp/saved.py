"""A profile's servers."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING

import anyio

from stead.extras import require_extra
from stead.home import StrPath, resolve_path
from stead.limits import check_choice, check_list
from stead.mcp import entries
from stead.mcp.entries import Entry
from stead.mcp.grounds import Grounds
from stead.mcp.importing import Importer
from stead.mcp.link import Link
from stead.mcp.listing import Definition, Listing, cache_path, recall
from stead.mcp.plugin import KIND
from stead.mcp.ratings import Rating, judge
from stead.mcp.reports import Imported, ServerInfo, Tested, ToolInfo
from stead.mcp.servers import check_url, invalid
from stead.mcp.variables import unset
from stead_sdk import NotFound, SteadError
from stead_sdk.effects import EFFECTS, Effect

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime


class SavedServers:
    """The servers that `MCP.saved()` offers.

    A change takes effect at once, except that a profile's very first server needs a new runtime.
    """

    def __init__(self, runtime: "Runtime") -> None:
        self._services = services = runtime._services
        self._records, self._grounds = services.records, Grounds(services)
        self._importer = Importer(services, self._grounds)

    def list(self) -> Sequence[ServerInfo]:
        """Describe the servers, without starting any."""
        return [self._info(*each) for each in entries.read_all(self._records).items()]

    async def import_file(
        self, path: StrPath, *, replace: bool | Callable[[str], bool] = False
    ) -> Sequence[Imported]:
        """Save the servers in an `mcpServers` file, and move its secrets to the profile's.

        Args:
            path: JSON as Claude, Cursor, VS Code and their like keep it.
            replace: Whether a server takes the place of a different one that has its name, or
                a function that is given the name and says so.
        """
        decide = replace if callable(replace) else lambda name: replace
        return await self._importer.run(resolve_path(path, "The file"), decide)

    def import_file_sync(
        self, path: StrPath, *, replace: bool | Callable[[str], bool] = False
    ) -> Sequence[Imported]:
        """Like `import_file`, blocking."""
        return self._services.portal.call(partial(self.import_file, path, replace=replace))

    async def test(self, name: str) -> Tested:
        """Connect to a server, list its tools, and stop it again. A fault raises with its cause."""
        listing = await self._ask(name, self._entry(name))
        entry = self._entry(name)
        return Tested(
            name=name,
            protocol=listing.protocol,
            tools=tuple(_standing(name, each, entry) for each in listing.definitions),
            left_out=listing.left_out,
            malware=entry.malware,
        )

    def test_sync(self, name: str) -> Tested:
        """Like `test`, blocking."""
        return self._services.portal.call(partial(self.test, name))

    async def accept(
        self, name: str, tools: Sequence[str] = (), *, effect: Effect
    ) -> Sequence[ToolInfo]:
        """Rate some of a server's tools, or all that it has now, as they were last listed."""
        check_choice("effect", str(effect), EFFECTS)
        entry = self._entry(name)
        listing = self._recall(name, entry) or await self._ask(name, entry)
        named = [_pick(name, listing, each) for each in check_list(tools, "tools")]
        chosen = named or listing.definitions
        new = {each.name: Rating(effect=effect, version=each.version) for each in chosen}

        def rate(entry: Entry) -> Entry:
            return entry.model_copy(update={"ratings": entry.ratings | new})

        entry = entries.change(self._records, name, entry.server, rate)
        return [_standing(name, each, entry) for each in chosen]

    def accept_sync(
        self, name: str, tools: Sequence[str] = (), *, effect: Effect
    ) -> Sequence[ToolInfo]:
        """Like `accept`, blocking."""
        return self._services.portal.call(partial(self.accept, name, tools, effect=effect))

    async def login(
        self, name: str, show: Callable[[str], object], *, scopes: Sequence[str] = ()
    ) -> None:
        """Log in with OAuth. `show` is given the URL for the user to open, and must not block."""
        server = self._grounds.fill(name, self._entry(name).server)
        if server.transport == "stdio":
            raise invalid(f"The server {name} is a local program, so it has no login.", "Test it.")
        check_url(name, server.url)
        require_extra("mcp", "An MCP server", "mcp")
        from stead.mcp.oauth import log_in

        await log_in(name, server, self._grounds.tokens(name), show, check_list(scopes, "scopes"))

    def login_sync(
        self, name: str, show: Callable[[str], object], *, scopes: Sequence[str] = ()
    ) -> None:
        """Like `login`, blocking."""
        self._services.portal.call(partial(self.login, name, show, scopes=scopes))

    def remove(self, name: str) -> ServerInfo:
        """Forget a server, with its ratings, its tokens and the secrets that its import made."""
        record = entries.find(self._records, name)
        info = self._info(name, entry := Entry.model_validate(record.data))
        self._records.trash(KIND, name, revision=record.revision)
        self._importer.discard(name, entry)
        self._grounds.tokens(name).forget()
        return info

    def _entry(self, name: str) -> Entry:
        return Entry.model_validate(entries.find(self._records, name).data)

    def _recall(self, name: str, entry: Entry) -> Listing | None:
        return recall(cache_path(self._grounds.folder, name), entry.server)

    async def _ask(self, name: str, entry: Entry) -> Listing:
        if entry.server.disabled:
            next_step = 'Take "disabled" out of its entry, and import that again.'
            raise invalid(f"The MCP server {name} is disabled.", next_step)
        found = partial(entries.note, self._records, name, entry.server)
        link = Link(name, entry.server, self._grounds, entry.malware, found)
        try:
            await link.connect()
        finally:
            with anyio.CancelScope(shield=True):
                await link.close()
        assert link.listing is not None
        return link.listing

    def _info(self, name: str, entry: Entry) -> ServerInfo:
        server, listing, missing = entry.server, self._recall(name, entry), []
        tools = [_standing(name, each, entry) for each in listing.definitions] if listing else []
        with suppress(SteadError):  # A secret's command has failed, which was said at the start.
            missing = unset(server, self._grounds.lookup)
        return ServerInfo(
            name=name,
            transport=server.transport,
            command=server.command or None,
            args=server.args,
            cwd=server.cwd or None,
            url=server.url or None,
            env=tuple(server.env),
            headers=tuple(server.headers),
            disabled=server.disabled,
            unset=tuple(missing),
            tools=len(tools) if listing else None,
            rated=sum(each.rated for each in tools),
            malware=entry.malware,
        )


def _standing(server: str, tool: Definition, entry: Entry) -> ToolInfo:
    verdict = judge(server, tool, entry.ratings, saved=True).model_dump()
    return ToolInfo(
        **tool.model_dump(include={"name", "description", "version", "hints"}), **verdict
    )


def _pick(server: str, listing: Listing, name: str) -> Definition:
    if found := listing.find(name) or listing.find(name.removeprefix(f"{server}.")):
        return found
    near = get_close_matches(name, [each.name for each in listing.definitions], n=1)
    raise NotFound(
        f"The MCP server {server} has no tool {name!r:.200} to rate.",
        code="tool_not_found",
        next_step=f"Did you mean {near[0]}?" if near else "Test the server to list its tools.",
    )
