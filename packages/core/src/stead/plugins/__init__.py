"""The plugins that come with Stead. Pass them to `Runtime(plugins=)`."""

from stead.plugins.ask_user import AskUser
from stead.plugins.installed import Installed
from stead.plugins.processes import Processes
from stead.plugins.todos import Todos

__all__ = ["AskUser", "Installed", "Processes", "Todos"]
