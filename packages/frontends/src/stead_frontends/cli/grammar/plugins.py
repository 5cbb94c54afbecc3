"""`plugins`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Named, RequestId, add_group, perform
from stead_frontends.cli.options import Exit

Name = Annotated[str, Argument(metavar="NAME", help="The plugin's name.")]
Folder = Annotated[str, Argument(metavar="[DIR]", help="The plugin's folder.")]
Ref = Annotated[str | None, Option("--ref", metavar="REF", help="A git branch, tag or commit.")]
Given = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting. May be repeated.")
]
Accept = Annotated[
    bool, Option("--accept", help="Accept its tools' effects, so that not every call asks.")
]


def _plugins_list(context: Context) -> Exit:
    """List the plugins, and those that your Python environment offers."""
    return perform(context, "plugins.managing.show_all")


def _plugins_show(context: Context, name: Name) -> Exit:
    """Show what a plugin adds, may do and is set to."""
    return perform(context, "plugins.managing.show", name)


def _plugins_install(
    context: Context,
    source: Annotated[str, Argument(metavar="SOURCE", help="A folder or a git URL.")],
    ref: Ref = None,
    subdirectory: Annotated[
        str | None, Option(metavar="DIR", help="The plugin's folder in the source.")
    ] = None,
    editable: Annotated[
        bool, Option("--editable", "-e", help="Take in the folder's edits at each start.")
    ] = False,
    given: Given = None,
    accept: Accept = False,
) -> Exit:
    """Scan a plugin, and install it if you approve."""
    where = {"ref": ref, "subdirectory": subdirectory, "editable": editable}
    return perform(context, "plugins.approving.install", source, where, given or [], accept)


def _plugins_update(
    context: Context, name: Name, ref: Ref = None, given: Given = None, accept: Accept = False
) -> Exit:
    """Fetch a plugin again, and switch if you approve."""
    return perform(context, "plugins.approving.update", name, ref, given or [], accept)


def _plugins_rollback(context: Context, name: Name) -> Exit:
    """Go back to the version before."""
    return perform(context, "plugins.approving.rollback", name)


def _plugins_set(
    context: Context,
    name: Name,
    given: Annotated[list[str], Argument(metavar="KEY=VALUE...", help="The new values.")],
) -> Exit:
    """Change a plugin's settings."""
    return perform(context, "plugins.approving.change", name, given)


def _plugins_accept(
    context: Context,
    name: Name,
    tools: Annotated[
        list[str] | None, Argument(metavar="[TOOL...]", help="The default is all of them.")
    ] = None,
    revoke: Annotated[bool, Option("--revoke", help="Make them ask again.")] = False,
) -> Exit:
    """Accept the effects of a plugin's tools, so that they ask less."""
    return perform(context, "plugins.managing.accept", name, tools or None, revoke)


def _plugins_disable(context: Context, name: Name) -> Exit:
    """Turn a plugin off, and keep all of it."""
    return perform(context, "plugins.managing.disable", name)


def _plugins_enable(context: Context, name: Name) -> Exit:
    """Turn a plugin on, or one that your environment offers."""
    return perform(context, "plugins.managing.enable", name)


def _plugins_remove(
    context: Context,
    name: Name,
    purge: Annotated[bool, Option("--purge", help="Erase its data too.")] = False,
) -> Exit:
    """Remove a plugin, and keep its data."""
    return perform(context, "plugins.managing.remove", name, purge)


def _plugins_run(
    context: Context,
    command: Annotated[str, Argument(metavar="COMMAND", help="Such as notes.export.")],
    given: Annotated[
        list[str] | None, Argument(metavar="[NAME=VALUE...]", help="Its arguments.")
    ] = None,
    session: Named = None,
    request_id: RequestId = None,
) -> Exit:
    """Run a plugin's command through the gate, with no model."""
    return perform(context, "plugins.running.run", command, given or [], session, request_id)


def _plugins_new(
    context: Context,
    name: Name,
    folder: Annotated[
        str | None, Argument(metavar="[DIR]", help="Where to write it. The default is NAME.")
    ] = None,
) -> Exit:
    """Write a working plugin to start from."""
    return perform(context, "plugins.authoring.new", name, folder)


def _plugins_check(context: Context, folder: Folder = ".", given: Given = None) -> Exit:
    """Scan a plugin and start it confined, without installing it."""
    return perform(context, "plugins.authoring.check", folder, given or [])


def _plugins_test(
    context: Context,
    folder: Folder = ".",
    more: Annotated[
        list[str] | None, Argument(metavar="[-- ARGUMENT...]", help="Given to pytest.")
    ] = None,
) -> Exit:
    """Run your own plugin's tests with its dependencies. They are not confined."""
    return perform(context, "plugins.authoring.test", folder, more or [])


def register(app: Typer) -> None:
    """Add the commands."""
    using = _plugins_list, _plugins_show, _plugins_install, _plugins_update, _plugins_rollback
    tending = _plugins_set, _plugins_accept, _plugins_disable, _plugins_enable, _plugins_remove
    writing = _plugins_run, _plugins_new, _plugins_check, _plugins_test
    add_group(app, "plugins", "Install, manage and write plugins.", *using, *tending, *writing)
