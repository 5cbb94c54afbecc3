"""The record of one plugin. Writing it is the one step that changes what runs."""

import hashlib
import sys
import sysconfig
from typing import Annotated, Any

from pydantic import Field

from stead.plugins.installed import KIND
from stead.records.records import Records
from stead_sdk import Record
from stead_sdk.data import Data
from stead_sdk.effects import Effect
from stead_sdk.manifest import Manifest, Name, Permissions

KEPT = 2
"""How many earlier versions can be rolled back to."""
CATALOG = "*"
"""Among accepted names, it stands for the tools of the plugin's catalogue."""

Part = Annotated[str, Field(pattern=r"^[a-z]+-[0-9a-f]{64}$")]
"""The name of a file or folder on the shelf, which ends in the digest of its content."""


class Build(Data):
    """A plugin's code and libraries, with the settings and permissions that go with them."""

    manifest: Manifest
    source: str
    origin: str
    """The source without its ref. Another origin is another plugin under the same name."""
    commit: str | None = None
    editable: bool = False
    source_digest: str
    code: Part
    libraries: Part | None = None
    pins: dict[str, str] = Field(default_factory=dict)
    platform: str
    given: dict[str, Any] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)
    permissions: Permissions = Field(default_factory=Permissions)

    @property
    def digest(self) -> str:
        """What sessions pin, so that an approval never runs other code or reaches another place."""
        facts = self.source_digest, sorted(self.pins.items()), self.permissions.model_dump_json()
        return f"sha256:{hashlib.sha256(repr(facts).encode()).hexdigest()}"

    @property
    def effects(self) -> dict[str, Effect]:
        """Of its tools and commands."""
        return self.manifest.adds.tools | self.manifest.adds.commands

    @property
    def acceptable(self) -> tuple[str, ...]:
        """All that the user can accept."""
        return (*self.effects, *([CATALOG] if self.manifest.adds.catalog else []))

    @property
    def fits(self) -> bool:
        """Whether its libraries were chosen for this Python and machine."""
        return not self.pins or self.platform == this_platform()


class Version(Data):
    """A build that was approved, and that started."""

    build: Build
    description: Part
    accepted: tuple[str, ...] = ()

    @property
    def parts(self) -> list[str]:
        """What it needs on the shelf."""
        return [*filter(None, (self.build.code, self.build.libraries, self.description))]


class Package(Data):
    """An entry point of the user's own environment."""

    distribution: str
    version: str
    entry: str


class Entry(Data):
    """It outlives a removal, to say whose data is still there."""

    name: Name
    enabled: bool = True
    versions: tuple[Version, ...] = ()
    """The active one first."""
    package: Package | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    """A package's."""
    data_of: str | None = None
    """The origin of the last plugin that had this name's folder and records."""
    revision: int = Field(default=0, exclude=True)

    @property
    def present(self) -> bool:
        """Whether it has not been removed."""
        return bool(self.versions or self.package)

    @property
    def active(self) -> Version | None:
        """The version that runs, when it is enabled."""
        return self.versions[0] if self.versions else None


def read_entry(records: Records, name: str) -> Entry:
    """Read a plugin's record, or make a blank one. Names that differ only in case share one."""
    record = records._peek(KIND, name.lower())
    return Entry(name=name) if record is None else entry_in(record)


def read_entries(records: Records) -> list[Entry]:
    """List the plugins that have not been removed."""
    return [entry for entry in map(entry_in, records.list(KIND)) if entry.present]


def entry_in(record: Record) -> Entry:
    """Read a record."""
    return Entry.model_validate(record.data | {"revision": record.revision})


def write_entry(records: Records, entry: Entry) -> Entry:
    """Write a record, unless it has changed since it was read."""
    data, key = entry.model_dump(mode="json", exclude_none=True), entry.name.lower()
    return entry_in(records.write(KIND, key, data, revision=entry.revision, data_class="internal"))


def this_platform() -> str:
    """Name what a compiled wheel depends on."""
    return f"{sys.implementation.cache_tag}-{sysconfig.get_platform()}"
