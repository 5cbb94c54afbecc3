"""What a person does with skills: install, list, find, audit and remove them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from stead.home import StrPath, resolve_path
from stead.limits import check_list
from stead.skills.reports import KIND, SkillInfo, SkillSearch
from stead.store.faults import naming_faults
from stead.store.waiting import holding
from stead_sdk import Conflict, InvalidInput, NotFound, SteadError

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime
    from stead.skills.shelf import Found

PATIENCE = 30


class SkillLibrary:
    """The skills of a runtime's profile and plugins, and of a project.

    Args:
        runtime: It need not have the `Skills` plugin.
        workspace: The folder whose project's skills count. The default is the runtime's.
    """

    def __init__(self, runtime: "Runtime", *, workspace: StrPath | None = None) -> None:
        from stead.skills.shelf import Shelf

        self._runtime, self._services = runtime, runtime._services
        self._shelf = Shelf(self._services)
        given = workspace or runtime.workspace
        self._workspace = resolve_path(given, "The workspace") if given else None
        if self._workspace and not os.path.isdir(self._workspace):  # noqa: PTH112 (it never raises)
            raise InvalidInput(f"The workspace {self._workspace} is not a folder.")

    def install(
        self,
        source: StrPath,
        *,
        approve: Callable[[Sequence[SkillInfo]], bool],
        only: Sequence[str] = (),
    ) -> Sequence[SkillInfo]:
        """Quarantine, scan and install the skills of a folder or a git URL, replacing namesakes.

        Args:
            source: A skill, or a folder or repository that holds several.
            approve: Is shown them all, in quarantine. If one is blocked, its answer does not count.
            only: The names of those to take. The default is all.

        Raises:
            SteadError: `skill_blocked` or `declined`, and nothing has changed.
        """
        from stead.skills import inspecting, installing, lending

        with self._changing() as folder:
            copy = installing.copy_aside(source, folder)
            wanted, left_out = installing.candidates(copy, check_list(only, "only"))
            infos = [inspecting.proposed(self._shelf, copy, each, left_out) for each in wanted]
            approved = approve(infos)
            inspecting.refuse_blocked(infos)
            if approved is not True:
                step = "Run it again when you want it done."
                raise SteadError("Nothing was installed.", code="declined", next_step=step)
            pairs = [(info, each.contents) for info, each in zip(infos, wanted, strict=True)]
            with naming_faults(folder):
                installing.activate(folder, self._services, pairs)
            for each in infos:
                lending.take_back(self._services.folder, each.name)
        return [inspecting.installed(each, folder) for each in infos]

    def list(self) -> Sequence[SkillInfo]:
        """Describe every skill, by name. What is as it was approved is not scanned again."""
        return self._survey(rescan=False)

    def audit(self) -> Sequence[SkillInfo]:
        """Like `list`, but scan them all by today's rules. One that they block loads no more."""
        from stead.skills.installing import keep_verdict

        skills = self._survey(rescan=True)
        news = [keep_verdict(self._services.records, each) for each in skills]
        return self._survey(rescan=True) if any(news) else skills

    def get(self, name: str) -> SkillInfo:
        """Describe and scan the skill that has a name."""
        from stead.skills.inspecting import describe

        return describe(self._shelf, self._pick(name), rescan=True)

    def read(self, name: str) -> str:
        """Return a skill's instructions as they are stored, with no fragment expanded."""
        if (found := self._pick(name)).document is None:
            raise SteadError(str(found.fault), code="invalid_skill", next_step="Correct the skill.")
        return found.document.body

    def find(self, query: str) -> SkillSearch:
        """Search the indexes in the `skill_indexes` setting."""
        from stead.skills.indexes import search

        return search(query, self._services.settings.skill_indexes, self._services.folder)

    def remove(self, name: str) -> None:
        """Delete one of the profile's skills. Its record goes to the trash."""
        from stead.skills import installing, lending
        from stead.skills.document import plain_name

        records, name = self._services.records, plain_name(name) or name
        with self._changing() as folder:
            approved = name in self._shelf.approvals()
            found = None if approved else self._pick(name)
            if found and found.scope != "profile":
                raise _not_ours(found)
            place = found.file.parent if found and found.file else folder / name
            if os.path.lexists(place):
                with naming_faults(folder):
                    (folder / installing.QUARANTINE).mkdir()
                    place.rename(folder / installing.QUARANTINE / "removed")
            if approved and (record := records.get(KIND, name)):
                records.trash(KIND, name, revision=record.revision)
            lending.take_back(self._services.folder, name)

    def _survey(self, *, rescan: bool) -> Sequence[SkillInfo]:
        from stead.skills.inspecting import survey

        return survey(self._shelf, self._shelf.all(*self._place()), rescan=rescan)

    def _pick(self, name: str) -> "Found":
        from stead.skills.document import plain_name

        if found := self._shelf.named(*self._place()).get(plain_name(name)):
            return found
        message, step = f"There is no skill {name[:80]!r}.", "`stead skills list` shows them."
        raise NotFound(message, code="skill_not_found", next_step=step)

    def _place(self) -> tuple[str | None, str | None]:
        if self._workspace is None:
            return None, None
        project = self._runtime.projects.find(self._workspace)
        return str(self._workspace), str(project.folder) if project else None

    @contextmanager
    def _changing(self) -> Iterator[Path]:
        from stead.skills.installing import tidy

        busy = Conflict(
            "Another install or removal of skills is still running.",
            code="skills_busy",
            next_step="Try again when it has finished.",
        )
        folder = self._shelf.folder
        with holding(self._services.store, "lock/skills", PATIENCE, busy):
            tidy(folder)
            try:
                yield folder
            finally:
                tidy(folder)


def _not_ours(found: "Found") -> Conflict:
    whose = f"the plugin {found.plugin}" if found.plugin else "the project"
    folder = found.file.parent if found.file else "its folder"
    step = "Disable or remove that plugin." if found.plugin else f"Delete {folder} yourself."
    message = f"The skill {found.name} belongs to {whose}, not to the profile."
    return Conflict(message, code="skill_not_installed", next_step=step)
