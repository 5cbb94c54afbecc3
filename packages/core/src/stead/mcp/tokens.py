"""The OAuth tokens of a profile's servers. They change too often to be among its variables."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import anyio
import attrs

from stead.ledger.redaction import Redactor
from stead.profiles.files import invalid, read_text, write_text
from stead.profiles.usage import editing
from stead_sdk.data import Json

FILE = "secrets.json.mcp"
"""By this name, backups, exports and restores treat it as a file of secrets."""

_SECRETS = ("access_token", "refresh_token", "id_token", "client_secret")


@attrs.frozen
class Tokens:
    """One server's part of the file. It is the SDK's `OAuthStore`."""

    _folder: Path
    _server: str
    _redactor: Redactor

    async def get(self, key: object, /) -> str | None:
        """Read a value, and redact its secrets from now on."""
        return self._learn(self._live(self._read()).get(str(key), {}).get("value"))

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        """Replace a value, unless another process has."""
        return await anyio.to_thread.run_sync(self._swap, str(key), expected, value, ttl)

    def forget(self) -> None:
        """Remove all that is kept for the server."""
        if self._server in self._read():
            with editing(self._folder):
                self._write(self._read(), {})

    def _swap(self, key: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        with editing(self._folder):
            values = self._live(everything := self._read())
            if values.pop(key, {}).get("value") != expected:
                return False
            if self._learn(value) is not None:
                values[key] = {"value": value, "until": None if ttl is None else time.time() + ttl}
            self._write(everything, values)
        return True

    def _live(self, everything: Json) -> Json:
        values, now = everything.get(self._server, {}), time.time()
        return {key: each for key, each in values.items() if (each["until"] or now) >= now}

    def _read(self) -> Json:
        path = self._folder / FILE
        try:
            return dict(json.loads(read_text(path) or "{}"))
        except (ValueError, TypeError):
            raise invalid(f"{path} is damaged.", "Delete it, and log in again.") from None

    def _write(self, everything: Json, values: Json) -> None:
        kept = {name: each for name, each in (everything | {self._server: values}).items() if each}
        write_text(self._folder / FILE, json.dumps(kept))

    def _learn(self, value: str | None) -> str | None:
        if value is not None:
            label = f"MCP_{self._server}_TOKEN"
            self._redactor.learn([(label, each) for each in _secrets_in(json.loads(value))])
        return value


def _secrets_in(value: Any) -> Iterator[str]:
    for key, each in value.items() if isinstance(value, dict) else ():
        if key in _SECRETS and isinstance(each, str):
            yield each
        yield from _secrets_in(each)
