"""`goal` and `goals`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Label, add_commands, add_group, perform
from stead_frontends.cli.grammar.runs import Limits
from stead_frontends.cli.options import Exit, Setup

GoalId = Annotated[str, Argument(metavar="GOAL", help="The goal's id, or its run's.")]
Spec = Annotated[
    str | None, Option(metavar="FILE", help="A spec in YAML or JSON, in place of words.")
]
RequestId = Annotated[
    str | None, Option(metavar="ID", help="A repeat with this id drafts nothing again.")
]


def _goal(
    context: Context,
    words: Annotated[str, Argument(metavar="WORDS", help="What you want.")] = "",
    spec: Spec = None,
    budget: Limits = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="The model that drafts and works.")
    ] = None,
    workspace: Annotated[
        str | None, Option(metavar="DIR", help="Its folder, if not the current one.")
    ] = None,
    data_class: Label = None,
    request_id: RequestId = None,
) -> Exit:
    """Plan some work for you to approve, then do it and check it."""
    setup = Setup(None, model, workspace, None, False, None, data_class)
    return perform(context, "goals.start", words, spec, budget, setup, request_id)


def _goals_list(
    context: Context,
    limit: Annotated[int, Option(metavar="N", help="How many, at most 1000.")] = 50,
) -> Exit:
    """List goals, the most recently changed first."""
    return perform(context, "goals.show_all", limit)


def _goals_show(
    context: Context,
    goal: GoalId,
    spec: Annotated[bool, Option("--spec", help="Print only its spec, to be edited.")] = False,
) -> Exit:
    """Show a goal's spec, its tasks and what their checks found."""
    return perform(context, "goals.show", goal, spec)


def _goals_amend(
    context: Context,
    goal: GoalId,
    words: Annotated[
        str, Argument(metavar="WORDS", help="The change. The default is why you rejected it.")
    ] = "",
    spec: Spec = None,
    budget: Limits = None,
    request_id: RequestId = None,
) -> Exit:
    """Change a goal's plan, which you then approve again."""
    return perform(context, "goals.amend", goal, words, spec, budget, request_id)


def _goals_pause(context: Context, goal: GoalId) -> Exit:
    """Let the steps in flight end, and begin no other."""
    return perform(context, "goals.pause", goal)


def _goals_resume(context: Context, goal: GoalId, budget: Limits = None) -> Exit:
    """Carry a goal on after a decision, a pause, a crash or a failure."""
    return perform(context, "goals.resume", goal, budget)


def _goals_cancel(context: Context, goal: GoalId) -> Exit:
    """Stop a goal. What it has done stays done."""
    return perform(context, "goals.cancel", goal)


def _goals_delete(context: Context, goal: GoalId) -> Exit:
    """Erase a goal for good, with its drafts and its run. It asks first."""
    return perform(context, "keeping.delete_goal", goal)


def register(app: Typer) -> None:
    """Add the commands."""
    add_commands(app, _goal)
    steering = _goals_amend, _goals_pause, _goals_resume, _goals_cancel, _goals_delete
    add_group(app, "goals", "Follow, amend and resume goals.", _goals_list, _goals_show, *steering)
