"""Describing skills to a person: in quarantine, and where they stand."""

from collections.abc import Sequence
from pathlib import Path

from stead.fragments.syntax import find_fragments
from stead.skills.document import MAX_FILE
from stead.skills.installing import Candidate
from stead.skills.reports import SkillInfo, Status
from stead.skills.shelf import Found, Shelf, blocked
from stead.vetting.contents import Contents
from stead.vetting.findings import Scan
from stead.vetting.sources import Quarantined
from stead.workspace.decoding import decode_text
from stead_sdk import SteadError


def proposed(
    shelf: Shelf, copy: Quarantined, candidate: Candidate, left_out: Sequence[str]
) -> SkillInfo:
    """Scan a skill in quarantine."""
    document, contents = candidate.document, candidate.contents
    scan = shelf.scan(contents, document.description)
    warnings = [*document.warnings, *left_out, *_scripts_run(contents)]
    if (shelf.folder / document.name).exists():
        last = shelf.approvals().get(document.name)
        origin = f"from {last.source}" if last else "made by hand"
        warnings.append(f"It replaces the profile's skill of that name, {origin}.")
    return SkillInfo(
        name=document.name,
        description=document.description,
        scope="profile",
        status="blocked" if scan.verdict == "blocked" else "unapproved",
        source=copy.source,
        commit=copy.commit,
        folder=copy.folder / candidate.inner,
        digest=contents.digest,
        files=tuple(contents.files),
        verdict=scan.verdict,
        findings=scan.findings,
        warnings=tuple(warnings),
    )


def _scripts_run(contents: Contents) -> list[str]:
    """A fragment is easily missed, and runs a script of the user's with no question."""
    pages = (data for path, data in contents.files.items() if path.lower().endswith(".md"))
    texts = (decode_text(data) or "" for data in pages)
    found = (each for text in texts if len(text) <= MAX_FILE for each in find_fragments(text))
    names = ", ".join(sorted({each.argument for each in found if each.kind == "script"}))
    return [f"Reading it runs these read-only scripts, if you have them: {names}."] if names else []


def refuse_blocked(infos: Sequence[SkillInfo]) -> None:
    """One blocked skill stops the whole install."""
    for each in infos:
        if each.verdict == "blocked":
            error = blocked(each.name, Scan(verdict="blocked", findings=each.findings))
            if len(infos) > 1:
                error.next_step = "Nothing was installed. Choose among the others with --only."
            raise error


def installed(info: SkillInfo, folder: Path) -> SkillInfo:
    """What a proposal has become."""
    return info.model_copy(update={"status": "approved", "folder": folder / info.name})


def survey(shelf: Shelf, skills: Sequence[Found], *, rescan: bool) -> list[SkillInfo]:
    """Describe skills that are in the order of precedence, and those whose folder is gone."""
    infos, winners = [], dict[str, Found]()
    for found in skills:
        info = describe(shelf, found, rescan=rescan)
        if (winner := winners.setdefault(found.name, found)) is not found:
            warnings = (*info.warnings, f"A {winner.scope} skill of the same name comes first.")
            info = info.model_copy(update={"status": "shadowed", "warnings": warnings})
        infos.append(info)
    present = {each.name for each in skills if each.approval}
    infos += [
        SkillInfo(name=name, scope="profile", status="missing", **approval.model_dump())
        for name, approval in shelf.approvals().items()
        if name not in present
    ]
    return sorted(infos, key=lambda each: each.name)


def describe(shelf: Shelf, found: Found, *, rescan: bool) -> SkillInfo:
    """Read all of a skill, and compare it with what was approved."""
    approval = found.approval
    info = SkillInfo(
        name=found.name,
        description=found.description,
        scope=found.scope,
        status="broken",
        source=approval.source if approval else found.plugin,
        commit=approval.commit if approval else None,
        folder=found.file.parent if found.file else None,
        warnings=found.document.warnings if found.document else (str(found.fault),),
    )
    if found.document is None:
        return info
    try:
        contents = found.contents()
    except SteadError as error:
        return info.model_copy(update={"warnings": (error.message,)})
    status: Status = "changed" if approval and approval.digest != contents.digest else "unapproved"
    if same := found.is_approved(contents):
        status = "approved"
    if same and approval and not rescan:
        scan = Scan(verdict=approval.verdict)
    else:
        scan = shelf.scan(contents, found.description)
    changes = {"digest": contents.digest, "files": tuple(contents.files)}
    if scan.verdict == "blocked" and (found.pinned or not same):
        status = "blocked"
    scanned = {"status": status, "verdict": scan.verdict, "findings": scan.findings}
    return info.model_copy(update=changes | scanned)
