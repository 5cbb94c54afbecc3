"""Turning a profile's records into the plugins of a runtime. No process starts for that."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial

from stead.installing.editing import edited, take_edits
from stead.installing.entries import CATALOG, Entry, Version, entry_in, read_entry
from stead.installing.packages import PackagedPlugin
from stead.installing.shelf import Shelf
from stead.isolation.description import Description
from stead.isolation.installation import Installation, Standing
from stead.isolation.plugin import IsolatedPlugin
from stead.records.records import Records
from stead.runtime.services import Services
from stead_sdk import Plugin, Record, SteadError

log = logging.getLogger("stead")


def load_guests(services: Services, records: Sequence[Record]) -> Iterator[Plugin]:
    """Make the enabled plugins. One that is broken is left out, so that it can be removed."""
    for record in records:
        try:
            entry = _with_edits(services, entry_in(record))
            if entry.enabled and entry.active:
                yield _isolated(services, entry.name, entry.active)
            elif entry.enabled and entry.package:
                yield PackagedPlugin(entry, entry.package)
        except Exception as error:  # noqa: BLE001 (no plugin may keep the user from their data)
            log.error("Plugin %s was left out: %s", record.id, services.redactor.text(str(error)))


def check_fit(name: str, version: Version) -> None:
    """Refuse libraries from another machine's backup, or from before an upgrade of Python."""
    if not version.build.fits:
        raise SteadError(
            f"The libraries of the plugin {name} are for {version.build.platform}.",
            code="wrong_platform",
            next_step=f"Fetch them for this one with `stead plugins update {name}`.",
        )


def _with_edits(services: Services, entry: Entry) -> Entry:
    try:
        if entry.enabled and entry.active and edited(entry.active.build):
            return take_edits(services, entry, entry.active.build)
    except SteadError as error:
        said = services.redactor.text(str(error))
        log.warning("Plugin %s runs without its latest edits. %s", entry.name, said)
    return entry


def _isolated(services: Services, name: str, version: Version) -> Plugin:
    shelf, build = Shelf(services), version.build
    check_fit(name, version)
    shelf.verify(name, [version.description])
    installation = Installation(
        manifest=build.manifest,
        code=shelf.path(name, build.code),
        libraries=shelf.path(name, build.libraries) if build.libraries else None,
        digest=build.digest,
        editable=build.editable,
        settings=build.settings,
        permissions=build.permissions,
        verify=partial(shelf.verify, name, version.parts),
    )
    described = Description.model_validate_json(shelf.path(name, version.description).read_bytes())
    return IsolatedPlugin(installation, described, partial(_standing, services.records, name))


def _standing(records: Records, name: str) -> Standing:
    entry = read_entry(records, name)
    if not (entry.enabled and entry.active):
        return Standing(digest=None)
    build, accepted = entry.active.build, frozenset(entry.active.accepted)
    return Standing(
        digest=build.digest,
        # To a running plugin the star covers every tool, so one that was revoked takes it away.
        accepted=accepted if accepted >= set(build.acceptable) else accepted - {CATALOG},
        settings=build.settings,
        permissions=build.permissions,
    )
