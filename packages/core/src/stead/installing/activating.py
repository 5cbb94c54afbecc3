"""The steps after approval: start the plugin confined, and write its record."""

from collections.abc import Iterable

from stead.installing.entries import KEPT, Build, Entry, Version, read_entry
from stead.installing.preparing import Candidate
from stead.installing.proposals import Approver, propose, still_accepted
from stead.installing.shelf import Draft, Shelf
from stead.isolation.describing import describe
from stead.isolation.installation import Installation
from stead.runtime.services import Services
from stead_sdk import Conflict, SteadError


def ask(approve: Approver | None, candidate: Candidate) -> None:
    """Raise `declined`, unless the answer is yes."""
    proposal = propose(candidate.build, candidate.scan, candidate.entry)
    if approve is None or approve(proposal) is not True:
        raise SteadError(
            f"{proposal.name} {proposal.manifest.version} was not approved. Nothing was changed.",
            code="declined",
            next_step="Do it again when you want to approve it.",
        )


def start(services: Services, draft: Draft, build: Build) -> str:
    """Run the plugin's set-up with no permissions, and keep what it registers."""
    shelf, name = Shelf(services), build.manifest.name
    parts = {
        part: draft.parts.get(part) or shelf.path(name, part)
        for part in (build.code, build.libraries)
        if part
    }
    shelf.verify(name, [part for part in parts if part not in draft.parts])
    installation = Installation(
        manifest=build.manifest,
        code=parts[build.code],
        libraries=parts[build.libraries] if build.libraries else None,
        digest=build.digest,
        settings=build.settings,
        permissions=build.permissions,
    )
    described = describe(installation, services.confinement)
    (path := draft.folder / "description").write_bytes(described.model_dump_json().encode())
    return draft.add(path)


def activate(
    services: Services,
    draft: Draft,
    candidate: Candidate,
    *,
    accept: Iterable[str] = (),
    earlier: tuple[Version, ...] | None = None,
) -> Entry:
    """Start a build, and make it the active version, with `earlier` ones to roll back to."""
    build, entry = candidate.build, candidate.entry
    accepted = {*accept, *(still_accepted(entry.active, build) if entry.active else ())}
    version = Version(
        build=build,
        description=start(services, draft, build),
        accepted=tuple(name for name in build.acceptable if name in accepted),
    )
    if earlier is None:
        earlier = tuple(each for each in entry.versions if not _supersedes(build, each.build))
    changed = Entry(
        name=build.manifest.name,
        enabled=entry.enabled or not entry.versions,
        versions=(version, *earlier[:KEPT]),
        data_of=build.origin,
        revision=entry.revision,
    )
    try:
        return Shelf(services).commit(changed, draft)
    except Conflict:
        if (now := read_entry(services.records, entry.name)).active == version:
            return now  # Another process did the very same.
        raise


def _supersedes(new: Build, old: Build) -> bool:
    """Neither a change of settings nor an edit is a version to go back to."""
    same = (new.source_digest, new.pins) == (old.source_digest, old.pins)
    return same or (new.editable and old.editable and new.origin == old.origin)
