"""The `Host` of one plugin in this process, and what that plugin has added."""

import inspect
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, get_args

import attrs

from stead.home import PLUGIN_DATA
from stead.limits import check_name, check_text
from stead.records.records import Records
from stead.runtime.backstage import Lodging
from stead_sdk import InvalidInput, Record, Response, Skill, Tool, tool
from stead_sdk.data import Json
from stead_sdk.plugin import (
    Catalog,
    ContextProvider,
    InstructionsProvider,
    Observer,
    Topic,
    WithdrawalsProvider,
)
from stead_sdk.providers import CompactionProvider, ModelProvider, Poller, SearchProvider, Sender

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
AWAITED: tuple[Topic, ...] = ("compacting", "session_closed")
"""The topics whose observers may be async, and are waited for."""


@attrs.frozen
class Grounds:
    """What a profile lends to every plugin."""

    records: Records
    folder: Path
    environ: Mapping[str, str] = attrs.field(repr=False)


@attrs.define
class InProcessHost:
    """It refuses nothing. What stands in for an installed plugin keeps that to its permissions."""

    name: str
    _grounds: Grounds
    tools: list[Tool[..., Any]] = attrs.Factory(list)
    catalogs: list[Catalog] = attrs.Factory(list)
    commands: list[Tool[..., Any]] = attrs.Factory(list)
    skills: list[Skill] = attrs.Factory(list)
    models: dict[str, tuple[ModelProvider, int | None]] = attrs.Factory(dict)
    searches: dict[str, SearchProvider] = attrs.Factory(dict)
    compactions: list[CompactionProvider] = attrs.Factory(list)
    triggers: dict[str, Poller] = attrs.Factory(dict)
    channels: dict[str, tuple[Sender, Poller]] = attrs.Factory(dict)
    instructions: list[str | InstructionsProvider] = attrs.Factory(list)
    providers: list[ContextProvider] = attrs.Factory(list)
    observers: list[tuple[Topic, Observer]] = attrs.Factory(list)
    withdrawn: WithdrawalsProvider | None = None
    lodging: Lodging = attrs.Factory(Lodging)

    @property
    def settings(self) -> Mapping[str, Any]:
        return dict(self.lodging.settings)

    @property
    def folder(self) -> Path:
        folder = self._grounds.folder / PLUGIN_DATA / self.name.lower()
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder

    def add_tool(self, tool: Tool[..., Any]) -> None:
        self.tools.append(as_tool(tool))

    def add_catalog(self, catalog: Catalog) -> None:
        self.catalogs.append(catalog)

    def add_command(self, tool: Tool[..., Any]) -> None:
        self.commands.append(as_tool(tool))

    def add_skill(self, skill: Skill) -> None:
        if not isinstance(skill, Skill):
            raise invalid(f"{self.name} must pass a Skill, such as Skill.read(folder).")
        self.skills.append(skill)

    def add_model(
        self, provider: str, respond: ModelProvider, *, window: int | None = None
    ) -> None:
        self.models[_named(provider)] = respond, window

    def add_search(self, name: str, search: SearchProvider) -> None:
        self.searches[_named(name)] = search

    def add_compaction(self, summarise: CompactionProvider) -> None:
        self.compactions.append(summarise)

    def add_trigger(self, name: str, poll: Poller) -> None:
        self.triggers[_named(name)] = poll

    def add_channel(self, name: str, *, send: Sender, receive: Poller) -> None:
        self.channels[_named(name)] = send, receive

    def add_instructions(self, text: str | InstructionsProvider) -> None:
        what = f"The instructions of {self.name}"
        self.instructions.append(text if callable(text) else check_text(text, what))

    def add_context(self, provider: ContextProvider) -> None:
        self.providers.append(provider)

    def track_passages(self, withdrawn: WithdrawalsProvider) -> None:
        self.withdrawn = withdrawn

    def observe(self, topic: Topic, observer: Observer) -> None:
        if topic not in get_args(Topic):
            raise invalid(f"{topic!r} is not a topic: use {', '.join(get_args(Topic))}.")
        if inspect.iscoroutinefunction(observer) and topic not in AWAITED:
            raise invalid(
                f"An observer of {self.name} is async, but those of {topic} are plain functions."
            )
        self.observers.append((topic, observer))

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


def as_tool(given: Tool[..., Any] | Callable[..., Any]) -> Tool[..., Any]:
    """Accept a tool, or make one of a plain function."""
    made = given if isinstance(given, Tool) else tool(given)
    if made.signature.unbound:
        raise invalid(f"{made.name} is a method. Take it from an instance, not from its class.")
    return made


def invalid(message: str) -> InvalidInput:
    """Make the error for a plugin that cannot be set up."""
    return InvalidInput(message, code="invalid_plugin")


def _named(name: str) -> str:
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise invalid(f"{name!r:.80} is not a name of up to 64 letters, digits, - and _.")
    return name
