"""A `Host` that keeps everything in memory."""

import inspect
import re
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

import attrs

from stead_sdk.data import Json
from stead_sdk.errors import Conflict, InvalidInput, NotFound, NotPermitted
from stead_sdk.http import Response
from stead_sdk.manifest import Permissions
from stead_sdk.plugin import (
    Catalog,
    ContextProvider,
    InstructionsProvider,
    Observer,
    Record,
    Topic,
    WithdrawalsProvider,
)
from stead_sdk.providers import CompactionProvider, ModelProvider, Poller, SearchProvider, Sender
from stead_sdk.skills import Skill
from stead_sdk.testing.network import FakeNetwork
from stead_sdk.testing.wire import as_json
from stead_sdk.tools import Tool
from stead_sdk.tools import tool as make_tool

_AWAITED = ("compacting", "session_closed")


@attrs.define
class Additions:
    """What a plugin has registered."""

    tools: dict[str, Tool[..., Any]] = attrs.Factory(dict)
    commands: dict[str, Tool[..., Any]] = attrs.Factory(dict)
    catalogs: list[Catalog] = attrs.Factory(list)
    skills: dict[str, Skill] = attrs.Factory(dict)
    models: dict[str, ModelProvider] = attrs.Factory(dict)
    searches: dict[str, SearchProvider] = attrs.Factory(dict)
    compactions: list[CompactionProvider] = attrs.Factory(list)
    triggers: dict[str, Poller] = attrs.Factory(dict)
    channels: dict[str, tuple[Sender, Poller]] = attrs.Factory(dict)
    instructions: list[str | InstructionsProvider] = attrs.Factory(list)
    contexts: list[ContextProvider] = attrs.Factory(list)
    observers: list[tuple[Topic, Observer]] = attrs.Factory(list)
    withdrawn: WithdrawalsProvider | None = None


@attrs.define(kw_only=True)
class FakeHost:
    """With `permissions` it refuses what an installed plugin is refused."""

    name: str
    folder: Path
    _settings: Mapping[str, Any]
    _secrets: Mapping[str, str] = attrs.field(repr=False)
    _permissions: Permissions | None
    _network: FakeNetwork
    added: Additions = attrs.Factory(Additions)
    _records: dict[tuple[str, str], Record] = attrs.Factory(dict)
    _lock: threading.Lock = attrs.Factory(threading.Lock)

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self._settings)

    def add_tool(self, tool: Tool[..., Any]) -> None:
        made = self._fresh(tool)
        self.added.tools[made.name] = made

    def add_catalog(self, catalog: Catalog) -> None:
        self.added.catalogs.append(catalog)

    def add_command(self, tool: Tool[..., Any]) -> None:
        made = self._fresh(tool)
        self.added.commands[made.name] = made

    def add_skill(self, skill: Skill) -> None:
        if not isinstance(skill, Skill):
            raise invalid(f"{self.name} must pass a Skill, such as Skill.read(folder).")
        self.added.skills[skill.name] = skill

    def add_model(
        self, provider: str, respond: ModelProvider, *, window: int | None = None
    ) -> None:
        self.added.models[named(provider)] = respond

    def add_search(self, name: str, search: SearchProvider) -> None:
        self.added.searches[named(name)] = search

    def add_compaction(self, summarise: CompactionProvider) -> None:
        self.added.compactions.append(summarise)

    def add_trigger(self, name: str, poll: Poller) -> None:
        self.added.triggers[named(name)] = poll

    def add_channel(self, name: str, *, send: Sender, receive: Poller) -> None:
        self.added.channels[named(name)] = send, receive

    def add_instructions(self, text: str | InstructionsProvider) -> None:
        if not (callable(text) or isinstance(text, str)):
            raise InvalidInput(f"The instructions of {self.name} must be text.")
        self.added.instructions.append(text)

    def add_context(self, provider: ContextProvider) -> None:
        self.added.contexts.append(provider)

    def track_passages(self, withdrawn: WithdrawalsProvider) -> None:
        self.added.withdrawn = withdrawn

    def observe(self, topic: Topic, observer: Observer) -> None:
        if topic not in get_args(Topic):
            raise invalid(f"{topic!r} is not a topic: use {', '.join(get_args(Topic))}.")
        if inspect.iscoroutinefunction(observer) and topic not in _AWAITED:
            raise invalid(
                f"An observer of {self.name} is async, but those of {topic} are plain functions."
            )
        self.added.observers.append((topic, observer))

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

    def _fresh(self, given: Tool[..., Any]) -> Tool[..., Any]:
        made = given if isinstance(given, Tool) else make_tool(given)
        if made.signature.unbound:
            raise invalid(f"{made.name} is a method. Take it from an instance, not from its class.")
        if made.name in self.added.tools or made.name in self.added.commands:
            raise invalid(f"Two tools are named {made.name}. Give one another name=.")
        return made


_LINE = re.compile("[^\x00-\x1f\x7f-\x9f\ud800-\udfff]{1,256}")


def storable(value: Any, what: str) -> Json:
    """Accept a JSON object. Dates, paths and models take their JSON form."""
    try:
        if isinstance(copied := as_json(value), dict):
            return copied
        cause = "they are not a JSON object"
    except ValueError as error:
        cause = str(error)
    raise InvalidInput(f"{what} cannot be stored: {cause}.", code="invalid_arguments")


def named(name: object) -> str:
    """Accept the name of a plugin, or of something that it provides."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name)):
        raise invalid(f"{name!r:.80} is not a name of up to 64 letters, digits, - and _.")
    return name


def invalid(message: str, next_step: str | None = None) -> InvalidInput:
    """Make the error for a plugin that cannot be set up."""
    return InvalidInput(message, code="invalid_plugin", next_step=next_step)
