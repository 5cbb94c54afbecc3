"""What a profile lends to its servers."""

from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from stead.ledger.redaction import Redactor
from stead.mcp.servers import PLUGIN, Server
from stead.mcp.tokens import Tokens
from stead.mcp.variables import filled
from stead.profiles import envfile, secrecy
from stead.sandbox.environment import clean_environment

if TYPE_CHECKING:
    from stead.runtime.services import Services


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
