"""`daemon`."""

from typing import Annotated

from typer import Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit


def _daemon_run(
    context: Context,
    once: Annotated[bool, Option("--once", help="Do what is due now, and exit.")] = False,
    concurrency: Annotated[
        int, Option(metavar="N", help="How many runs and sessions at once, up to 256.")
    ] = 8,
) -> Exit:
    """Run the daemon here, until Ctrl-C or SIGTERM. This is the default."""
    return perform(context, "daemon.run", once, concurrency)


def _daemon_status(context: Context) -> Exit:
    """Say whether a daemon is running, and what it has left alone."""
    return perform(context, "daemon.show_status")


def _daemon_install(
    context: Context,
    show: Annotated[bool, Option("--print", help="Print the file, and install nothing.")] = False,
) -> Exit:
    """Install and start it as a systemd or launchd user service."""
    return perform(context, "daemon.install", show)


def _daemon_uninstall(context: Context) -> Exit:
    """Stop the service, and remove it."""
    return perform(context, "daemon.uninstall")


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _daemon_run, _daemon_status, _daemon_install, _daemon_uninstall
    add_group(app, "daemon", "Run jobs, triggers, queues and recovery.", *commands)
