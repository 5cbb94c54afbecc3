"""Taking in the edits to a plugin under development. It runs from a copy, like any other."""

from pathlib import Path

from stead.installing.entries import Build, Entry
from stead.installing.shelf import Shelf
from stead.runtime.services import Services
from stead.vetting.contents import Contents
from stead_sdk import SteadError
from stead_sdk.project import read_manifest


def edited(build: Build) -> bool:
    """Whether its folder has changed. Raises if that change needs the user's approval."""
    if not build.editable or Contents.read(Path(build.source)).digest == build.source_digest:
        return False
    _check_terms(build, build.model_copy(update={"manifest": read_manifest(build.source)}))
    return True


def take_edits(services: Services, entry: Entry, old: Build) -> Entry:
    """Copy, scan and start the folder as it is now, on the terms that were approved."""
    from stead.installing.activating import activate
    from stead.installing.preparing import configure, copy_source

    with Shelf(services).draft() as draft:
        candidate = copy_source(services, draft, old.source, editable=True)
        candidate = configure(services, candidate, {})
        _check_terms(old, candidate.build)
        if candidate.entry.revision != entry.revision:
            return candidate.entry
        libraries = {"libraries": old.libraries, "pins": old.pins, "platform": old.platform}
        return activate(services, draft, candidate.having(**libraries))


def _check_terms(old: Build, new: Build) -> None:
    keys = "name", "adds", "permissions", "dependencies"
    changed = [key for key in keys if getattr(old.manifest, key) != getattr(new.manifest, key)]
    if changed or old.permissions != new.permissions:
        name = old.manifest.name
        raise SteadError(
            f"The plugin {name} has changed its {' and '.join(changed) or 'permissions'}.",
            code="approval_needed",
            next_step=f"Approve that with `stead plugins update {name}`.",
        )
