"""`skills`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit

Name = Annotated[str, Argument(metavar="NAME", help="The skill's name.")]
Folder = Annotated[
    str, Option(metavar="DIR", show_default=False, help="The project, if not the current folder.")
]


def _skills_list(context: Context, workspace: Folder = ".") -> Exit:
    """List the skills of the profile, its plugins and the project."""
    return perform(context, "skills.show_all", workspace)


def _skills_show(context: Context, name: Name, workspace: Folder = ".") -> Exit:
    """Show a skill's source, scan and instructions."""
    return perform(context, "skills.show", name, workspace)


def _skills_install(
    context: Context,
    source: Annotated[
        str,
        Argument(metavar="PATH_OR_GIT_URL", help="A URL may end in @REF and #subdirectory=DIR."),
    ],
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Of several skills, take this one. May be repeated."),
    ] = None,
) -> Exit:
    """Scan a skill and ask before adding it. Nothing overrides a block."""
    return perform(context, "skills.install", source, only or [])


def _skills_find(
    context: Context,
    query: Annotated[list[str], Argument(metavar="QUERY", help="What the skill is for.")],
) -> Exit:
    """Search the indexes in the skill_indexes setting."""
    return perform(context, "skills.find", " ".join(query))


def _skills_audit(context: Context, workspace: Folder = ".") -> Exit:
    """Scan every skill again, and notice changes since it was approved."""
    return perform(context, "skills.audit", workspace)


def _skills_remove(context: Context, name: Name) -> Exit:
    """Delete one of the profile's skills."""
    return perform(context, "skills.remove", name)


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _skills_show, _skills_install, _skills_find, _skills_audit, _skills_remove
    about = "Install and check instructions that the agent loads when it needs them."
    add_group(app, "skills", about, _skills_list, *commands)
