"""The three transactions: from a source, with other settings, and back a version."""

from collections.abc import Mapping
from typing import Any

from stead.installing.activating import activate, ask
from stead.installing.entries import Build, Entry
from stead.installing.loading import check_fit
from stead.installing.preparing import Candidate, configure, resolve
from stead.installing.proposals import Approver, still_accepted, within
from stead.installing.shelf import Draft, Shelf
from stead.runtime.services import Services
from stead.vetting.contents import Contents
from stead.vetting.scanning import scan
from stead_sdk import Conflict, NotFound


def bring_in(
    services: Services,
    draft: Draft,
    copied: Candidate,
    settings: Mapping[str, Any],
    approve: Approver,
    *,
    accept: bool,
) -> Entry:
    """Finish an install or an update. One that would change nothing asks nothing."""
    shelf, entry, name = Shelf(services), copied.entry, copied.build.manifest.name
    if entry.package or (entry.present and entry.name != name):
        raise Conflict(
            f"There is already another plugin named {entry.name}.",
            code="plugin_exists",
            next_step=f"Remove it first, with `stead plugins remove {entry.name}`.",
        )
    candidate = resolve(services, draft, configure(services, copied, settings))
    build, active = candidate.build, entry.active
    accepting = build.acceptable if accept else ()
    if active and active.build == build and all(shelf.intact(name, x) for x in active.parts):
        if set(accepting) <= set(active.accepted):
            return entry
    else:
        ask(approve, candidate)
    return activate(services, draft, candidate, accept=accepting)


def change_settings(
    services: Services, entry: Entry, settings: Mapping[str, Any], approve: Approver | None
) -> Entry:
    """Start the active version with other settings, since its set-up may depend on them."""
    old = entry.versions[0].build
    candidate = configure(services, _stored(services, entry, old), settings)
    if candidate.build == old:
        return entry
    if candidate.build.permissions != old.permissions:
        ask(approve, candidate)
    with Shelf(services).draft() as draft:
        return activate(services, draft, candidate)


def roll_back(services: Services, entry: Entry, approve: Approver | None) -> Entry:
    """Drop the active version. The one before it takes today's settings where it can."""
    if len(entry.versions) < 2:
        message = f"No earlier version of the plugin {entry.name} is kept."
        next_step = "Install the version that you want from its source."
        raise NotFound(message, code="no_earlier_version", next_step=next_step)
    current, previous, *earlier = entry.versions
    check_fit(entry.name, previous)
    candidate = configure(services, _stored(services, entry, previous.build), {})
    granted = candidate.build.permissions
    if not any(within(granted, each.build.permissions) for each in (current, previous)):
        ask(approve, candidate)
    accepted = still_accepted(previous, candidate.build)
    with Shelf(services).draft() as draft:
        return activate(services, draft, candidate, accept=accepted, earlier=tuple(earlier))


def _stored(services: Services, entry: Entry, build: Build) -> Candidate:
    (shelf := Shelf(services)).verify(entry.name, [build.code])
    return Candidate(build, scan(Contents.read(shelf.path(entry.name, build.code))), entry)
