"""What a profile lends to its servers."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from stead.ledger.projections import read_row
from stead.ledger.redaction import Redactor
from stead.mcp.servers import PLUGIN, Server
from stead.mcp.tokens import Tokens
from stead.mcp.variables import filled
from stead.profiles import envfile, secrecy
from stead.sandbox.environment import clean_environment
from stead.sessions.rules import PROJECTION, SessionInfo
from stead.store.protocol import Query

if TYPE_CHECKING:
    from stead.runtime.services import Services

LATEST_SESSIONS = 1000


@attrs.frozen
class Grounds:
    """Its variables, its redactor, and places on disk."""

    _services: "Services"

    @property
    def folder(self) -> Path:
        return self._services.folder

    @property
    def redactor(self) -> Redactor:
        return self._services.redactor

    @property
    def osv_url(self) -> str:
        return self._services.settings.osv_url

    def lookup(self, name: str) -> str | None:
        """Find a variable. An import may have written its secrets since the runtime opened."""
        if name.startswith("MCP_") and (value := envfile.read(self.folder).get(name)):
            self.redactor.learn([(name, part) for part in secrecy.parts(name, value, in_file=True)])
            return value
        return self._services.environ.get(name, clean_environment(()).get(name))

    def matching(self, names: re.Pattern[str]) -> dict[str, str]:
        """Pick the settings of this machine. One with a password is a key, and the profile's."""
        usable = {k: v for k, v in os.environ.items() if "@" not in v} | {**self._services.environ}
        found = {name: value for name, value in usable.items() if names.fullmatch(name)}
        for name, value in found.items():
            if "@" in value or "://" in value:
                self.redactor.learn([(name, e) for e in secrecy.parts(name, value, in_file=True)])
        return found

    def workspaces(self) -> set[Path]:
        """Where the agent has been able to write. The user's whole home has their programs too."""
        rows = self._services.store.rows(Query(PROJECTION, descending=True, limit=LATEST_SESSIONS))
        found = filter(None, (read_row(SessionInfo, row).workspace for row in rows))
        home = Path.home().resolve()
        return {Path(each) for each in found if not home.is_relative_to(each)}

    def fill(self, name: str, server: Server) -> Server:
        """Give a server its values, and have those that are secrets redacted from now on."""
        from stead.mcp.concealing import Concealer

        whole = filled(name, server, self.lookup)
        (concealer := Concealer(name, (), Redactor())).conceal(whole)
        for label, value in concealer.secrets.items():
            self.redactor.learn([(label, e) for e in secrecy.parts(label, value, in_file=False)])
        return whole

    def tokens(self, name: str) -> Tokens:
        """Where a server's OAuth tokens are."""
        return Tokens(self.folder, name, self.redactor)

    def spare(self, name: str) -> Path:
        """The folder of a server that names none."""
        return self.folder / "plugin-data" / PLUGIN / name.lower()
