"""The `Host` that an installed plugin is given."""

import asyncio
import base64
from collections.abc import Mapping
from concurrent.futures import Future
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import attrs
from pydantic_core import PydanticSerializationError, to_json

from stead_sdk._worker.channel import Channel
from stead_sdk.additions import Additions
from stead_sdk.data import Json
from stead_sdk.errors import InvalidInput
from stead_sdk.http import Response
from stead_sdk.plugin import Record

serving: ContextVar[int | None] = ContextVar("stead_serving", default=None)
"""The call of Stead's that the running code belongs to."""


@attrs.define(kw_only=True)
class RemoteHost(Additions):
    """It only asks. What is allowed is decided on the other side."""

    folder: Path
    _settings: Json
    channel: Channel
    connected: set[int] = attrs.Factory(set)
    """The calls in flight that may use the network."""

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self._settings)

    def secret(self, name: str) -> str | None:
        found: str | None = self.channel.request("secret", {"name": name}).result()
        return found

    async def fetch(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        answer = await asyncio.wrap_future(self._fetch(url, method, headers, body, json))
        return Response.model_validate_json(to_json(answer))

    def fetch_sync(
        self,
        url: str,
        *,
        method: str = "GET",
        headers: Mapping[str, str] | None = None,
        body: str | bytes | None = None,
        json: Any = None,
    ) -> Response:
        answer = self._fetch(url, method, headers, body, json).result()
        return Response.model_validate_json(to_json(answer))

    def read_record(self, kind: str, record_id: str) -> Record | None:
        found = self.channel.request("read_record", {"kind": kind, "id": record_id}).result()
        return None if found is None else Record.model_validate(found)

    def write_record(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record:
        wanted = {"kind": kind, "id": record_id, "data": data, "revision": revision}
        try:
            return Record.model_validate(self.channel.request("write_record", wanted).result())
        except PydanticSerializationError as error:
            message = f"The record's fields cannot be stored: {error}."
            raise InvalidInput(message, code="invalid_arguments") from error

    def _fetch(
        self, url: str, method: str, headers: Mapping[str, str] | None, body: Any, json: Any
    ) -> Future[Any]:
        wanted = {"url": url, "method": method, "headers": dict(headers or {}), "payload": json}
        if isinstance(body, bytes):
            wanted["content"] = base64.b64encode(body).decode()
        else:
            wanted["text"] = body
        # A thread that the plugin started has no context, but with one call there is no doubt.
        within, calls = serving.get(), [*self.connected]
        if within is None and len(calls) == 1:
            within = calls[0]
        return self.channel.request("fetch", wanted, within)
