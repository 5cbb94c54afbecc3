"""What the user is asked to approve, and how it differs from what they approved before."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from stead.installing.entries import CATALOG, Build, Entry, Version
from stead.installing.hazards import warnings_for
from stead.vetting.scanning import Scan
from stead_sdk.data import Data
from stead_sdk.manifest import Manifest, Permissions
from stead_sdk.permissions import covers_host

_GRANTS = {
    "read": "read",
    "write": "write",
    "hosts": "reach",
    "secrets": "read the secret",
    "tools": "call the tool",
}


class Proposal(Data):
    """A plugin as it would be. None of its code has run for this."""

    name: str
    manifest: Manifest
    source: str
    commit: str | None = None
    digest: str
    """Of its files."""
    editable: bool
    scan: Scan
    permissions: Permissions
    """With the settings filled in."""
    settings: dict[str, Any]
    pins: dict[str, str]
    """The version of each package that it gets."""
    warnings: tuple[str, ...] = ()
    replaces: str | None = None
    """The version that is installed now."""
    changes: tuple[str, ...] = ()
    """How it differs from that one."""


Approver = Callable[[Proposal], bool]


def propose(build: Build, scan: Scan, entry: Entry) -> Proposal:
    """Describe a build to someone who has `entry`."""
    old, warnings = entry.active and entry.active.build, [*warnings_for(build)]
    if entry.data_of not in (None, build.origin):
        warnings.insert(0, f"It takes over the name and the data of the one from {entry.data_of}.")
    return Proposal(
        name=build.manifest.name,
        manifest=build.manifest,
        source=build.source,
        commit=build.commit,
        digest=build.source_digest,
        editable=build.editable,
        scan=scan,
        permissions=build.permissions,
        settings=build.settings,
        pins=build.pins,
        warnings=tuple(warnings),
        replaces=old.manifest.version if old else None,
        changes=tuple(_changes(old, build)) if old else (),
    )


def within(new: Permissions, old: Permissions) -> bool:
    """Whether permissions allow nothing that others did not."""

    def inside(paths: tuple[str, ...], folders: tuple[str, ...]) -> bool:
        return all(any(map(Path(path).is_relative_to, folders)) for path in paths)

    return (
        inside(new.read, old.read + old.write)
        and inside(new.write, old.write)
        and all(any(covers_host(wide, host) for wide in old.hosts) for host in new.hosts)
        and set(new.secrets) <= set(old.secrets)
        and set(new.tools) <= set(old.tools)
    )


def still_accepted(old: Version, new: Build) -> set[str]:
    """What acceptance carries over. A milder effect asks less, so that is a change too."""
    before = old.build
    if before.origin != new.origin or not within(new.permissions, before.permissions):
        return set()
    same = {name for name, effect in new.effects.items() if before.effects.get(name) == effect}
    return set(old.accepted) & set(new.acceptable) & (same | {CATALOG})


def _changes(old: Build, new: Build) -> Iterator[str]:
    if old.source != new.source:
        yield f"The source was {old.source}"
    if old.source_digest != new.source_digest:
        commits = old.commit and new.commit and f", from commit {old.commit[:12]}"
        yield f"Its files have changed{commits or ''}"
    if old.editable != new.editable:
        yield "It becomes editable" if new.editable else "It is no longer editable"
    for key, verb in _GRANTS.items():
        had, has = getattr(old.permissions, key), getattr(new.permissions, key)
        yield from (f"+ may {verb} {each}" for each in has if each not in had)
        yield from (f"- may {verb} {each}" for each in had if each not in has)
    for kind in ("tools", "commands"):
        had, has = getattr(old.manifest.adds, kind), getattr(new.manifest.adds, kind)
        yield from _differences(kind[:-1], had, has)
    had, has = (each.manifest.adds.model_dump(exclude={"tools", "commands"}) for each in (old, new))
    yield from _differences("adds", *({k: v for k, v in x.items() if v} for x in (had, has)))
    yield from _differences("setting", old.settings, new.settings)
    yield from _differences("package", old.pins, new.pins)


def _differences(what: str, had: Mapping[str, Any], has: Mapping[str, Any]) -> Iterator[str]:
    def shown(value: Any) -> str:
        return ", ".join(value) if isinstance(value, tuple) else str(value) or "empty"

    for name in {**has, **had}:
        if name not in had:
            yield f"+ {what} {name} ({shown(has[name])})"
        elif name not in has:
            yield f"- {what} {name}"
        elif had[name] != has[name]:
            yield f"~ {what} {name} ({shown(had[name])} -> {shown(has[name])})"
