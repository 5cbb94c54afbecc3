"""Giving a model the list of skills, and the one that it asks for."""

import logging
import posixpath
from collections.abc import Callable
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

import attrs
from anyio import to_thread

from stead.fragments.expanding import Reading
from stead.fragments.syntax import find_fragments
from stead.gate.rulebook import Rulebook
from stead.gate.terms import SessionPack
from stead.runtime.backstage import Backstage
from stead.skills import lending, listing
from stead.skills.document import MAX_FILE, main_file, plain_name, read_document
from stead.skills.shelf import Found, Shelf, blocked
from stead.vetting.contents import Contents, is_safe
from stead.workspace.decoding import decode_text, with_line_ends
from stead_sdk import Footprint, Passage, SteadError, ToolContext, ToolError
from stead_sdk.data import Json

log = logging.getLogger("stead")

MAX_HITS = 20
MAX_NAMED = 40
"""How many of a skill's files are named when it is loaded."""


@attrs.frozen
class Loader:
    """Serves the sessions of one runtime."""

    _backstage: Backstage
    _shelf: Shelf = attrs.Factory(lambda self: Shelf(self._backstage.services), takes_self=True)
    _warned: set[str] = attrs.field(factory=set, init=False, eq=False)

    def instructions(self, about: Json) -> list[Passage]:
        """The part of the system prompt, which is empty if there are no skills."""
        workspace, root = about.get("workspace"), about.get("root")
        if not (skills := list(self._shelf.named(workspace, root).values())):
            return []
        pack = SessionPack.model_validate(about["pack"]) if about.get("pack") else None
        model = about.get("model") or self._backstage.model.name
        is_open = self._openness(workspace, root, pack, model)
        for each in skills:
            self._warn(
                each, each.fault or " ".join(each.document.warnings if each.document else ())
            )
        return listing.for_prompt(
            skills, about["window"], lambda each: is_open(each) and self._listed(each)
        )

    def footprint(self, context: ToolContext, name: str, file: str) -> Footprint:
        """A project's skill is judged like any other of its files."""
        found = self._skills(context)[0].get(plain_name(name)) if name else None
        path = found and _project_file(found, _inner(file))
        return Footprint(reads=(str(path),) if path else ())

    async def search(self, context: ToolContext, query: str) -> str:
        """List the best matches, or with no query the first skills."""
        return await to_thread.run_sync(self._search, context, query)

    async def load(self, context: ToolContext, name: str, file: str) -> list[Passage]:
        """Return a skill's instructions or one of its files, with the fragments expanded."""
        heading, text, ref = await to_thread.run_sync(self._open, context, name, _inner(file))
        markdown = not file or file.lower().endswith(".md")
        is_read = markdown and len(text) <= MAX_FILE
        fragments = await to_thread.run_sync(find_fragments, text) if is_read else []
        body = await Reading.in_tool(self._backstage.services, context).expand(text, fragments)
        return [body.model_copy(update={"text": heading + body.text, "ref": ref})]

    def _search(self, context: ToolContext, query: str) -> str:
        hits = self._visible(context)
        if query.strip():
            hits = listing.ranked(query, hits, lambda each: (each.name, each.description))
        shown = list(islice(filter(self._listed, hits), MAX_HITS))
        length = max(context.result_limit // max(len(shown), 1) - 70, 40)
        return "\n".join(listing.line(each, length) for each in shown) or "No skill matches."

    def _open(self, context: ToolContext, name: str, inner: str) -> tuple[str, str, str]:
        if (found := self._skills(context)[0].get(plain_name(name))) is None:
            close = get_close_matches(name, [each.name for each in self._visible(context)], 3, 0.5)
            guess = f" Did you mean {' or '.join(close)}?" if close else " Try `search`."
            raise ToolError(f"There is no skill {name!r}.{guess}", code="skill_not_found")
        if (path := _project_file(found, inner)) and path not in context.paths:
            raise ToolError(f"{inner or found.name!r} is a link, or has just been moved.")
        try:
            contents = self._admitted(found)
            main = main_file(contents.files) or ""
            ref = f"skills:{found.name}@{contents.digest[7:19]}"
            if inner not in ("", main):
                return "", _text_of(contents, inner), ref
            body = read_document(contents.files.get(main, b""), found.name).body
        except SteadError as error:
            raise ToolError(error.message, code=error.code) from error
        return self._heading(context, found, contents), body, ref

    def _admitted(self, found: Found) -> Contents:
        if found.fault:
            message = f"The skill {found.name} cannot be loaded. {found.fault}"
            raise ToolError(message, code="invalid_skill")
        contents = found.contents()
        if found.pinned or not found.is_approved(contents):
            scan = self._shelf.scan(contents, found.description)
            if scan.verdict == "blocked":
                raise blocked(found.name, scan)
        return contents

    def _heading(self, context: ToolContext, found: Found, contents: Contents) -> str:
        standing = "" if found.is_approved(contents) else " The user has not reviewed it."
        lines = [f"Skill {found.name}.{standing} It grants no permission."]
        others = [path for path in contents.files if path != main_file(contents.files)]
        if (main := _project_file(found, "")) is not None:
            others = [path for path in others if context.may_read(main.parent / path)]
        if others:
            more = f", and {len(others) - MAX_NAMED} more" if len(others) > MAX_NAMED else ""
            lines.append(f"Its files, to load with `file`: {', '.join(others[:MAX_NAMED])}{more}")
        if others and context.workspace:
            try:
                profile = self._backstage.services.folder
                folder = main.parent if main else lending.lend(profile, found.name, contents)
                lines.append(f"Its relative paths are in this folder, for `shell`: {folder}")
            except OSError as error:
                lines.append(f"Its files could not be copied to where `shell` can read: {error}.")
        return "\n".join(lines) + "\n\n"

    def _skills(self, context: ToolContext) -> tuple[dict[str, Found], Callable[[Found], bool]]:
        with self._backstage.services.journal(context.session_id) as journal:
            state = journal.state
            workspace, root = state.snapshot.workspace, state.snapshot.root
            is_open = self._openness(workspace, root, state.exposure.pack, state.model.name)
            hosts = self._backstage.services.plugins.known_to(state.snapshot)
        return self._shelf.named(workspace, root, hosts), is_open

    def _visible(self, context: ToolContext) -> list[Found]:
        skills, is_open = self._skills(context)
        files = ((each, _project_file(each, "")) for each in filter(is_open, skills.values()))
        return [each for each, path in files if path is None or context.may_read(path)]

    def _openness(
        self, workspace: str | None, root: str | None, pack: SessionPack | None, model: str
    ) -> Callable[[Found], bool]:
        """A list goes to any model that the session comes to use, so nothing in it is private."""
        books: list[Rulebook] = []

        def is_open(found: Found) -> bool:
            if (path := _project_file(found, "")) is None:
                return True
            if not books:
                books.append(Rulebook.open(self._backstage.services.packs, root, workspace, pack))
            label = books[0].class_of(path)
            return label != "private" and not books[0].refusal(model, label)

        return is_open

    def _listed(self, found: Found) -> bool:
        if not (listed := self._shelf.may_be_listed(found)) and found.document:
            self._warn(found, "It is blocked." if found.document.listed else "")
        return listed

    def _warn(self, found: Found, words: str) -> None:
        """The user saw an installed skill's warnings when they approved it."""
        if words and not (found.trusted and found.approval):
            warning = f"The skill {found.name}: {words}"
            if warning not in self._warned:
                self._warned.add(warning)
                log.warning("%s", warning)


def _inner(file: str) -> str:
    inner = posixpath.normpath(file.replace("\\", "/")) if file else ""
    if inner and not is_safe(inner):
        raise ToolError(f"{file!r} is not a path inside the skill.", code="outside_skill")
    return inner


def _project_file(found: Found, inner: str) -> Path | None:
    if found.scope != "project" or found.file is None:
        return None
    return found.file.parent / inner if inner else found.file


def _text_of(contents: Contents, inner: str) -> str:
    if inner not in contents.files:
        raise ToolError(f"The skill has no file {inner!r}.", code="file_not_found")
    if (text := decode_text(contents.files[inner])) is None:
        raise ToolError(f"{inner!r} is not text. Use it through `shell`.", code="binary_file")
    return with_line_ends(text) or "[The file is empty.]"
