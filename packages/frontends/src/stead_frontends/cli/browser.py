"""`browser`."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from stead import InboxItem
from stead.browser import Account, Accounts
from stead_frontends.cli.opening import place_of, warn_if_new
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, line


def show_all(screen: Screen, owner: str | None) -> Exit:
    """List the accounts."""
    accounts = _accounts(screen).list(owner=owner)
    rows = [[(a.name, "cyan"), (f"{a.saved:%Y-%m-%d}", "dim"), (_sites(a), "")] for a in accounts]
    hint = f"There are no accounts. Add one with: {screen.command('browser', 'login', 'ACCOUNT')}"
    screen.result(accounts, columns(rows) or [line(hint)])
    return Exit.DONE


def login(screen: Screen, name: str, url: str | None, owner: str | None) -> Exit:
    """Let the person sign in."""
    screen.note("Sign in in the window that opens, then close it. Ctrl-C saves nothing.")
    return _saved(screen, _accounts(screen).login_sync(name, url, owner=owner))


def import_file(screen: Screen, name: str, file: str, replace: bool, owner: str | None) -> Exit:
    """Make one from a file."""
    return _saved(screen, _accounts(screen).import_file(name, file, owner=owner, replace=replace))


def remove(screen: Screen, name: str, owner: str | None) -> Exit:
    """Forget one."""
    _accounts(screen).remove(name, owner=owner)
    screen.result({"name": name, "owner": owner}, [line(f"Removed {name}.")])
    return Exit.DONE


def grant_ahead(screen: Screen, pending: Iterable[InboxItem]) -> Iterator[Text]:
    """Give the grant with which a run that nobody attends could have done these."""
    words: dict[str, None] = {}
    for item in pending:
        if item.tool.startswith("browser.") and item.scope and not item.owner:
            hosts = item.scope.get("host", [])
            words |= dict.fromkeys([hosts] if isinstance(hosts, str) else hosts)
    if words:
        flags = [word for host in words for word in ("--host", host)]
        command = screen.command("grants", "add", "--tool", "browser.*", *flags, "--expires", "1h")
        yield line(
            "The page closes with this command. To let a later run act there without asking:"
        )
        yield line((f"  {command}", "cyan"))


def _accounts(screen: Screen) -> Accounts:
    warn_if_new(screen.options)
    return Accounts(*place_of(screen.options))


def _saved(screen: Screen, account: Account) -> Exit:
    screen.result(account, [line(f"Saved {account.name}, for {_sites(account)}.")])
    return Exit.DONE


def _sites(account: Account) -> str:
    return brief(", ".join(account.sites))
