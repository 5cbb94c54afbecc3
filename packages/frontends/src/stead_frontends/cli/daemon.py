"""`daemon`."""

from stead import Runtime
from stead.daemon import is_running
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line


def warn_if_no_daemon(screen: Screen, runtime: Runtime) -> None:
    """Say on stderr that what was just scheduled will not run by itself."""
    if not is_running(runtime):
        start, install = screen.command("daemon"), screen.command("daemon", "install")
        text = f"No daemon is running, so this will not run by itself. Run `{start}`, "
        screen.err.print(line(("Warning: ", "bold yellow"), text, f"or `{install}` once."))
