"""A profile's signed-in accounts. Each is a file whose name makes backups treat it as a secret."""

import builtins
import hashlib
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import anyio
from pydantic import ValidationError

from stead.browser.jars import Cookie, Jar, read_jar
from stead.home import DEFAULT_PROFILE, StrPath, locate_home, locate_profile, resolve_path
from stead.limits import check_owner
from stead.profiles.files import invalid, read_text, write_text
from stead.profiles.usage import editing
from stead.runtime.config import CONFIG, load_settings
from stead.runtime.portal import Portal
from stead.store.faults import naming_faults
from stead_sdk import Conflict, InvalidInput, NotFound
from stead_sdk.data import Data

PREFIX = "secrets.json.browser-"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")


class Account(Data):
    """One signed-in account, without anything that would let someone use it."""

    name: str
    owner: str | None = None
    sites: tuple[str, ...]
    """The hosts that it holds cookies or storage for."""
    saved: datetime
    """When the person signed in, or imported it."""


class Saved(Data):
    """An account's file."""

    account: Account
    jar: Jar


class Accounts:
    """One profile's accounts. Those of one `owner` do not exist for another, or for none."""

    def __init__(self, home: StrPath | None = None, profile: str = DEFAULT_PROFILE) -> None:
        self._folder = locate_profile(locate_home(home, os.environ), profile)

    def list(self, *, owner: str | None = None) -> builtins.list[Account]:
        """List the accounts by name."""
        files = self._folder.glob(f"{PREFIX}{_tag(owner)}-*")
        # A restore may leave a copy beside an account, under a longer name.
        names = sorted(path.name.split("-", 2)[2] for path in files)
        found = (self._read(name, owner) for name in names if NAME.fullmatch(name))
        return [each.account for each in found if each]

    async def login(
        self, name: str, url: str | None = None, *, owner: str | None = None
    ) -> Account:
        """Open a window in which a person signs in, and save the account when they close it.

        An account that exists opens as it was left, so that more sites can be added to it.
        """
        from stead.browser.login import sign_in

        before = self._read(name, owner)
        program = load_settings(self._folder / CONFIG).browser_path
        jar = await sign_in(program, url, before.jar if before else Jar())
        return await anyio.to_thread.run_sync(self._save, name, owner, jar, "The window")

    def login_sync(self, name: str, url: str | None = None, *, owner: str | None = None) -> Account:
        """The blocking twin of `login`."""
        portal = Portal()
        try:
            return portal.call(lambda: self.login(name, url, owner=owner))
        finally:
            portal.close()

    def import_file(
        self, name: str, path: StrPath, *, owner: str | None = None, replace: bool = False
    ) -> Account:
        """Make an account from a Playwright storage state, a JSON cookie list or a cookies.txt."""
        if not replace and self._path(name, owner).exists():
            raise Conflict(
                f"There is a browser account {name} already.",
                code="account_exists",
                next_step="Choose another name, or replace it (--replace).",
            )
        if not (file := resolve_path(path, "The file")).is_file():
            raise NotFound(f"There is no file {file}.", next_step="Check the path.")
        return self._save(name, owner, read_jar(read_text(file), str(file)), str(file))

    def remove(self, name: str, *, owner: str | None = None) -> None:
        """Forget an account. Sessions that use it lose it at their next action.

        The site is not told: sign out there to end what a copy of the cookies could do.
        """
        if not (path := self._path(name, owner)).exists():
            raise NotFound(
                f"There is no browser account {name}.",
                code="account_not_found",
                next_step="`stead browser list` lists them.",
            )
        with editing(self._folder), naming_faults(path):
            path.unlink(missing_ok=True)

    def _read(self, name: str, owner: str | None) -> Saved | None:
        if not (text := read_text(path := self._path(name, owner))):
            return None
        try:
            return Saved.model_validate_json(text)
        except ValidationError:
            next_step = f"Run `stead browser remove {name}`, and sign in again."
            # The cause would quote the cookies.
            raise invalid(f"{path} is damaged.", next_step) from None

    def _refresh(self, account: Account, cookies: Sequence[Cookie]) -> None:
        """Keep cookies that a site has renewed, unless the account is gone or was made anew."""
        with editing(self._folder):
            saved = self._read(account.name, account.owner)
            if saved and saved.account == account:
                jar = saved.jar.model_copy(update={"cookies": tuple(cookies)})
                self._write(Saved(account=account, jar=jar))

    def _save(self, name: str, owner: str | None, jar: Jar, source: str) -> Account:
        if not jar.sites:
            raise InvalidInput(
                f"{source} held no cookies and no storage, so nothing was saved.",
                code="invalid_cookies",
                next_step="Sign in to the site first.",
            )
        account = Account(name=name, owner=owner, sites=jar.sites, saved=datetime.now(UTC))
        with editing(self._folder):
            self._write(Saved(account=account, jar=jar))
        return account

    def _write(self, saved: Saved) -> None:
        write_text(self._path(saved.account.name, saved.account.owner), saved.model_dump_json())

    def _path(self, name: str, owner: str | None) -> Path:
        if not isinstance(name, str) or not NAME.fullmatch(name):
            raise InvalidInput(
                f"{name!r:.80} cannot name an account.",
                code="invalid_account",
                next_step="Use up to 64 lower-case letters, digits, hyphens and underscores.",
            )
        return self._folder / f"{PREFIX}{_tag(owner)}-{name}"


def _tag(owner: str | None) -> str:
    owner = check_owner(owner)
    return "own" if owner is None else hashlib.sha256(owner.encode()).hexdigest()[:32]
