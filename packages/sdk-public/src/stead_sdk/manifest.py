"""What a plugin declares in its `pyproject.toml`, which is read before any of its code runs."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from stead_sdk.data import Data
from stead_sdk.effects import Effect
from stead_sdk.plugin import Topic

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")]
Line = Annotated[str, Field(min_length=1, max_length=1000)]
Names = Annotated[tuple[Name, ...], Field(max_length=100)]
Lines = Annotated[tuple[Line, ...], Field(max_length=100)]
Effects = Annotated[dict[Name, Effect], Field(max_length=1000)]


class Declared(Data):
    """A misspelt key is an error, since it might have been meant as a limit."""

    model_config = ConfigDict(extra="forbid")


class Adds(Declared):
    """`[tool.stead.adds]`. A plugin that adds anything else is refused."""

    tools: Effects = Field(default_factory=dict)
    commands: Effects = Field(default_factory=dict)
    catalog: bool = False
    skills: Names = ()
    instructions: bool = False
    context: bool = False
    passages: bool = False
    models: Names = ()
    search: Names = ()
    compaction: bool = False
    triggers: Names = ()
    channels: Names = ()
    observes: tuple[Topic, ...] = ()


class Permissions(Declared):
    """`[tool.stead.permissions]`. A path or a host may be `{setting}`, for a setting's value."""

    read: Lines = ()
    write: Lines = ()
    secrets: Names = ()
    hosts: Lines = ()
    tools: Lines = ()
    """Those of the session that its own may run with `ToolContext.call`."""


class Setting(Declared):
    """One entry of `[tool.stead.settings]`. With no default, the user must give a value."""

    type: Literal["string", "integer", "number", "boolean", "url", "path"] = "string"
    description: Annotated[str, Field(max_length=500)] = ""
    default: Any = None


class Manifest(Declared):
    """All that a user is shown before a plugin is installed."""

    name: Name
    """The name of its entry point in the group `stead.plugins`, which is also `Plugin.name`."""
    entry: Line
    """That entry point's `module:Class`."""
    version: Line
    description: Annotated[str, Field(max_length=500)] = ""
    python: Annotated[str, Field(max_length=200)] = ""
    """Its `requires-python`."""
    dependencies: Lines = ()
    adds: Adds = Field(default_factory=Adds)
    permissions: Permissions = Field(default_factory=Permissions)
    settings: Annotated[dict[Name, Setting], Field(max_length=100)] = Field(default_factory=dict)
