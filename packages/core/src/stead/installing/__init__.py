"""Installing plugins into a profile. `stead.plugins.Installed` gives them to a runtime."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stead.installing.plugins import InstalledPlugins
    from stead.installing.proposals import Proposal
    from stead.installing.reports import PluginInfo

__all__ = ["InstalledPlugins", "PluginInfo", "Proposal"]

# Every start of a profile that has plugins imports this package, and needs none of these.
_ON_FIRST_USE = {"InstalledPlugins": "plugins", "PluginInfo": "reports", "Proposal": "proposals"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
