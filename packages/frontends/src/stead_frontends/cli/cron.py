"""`cron`."""

from stead.scheduler.cron import cron_times
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line


def show_next(
    screen: Screen, expression: str, tz: str | None, after: str | None, count: int
) -> Exit:
    """List an expression's next times."""
    times = cron_times(expression, tz=tz, after=after, count=count)
    rows = [line(time.isoformat(), (f"  {time:%a}  {time.tzinfo}", "dim")) for time in times]
    screen.result([time.isoformat() for time in times], rows)
    return Exit.DONE
