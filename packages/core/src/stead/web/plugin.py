"""The `web_search` and `web_fetch` tools."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from stead.network.guard import Guard
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead.web.converting import Converter
from stead.web.engines import Engine
from stead_sdk import Footprint, Host, InvalidInput, SearchResults, ToolContext, WithFiles, tool

if TYPE_CHECKING:
    from stead.runtime.services import Services


class Web(Resident):
    """Adds `web_search` and `web_fetch`. An argument replaces the profile's setting.

    Args:
        search: `"ddgs"`, `"searxng"`, `"brave"`, `"tavily"`, or the name of a plugin's search.
        search_url: The address of that service. SearXNG needs one.
        allow: The hosts and networks that are not public, and that `web_fetch` may reach.
    """

    name = "web"

    def __init__(
        self,
        *,
        search: str | None = None,
        search_url: str | None = None,
        allow: Sequence[str] | None = None,
    ) -> None:
        for name, value in (("search", search), ("search_url", search_url)):
            if value is not None and not (isinstance(value, str) and value.strip()):
                raise InvalidInput(f"{name} must be text, not {value!r:.40}.")
        self._search, self._search_url = search, search_url
        self._guard = None if allow is None else Guard(allow)
        self._converters: list[Converter] = []

    def _move_in(self, backstage: Backstage) -> Lodging:
        self._services = backstage.services
        return Lodging()

    def setup(self, host: Host) -> None:
        """Add the tools. Nothing starts until one is used."""
        services, settings = self._services, self._services.settings
        name, url = self._search or settings.web_search, self._search_url
        if name == settings.web_search:  # Another service's key must never go to this address.
            url = url or settings.web_search_url
        self._converters.append(converter := Converter(services.confinement))
        _add_search(host, Engine(name, url, host, services.plugins))
        _add_fetch(host, services, self._guard, converter)

    def close(self) -> None:
        """End the processes that convert pages."""
        for converter in self._converters:
            converter.stop()


def _add_search(host: Host, engine: Engine) -> None:
    def ready() -> Footprint:
        engine.check()
        return Footprint()

    @tool(effect="read", outbound=engine.destination, footprint=ready)
    async def web_search(
        query: str, count: Annotated[int, Field(ge=1, le=20)] = 8
    ) -> SearchResults:
        """Search the web."""
        from stead.web.searching import search

        return await search(engine, query, count)

    host.add_tool(web_search)


def _add_fetch(host: Host, services: "Services", guard: Guard | None, converter: Converter) -> None:
    def readable(url: str) -> Footprint:
        from stead.network.requests import read_url

        read_url(url)
        return Footprint()

    @tool(effect="read", outbound="url", footprint=readable)
    async def web_fetch(
        context: ToolContext, url: str, whole: bool = False
    ) -> WithFiles | SearchResults:
        """Read a web page, PDF or image."""
        from stead.web.fetching import fetch_page, saved_guard
        from stead.web.redirects import Redirects

        redirects = Redirects(services, context.session_id, {"url": url, "whole": whole})
        reach = guard or saved_guard(services.settings.web_allow)
        return await fetch_page(url, reach, redirects, converter, context.owner, whole=whole)

    host.add_tool(web_fetch)
