"""What a plugin's process may ask for at any time: its secrets and its records."""

from collections.abc import Callable
from typing import Any, Protocol

import attrs
from pydantic import Field, StrictInt
from pydantic_core import to_json

from stead.isolation.answers import parsed
from stead.isolation.installation import Installation
from stead.labels import following
from stead.limits import check_name
from stead.sandbox.rates import Rate
from stead_sdk import InvalidInput, NotPermitted, Record, SteadError
from stead_sdk.data import Data, Json

MAX_RECORD = 256_000
MAX_WRITES = 2000
MAX_WRITTEN = 32 << 20


class Shelf(Protocol):
    """The part of `Records` that is used."""

    def _peek(self, kind: str, record_id: str) -> Record | None: ...

    def write(self, kind: str, record_id: str, data: Json, *, revision: int) -> Record: ...


class Named(Data):
    """A request that names one thing."""

    name: str = Field(max_length=4096)


class _Read(Data):
    kind: str
    id: str


class _Write(_Read):
    data: Json
    revision: StrictInt = Field(ge=0)


@attrs.frozen
class Desk:
    """Its quotas outlast any one process."""

    _installation: Installation
    _records: Shelf
    _secret: Callable[[str], str | None]
    _writes: Rate = attrs.field(factory=lambda: Rate(MAX_WRITES, 1), init=False)
    _written: Rate = attrs.field(factory=lambda: Rate(MAX_WRITTEN, 1000), init=False)

    def serve(self, method: str, params: Any, *, private: bool = False) -> Any:
        """Answer a process, which is the one for `private` data or the other."""
        if method == "secret":
            return self._tell(parsed(params, Named).name)
        if method == "read_record":
            return self._read(parsed(params, _Read), private=private)
        if method == "write_record":
            return self._write(parsed(params, _Write), private=private)
        raise NotPermitted(
            f"Plugin {self._installation.name} cannot use {method!r:.40} outside a call.",
            next_step="Use it from a tool, or from a model, search, trigger or channel.",
        )

    def _tell(self, name: str) -> str | None:
        if name not in self._installation.permissions.secrets:
            raise NotPermitted(f"{name:.80} is not among the plugin's permissions.secrets.")
        return self._secret(name)

    def _read(self, wanted: _Read, *, private: bool) -> Json | None:
        record = self._records._peek(*self._key(wanted))
        if record is not None and record.data_class == "private" and not private:
            raise NotPermitted(
                f"The record {wanted.id!r} is private, and this call is not.",
                next_step="Use it from a session that holds private data.",
            )
        return None if record is None else self._shown(record, wanted)

    def _write(self, wanted: _Write, *, private: bool) -> Json:
        if (size := len(to_json(wanted.data))) > MAX_RECORD:
            message = f"A record takes at most {MAX_RECORD:,} bytes, and this one has {size:,}."
            raise InvalidInput(message, code="too_large")
        if not (self._writes.allows() and self._written.allows(size)):
            raise SteadError(
                f"Plugin {self._installation.name} has used up its quota of writes to records.",
                code="quota_exceeded",
                next_step="Wait, or keep bulky data in the plugin's folder.",
            )
        self._read(wanted, private=private)
        with following(private=private):
            record = self._records.write(*self._key(wanted), wanted.data, revision=wanted.revision)
        return self._shown(record, wanted)

    def _key(self, wanted: _Read) -> tuple[str, str]:
        """No name that a stranger picks may lead to one of Stead's own kinds."""
        kind = f"installed:{self._installation.name}.{wanted.kind}"
        return check_name(kind, "A record's kind"), check_name(wanted.id, "A record's id")

    def _shown(self, record: Record, wanted: _Read) -> Json:
        return record.model_dump(mode="json") | {"kind": f"{self._installation.name}.{wanted.kind}"}
