"""One version of an installed plugin, and whether it is still the one that the user wants."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import attrs

from stead_sdk.manifest import Manifest, Permissions


@attrs.frozen(kw_only=True)
class Installation:
    """All that is needed to start it."""

    manifest: Manifest
    code: Path
    """The folder of its `pyproject.toml`."""
    libraries: Path | None = None
    digest: str
    editable: bool = False
    """Its user is its author, who wants to know where an error arose."""
    settings: Mapping[str, Any] = attrs.Factory(dict)
    permissions: Permissions = attrs.Factory(Permissions)
    """As the user approved them, with the settings filled in."""
    verify: Callable[[], None] = lambda: None
    """Called before each start. It raises `SteadError` if the files have been altered."""

    @property
    def name(self) -> str:
        return self.manifest.name


@attrs.frozen
class Standing:
    """What the user has decided about a plugin, as of now."""

    digest: str | None
    """Of the active version. None if the plugin is disabled or removed."""
    accepted: frozenset[str] = frozenset()
    """The tools and commands whose effects stand, by the plugin's own names. `*` is all."""
    settings: Mapping[str, Any] | None = None
    permissions: Permissions | None = None

    def accepts(self, tool: str | None) -> bool:
        """Whether a tool's declared effect stands. None is any tool of a catalogue."""
        return "*" in self.accepted or tool in self.accepted

    def stands_for(self, installation: Installation) -> bool:
        """Whether an installation is still the active one, on the same terms."""
        return (
            self.digest == installation.digest
            and self.settings in (None, installation.settings)
            and self.permissions in (None, installation.permissions)
        )
