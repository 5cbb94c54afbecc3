"""Using the tools, resources and prompts of MCP servers."""

from typing import TYPE_CHECKING, Any

from stead.mcp.plugin import MCP

if TYPE_CHECKING:
    from stead.mcp.saved import SavedServers

__all__ = ["MCP", "SavedServers"]


def __getattr__(name: str) -> Any:
    """Every start of the command line imports the plugin, and few need the rest."""
    if name != "SavedServers":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from stead.mcp.saved import SavedServers

    return SavedServers
