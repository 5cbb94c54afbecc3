"""Where skills are found, which one has a name, and whether it may be loaded."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from stead.home import inside_home
from stead.plugins.hosting import InProcessHost
from stead.skills.document import FILE, MAX_FILE, Document, main_file, plain_name, read_document
from stead.skills.reports import KIND, Approval, Scope
from stead.vetting.contents import Contents, is_safe
from stead.vetting.findings import Scan
from stead.workspace.disk import read_bytes
from stead_sdk import InvalidInput, Skill, SteadError

if TYPE_CHECKING:
    from stead.runtime.services import Services

FOLDER = "skills"
REPLACED = ".replaced"
"""Holds the old version during an install, and still serves it if that is cut off."""
PROJECT_FOLDERS = (".stead/skills", ".agents/skills", ".claude/skills")
MAX_ENTRIES = 1000
"""Of one folder of skills."""
_REMEMBERED = 2000

Hosts = Sequence[InProcessHost] | None
"""The plugins that a session knows. None means all of them."""


@attrs.frozen(kw_only=True)
class Found:
    """A skill of which only the `SKILL.md` has been read."""

    name: str
    scope: Scope
    document: Document | None = None
    fault: str | None = None
    """Why there is no document."""
    head: bytes = attrs.field(default=b"", repr=False)
    file: Path | None = None
    """The `SKILL.md`, unless a plugin handed the files over."""
    given: Contents = attrs.Factory(lambda: Contents({}))
    plugin: str | None = None
    pinned: bool = False
    """Its plugin is installed, and may have made up text that the scan of its code never saw."""
    approval: Approval | None = None

    @property
    def description(self) -> str:
        return self.document.description if self.document else ""

    @property
    def trusted(self) -> bool:
        """Whether the user or the program stands behind its name and description."""
        approval = None if self.barred else self.approval
        return bool(self.plugin or (approval and approval.description == self.description))

    @property
    def barred(self) -> bool:
        """Whether an audit has blocked what was installed, which voids its approval."""
        return self.approval is not None and self.approval.verdict == "blocked"

    def contents(self) -> Contents:
        """Read all its files."""
        return Contents.read(self.file.parent) if self.file else self.given

    def is_approved(self, contents: Contents) -> bool:
        """Whether these are the very bytes that the user or the program stands behind."""
        approval = None if self.barred else self.approval
        return bool(self.plugin or (approval and approval.digest == contents.digest))


@attrs.frozen
class Shelf:
    """The skills of a runtime. The disk is read at each use."""

    _services: "Services"
    _scans: dict[str, Scan] = attrs.field(factory=dict, init=False, eq=False)

    @property
    def folder(self) -> Path:
        """That of the profile's skills."""
        return self._services.folder / FOLDER

    def approvals(self) -> dict[str, Approval]:
        """The installed skills' records, by name."""
        return {r.id: Approval.model_validate(r.data) for r in self._services.records.list(KIND)}

    def all(self, workspace: str | None, root: str | None, hosts: Hosts = None) -> list[Found]:
        """Every skill, by precedence. The agent can write a project's, so those come last."""
        found = [*self._in_profile(), *self._in_plugins(hosts)]
        if workspace is not None:
            found += _in_project(Path(workspace), Path(root or workspace))
        return found

    def named(
        self, workspace: str | None, root: str | None, hosts: Hosts = None
    ) -> dict[str, Found]:
        """The skill that each name stands for."""
        winners: dict[str, Found] = {}
        for each in self.all(workspace, root, hosts):
            winners.setdefault(each.name, each)
        return winners

    def scan(self, contents: Contents, description: str) -> Scan:
        """Scan a skill's files, unless this process has done so."""
        from stead.vetting.scanning import scan

        # An escape in the header can spell what the file's own text does not.
        if b"\\" in contents.files.get(main_file(contents.files) or FILE, b""):
            files = {**contents.files, f"description: {FILE}": description.encode()}
            contents = attrs.evolve(contents, files=files)
        key = f"{contents.digest}{sorted(contents.links.items())}"
        if (known := self._scans.get(key)) is None:
            if len(self._scans) >= _REMEMBERED:
                self._scans.clear()
            known = self._scans[key] = scan(contents)
        return known

    def may_be_listed(self, found: Found) -> bool:
        """Only the `SKILL.md` is scanned for this. The rest is at a load, or if it is barred."""
        if found.document is None or not found.document.listed:
            return False
        if found.trusted and not found.pinned:
            return True
        try:
            files = found.contents() if found.barred else Contents({FILE: found.head})
        except SteadError:
            return False
        return self.scan(files, found.description).verdict != "blocked"

    def _in_profile(self) -> Iterator[Found]:
        folders = _children(self.folder)
        folders += [
            old
            for old in _children(self.folder / REPLACED)
            if self.folder / old.name not in folders
        ]
        approvals = self.approvals() if folders else {}
        # A copy that was made by hand keeps the name in its header, and must not take its place.
        for folder in sorted(folders, key=lambda each: each.name not in approvals):
            if found := _read(folder, folder.name, "profile"):
                approval = approvals.get(folder.name)
                name = folder.name if approval else found.name
                yield attrs.evolve(found, name=name, approval=approval)

    def _in_plugins(self, hosts: Hosts) -> Iterator[Found]:
        for host in self._services.plugins.hosts if hosts is None else hosts:
            for skill in host.skills.values():
                pinned = host.lodging.digest is not None
                yield attrs.evolve(_handed(skill), plugin=host.name, pinned=pinned)


def _in_project(workspace: Path, root: Path) -> Iterator[Found]:
    from stead.projects.guidance import _folders

    tops, seen = _folders(workspace, root)[::-1], set()
    for folder in (f for top in tops for name in PROJECT_FOLDERS for f in _children(top / name)):
        if (real := Path(os.path.realpath(folder))) in seen:
            continue
        seen.add(real)
        if any(map(real.is_relative_to, tops)) and not inside_home(real, workspace):
            yield from filter(None, [_read(real, folder.name, "project")])
        else:
            fault = f"{folder} is a link that leads out of the project."
            yield Found(name=plain_name(folder.name), scope="project", fault=fault)


def _children(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            first = list(islice(entries, MAX_ENTRIES))
        return sorted(Path(each) for each in first if each.name[0] != "." and is_safe(each.name))
    except OSError:
        return []


def _read(folder: Path, called: str, scope: Scope) -> Found | None:
    """Read the skill in a folder, if it is a folder and has one."""
    try:
        name = main_file([each.name for each in folder.iterdir()])
    except OSError:
        return None
    if name is None:
        return None
    broken = Found(name=plain_name(called), scope=scope, file=folder / name)
    if (folder / name).is_symlink():
        return attrs.evolve(broken, fault=f"Its {FILE} is a link.")
    try:
        head = read_bytes(folder.resolve() / name, MAX_FILE)
    except OSError as error:
        return attrs.evolve(broken, fault=f"Its {FILE} cannot be read: {error.strerror}.")
    return _with_document(broken, head, called)


def _handed(skill: Skill) -> Found:
    files = {path: data for path, data in skill.files.items() if is_safe(path)}
    runnable = frozenset(path for path, data in files.items() if data.startswith(b"#!"))
    found = Found(name=plain_name(skill.name), scope="plugin", given=Contents(files, runnable))
    return _with_document(found, files.get(main_file(files) or FILE, b""), skill.name)


def _with_document(found: Found, head: bytes, called: str) -> Found:
    try:
        document = read_document(head, called)
    except InvalidInput as error:
        return attrs.evolve(found, fault=error.message)
    return attrs.evolve(found, name=document.name, document=document, head=head)


def blocked(name: str, scan: Scan) -> SteadError:
    """Make the error for a skill that nothing can make Stead use. It quotes none of the text."""
    first = scan.findings[0]
    place = f"{first.file}, line {first.line}" if first.line else first.file
    return SteadError(
        f"The skill {name} is blocked. {place}: {first.message}.",
        code="skill_blocked",
        next_step="Nothing overrides that. If you trust it, correct those lines in a copy of it.",
    )
