"""Installing plugins into a profile. `stead.plugins.Installed` gives them to a runtime."""

from stead.installing.plugins import InstalledPlugins
from stead.installing.proposals import Proposal
from stead.installing.reports import PluginInfo

__all__ = ["InstalledPlugins", "PluginInfo", "Proposal"]
