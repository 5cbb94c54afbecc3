"""From a quarantined copy to the profile: finding the skills in it, and moving them in."""

import os
import posixpath
from collections.abc import Collection, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from stead.custody.places import remove_tree, sync_tree
from stead.home import StrPath
from stead.records.history import Restored, Written
from stead.records.records import Records
from stead.skills.document import FILE, Document, main_file, plain_name, read_document
from stead.skills.publishers import download, is_published
from stead.skills.reports import KIND, Approval, SkillInfo
from stead.skills.shelf import REPLACED
from stead.store.blobs import sync_folder
from stead.store.faults import naming_faults
from stead.store.protocol import Append
from stead.vetting.contents import Contents
from stead.vetting.sources import Quarantined, quarantine
from stead_sdk import InvalidInput, NotFound

if TYPE_CHECKING:
    from stead.runtime.services import Services

QUARANTINE = ".quarantine"
MAX_SKILLS = 200


@attrs.frozen
class Candidate:
    """One skill of a source."""

    inner: str
    document: Document
    contents: Contents


def copy_aside(source: StrPath, folder: Path) -> Quarantined:
    """Put a source in quarantine. A `SKILL.md` stands for its folder."""
    into = folder / QUARANTINE / "source"
    if is_published(source):
        return download(str(source), into)
    if main_file([Path(source).name]) and os.path.isfile(source):  # noqa: PTH113 (it never raises)
        source = Path(source).absolute().parent
    return quarantine(source, into)


def candidates(copy: Quarantined, only: Collection[str]) -> tuple[list[Candidate], list[str]]:
    """Return the skills that are wanted, and what was wrong with any that are left out."""
    found: dict[str, Candidate] = {}
    faults = []
    for inner in _skill_folders(copy):
        contents = copy.contents.under(inner)
        try:
            head = contents.files[main_file(contents.files) or FILE]
            document = read_document(head, posixpath.basename(inner) or copy.name)
        except InvalidInput as error:
            faults.append(error)
            continue
        first = found.setdefault(document.name, Candidate(inner, document, contents))
        if first.contents.digest != contents.digest:
            faults.append(InvalidInput(f"{inner} has the same name as {first.inner}."))
    if not found:
        raise faults[0]
    if unknown := [name for name in only if plain_name(name) not in found]:
        step = f"It has: {', '.join(found)}."
        raise NotFound(
            f"The source has no skill {unknown[0]!r}.", code="skill_not_found", next_step=step
        )
    wanted = {plain_name(name) for name in only} or found.keys()
    left_out = [] if only else [f"Left out: {each.message}" for each in faults]
    return [found[name] for name in sorted(wanted)], left_out


def _skill_folders(copy: Quarantined) -> list[str]:
    """The outermost folders that hold a `SKILL.md`, with hidden ones last."""
    files = copy.contents.files
    holding = {posixpath.dirname(path) for path in files if main_file([posixpath.basename(path)])}
    outermost = [
        folder
        for folder in holding
        if not folder or holding.isdisjoint(["", *(p.as_posix() for p in Path(folder).parents)])
    ]
    if not outermost:
        step = "Give the folder of a skill, or one that holds such folders. Links are left out."
        raise InvalidInput(f"{copy.source} has no {FILE}.", code="invalid_skill", next_step=step)
    if len(outermost) > MAX_SKILLS:
        step = "Name one of its folders."
        message = f"{copy.source} holds more than {MAX_SKILLS} skills."
        raise InvalidInput(message, code="too_large", next_step=step)
    return sorted(outermost, key=lambda folder: (folder[:1] == ".", folder.count("/"), folder))


def activate(
    folder: Path, services: "Services", skills: Sequence[tuple[SkillInfo, Contents]]
) -> None:
    """Move skills in from the bytes that were scanned. If one cannot be, the old ones are back."""
    ready, aside = folder / QUARANTINE / "ready", folder / REPLACED
    for info, contents in skills:
        contents.write(ready / info.name)
    sync_tree(ready)
    aside.mkdir(exist_ok=True)
    with ExitStack() as undo:
        for info, _ in skills:
            place = folder / info.name
            if place.exists() or place.is_symlink():
                place.rename(aside / info.name)
                undo.callback((aside / info.name).rename, place)
            (ready / info.name).rename(place)
            undo.callback(place.rename, ready / info.name)
        sync_folder(folder)
        services.store.commit(*(_recorded(services.records, info) for info, _ in skills))
        undo.pop_all()


def tidy(folder: Path) -> None:
    """Clear up after an install or a removal, even one that was cut off."""
    with naming_faults(folder), suppress(FileNotFoundError):
        for old in list((folder / REPLACED).iterdir()):
            if not (folder / old.name).exists():
                old.rename(folder / old.name)
    remove_tree(folder / REPLACED)
    remove_tree(folder / QUARANTINE)


def keep_verdict(records: Records, info: SkillInfo) -> bool:
    """Record what a new scan says of the files that were approved. Return whether that is news."""
    last = records.get(KIND, info.name) if info.scope == "profile" else None
    if last is None or last.trashed or last.data["digest"] != info.digest:
        return False
    if last.data["verdict"] == info.verdict:
        return False
    records.write(KIND, info.name, last.data | {"verdict": info.verdict}, revision=last.revision)
    return True


def _recorded(records: Records, info: SkillInfo) -> Append:
    approval = Approval.model_validate(info.model_dump(include=set(Approval.model_fields)))
    (journal := records._journal(KIND, info.name)).refresh()
    if journal.state.revisions and journal.state.revisions[-1].trashed:
        journal.stage(Restored())
    data = records._clean(approval.model_dump(mode="json", exclude_none=True))
    journal.stage(Written(kind=KIND, id=info.name, data=data))
    return journal.staged()
