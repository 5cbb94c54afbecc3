"""`script`, `scripts` and `deps`."""

from typing import Annotated, Literal

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Named, Workspace, add_commands, add_group, perform
from stead_frontends.cli.options import Exit, Setup

Name = Annotated[str, Argument(metavar="NAME", help="The script's name.")]
Npm = Annotated[bool, Option("--npm", help="For JavaScript and TypeScript, not Python.")]


def _script(
    context: Context,
    file: Annotated[str, Argument(metavar="FILE", help="The steps, in YAML or JSON.")],
    check: Annotated[bool, Option("--check", help="Check the file, and run nothing.")] = False,
    request_id: Annotated[
        str | None, Option(metavar="ID", help="Carry on the run that has this id.")
    ] = None,
    retry: Annotated[bool, Option("--retry", help="Try that run's failed step again.")] = False,
    session: Named = None,
    workspace: Workspace = None,
) -> Exit:
    """Run a file of tool, script and shell steps, with no model."""
    setup = Setup(session, workspace=workspace)
    return perform(context, "steps.run", file, setup, request_id, check, retry)


def _scripts_list(context: Context) -> Exit:
    """List the scripts."""
    return perform(context, "scripts.show_all")


def _scripts_add(
    context: Context,
    name: Name,
    file: Annotated[str, Argument(metavar="FILE", help="A .py, .js or .ts file.")],
    description: Annotated[str, Option(metavar="TEXT", help="What the model is told.")] = "",
    parameters: Annotated[
        str | None, Option(metavar="SCHEMA", help="A JSON schema of its arguments, or its file.")
    ] = None,
    read_only: Annotated[bool, Option("--read-only", help="It may call only reads.")] = False,
    language: Annotated[
        Literal["python", "javascript", "typescript"] | None,
        Option(metavar="NAME", help="python, javascript or typescript, if not by the suffix."),
    ] = None,
) -> Exit:
    """Register a copy of a file as it is now, in place of any script of that name."""
    fields = {"description": description, "read_only": read_only, "language": language}
    return perform(context, "scripts.add", name, file, parameters, fields)


def _scripts_show(context: Context, name: Name) -> Exit:
    """Show a script as it was registered."""
    return perform(context, "scripts.show", name)


def _scripts_remove(context: Context, name: Name) -> Exit:
    """Stop offering a script."""
    return perform(context, "scripts.remove", name)


def _deps_list(context: Context, npm: Npm = False) -> Exit:
    """List the packages."""
    return perform(context, "deps.show_all", npm)


def _deps_install(
    context: Context,
    packages: Annotated[
        list[str] | None,
        Argument(metavar="PACKAGE...", help="Such as pandas, 'pandas>=2' or lodash@4."),
    ] = None,
    npm: Npm = False,
) -> Exit:
    """Add or update packages. With none, build the same set again."""
    return perform(context, "deps.install", packages or [], npm)


def _deps_remove(
    context: Context,
    names: Annotated[list[str], Argument(metavar="NAME...", help="The packages.")],
    npm: Npm = False,
) -> Exit:
    """Take packages out, with all that only they need."""
    return perform(context, "deps.remove", names, npm)


def register(app: Typer) -> None:
    """Add the commands."""
    add_commands(app, _script)
    scripts = _scripts_list, _scripts_add, _scripts_show, _scripts_remove
    add_group(app, "scripts", "Register scripts that the agent can run by name.", *scripts)
    deps = _deps_list, _deps_install, _deps_remove
    add_group(app, "deps", "Choose the packages that scripts can import.", *deps)
