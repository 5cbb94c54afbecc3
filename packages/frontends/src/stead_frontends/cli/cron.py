"""`cron`."""

from collections.abc import Mapping
from typing import Any

from stead import InvalidInput
from stead.scheduler.cron import cron_times
from stead_frontends.cli import cron_cards
from stead_frontends.cli.budgets import read_budget
from stead_frontends.cli.daemon import warn_if_no_daemon
from stead_frontends.cli.opening import open_assistant, open_runtime
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import line

_AS_GIVEN = (
    "cron", "every", "at", "tz", "name", "to", "catch_up", "catch_up_limit", "period",
    "max_failures", "model",
)  # fmt: skip


def add(screen: Screen, prompt: str, flags: Mapping[str, Any]) -> Exit:
    """Add a job, and say how it was understood."""
    if (flags["cron"] is None) == (flags["every"] is None and flags["at"] is None):
        raise InvalidInput(
            "Say when with one of --cron, --every and --at. Only the last two go together.",
            code="invalid_schedule",
            next_step='As in --cron "0 9 * * 1-5", --every 15m or --at "tomorrow 9am".',
        )
    folder = flags["workspace"] or (None if screen.options.app else ".")
    with open_assistant(screen, workspace=folder) as runtime:
        job = runtime.jobs.add(
            prompt,
            tools=flags["tool"] or (),
            budget=read_budget(flags["budget"]),
            period_budget=read_budget(flags["period_budget"], "--period-budget"),
            data_class=flags["data_class"] or "internal",
            **{name: flags[name] for name in _AS_GIVEN},
        )
        screen.result(job, cron_cards.job(job))
        warn_if_no_daemon(screen, runtime)
    return Exit.DONE


def show_all(screen: Screen) -> Exit:
    """List the jobs."""
    with open_runtime(screen.options) as runtime:
        jobs = runtime.jobs.list()
        latest = [next(iter(runtime.jobs.history(each.name, limit=1)), None) for each in jobs]
        if not jobs and not screen.options.json:
            screen.note(f"There are no jobs. `{screen.command('cron', 'add', '--help')}` says how.")
        screen.result(jobs, cron_cards.table(jobs, latest, screen.width()))
        if any(each.status == "active" for each in jobs):
            warn_if_no_daemon(screen, runtime)
    return Exit.DONE


def show_history(screen: Screen, name: str, limit: int) -> Exit:
    """Show a job, and what has come of it."""
    with open_runtime(screen.options) as runtime:
        job, history = runtime.jobs.get(name), runtime.jobs.history(name, limit=limit)
    lines = [each for entry in history for each in cron_cards.occurrence(screen, entry)]
    screen.result(history, [*cron_cards.job(job), line(""), *(lines or [line("Nothing yet.")])])
    return Exit.DONE


def run(screen: Screen, name: str) -> Exit:
    """Run a job now."""
    with open_assistant(screen) as runtime:
        entry = runtime.jobs.run_sync(name)
        screen.result(entry, cron_cards.occurrence(screen, entry, whole=True))
        states = {entry.status, *(each.status for each in entry.messages)}
        if states <= {"completed", "delivered"}:
            return Exit.DONE
        if states & {"failed", "cancelled", "deleted"}:
            return Exit.FAILED
        warn_if_no_daemon(screen, runtime)
        return Exit.WAITING


def pause(screen: Screen, name: str) -> Exit:
    """Pause a job."""
    with open_runtime(screen.options) as runtime:
        job = runtime.jobs.pause(name)
    again = screen.command("cron", "resume", name=name)
    screen.result(job, [line(f"Paused {name}. To start it again: ", (again, "cyan"))])
    return Exit.DONE


def resume(screen: Screen, name: str) -> Exit:
    """Start a job again."""
    with open_runtime(screen.options) as runtime:
        job = runtime.jobs.resume(name)
        screen.result(job, cron_cards.job(job))
        if job.status == "active":
            warn_if_no_daemon(screen, runtime)
    return Exit.DONE


def remove(screen: Screen, name: str) -> Exit:
    """Remove a job."""
    with open_runtime(screen.options) as runtime:
        job = runtime.jobs.remove(name)
    history, also = screen.command("cron", "history", name=name), " and its grant" * bool(job.grant)
    screen.result(job, [line(f"Removed {name}{also}. Its history stays: ", (history, "cyan"))])
    return Exit.DONE


def show_next(
    screen: Screen, expression: str, tz: str | None, after: str | None, count: int
) -> Exit:
    """List an expression's next times."""
    times = cron_times(expression, tz=tz, after=after, count=count)
    rows = [line(time.isoformat(), (f"  {time:%a}  {time.tzinfo}", "dim")) for time in times]
    screen.result([time.isoformat() for time in times], rows)
    return Exit.DONE
