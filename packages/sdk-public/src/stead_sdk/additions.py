"""The half of a `Host` that takes what a plugin adds, wherever the plugin runs."""

import inspect
import re
from typing import TYPE_CHECKING, Any, get_args

import attrs
from pydantic import ValidationError
from pydantic_core import from_json, to_json

from stead_sdk.data import Json, explain
from stead_sdk.errors import InvalidInput
from stead_sdk.plugin import (
    Catalog,
    ContextProvider,
    InstructionsProvider,
    Observer,
    Topic,
    WithdrawalsProvider,
)
from stead_sdk.providers import CompactionProvider, ModelProvider, Poller, SearchProvider, Sender
from stead_sdk.skills import Skill
from stead_sdk.tools import Tool
from stead_sdk.tools import tool as make_tool

if TYPE_CHECKING:
    from stead_sdk.description import Description

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
AWAITED: tuple[Topic, ...] = ("compacting", "session_closed")
"""The topics whose observers may be async, and are waited for."""


@attrs.define(kw_only=True)
class Additions:
    """What one plugin has registered."""

    name: str
    tools: dict[str, Tool[..., Any]] = attrs.Factory(dict)
    commands: dict[str, Tool[..., Any]] = attrs.Factory(dict)
    catalogs: list[Catalog] = attrs.Factory(list)
    skills: dict[str, Skill] = attrs.Factory(dict)
    models: dict[str, tuple[ModelProvider, int | None]] = attrs.Factory(dict)
    searches: dict[str, SearchProvider] = attrs.Factory(dict)
    compactions: list[CompactionProvider] = attrs.Factory(list)
    triggers: dict[str, Poller] = attrs.Factory(dict)
    channels: dict[str, tuple[Sender, Poller]] = attrs.Factory(dict)
    instructions: list[str | InstructionsProvider] = attrs.Factory(list)
    contexts: list[ContextProvider] = attrs.Factory(list)
    observers: list[tuple[Topic, Observer]] = attrs.Factory(list)
    withdrawn: WithdrawalsProvider | None = None

    def add_tool(self, tool: Tool[..., Any]) -> None:
        made = self._fresh(tool)
        self.tools[made.name] = made

    def add_catalog(self, catalog: Catalog) -> None:
        self.catalogs.append(catalog)

    def add_command(self, tool: Tool[..., Any]) -> None:
        made = self._fresh(tool)
        self.commands[made.name] = made

    def add_skill(self, skill: Skill) -> None:
        if not isinstance(skill, Skill):
            raise invalid(f"{self.name} must pass a Skill, such as Skill.read(folder).")
        self.skills[skill.name] = skill

    def add_model(
        self, provider: str, respond: ModelProvider, *, window: int | None = None
    ) -> None:
        self.models[named(provider)] = respond, window

    def add_search(self, name: str, search: SearchProvider) -> None:
        self.searches[named(name)] = search

    def add_compaction(self, summarise: CompactionProvider) -> None:
        self.compactions.append(summarise)

    def add_trigger(self, name: str, poll: Poller) -> None:
        self.triggers[named(name)] = poll

    def add_channel(self, name: str, *, send: Sender, receive: Poller) -> None:
        self.channels[named(name)] = send, receive

    def add_instructions(self, text: str | InstructionsProvider) -> None:
        if not (callable(text) or isinstance(text, str)):
            raise InvalidInput(f"The instructions of {self.name} must be text.")
        self.instructions.append(text)

    def add_context(self, provider: ContextProvider) -> None:
        self.contexts.append(provider)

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

    def describe(self) -> "Description":
        """Say what has been added. Names are sorted, since a set's order differs in each run."""
        from stead_sdk.description import Description

        fields = {
            "tools": [specify(self.tools[name]) for name in sorted(self.tools)],
            "commands": [specify(self.commands[name]) for name in sorted(self.commands)],
            "catalogs": len(self.catalogs),
            "skills": [self.skills[name] for name in sorted(self.skills)],
            "models": {name: window for name, (_, window) in self.models.items()},
            "searches": sorted(self.searches),
            "compactions": len(self.compactions),
            "triggers": sorted(self.triggers),
            "channels": sorted(self.channels),
            "instructions": [None if callable(each) else each for each in self.instructions],
            "contexts": len(self.contexts),
            "passages": self.withdrawn is not None,
            "observes": sorted({topic for topic, _ in self.observers}),
        }
        try:
            return Description.model_validate(fields)
        except ValidationError as error:
            raise invalid(f"What {self.name} adds is past a limit: {explain(error)}.") from None

    def _fresh(self, given: Tool[..., Any]) -> Tool[..., Any]:
        made = as_tool(given)
        if made.name in self.tools or made.name in self.commands:
            raise invalid(f"Two tools are named {made.name}. Give one another name=.")
        return made


def as_tool(given: Any) -> Tool[..., Any]:
    """Accept a tool, or make one of a plain function."""
    made: Tool[..., Any] = given if isinstance(given, Tool) else make_tool(given)
    if made.signature.unbound:
        raise invalid(f"{made.name} is a method. Take it from an instance, not from its class.")
    return made


def specify(tool: Tool[..., Any]) -> Json:
    """Give the fields of a tool's `ToolSpec`."""
    from stead_sdk.description import Hook

    plain = ("name", "description", "effect", "idempotent", "outbound", "version", "defer")
    return {name: getattr(tool, name) for name in (*plain, "composite")} | {
        "parameters": from_json(to_json(tool.signature.schema, inf_nan_mode="null")),
        "whole": tool.signature.whole,
        "hooks": [hook for hook in get_args(Hook) if getattr(tool, hook) is not None],
    }


def named(name: object) -> str:
    """Accept the name of a plugin, or of something that it provides."""
    if not (isinstance(name, str) and NAME.fullmatch(name)):
        raise invalid(f"{name!r:.80} is not a name of up to 64 letters, digits, - and _.")
    return name


def invalid(message: str, next_step: str | None = None) -> InvalidInput:
    """Make the error for a plugin that cannot be set up."""
    return InvalidInput(message, code="invalid_plugin", next_step=next_step)
