"""What `SavedServers` returns. None of it holds a secret."""

from typing import Literal

from stead.mcp.malware import Finding
from stead_sdk.data import Data
from stead_sdk.effects import Effect


class ServerInfo(Data):
    """One saved server."""

    name: str
    transport: Literal["stdio", "http", "sse"]
    command: str | None = None
    args: tuple[str, ...] = ()
    cwd: str | None = None
    url: str | None = None
    env: tuple[str, ...] = ()
    """Only the names."""
    headers: tuple[str, ...] = ()
    """Only the names."""
    disabled: bool
    unset: tuple[str, ...] = ()
    """The variables that it needs, and that have no value."""
    tools: int | None = None
    """How many it had when it was last asked. None if it never was."""
    rated: int = 0
    malware: Finding | None = None
    """None if neither npx, uvx nor their like starts it."""


class Imported(Data):
    """What became of one entry of a file."""

    name: str
    status: Literal["added", "replaced", "unchanged", "kept", "refused"]
    """`kept` means that another server has this name, and stays."""
    notes: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    """The names under which its literal secrets now are among the profile's."""
    unset: tuple[str, ...] = ()
    malware: Finding | None = None


class ToolInfo(Data):
    """One tool of a server, and how it stands."""

    name: str
    description: str
    version: str
    effect: Effect
    """What it runs under."""
    rated: bool
    reason: str = ""
    """Why that effect is not the user's rating."""
    hints: dict[str, bool]


class Tested(Data):
    """What a server said when it was asked."""

    name: str
    protocol: str
    tools: tuple[ToolInfo, ...]
    left_out: tuple[str, ...] = ()
    malware: Finding | None = None
