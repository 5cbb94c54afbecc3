"""What is said about a plugin, and whether anything keeps it from running."""

from typing import Any, Literal

from pydantic import Field

from stead.installing.editing import edited
from stead.installing.entries import Entry, Package, Version
from stead.installing.loading import check_fit
from stead.installing.packages import check_package
from stead.installing.shelf import Shelf
from stead.plugins.installed import Installed
from stead.runtime.services import Services
from stead.sandbox.peers import require_confinement
from stead_sdk import SteadError
from stead_sdk.data import Data
from stead_sdk.manifest import Adds, Permissions


class Problem(Data):
    """Why a plugin does not run as it should."""

    code: str
    message: str
    next_step: str


class PluginInfo(Data):
    """One plugin of a profile, or one that a package of the environment offers."""

    name: str
    version: str
    description: str = ""
    kind: Literal["installed", "editable", "package"]
    """A package runs in Stead's own process, and has neither `adds` nor `permissions`."""
    enabled: bool
    source: str
    commit: str | None = None
    digest: str | None = None
    """Of its files."""
    adds: Adds | None = None
    permissions: Permissions | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    pins: dict[str, str] = Field(default_factory=dict)
    accepted: tuple[str, ...] = ()
    """The tools and commands whose effects the user has accepted. `*` is its catalogue."""
    unaccepted: tuple[str, ...] = ()
    """Those that ask every time."""
    missing_secrets: tuple[str, ...] = ()
    earlier: tuple[str, ...] = ()
    """The versions that it can be rolled back to, the latest first."""
    problem: Problem | None = None


def report(services: Services, entry: Entry) -> PluginInfo:
    """Describe a plugin that has a record. This reads all its files."""
    problem = None
    try:
        _examine(services, entry)
    except SteadError as error:
        problem = Problem(code=error.code, message=error.message, next_step=error.next_step)
    if entry.package:
        known = {"enabled": entry.enabled, "settings": entry.settings, "problem": problem}
        return offered(entry.name, entry.package).model_copy(update=known)
    return _installed(services, entry, entry.versions[0], problem)


def report_on_start(services: Services, entry: Entry) -> Problem | None:
    """What kept a plugin from running as it should, in a runtime that has only just opened."""
    if (problem := report(services, entry).problem) or Installed.name not in services.plugins.names:
        return problem
    if entry.name.lower() not in services.plugins.names:
        message = "It could not be set up, as the warning at each start says."
        next_step = f"Repair it, or run `stead plugins disable {entry.name}`."
        return Problem(code="plugin_left_out", message=message, next_step=next_step)
    if entry.active and edited(entry.active.build):
        message = "Its latest edits could not be taken in."
        next_step = f"`stead plugins update {entry.name}` says why."
        return Problem(code="edits_refused", message=message, next_step=next_step)
    return None


def offered(name: str, package: Package) -> PluginInfo:
    """Describe an entry point that has not been enabled."""
    return PluginInfo(
        name=name,
        version=package.version,
        kind="package",
        enabled=False,
        source=package.distribution,
    )


def _examine(services: Services, entry: Entry) -> None:
    if entry.package:
        check_package(entry.name, entry.package)
    elif entry.active:
        require_confinement("An installed plugin")
        check_fit(entry.name, entry.active)
        Shelf(services).verify(entry.name, entry.active.parts)
        edited(entry.active.build)


def _installed(
    services: Services, entry: Entry, version: Version, problem: Problem | None
) -> PluginInfo:
    build = version.build
    return PluginInfo(
        name=entry.name,
        version=build.manifest.version,
        description=build.manifest.description,
        kind="editable" if build.editable else "installed",
        enabled=entry.enabled,
        source=build.source,
        commit=build.commit,
        digest=build.source_digest,
        adds=build.manifest.adds,
        permissions=build.permissions,
        settings=build.settings,
        pins=build.pins,
        accepted=version.accepted,
        unaccepted=tuple(name for name in build.acceptable if name not in version.accepted),
        missing_secrets=tuple(n for n in build.permissions.secrets if n not in services.environ),
        earlier=tuple(each.build.manifest.version for each in entry.versions[1:]),
        problem=problem,
    )
