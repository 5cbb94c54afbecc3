"""`cron`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_commands, new_tree, perform
from stead_frontends.cli.options import Exit


def _cron_next(
    context: Context,
    expression: Annotated[str, Argument(metavar="EXPR", help='In quotes, as "0 9 * * 1-5".')],
    tz: Annotated[
        str | None, Option(metavar="ZONE", help="An IANA zone, if not this machine's.")
    ] = None,
    after: Annotated[str | None, Option(metavar="ISO", help="Start here, and not now.")] = None,
    count: Annotated[int, Option(metavar="N", help="How many times, up to 1,000.")] = 5,
) -> Exit:
    """List the next times at which a cron expression comes due."""
    return perform(context, "cron.show_next", expression, tz, after, count)


def register(app: Typer) -> None:
    """Add the commands."""
    add_commands(group := new_tree(), _cron_next)
    app.add_typer(group, name="cron", help="Work out the times of a schedule.")
