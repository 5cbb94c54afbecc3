"""A `Host` that keeps everything in memory."""

import re
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import attrs
from pydantic_core import to_json

from stead_sdk.additions import Additions
from stead_sdk.data import Json
from stead_sdk.errors import Conflict, InvalidInput, NotFound, NotPermitted
from stead_sdk.http import Response
from stead_sdk.manifest import Permissions
from stead_sdk.plugin import Record
from stead_sdk.testing.network import FakeNetwork
from stead_sdk.testing.wire import as_json

MAX_RECORD = 256_000
_LINE = re.compile("[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,256}")


@attrs.define(kw_only=True)
class FakeHost(Additions):
    """With `permissions` it refuses what an installed plugin is refused."""

    folder: Path
    _settings: Mapping[str, Any]
    _secrets: Mapping[str, str] = attrs.field(repr=False)
    _permissions: Permissions | None
    _network: FakeNetwork
    _records: dict[tuple[str, str], Record] = attrs.Factory(dict)
    _lock: threading.Lock = attrs.Factory(threading.Lock)

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self._settings)

    def secret(self, name: str) -> str | None:
        if self._permissions is not None and name not in self._permissions.secrets:
            raise NotPermitted(f"{name} is not among the plugin's permissions.secrets.")
        return self._secrets.get(name)

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        return self._network._fetch(url, method, headers, body, json)

    def fetch_sync(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        return self._network._fetch(url, method, headers, body, json)

    def read_record(self, kind: str, record_id: str) -> Record | None:
        record = self._records.get(self._key(kind, record_id))
        return record and record.model_copy(deep=True)

    def write_record(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record:
        kind, _ = key = self._key(kind, record_id)
        data = storable(data, "The record's fields")
        if self._permissions is not None and len(to_json(data)) > MAX_RECORD:
            raise InvalidInput(f"A record takes at most {MAX_RECORD:,} bytes.", code="too_large")
        with self._lock:
            now = self._records[key].revision if key in self._records else 0
            if revision and not now:
                raise NotFound(f"The {kind} {record_id!r} does not exist.", code="record_not_found")
            if revision != now:
                message = f"The {kind} {record_id!r} is at revision {now}, not {revision}."
                raise Conflict(message, code="stale_revision")
            self._records[key] = Record(
                kind=kind,
                id=record_id,
                revision=now + 1,
                data=data,
                trashed=False,
                time=datetime.now(UTC),
            )
            return self._records[key].model_copy(deep=True)

    def _key(self, kind: str, record_id: str) -> tuple[str, str]:
        key = f"{self.name}.{kind}", record_id
        for what, value in zip(("kind", "id"), key, strict=True):
            if not (isinstance(value, str) and value.strip() and _LINE.fullmatch(value)):
                raise InvalidInput(f"A record's {what} must be 1 to 256 characters on one line.")
        return key


def storable(value: Any, what: str) -> Json:
    """Accept a JSON object. Dates, paths and models take their JSON form."""
    try:
        if isinstance(copied := as_json(value), dict):
            return copied
        cause = "they are not a JSON object"
    except ValueError as error:
        cause = str(error)
    raise InvalidInput(f"{what} cannot be stored: {cause}.", code="invalid_arguments")
