"""`cron`."""

from typing import Annotated, Any

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Label, add_group, perform
from stead_frontends.cli.options import Exit

Name = Annotated[str, Argument(metavar="JOB", help="The job's name.")]


def _flag(metavar: str, about: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=about)


def _cron_list(context: Context) -> Exit:
    """List the jobs, with how each last fared."""
    return perform(context, "cron.show_all")


def _cron_add(
    context: Context,
    prompt: Annotated[str, Argument(metavar="PROMPT", help="What to do each time.")],
    cron: Annotated[str | None, _flag("EXPR", 'When, in quotes, as "0 9 * * 1-5".')] = None,
    every: Annotated[str | None, _flag("SPAN", "Or an interval, such as 15m or 2d.")] = None,
    at: Annotated[
        str | None, _flag("TIME", 'Or once, as "tomorrow 9am". With --every, the first time.')
    ] = None,
    tz: Annotated[str | None, _flag("ZONE", "An IANA zone, if not this machine's.")] = None,
    name: Annotated[str | None, _flag("NAME", "What to call the job.", "--name")] = None,
    tool: Annotated[
        list[str] | None, _flag("NAME", "A tool that it may use; * is a wildcard. May be repeated.")
    ] = None,
    to: Annotated[
        str | None, _flag("PLACE", "Where results go: file:PATH, a URL or PLUGIN.CHANNEL:WHO.")
    ] = None,
    catch_up: Annotated[str, _flag("RULE", "For times that went by: skip, once or all.")] = "once",
    catch_up_limit: Annotated[int, _flag("N", "How many of them `all` runs.")] = 10,
    budget: Annotated[
        list[str] | None, _flag("LIMIT=N", "For a run: steps, tokens, cost or seconds.")
    ] = None,
    period_budget: Annotated[
        list[str] | None, _flag("LIMIT=N", "For all its runs in a period, as in cost=1.")
    ] = None,
    period: Annotated[str, _flag("UNIT", "That period: day, week or month.")] = "day",
    max_failures: Annotated[int, _flag("N", "Stop after this many failures in a row.")] = 3,
    model: Annotated[str | None, _flag("PROVIDER:NAME", "If not the default model.")] = None,
    workspace: Annotated[str | None, _flag("DIR", "Its folder, if not the current one.")] = None,
    data_class: Label = None,
) -> Exit:
    """Add a job: a prompt that runs once, at an interval or by a cron expression."""
    return perform(context, "cron.add", prompt, context.params)


def _cron_history(
    context: Context,
    job: Name,
    limit: Annotated[int, _flag("N", "How many, up to 1,000.")] = 20,
) -> Exit:
    """Show when a job was due, fired, ended and delivered, and what it missed."""
    return perform(context, "cron.show_history", job, limit)


def _cron_run(context: Context, job: Name) -> Exit:
    """Run a job now, and deliver its result."""
    return perform(context, "cron.run", job)


def _cron_pause(context: Context, job: Name) -> Exit:
    """Start no more of a job's runs."""
    return perform(context, "cron.pause", job)


def _cron_resume(context: Context, job: Name) -> Exit:
    """Start a paused or stopped job again."""
    return perform(context, "cron.resume", job)


def _cron_remove(context: Context, job: Name) -> Exit:
    """End a job and its grant. Its history stays."""
    return perform(context, "cron.remove", job)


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
    managing = _cron_history, _cron_run, _cron_pause, _cron_resume, _cron_remove
    about = "Run prompts on a schedule."
    add_group(app, "cron", about, _cron_list, _cron_add, *managing, _cron_next)
