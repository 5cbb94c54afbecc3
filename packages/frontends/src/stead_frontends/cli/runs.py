"""`runs`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rich.text import Text

from stead import NotFound, Runtime
from stead.graphs import RunInfo
from stead.graphs.state import RunStatus
from stead_frontends.cli import cards
from stead_frontends.cli.budgets import read_budget
from stead_frontends.cli.opening import open_assistant, open_runtime
from stead_frontends.cli.options import Exit
from stead_frontends.cli.runs_attending import attend, exit_code, see_through
from stead_frontends.cli.runs_looks import ENDED, command, ending, heading, show_run
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.tasks import take_up
from stead_frontends.cli.text import line

__all__ = ["attend", "exit_code", "read_budget", "see_through", "show_run"]


def show_all(screen: Screen, kind: str | None, status: RunStatus | None, limit: int) -> Exit:
    """List the latest runs."""
    with open_runtime(screen.options) as runtime:
        infos = runtime.runs.list(kind=kind, status=status, limit=limit)
    screen.result(infos, table(screen, infos))
    if len(infos) == limit:
        screen.note(f"These are the latest {limit:,}. --limit shows more.")
    elif not infos and not screen.options.json:
        first = "There are no runs yet. A goal, a workflow, a job or a batch starts one."
        screen.note("No run matches." if kind or status else first)
    return Exit.DONE


def show(screen: Screen, run_id: str, everything: bool) -> Exit:
    """Show one."""
    with _finding(screen, open_runtime(screen.options)) as runtime:
        run = runtime.runs.get(run_id)
    screen.result(run, show_run(screen, run, everything=everything))
    return Exit.DONE


def resume(screen: Screen, run_id: str) -> Exit:
    """End a pause, if there is one, and drive a run."""
    with _finding(screen, open_assistant(screen)) as runtime:
        if (run := runtime.runs.get(run_id)).status not in ENDED:
            runtime.runs.pause(run_id, False)
        if run.parent is None or run.ended:
            return attend(screen, runtime, run_id)
        return take_up(screen, runtime, run_id, None)


def pause(screen: Screen, run_id: str) -> Exit:
    """Let what is in flight end, and begin nothing else."""
    with _finding(screen, open_runtime(screen.options)) as runtime:
        run = runtime.runs.pause(run_id)
    flying = " What is in flight ends first." * (run.status == "running")
    again = command(screen, "To carry on", "runs", "resume", run.id)
    screen.result(run, [line(f"Paused {run.id}.{flying}"), again])
    return Exit.DONE


def cancel(screen: Screen, run_id: str) -> Exit:
    """Stop a run. It waits for a person if an action was cut off."""
    with _finding(screen, open_assistant(screen)) as runtime:
        was, run = runtime.runs.get(run_id).status, runtime.runs.cancel_sync(run_id)
    if was in ENDED or run.status == "completed":
        said = f"It had already ended as {run.status}, so nothing was changed."
    elif run.status in ENDED:
        said = "Cancelled. What it had done stays done."
    else:
        said = "It is being cancelled, but an action was cut off midway and needs a review."
    screen.result(run, [heading(run), line(said), *ending(screen, run)])
    return Exit.DONE if run.status in ENDED else Exit.WAITING


def retry(screen: Screen, run_id: str, budget: list[str] | None, even_unknown: bool) -> Exit:
    """Reopen what did not complete, and drive it."""
    limits = read_budget(budget)
    with _finding(screen, open_assistant(screen)) as runtime:
        runtime.runs.retry(run_id, budget=limits, even_unknown=even_unknown)
        return attend(screen, runtime, run_id)


def reload(screen: Screen, run_id: str) -> Exit:
    """Give a run the current tools."""
    with _finding(screen, open_assistant(screen)) as runtime:
        run = runtime.runs.reload(run_id)
    said = f"Reloaded {run.id}. Any approval that it waited for is void, and is asked again."
    screen.result(run, [line(said), *ending(screen, run)])
    return Exit.DONE


def table(screen: Screen, infos: Sequence[RunInfo]) -> Iterator[Text]:
    """A line for each run."""
    if infos:
        heads = [(head, "bold") for head in ("RUN", "KIND", "STATUS", "STARTED", "TITLE")]
        width = screen.out.width if screen.live else None
        yield Text("\n").join(columns([heads, *map(_row, infos)], width))


def _row(info: RunInfo) -> list[tuple[str, str]]:
    title = f"({info.owner}) {info.title}" if info.owner else info.title
    started = cards.moment(info.created), ""
    return [(info.id, "cyan"), (info.kind, ""), cards.status(info.status), started, (title, "")]


@contextmanager
def _finding(screen: Screen, runtime: Runtime) -> Iterator[Runtime]:
    with runtime:
        try:
            yield runtime
        except NotFound as error:
            if error.code != "run_not_found":
                raise
            next_step = f"`{screen.command('runs')}` lists them."
            raise NotFound(error.message, code=error.code, next_step=next_step) from None
