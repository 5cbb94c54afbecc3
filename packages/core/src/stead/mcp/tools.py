"""One server's tools, as the gate and the model see them."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from typing import Any

import attrs

from stead.mcp import requests
from stead.mcp.entries import Entry
from stead.mcp.link import Link
from stead.mcp.listing import PROMPT, READ, Definition, Listing
from stead.mcp.ratings import Ratings, judge
from stead.mcp.servers import check_url
from stead_sdk import Footprint, SteadError, Tool, ToolContext, ToolError, tool
from stead_sdk.data import Json

_LISTS = (
    (READ, "resources.list", "resources", "resources"),
    (READ, "resources.templates", "resource_templates", "URI templates for resources"),
    (PROMPT, "prompts.list", "prompts", "prompts"),
)


@attrs.define(eq=False)
class Maker:
    """It makes the tools again only when the listing, the ratings or the server's health change."""

    link: Link
    _run: Callable[[Callable[[], Awaitable[Any]]], Awaitable[Any]]
    _current: Callable[[], Entry | None]
    _saved: bool
    _made: tuple[object, list[Tool[..., Any]]] = attrs.Factory(lambda: (None, []))

    def tools(self, ratings: Ratings) -> list[Tool[..., Any]]:
        """A server that is down keeps one tool, whose description says so."""
        listing, failure = self.link.listing, self.link.failure
        if self._made[0] != (basis := (listing, ratings, failure)):
            self._made = basis, [*self._make(listing, ratings, failure)]
        return self._made[1]

    def _make(
        self, listing: Listing | None, ratings: Ratings, failure: SteadError | None
    ) -> Iterator[Tool[..., Any]]:
        link, hosts = self.link, self._hosts()
        about = f"List the tools of the MCP server {link.name} afresh, with its instructions."
        if failure or listing is None:
            state = f"The MCP server {link.name} is still starting."
            if failure:
                state = f"{failure.message.partition(' Its last output:')[0]} {failure.next_step}"
            about = f"Unavailable: call this to try again. {state}"
        yield self._lister("tools.list", about, hosts, lambda _: requests.survey(link))
        for each in listing.definitions if listing else ():
            yield self._rated(each, ratings, hosts)
        for needed, name, field, what in _LISTS:
            if listing and listing.find(needed.name):
                about = f"List the {what} of the MCP server {link.name}."
                work = partial(requests.enumerate_items, link, field)
                yield self._lister(name, about, hosts, work)

    def _lister(
        self,
        name: str,
        about: str,
        hosts: tuple[str, ...],
        work: Callable[[ToolContext], Awaitable[Any]],
    ) -> Tool[..., Any]:
        """These take no arguments, so there is nothing for the user to rate."""

        async def run(context: ToolContext) -> Any:
            return await self._run(partial(work, context))

        name, version = f"{self.link.name}.{name}", self.link.server.identity
        return tool(
            run, effect="read", name=name, description=about, outbound=hosts, version=version
        )

    def _rated(self, found: Definition, ratings: Ratings, hosts: tuple[str, ...]) -> Tool[..., Any]:
        link = self.link
        if not hosts and found.hints.get("openWorldHint"):
            hosts = (f"mcp:{link.name}",)

        async def run(arguments: Json, context: ToolContext) -> Any:
            return await self._run(partial(requests.invoke, link, found, arguments, context))

        async def footprint() -> Footprint:
            if (entry := self._current()) is None or entry.server != link.server:
                raise ToolError(f"The MCP server {link.name} has been removed or changed.")
            now = judge(link.name, found, entry.ratings, saved=self._saved)
            return Footprint(effect=now.effect, reason=now.reason, destinations=hosts)

        return tool(
            run,
            effect=judge(link.name, found, ratings, saved=self._saved).effect,
            name=f"{link.name}.{found.name}",
            description=found.description or f"A tool of the MCP server {link.name}.",
            outbound=hosts,
            version=f"{found.version}-{link.server.identity}",
            footprint=footprint,
            parameters=found.parameters,
        )

    def _hosts(self) -> tuple[str, ...]:
        link = self.link
        if link.server.transport == "stdio":
            return ()
        try:
            return (check_url(link.name, link.grounds.fill(link.name, link.server).url),)
        except SteadError:
            return (f"mcp:{link.name}",)
