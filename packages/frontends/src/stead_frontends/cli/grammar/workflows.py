"""`workflows`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit, Setup

Name = Annotated[str, Argument(metavar="NAME", help="The workflow's name.")]
File = Annotated[str, Argument(metavar="FILE", help="The workflow, in YAML or JSON.")]
Folder = Annotated[str | None, Option(metavar="DIR", help="The folder that it works in.")]
Read = Annotated[int | None, Option(metavar="N", help="Refuse unless it is at this revision.")]


def _list(
    context: Context,
    removed: Annotated[bool, Option("--removed", help="List the removed ones.")] = False,
) -> Exit:
    """List the saved workflows."""
    return perform(context, "workflows.show_all", removed)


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
    detach: Annotated[bool, Option("--detach", help="Leave the run to the daemon.")] = False,
) -> Exit:
    """Run a workflow."""
    setup = Setup(None, model=model, workspace=workspace)
    return perform(
        context, "workflows.run", workflow, pairs or [], given, request_id, setup, detach
    )


def _show(
    context: Context,
    name: Name,
    revision: Annotated[int | None, Option(metavar="N", help="An earlier revision.")] = None,
) -> Exit:
    """Print a workflow as it was written."""
    return perform(context, "workflows.show", name, revision)


def _history(context: Context, name: Name) -> Exit:
    """List a workflow's revisions, and its latest runs."""
    return perform(context, "workflows.history", name)


def _remove(context: Context, name: Name, revision: Read = None) -> Exit:
    """Take a workflow away. Its history stays, and its runs go on."""
    return perform(context, "workflows.remove", name, revision)


def _restore(context: Context, name: Name) -> Exit:
    """Bring a removed workflow back."""
    return perform(context, "workflows.restore", name)


def _schema(context: Context) -> Exit:
    """Print the JSON Schema of a workflow's file."""
    return perform(context, "workflows.schema")


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _list, _check, _save, _run, _show, _history, _remove, _restore, _schema
    add_group(app, "workflows", "Write work down as a graph, and run it again.", *commands)
