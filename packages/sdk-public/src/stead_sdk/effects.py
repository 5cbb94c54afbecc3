"""The words in which tools, policies and people describe what an action does."""

from typing import Literal, get_args

from pydantic import ConfigDict

from stead_sdk.data import Data, Many

Effect = Literal["read", "write", "irreversible", "payment"]
EFFECTS: tuple[Effect, ...] = get_args(Effect)
"""From the laxest to the strictest."""

DataClass = Literal["public", "internal", "private"]
DATA_CLASSES: tuple[DataClass, ...] = get_args(DataClass)
"""From the least guarded to the most. What has no label is `internal`."""


class Footprint(Data):
    """What one call would touch. A tool's `footprint=` function returns it, and the gate judges it.

    Paths are absolute or relative to the workspace, and a folder stands for all that is in it.
    """

    model_config = ConfigDict(extra="forbid")  # A misspelt `writes` would skip the checkpoint.

    effect: Effect | None = None
    """Counts only if it is graver than the effect that the tool declares."""
    reads: Many[str] = ()
    selective: bool = False
    """In a folder that it reads, it opens only the files that `ToolContext.may_read` allows."""
    writes: Many[str] = ()
    """Those in the workspace are checkpointed before and after, so the call can be undone."""
    command: str | None = None
    """A shell command. Every part of it must be allowed."""
    destinations: Many[str] = ()
    """The URLs, hosts or addresses that it sends data to."""
    human_only: bool = False
    """It asks a person every time, whatever the policy or any grant says."""
    reason: str = ""
    """What to tell the person who is asked."""
    lasting: str = ""
    """What undo will not be able to take back, in a sentence."""


class Confinement(Data):
    """What the user has said about confined commands, beyond the sandbox's defaults."""

    hidden: tuple[str, ...] = ()
    """Absolute paths that cannot be read. Stead's home is among them."""
    shown: tuple[str, ...] = ()
    """Folders in a hidden one that `shell` can still read, such as those of loaded skills."""
    writable: tuple[str, ...] = ()
    """Absolute paths, outside the workspace, that can be written."""
    variables: tuple[str, ...] = ()
    """The names of environment variables to pass on."""
