"""Everything that a user does with a profile's plugins."""

import builtins
from collections.abc import Mapping, Sequence
from typing import IO, TYPE_CHECKING, Any

from stead.home import StrPath
from stead.installing import changing, packages, trials
from stead.installing.entries import Entry, read_entries, read_entry
from stead.installing.preparing import check_name_is_free, copy_source, refuse_secrets
from stead.installing.proposals import Approver, Proposal
from stead.installing.reports import PluginInfo, offered, report
from stead.installing.shelf import Shelf
from stead.limits import check_arguments, check_list
from stead_sdk import Conflict, InvalidInput, NotFound
from stead_sdk.additions import NAME

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime

Settings = Mapping[str, Any] | None

_PACKAGE = "the package "


class InstalledPlugins:
    """A profile's plugins. What is added reaches the runtimes that open afterwards, and what is
    taken away stops at once. A call that fails or is killed changes nothing.

    `approve` is given a `Proposal` before any of the plugin's code runs, and returns True or False.
    """

    def __init__(self, runtime: "Runtime") -> None:
        self._services = runtime._services
        self._shelf = Shelf(self._services)

    def list(self) -> builtins.list[PluginInfo]:
        """List the plugins by name, with those that the environment offers. None is imported."""
        found = {name.lower(): offered(name, each) for name, each in packages.find_packages()}
        for entry in read_entries(self._services.records):
            found[entry.name.lower()] = report(self._services, entry)
        return [found[name] for name in sorted(found)]

    def get(self, name: str) -> PluginInfo:
        """Describe one."""
        entry = self._read(name)
        return self._report(entry) if entry.present else offered(*packages.find_package(name))

    def install(
        self,
        source: StrPath,
        *,
        approve: Approver,
        ref: str | None = None,
        subdirectory: str | None = None,
        editable: bool = False,
        settings: Settings = None,
        accept: bool = False,
    ) -> PluginInfo:
        """Install from a folder or a git URL, in place of any plugin of the same name."""
        services = self._services
        with self._shelf.draft() as draft:
            copied = copy_source(
                services, draft, source, ref=ref, subdirectory=subdirectory, editable=editable
            )
            entry = changing.bring_in(
                services, draft, copied, settings or {}, approve, accept=accept
            )
        return self._report(entry)

    def update(
        self,
        name: str,
        *,
        approve: Approver,
        ref: str | None = None,
        settings: Settings = None,
        accept: bool = False,
    ) -> PluginInfo:
        """Fetch a plugin again from its source, and resolve its dependencies afresh."""
        services, entry = self._services, self._installed(name)
        old = entry.versions[0].build
        with self._shelf.draft() as draft:
            copied = copy_source(services, draft, old.source, ref=ref, editable=old.editable)
            if (found := copied.build.manifest.name) != entry.name:
                message = f"{old.source} now holds the plugin {found}, and not {entry.name}."
                raise Conflict(message, code="plugin_renamed", next_step="Install it as a new one.")
            entry = changing.bring_in(
                services, draft, copied, settings or {}, approve, accept=accept
            )
        return self._report(entry)

    def rollback(self, name: str, *, approve: Approver | None = None) -> PluginInfo:
        """Go back one version. It asks only for permissions that neither version had."""
        return self._report(changing.roll_back(self._services, self._installed(name), approve))

    def set(
        self, name: str, settings: Mapping[str, Any], *, approve: Approver | None = None
    ) -> PluginInfo:
        """Change some settings. That needs approval if it changes a permission."""
        if (entry := self._read(name)).package:
            values = check_arguments(entry.settings | dict(settings), "The settings")
            refuse_secrets(self._services, values)
            return self._change(entry, settings=values)
        entry = self._installed(name)
        return self._report(changing.change_settings(self._services, entry, settings, approve))

    def accept(
        self, name: str, tools: Sequence[str] | None = None, *, digest: str | None = None
    ) -> PluginInfo:
        """Let some tools, or all, run as their declared effects allow.

        With a `digest`, it is refused unless the plugin's files are still those.
        """
        entry = self._installed(name)
        active, *earlier = entry.versions
        if digest not in (None, active.build.source_digest):
            raise Conflict(f"The plugin {name} has changed meanwhile.", code="plugin_changed")
        chosen = {*active.accepted, *_pick(entry, tools)}
        accepted = tuple(each for each in active.build.acceptable if each in chosen)
        active = active.model_copy(update={"accepted": accepted})
        return self._change(entry, versions=(active, *earlier))

    def revoke(self, name: str, tools: Sequence[str] | None = None) -> PluginInfo:
        """Make some tools, or all, ask again. A rollback does not undo that."""
        entry = self._installed(name)
        chosen, versions = _pick(entry, tools), []
        for version in entry.versions:
            kept = [] if tools is None else [x for x in version.accepted if x not in chosen]
            versions.append(version.model_copy(update={"accepted": tuple(kept)}))
        return self._change(entry, versions=tuple(versions))

    def enable(self, name: str) -> PluginInfo:
        """Turn a plugin on. A package is imported now, and runs unconfined in Stead's process."""
        if (entry := self._read(name)).versions:
            return self._change(entry, enabled=True)
        name, package = packages.find_package(name)
        check_name_is_free(name)
        packages.load_package(name, package)
        origin = f"{_PACKAGE}{package.distribution}"
        return self._change(entry, name=name, enabled=True, package=package, data_of=origin)

    def disable(self, name: str) -> PluginInfo:
        """Turn a plugin off, and keep all of it."""
        entry = self._read(name)
        return self._change(entry, enabled=False) if entry.present else self.get(name)

    def remove(self, name: str, *, purge: bool = False) -> None:
        """Remove a plugin's code, settings and permissions. `purge` erases its data too."""
        from stead.installing.purging import purge_data

        if not ((entry := self._read(name)).present or (purge and entry.data_of)):
            raise _not_installed(name)
        with self._shelf.draft() as draft:
            gone = Entry(name=entry.name, data_of=entry.data_of, revision=entry.revision)
            gone = self._shelf.commit(gone, draft)
            if purge:
                isolated = not (entry.data_of or "").startswith(_PACKAGE)
                purge_data(self._services, entry.name, isolated=isolated)
                self._shelf.commit(gone.model_copy(update={"data_of": None}), draft)

    def check(self, source: StrPath = ".", *, settings: Settings = None) -> Proposal:
        """Raise what an install would, and install nothing. Required settings get stand-ins."""
        return trials.check_source(self._services, source, settings or {})

    def test(
        self, folder: StrPath = ".", arguments: Sequence[str] = (), *, output: IO[Any] | None = None
    ) -> int:
        """Run a plugin's tests, unconfined, and return pytest's exit code."""
        return trials.run_tests(self._services, folder, check_list(arguments, "arguments"), output)

    def _read(self, name: str) -> Entry:
        if not (isinstance(name, str) and NAME.fullmatch(name)):
            raise InvalidInput(
                f"{name!r:.80} is not a plugin's name.",
                next_step="`stead plugins list` shows the names.",
            )
        return read_entry(self._services.records, name)

    def _installed(self, name: str) -> Entry:
        if (entry := self._read(name)).package:
            raise InvalidInput(
                f"The plugin {name} is a package of your environment, which Stead does not manage.",
                code="not_installed",
                next_step="It can be enabled, disabled, set and removed.",
            )
        if not entry.versions:
            raise _not_installed(name)
        return entry

    def _change(self, entry: Entry, **changes: Any) -> PluginInfo:
        if (changed := entry.model_copy(update=changes)) != entry:
            with self._shelf.draft() as draft:
                entry = self._shelf.commit(changed, draft)
        return self._report(entry)

    def _report(self, entry: Entry) -> PluginInfo:
        return report(self._services, entry)


def _pick(entry: Entry, tools: Sequence[str] | None) -> Sequence[str]:
    known = entry.versions[0].build.acceptable
    names = [str(each).removeprefix(f"{entry.name}.") for each in check_list(tools, "tools")]
    if unknown := [each for each in names if each not in known]:
        raise NotFound(
            f"The plugin {entry.name} has no tool {unknown[0]!r:.80}.",
            code="tool_not_found",
            next_step=f"It has: {', '.join(known) or 'none'}.",
        )
    return known if tools is None else names


def _not_installed(name: str) -> NotFound:
    next_step = "`stead plugins list` shows those that are."
    return NotFound(f"No plugin {name} is installed.", code="plugin_not_found", next_step=next_step)
