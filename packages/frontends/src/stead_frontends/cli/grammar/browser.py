"""`browser`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_group, perform
from stead_frontends.cli.options import Exit

Name = Annotated[str, Argument(metavar="ACCOUNT", help="What the model and your grants call it.")]
Owner = Annotated[str | None, Option(metavar="NAME", help="The end user, for a service.")]


def _browser_list(context: Context, owner: Owner = None) -> Exit:
    """List the accounts, and the sites that each is for."""
    return perform(context, "browser.show_all", owner)


def _browser_login(
    context: Context,
    name: Name,
    url: Annotated[str | None, Argument(metavar="[URL]", help="The page to start at.")] = None,
    owner: Owner = None,
) -> Exit:
    """Open a window to sign in yourself. Closing it saves the account."""
    return perform(context, "browser.login", name, url, owner)


def _browser_import(
    context: Context,
    name: Name,
    file: Annotated[
        str, Argument(metavar="FILE", help="A cookies.txt, or a Playwright storage state.")
    ],
    replace: Annotated[bool, Option("--replace", help="Replace an account of that name.")] = False,
    owner: Owner = None,
) -> Exit:
    """Make an account from exported cookies."""
    return perform(context, "browser.import_file", name, file, replace, owner)


def _browser_remove(context: Context, name: Name, owner: Owner = None) -> Exit:
    """Forget an account's cookies. The site is not told."""
    return perform(context, "browser.remove", name, owner)


def register(app: Typer) -> None:
    """Add the commands."""
    commands = _browser_list, _browser_login, _browser_import, _browser_remove
    add_group(app, "browser", "Sign the agent's browser in to your accounts.", *commands)
