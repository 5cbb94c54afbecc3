"""`bundle`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_commands, perform
from stead_frontends.cli.options import Exit


def _bundle(
    context: Context,
    name: Annotated[str, Argument(metavar="RUN|SESSION", help="A run's id or a session's name.")],
    output: Annotated[
        str | None, Option(metavar="FILE", help="Export it as a new ZIP file, with a report.")
    ] = None,
    private: Annotated[
        bool, Option("--private", help="Export it even if it holds private data.")
    ] = False,
) -> Exit:
    """Show what came of some work: artifacts, checks, risks, cost and undo."""
    return perform(context, "bundles.bundle", name, output, private)


def register(app: Typer) -> None:
    """Add the command."""
    add_commands(app, _bundle)
