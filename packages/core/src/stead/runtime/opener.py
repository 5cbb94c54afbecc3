"""The snapshots that a runtime gives its sessions."""

import logging
from collections.abc import Collection
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import attrs

from stead.gate.rulebook import Rulebook
from stead.gate.terms import SessionPack
from stead.ledger.facts import Stamp
from stead.models.base import Model
from stead.runtime.services import Services
from stead.sessions.facts import SessionOpened
from stead.sessions.fold import apply
from stead.sessions.snapshot import PREAMBLE, Snapshot
from stead.sessions.state import SessionState
from stead_sdk import SteadError

if TYPE_CHECKING:
    from stead.projects.registry import Projects

log = logging.getLogger("stead")


@attrs.frozen
class Opener:
    """What a runtime was given for new sessions."""

    _services: Services
    _model: Model
    _workspace: Path | None
    _instructions: str
    _warned: set[str] = attrs.field(factory=set, init=False, eq=False)

    @cached_property
    def projects(self) -> "Projects":
        from stead.projects.registry import Projects

        return Projects(self._services.records, self._services.folder.parent)

    def first_snapshot(
        self,
        name: str,
        owner: str | None,
        project: str | None,
        worktree: bool,
        pack: SessionPack | None = None,
    ) -> Snapshot:
        """Take a new session's, making its worktree if it wants one."""
        if self._workspace is None and project is None and not worktree:
            return self._take(owner, None, None, None, pack)
        from stead.projects.places import choose_place

        place = choose_place(self.projects, name, self._workspace, project, worktree)
        stays = worktree or project is not None
        return self._take(owner, place.workspace, place.root, place.project, pack, stays=stays)

    def next_snapshot(self, state: SessionState) -> Snapshot:
        """Take a reloaded session's. One that was given a project or a worktree stays there."""
        last, pack = state.snapshot, state.exposure.pack
        if last.backstage:
            return last
        if self._workspace is None or last.stays:
            return self.in_place(last, state.owner, pack)
        return self.first_snapshot("", state.owner, None, worktree=False, pack=pack)

    def in_place(self, last: Snapshot, owner: str | None, pack: SessionPack | None) -> Snapshot:
        """Take one for the same folder, narrowed as the last was."""
        new = self._take(owner, last.workspace, last.root, last.project, pack, stays=last.stays)
        return (new if last.scripts is None else self.pinned(new)).narrowed(*last.only or ())

    def pinned(self, snapshot: Snapshot) -> Snapshot:
        """Hold one to the registered scripts as they are now, unless it is held already."""
        if snapshot.scripts is not None or "code" not in self._services.plugins.names:
            return snapshot
        from stead.code.scripts import PREFIX, Scripts

        now = {PREFIX + each.name: each.digest for each in Scripts(self._services.records).list()}
        return snapshot.model_copy(update={"scripts": now})

    def at(self, workspace: Path | None, owner: str | None, pack: SessionPack | None) -> Snapshot:
        """Take one for a folder, by default the runtime's."""
        if (workspace := workspace or self._workspace) is None:
            return self._take(owner, None, None, None, pack, stays=True)
        from stead.projects.places import choose_place

        place = choose_place(self.projects, "", workspace, None, worktree=False)
        return self._take(owner, place.workspace, place.root, place.project, pack, stays=True)

    def imagine(self, owner: str | None) -> SessionState:
        """Make the state that a new session would have after its first prompt, storing nothing."""
        opened = SessionOpened(
            name="",
            owner=owner,
            snapshot=self.first_snapshot("", owner, None, worktree=False),
            model=self._services.models.choose(self._model),
            repeat_interrupted=True,
        )
        apply(state := SessionState(""), opened, Stamp(1, self._services.clock.now(), b""))
        state.exposure.take_in((), "internal")
        return state

    def _take(
        self,
        owner: str | None,
        workspace: str | None,
        root: str | None,
        project: str | None,
        pack: SessionPack | None,
        *,
        stays: bool = False,
    ) -> Snapshot:
        plugins, guidance = self._services.plugins, ""
        if workspace is not None:
            from stead.projects.guidance import read_guidance

            guidance = read_guidance(
                workspace, root, partial(self._may_guide, workspace, root, pack)
            )
        about = {"owner": owner, "workspace": workspace, "root": root or workspace}
        more = {"model": self._model.name, "pack": pack and pack.model_dump(mode="json")}
        added = plugins.instructions(workspace, about | more, self._model.window)
        if any(each.ref for each in added):
            book = Rulebook.open(self._services.packs, root, workspace, pack)
            if book.refusal(self._model.name, "internal"):
                added = [each for each in added if each.trusted and not each.ref]
        prompt = [PREAMBLE, *(each.text for each in added), self._instructions, guidance]
        tools = tuple(plugins.offered(workspace))
        if tools:
            self._check_rules(workspace, root, pack, [each.name for each in tools])
        return Snapshot(
            system=self._services.redactor.text("\n\n".join(filter(None, prompt))),
            tools=tools,
            workspace=workspace,
            has_policy=self._services.policy is not None,
            project=project,
            root=None if root == workspace else root,
            has_guidance=bool(guidance),
            stays=stays,
            searchable=plugins.searchable,
            pins=plugins.digests or None,
            passages=tuple(each for each in added if each.ref or not each.trusted) or None,
        )

    def _check_rules(
        self,
        workspace: str | None,
        root: str | None,
        pack: SessionPack | None,
        tools: Collection[str],
    ) -> None:
        try:
            book = Rulebook.open(self._services.packs, root, workspace, pack)
        except SteadError:
            return  # A broken pack is reported when something is to run.
        for warning in book.misnamed_tools(tools):
            if warning not in self._warned:
                self._warned.add(warning)
                log.warning("%s", self._services.redactor.text(warning))

    def _may_guide(
        self, workspace: str, root: str | None, pack: SessionPack | None, file: Path
    ) -> bool:
        """The system prompt goes to any model that a session uses, so it is never private."""
        book = Rulebook.open(self._services.packs, root, workspace, pack)
        label = book.class_of(file)
        return label != "private" and not book.refusal(self._model.name, label)
