"""Saving the servers of another client's file. No server is started for it."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import attrs

from stead.mcp import entries
from stead.mcp.concealing import Concealer
from stead.mcp.documents import read_document
from stead.mcp.entries import Entry
from stead.mcp.grounds import Grounds
from stead.mcp.listing import cache_path
from stead.mcp.malware import Finding, look_up
from stead.mcp.reports import Imported
from stead.mcp.servers import MAX_SERVERS, NAME, Server, digest, ignored_keys, invalid, read_entry
from stead.mcp.variables import fill, named, unset
from stead.profiles.secrets import Secrets
from stead_sdk import NotFound, SteadError

if TYPE_CHECKING:
    from stead.runtime.services import Services


@attrs.define
class _Draft:
    name: str
    notes: list[str]
    server: Server | None = None
    malware: Finding | None = None


@attrs.frozen
class Importer:
    """An entry that cannot be used is refused alone."""

    _services: "Services"
    _grounds: Grounds

    async def run(self, path: Path, replace: Callable[[str], bool]) -> list[Imported]:
        """Import a file. `replace` is asked about each name that another server has."""
        document, drafts = read_document(path), list[_Draft]()
        for given, entry in document.entries.items():
            drafts.append(_draft(given, entry, document.base, drafts))
        async with anyio.create_task_group() as tasks:
            for draft in drafts:
                tasks.start_soon(self._vet, draft)
        return [self._attempt(draft, replace) for draft in drafts]

    def discard(self, name: str, entry: Entry, *, keeping: tuple[str, ...] = ()) -> None:
        """Remove what a server had outside its record."""
        for secret in {*entry.secrets} - {*keeping}:
            with suppress(NotFound):
                self._secrets.remove(secret)
        cache_path(self._grounds.folder, name).unlink(missing_ok=True)

    @property
    def _secrets(self) -> Secrets:
        return Secrets(self._grounds.folder.parent, self._grounds.folder.name)

    async def _vet(self, draft: _Draft) -> None:
        if (server := draft.server) is not None and server.transport == "stdio":
            words = [fill(e, self._grounds.lookup, []) for e in (server.command, *server.args)]
            draft.malware = await look_up(words, self._grounds.osv_url)

    def _attempt(self, draft: _Draft, replace: Callable[[str], bool]) -> Imported:
        try:
            if draft.server is not None:
                return self._save(draft, draft.server, replace)
        except SteadError as error:
            draft.notes.append(f"{error.message} {error.next_step}")
        notes = tuple(draft.notes)
        return Imported(name=draft.name, status="refused", notes=notes, malware=draft.malware)

    def _save(self, draft: _Draft, given: Server, replace: Callable[[str], bool]) -> Imported:
        name, records, malware = draft.name, self._services.records, draft.malware
        saved = entries.read_all(records)
        old = saved.pop(name, None)
        server, secrets = self._conceal(name, given, old)
        if old and malware and old.server.identity == server.identity:
            malware = malware.over(old.malware)
            entries.note(records, name, old.server, malware)
        if malware and malware.status == "malware":
            raise malware.refusal(name)
        if len(saved) >= MAX_SERVERS or name.lower() in map(str.lower, saved):
            raise invalid(
                f"A profile has up to {MAX_SERVERS} servers, whose names differ.", "Remove one."
            )
        same = old and old.server == server and secrets == {k: self._value(k) for k in secrets}
        if old and not same and not replace(name):
            return Imported(name=name, status="kept", notes=("Another server has this name.",))
        if not same:
            self._write(
                name, Entry(server=server, secrets=(*secrets,), malware=malware), secrets, old
            )
        return Imported(
            name=name,
            status="unchanged" if same else "replaced" if old else "added",
            notes=tuple(draft.notes),
            secrets=tuple(secrets),
            unset=tuple(unset(server, self._grounds.lookup)),
            malware=malware,
        )

    def _conceal(
        self, name: str, given: Server, old: Entry | None
    ) -> tuple[Server, dict[str, str]]:
        taken = {each.name for each in self._secrets.list()} - {*(old.secrets if old else ())}
        concealer = Concealer(name, taken, self._grounds.redactor)
        return concealer.conceal(given), concealer.secrets

    def _value(self, secret: str) -> str | None:
        try:
            return self._secrets.get(secret)
        except SteadError:
            return None

    def _write(self, name: str, entry: Entry, secrets: dict[str, str], old: Entry | None) -> None:
        for secret, value in secrets.items():
            self._secrets.set(secret, value, source="file")
        if old and old.server.identity == entry.server.identity:
            entry = entry.model_copy(update={"ratings": old.ratings})
        else:
            self._grounds.tokens(name).forget()
        entries.write(self._services.records, name, entry)
        if old:
            self.discard(name, old, keeping=entry.secrets)


def _draft(given: str, entry: Any, base: Path, earlier: list[_Draft]) -> _Draft:
    name = given
    if not NAME.fullmatch(name):
        name = re.sub(r"[^A-Za-z0-9_]+", "-", given).strip("-_")[-64:].lstrip("-_")
        name = name or f"server-{digest(given)[:6]}"
    draft = _Draft(name, [] if name == given else [f"The file calls it {given!r:.200}."])
    try:
        if name.lower() in (each.name.lower() for each in earlier):
            raise invalid(f"An earlier server in the file is named {name} too.")
        draft.server = read_entry(name, entry, base)
    except SteadError as error:
        draft.notes.append(error.message)
        return draft
    if given_away := named(draft.server):
        draft.notes.append(f"It is given the values of: {', '.join(given_away)[:300]}.")
    if draft.server.cwd:
        draft.notes.append(f"It starts in {draft.server.cwd[:300]}, whose files decide what runs.")
    if ignored := ignored_keys(entry):
        draft.notes.append(f"These of its settings are not used: {', '.join(ignored)[:300]}.")
    return draft
