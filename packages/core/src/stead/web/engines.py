"""Which service answers a search, and whether it has what it needs."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import attrs

from stead.extras import require_extra
from stead_sdk import Host, ToolError
from stead_sdk.providers import SearchProvider

if TYPE_CHECKING:
    from stead.plugins.host import Plugins

KEYS = {"brave": "BRAVE_API_KEY", "tavily": "TAVILY_API_KEY"}
BUILT_IN = ("ddgs", "searxng", *KEYS)
_ADDRESSES = {"brave": "https://api.search.brave.com", "tavily": "https://api.tavily.com"}


@attrs.frozen
class Engine:
    """The user's choice of a search service. A fault in it fails searches, and nothing else."""

    name: str
    _url: str | None = attrs.field(repr=False)
    _host: Host
    _plugins: "Plugins"

    @property
    def url(self) -> str:
        """Where the service is, or nothing if it has no address."""
        if self.name == "ddgs" or self.name not in BUILT_IN:
            return ""
        return (self._url or _ADDRESSES.get(self.name, "")).strip()

    @property
    def destination(self) -> str:
        """What the gate is told that a query is sent to."""
        return _origin(self.url) or self.name

    @property
    def key(self) -> str:
        variable = KEYS[self.name]
        if key := (self._host.secret(variable) or "").strip():
            return key
        message = f"Searching with {self.name} needs a key. Run: stead secrets set {variable}"
        raise ToolError(message, code="search_key_missing")

    @property
    def provider(self) -> SearchProvider:
        """A plugin's search, named as it was added or as `PLUGIN.NAME`."""
        added = {
            f"{host.name}.{name}": each
            for host in self._plugins.hosts
            for name, each in host.searches.items()
        }
        fitting = [name for name in added if self.name in (name, name.partition(".")[2])]
        if len(fitting) == 1:
            return added[fitting[0]]
        fault = "More than one search is" if fitting else "No search is"
        choices = ", ".join(fitting or [*BUILT_IN, *added])
        message = f"{fault} named {self.name!r:.80}. Set `web_search` to one of: {choices}."
        raise ToolError(message, code="search_not_set_up")

    def check(self) -> None:
        """Raise what a search is sure to raise, so that nobody is asked to approve it."""
        if self.name == "ddgs":
            require_extra("web", "Searching with ddgs", "ddgs")
        elif self.name not in BUILT_IN:
            _ = self.provider
        elif not _origin(self.url):
            raise ToolError(
                f"Searching with {self.name} needs its address, with http:// or https://. "
                "Run: stead config set web_search_url URL",
                code="search_not_set_up",
            )
        elif self.name in KEYS:
            _ = self.key


def _origin(url: str) -> str | None:
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    place = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{place}" if place and parts.scheme in ("http", "https") else None
