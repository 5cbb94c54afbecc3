"""`browser`."""

from collections.abc import Iterable, Iterator

from rich.text import Text

from stead import InboxItem
from stead.browser import Account, Accounts
from stead_frontends.cli.opening import place_of, warn_if_new
from stead_frontends.cli.options import Exit
from stead_frontends.cli.screen import Screen, columns
from stead_frontends.cli.text import brief, line
from stead_sdk.data import Json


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
    """Say that an approval will come too late for a page, and give the grant that would not."""
    mine = [each for each in pending if each.tool.startswith("browser.") and each.scope]
    scopes = [(each.scope or {}) for each in mine]
    flags = [*_flags(scopes, "host"), *_flags(scopes, "data_class"), "--expires", "1h"]
    flags += [word for each in mine[:1] if each.owner for word in ("--owner", each.owner)]
    if "--host" in flags:
        warning = "Pages close with this command, so input that is approved later does nothing."
        yield Text()
        yield line((warning, "bold yellow"))
        yield line("Answer on a terminal, or grant the site and run the task again:")
        yield line((f"  {screen.command('grants', 'add', '--tool', 'browser.*', *flags)}", "cyan"))


def _flags(scopes: list[Json], field: str) -> list[str]:
    given = (each.get(field, []) for each in scopes)
    values = dict.fromkeys(v for each in given for v in ([each] if isinstance(each, str) else each))
    return [word for value in values for word in (f"--{field.replace('_', '-')}", value)]


def _accounts(screen: Screen) -> Accounts:
    warn_if_new(screen.options)
    return Accounts(*place_of(screen.options))


def _saved(screen: Screen, account: Account) -> Exit:
    screen.result(account, [line(f"Saved {account.name}, for {_sites(account)}.")])
    return Exit.DONE


def _sites(account: Account) -> str:
    return brief(", ".join(account.sites))
