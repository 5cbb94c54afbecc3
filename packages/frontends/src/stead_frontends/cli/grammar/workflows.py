"""`workflows`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Label, add_group, perform
from stead_frontends.cli.options import Exit, Setup

Name = Annotated[str, Argument(metavar="NAME", help="The workflow's name.")]
File = Annotated[str, Argument(metavar="FILE", help="The workflow, in YAML or JSON.")]
Folder = Annotated[str | None, Option(metavar="DIR", help="The folder that it works in.")]
Owner = Annotated[str | None, Option(metavar="NAME", help="The end user whose workflow it is.")]
Read = Annotated[int | None, Option(metavar="N", help="Refuse unless it is at this revision.")]


def _list(
    context: Context,
    removed: Annotated[bool, Option("--removed", help="List the removed ones.")] = False,
    owner: Owner = None,
) -> Exit:
    """List the saved workflows."""
    return perform(context, "workflows.show_all", removed, owner)


def _check(context: Context, file: File, workspace: Folder = None) -> Exit:
    """Find all that is wrong with a file. Nothing is saved or run."""
    return perform(context, "workflows.check", file, workspace)


def _save(context: Context, file: File, revision: Read = None, workspace: Folder = None) -> Exit:
    """Check a file, and keep a copy as the next revision of its name."""
    return perform(context, "workflows.save", file, revision, workspace)


def _run(
    context: Context,
    workflow: Annotated[str, Argument(metavar="NAME|FILE", help="A saved workflow, or a file.")],
    pairs: Annotated[
        list[str] | None, Argument(metavar="[KEY=VALUE]...", help="Fields of its input.")
    ] = None,
    given: Annotated[
        str | None, Option("--input", metavar="JSON|FILE", help="Its input, as a JSON object.")
    ] = None,
    request_id: Annotated[
        str | None, Option(metavar="ID", help="A repeat with this id carries on the first run.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER:NAME", help="The default for its agents.")
    ] = None,
    workspace: Folder = None,
    budget: Annotated[
        list[str] | None, Option(metavar="LIMIT=N", help="In place of its own, as in cost=2.")
    ] = None,
    data_class: Label = None,
    detach: Annotated[bool, Option("--detach", help="Leave the run to the daemon.")] = False,
) -> Exit:
    """Run a workflow."""
    setup = Setup(None, model=model, workspace=workspace, data_class=data_class)
    return perform(
        context, "workflows.run", workflow, pairs or [], given, request_id, setup, budget, detach
    )


def _show(
    context: Context,
    name: Name,
    revision: Annotated[int | None, Option(metavar="N", help="An earlier revision.")] = None,
    owner: Owner = None,
) -> Exit:
    """Print a workflow as it was written."""
    return perform(context, "workflows.show", name, revision, owner)


def _history(context: Context, name: Name, owner: Owner = None) -> Exit:
    """List a workflow's revisions, and its latest runs."""
    return perform(context, "workflows.history", name, owner)


def _remove(context: Context, name: Name, revision: Read = None, owner: Owner = None) -> Exit:
    """Take a workflow away. Its history stays, and its runs go on."""
    return perform(context, "workflows.remove", name, revision, owner)


def _restore(context: Context, name: Name, owner: Owner = None) -> Exit:
    """Bring a removed workflow back."""
    return perform(context, "workflows.restore", name, owner)


def _schema(context: Context) -> Exit:
    """Print the JSON Schema of a workflow's file."""
    return perform(context, "workflows.schema")


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _list, _check, _save, _run, _show, _history, _remove, _restore, _schema
    add_group(app, "workflows", "Write work down as a graph, and run it again.", *commands)
