"""`triggers`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit

Workflow = Annotated[str, Argument(metavar="WORKFLOW", help="The workflow's name.")]
Id = Annotated[str | None, Argument(metavar="[TRIGGER]", help="Its id, if there are several.")]
Owner = Annotated[str | None, Option(metavar="NAME", help="The end user whose workflow it is.")]


def _triggers_list(
    context: Context,
    workflow: Annotated[str | None, Argument(metavar="[WORKFLOW]", help="Only its own.")] = None,
    owner: Owner = None,
) -> Exit:
    """Say how each trigger stands."""
    return perform(context, "triggers.show_all", workflow, owner)


def _triggers_events(
    context: Context,
    workflow: Workflow,
    trigger: Id = None,
    fate: Annotated[
        str | None, Option("--fate", metavar="FATE", help="Only such as started or rejected.")
    ] = None,
    before: Annotated[int | None, Option(metavar="N", help="Only those before event N.")] = None,
    limit: Annotated[int, Option(metavar="N", help="How many, up to 1,000.")] = 20,
    owner: Owner = None,
) -> Exit:
    """List a trigger's events, newest first, and what became of each."""
    options = {"fate": fate, "before": before, "limit": limit, "owner": owner}
    return perform(context, "triggers.events", workflow, trigger, options)


def _triggers_pause(
    context: Context, workflow: Workflow, trigger: Id = None, owner: Owner = None
) -> Exit:
    """Let a trigger start no more runs."""
    return perform(context, "triggers.pause", workflow, trigger, owner)


def _triggers_resume(
    context: Context, workflow: Workflow, trigger: Id = None, owner: Owner = None
) -> Exit:
    """Carry on with a trigger that is paused or stopped."""
    return perform(context, "triggers.resume", workflow, trigger, owner)


def _triggers_retry(
    context: Context,
    workflow: Workflow,
    event: Annotated[int, Option(metavar="N", help="The event's number.")],
    trigger: Id = None,
    owner: Owner = None,
) -> Exit:
    """Start a run for an event that was limited, rejected or missed."""
    return perform(context, "triggers.retry", workflow, trigger, event, owner)


def _triggers_secret(
    context: Context,
    workflow: Workflow,
    trigger: Id = None,
    rotate: Annotated[bool, Option("--rotate", help="Replace the one that it has.")] = False,
    owner: Owner = None,
) -> Exit:
    """Make a webhook's secret, and print it."""
    return perform(context, "triggers.secret", workflow, trigger, rotate, owner)


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _triggers_list, _triggers_events, _triggers_pause, _triggers_resume
    about = "See and steer what starts workflows."
    add_group(app, "triggers", about, *commands, _triggers_retry, _triggers_secret)
