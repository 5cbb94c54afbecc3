"""The `Host` of one plugin in this process, and what that plugin has added."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from stead.home import PLUGIN_DATA
from stead.limits import check_name, check_text
from stead.records.records import Records
from stead.runtime.backstage import Lodging
from stead_sdk import Record, Response
from stead_sdk.additions import Additions
from stead_sdk.data import Json
from stead_sdk.plugin import (
    InstructionsProvider,
)


@attrs.frozen
class Grounds:
    """What a profile lends to every plugin."""

    records: Records
    folder: Path
    environ: Mapping[str, str] = attrs.field(repr=False)


@attrs.define(kw_only=True)
class InProcessHost(Additions):
    """It refuses nothing. What stands in for an installed plugin keeps that to its permissions."""

    _grounds: Grounds
    lodging: Lodging = attrs.Factory(Lodging)

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self.lodging.settings)

    @property
    def folder(self) -> Path:
        folder = self._grounds.folder / PLUGIN_DATA / self.name.lower()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def add_instructions(self, text: str | InstructionsProvider) -> None:
        what = f"The instructions of {self.name}"
        super().add_instructions(text if callable(text) else check_text(text, what))

    def secret(self, name: str) -> str | None:
        return self._grounds.environ.get(check_name(name, "A secret's name"))

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        from stead.plugins.fetching import fetch

        return await fetch(url, method=method, headers=headers, body=body, json=json)

    def fetch_sync(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        from stead.plugins.fetching import fetch_sync

        return fetch_sync(url, method=method, headers=headers, body=body, json=json)

    def read_record(self, kind: str, record_id: str) -> Record | None:
        return self._grounds.records.get(f"{self.name}.{kind}", record_id)

    def write_record(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record:
        return self._grounds.records.write(
            f"{self.name}.{kind}", record_id, data, revision=revision
        )
