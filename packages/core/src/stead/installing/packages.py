"""Plugins that are packages of the user's own environment, and run in Stead's process."""

import hashlib
from importlib import metadata

from stead.installing.entries import Entry, Package
from stead.runtime.backstage import Backstage, Lodging, Resident
from stead_sdk import Conflict, Host, NotFound, Plugin, SteadError
from stead_sdk.additions import NAME, invalid
from stead_sdk.project import GROUP


def find_packages() -> list[tuple[str, Package]]:
    """List the entry points by name, importing none."""
    return [
        (
            each.name,
            Package(distribution=each.dist.name, version=each.dist.version, entry=each.value),
        )
        for each in metadata.entry_points(group=GROUP)
        if each.dist and NAME.fullmatch(each.name)
    ]


def find_package(name: str) -> tuple[str, Package]:
    """Find the one entry point of a name."""
    found = [each for each in find_packages() if each[0].lower() == name.lower()]
    if not found:
        raise NotFound(
            f"There is no plugin {name}.",
            code="plugin_not_found",
            next_step="`stead plugins list` shows those that there are.",
        )
    if len(found) > 1:
        owners = " and ".join(package.distribution for _, package in found)
        message = f"The packages {owners} each have a plugin named {name}."
        raise Conflict(message, code="plugin_ambiguous", next_step="Uninstall one of them.")
    return found[0]


def check_package(name: str, enabled: Package) -> None:
    """Refuse a package that is no longer the one that the user enabled."""
    try:
        _, now = find_package(name)
    except NotFound as error:
        raise SteadError(
            f"The plugin {name} came from {enabled.distribution}, which is no longer installed.",
            code="package_missing",
            next_step=f"Install that again, or run `stead plugins remove {name}`.",
        ) from error
    if now != enabled:
        raise SteadError(
            f"The plugin {name} was enabled as {enabled.distribution} {enabled.version}, and is "
            f"now {now.distribution} {now.version}.",
            code="package_changed",
            next_step=f"If you trust it still, run `stead plugins enable {name}`.",
        )


def load_package(name: str, package: Package) -> Plugin:
    """Import an entry point, and make its plugin."""
    try:
        plugin = metadata.EntryPoint(name, package.entry, GROUP).load()()
    except (Exception, SystemExit) as error:
        raise invalid(f"Loading {package.entry} raised {error!r}.") from error
    if not isinstance(plugin, Plugin) or getattr(plugin, "name", None) != name:
        raise invalid(f"{package.entry} is not a Plugin whose name is {name!r}.")
    return plugin


class PackagedPlugin(Resident):
    """Gives a package's plugin its settings, and a digest for sessions to pin."""

    def __init__(self, entry: Entry, package: Package) -> None:
        check_package(entry.name, package)
        self.name = entry.name
        self._plugin = load_package(entry.name, package)
        digest = hashlib.sha256(package.model_dump_json().encode()).hexdigest()
        self._lodging = Lodging(settings=entry.settings, digest=f"sha256:{digest}")

    def _move_in(self, backstage: Backstage) -> Lodging:
        return self._lodging

    def setup(self, host: Host) -> None:
        try:
            self._plugin.setup(host)
        except SystemExit as error:
            raise invalid(f"The set-up of {self.name} raised {error!r}.") from error

    def close(self) -> None:
        self._plugin.close()
