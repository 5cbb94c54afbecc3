"""`runs`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit

RunId = Annotated[str, Argument(metavar="RUN", help="The run's id.")]
Limits = Annotated[
    list[str] | None,
    Option(metavar="LIMIT=N", help="Of steps, tokens, cost or seconds, as in cost=2,steps=50."),
]


def _runs_list(
    context: Context,
    kind: Annotated[
        str | None,
        Option("--kind", metavar="KIND", help="goal, workflow, job, batch or delegation."),
    ] = None,
    status: Annotated[
        str | None, Option("--status", metavar="STATUS", help="Such as failed or needs_approval.")
    ] = None,
    limit: Annotated[int, Option(metavar="N", help="How many, at most 1000.")] = 50,
) -> Exit:
    """List the latest runs, newest first."""
    return perform(context, "runs.show_all", kind, status, limit)


def _runs_show(
    context: Context,
    run: RunId,
    everything: Annotated[bool, Option("--all", help="Every node, however many.")] = False,
) -> Exit:
    """Show a run's nodes, what each waits for, its errors and its cost."""
    return perform(context, "runs.show", run, everything)


def _runs_resume(context: Context, run: RunId) -> Exit:
    """Carry a run on after a decision, a pause or a crash."""
    return perform(context, "runs.resume", run)


def _runs_pause(context: Context, run: RunId) -> Exit:
    """Let the steps in flight end, and begin no other."""
    return perform(context, "runs.pause", run)


def _runs_cancel(context: Context, run: RunId) -> Exit:
    """Stop a run, with all that is inside it."""
    return perform(context, "runs.cancel", run)


def _runs_retry(
    context: Context,
    run: RunId,
    budget: Limits = None,
    even_unknown: Annotated[
        bool, Option("--even-unknown", help="Also a node whose action may have happened.")
    ] = False,
) -> Exit:
    """Try again what did not complete. A budget replaces the run's, and past use counts."""
    return perform(context, "runs.retry", run, budget, even_unknown)


def _runs_reload(context: Context, run: RunId) -> Exit:
    """Give a run the current tools. Its pending approvals are asked again."""
    return perform(context, "runs.reload", run)


def _runs_delete(context: Context, run: RunId) -> Exit:
    """Erase a run for good, with its sessions and kept artifacts. It asks first."""
    return perform(context, "keeping.delete_run", run)


def register(app: Typer) -> None:
    """Add the commands."""
    steering = _runs_resume, _runs_pause, _runs_cancel, _runs_retry, _runs_reload
    about = "Follow and steer goals, workflows, jobs and batches."
    add_group(app, "runs", about, _runs_list, _runs_show, *steering, _runs_delete)
