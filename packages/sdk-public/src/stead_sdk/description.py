"""What a plugin registers, without its code."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from stead_sdk.data import Binary, Data, Json
from stead_sdk.effects import Effect
from stead_sdk.errors import InvalidInput
from stead_sdk.manifest import Adds, Line, Manifest, Name, Names
from stead_sdk.plugin import Topic
from stead_sdk.skills import Skill

MAX_PROVIDERS = 10
Count = Annotated[int, Field(ge=0, le=MAX_PROVIDERS)]
Hook = Literal["footprint", "reconcile", "undo"]


class ToolSpec(Data):
    """All that `tool` was told."""

    name: Name
    description: str = Field(max_length=4000)
    parameters: Json
    whole: bool
    """The schema was given, and not read from annotations."""
    effect: Effect
    idempotent: bool
    outbound: tuple[Line, ...] = Field(max_length=20)
    version: Line | None = None
    hooks: tuple[Hook, ...] = Field(max_length=3)
    defer: bool
    composite: bool


class Description(Binary):
    """Providers with no name are counted."""

    model_config = ConfigDict(extra="forbid")

    tools: tuple[ToolSpec, ...] = Field(default=(), max_length=1000)
    commands: tuple[ToolSpec, ...] = Field(default=(), max_length=1000)
    catalogs: Count = 0
    skills: tuple[Skill, ...] = Field(default=(), max_length=100)
    models: dict[Name, int | None] = Field(default_factory=dict, max_length=100)
    """The window of each."""
    searches: Names = ()
    compactions: Count = 0
    triggers: Names = ()
    channels: Names = ()
    instructions: tuple[Annotated[str, Field(max_length=16_000)] | None, ...] = Field(
        default=(), max_length=MAX_PROVIDERS
    )
    """None stands for a provider."""
    contexts: Count = 0
    passages: bool = False
    observes: tuple[Topic, ...] = Field(default=(), max_length=5)

    def check(self, manifest: Manifest) -> None:
        """Refuse a plugin that adds what its manifest does not declare."""
        if faults := [*self._undeclared(manifest.adds)]:
            raise InvalidInput(
                f"{manifest.name} adds what it does not declare: {'; '.join(faults[:20])}.",
                code="invalid_plugin",
                next_step="Declare that under [tool.stead.adds] in pyproject.toml.",
            )

    def lacks(self, manifest: Manifest) -> list[str]:
        """Name what the manifest declares, and the plugin has not added."""
        adds = manifest.adds
        tools = {"tools": self.tools, "commands": self.commands}
        named = {key: [each.name for each in specs] for key, specs in tools.items()} | self._named
        return [
            *(f"{k} {n}" for k, names in named.items() for n in getattr(adds, k) if n not in names),
            *(key for key, added in self._unnamed.items() if getattr(adds, key) and not added),
        ]

    def _undeclared(self, adds: Adds) -> Iterator[str]:
        for key, tools in (("tools", self.tools), ("commands", self.commands)):
            for each in tools:
                if getattr(adds, key).get(each.name) != each.effect:
                    yield f'{key} = {{ {each.name} = "{each.effect}" }}'
        for key, names in self._named.items():
            yield from (f'{key} = ["{name}"]' for name in names if name not in getattr(adds, key))
        flags = self._unnamed
        yield from (f"{key} = true" for key in flags if flags[key] and not getattr(adds, key))

    @property
    def _named(self) -> dict[str, list[str]]:
        return {
            "skills": [each.name for each in self.skills],
            "models": [*self.models],
            "search": [*self.searches],
            "triggers": [*self.triggers],
            "channels": [*self.channels],
            "observes": [*self.observes],
        }

    @property
    def _unnamed(self) -> dict[str, object]:
        return {
            "catalog": self.catalogs,
            "instructions": self.instructions,
            "context": self.contexts,
            "passages": self.passages,
            "compaction": self.compactions,
        }
