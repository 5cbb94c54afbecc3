"""The other sessions, and the worktree, that share content with a session."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from stead.custody.results import Copy
from stead.ledger.projections import read_row
from stead.projects.registry import WORKTREE
from stead.records.records import Records
from stead.sessions.facts import TurnAccepted
from stead.sessions.rules import PROJECTION, SessionInfo
from stead.store.protocol import Query, Store

LINEAGE = "stead.lineage"
"""What an erased branch was a branch of, so that its own branches can still be traced."""


def find_relatives(store: Store, records: Records, family: Sequence[str]) -> Iterator[Copy]:
    """List them. Once the session is erased, only those that point to it are found."""
    sessions = _sessions(store)
    sources = {record.data["branch"]: record.data["of"] for record in records.list(LINEAGE)}
    sources |= {info.id: info.branch_of for info in sessions.values() if info.branch_of}
    own = set(family)
    callers = _callers(store, own)
    origins = {each for stream in own for each in _ancestors(stream, sources)}
    called, calling = (
        {to for by, to in callers if by in own},
        {by for by, to in callers if to in own},
    )
    for other in (each for each in sessions.values() if each.id not in own):
        if own & _ancestors(other.id, sources):
            note = "It began with a copy of the conversation."
            yield Copy(kind="branch", where=other.name, note=note)
        elif other.id in origins:
            note = "The session began with a copy of its conversation."
            yield Copy(kind="parent", where=other.name, note=note)
        elif other.id in called:
            note = "One of the session's tools sent it a request."
            yield Copy(kind="child", where=other.name, note=note)
        elif other.id in calling:
            note = "One of its tools sent the session a request."
            yield Copy(kind="parent", where=other.name, note=note)
    yield from _worktrees(records, sessions.get(family[0]))


def keep_lineage(store: Store, records: Records, stream: str) -> None:
    """Before a branch is erased, note where it came from. The note holds only random ids."""
    for row in store.rows(Query(PROJECTION, stream)):
        source, note = read_row(SessionInfo, row).branch_of, f"of {stream}"
        if source and records.get(LINEAGE, note) is None:
            records.write(LINEAGE, note, {"branch": stream, "of": source}, revision=0)


def _sessions(store: Store) -> dict[str, SessionInfo]:
    return {row.stream: read_row(SessionInfo, row) for row in store.rows(Query(PROJECTION))}


def _ancestors(stream: str, sources: Mapping[str, str]) -> set[str]:
    found: set[str] = set()
    while stream in sources and sources[stream] not in found:
        found.add(stream := sources[stream])
    return found


def _callers(store: Store, own: set[str]) -> set[tuple[str, str]]:
    """Pairs of a session whose tool made a request, and the session that got it."""
    pairs = set()
    for entry in store.find(TurnAccepted.TYPE, '"parent":"'):
        caller = json.loads(entry.payload or b"{}").get("parent", "").partition("#")[0]
        if caller != entry.stream and own & {caller, entry.stream}:
            pairs.add((caller, entry.stream))
    return pairs


def _worktrees(records: Records, session: SessionInfo | None) -> Iterator[Copy]:
    for record in records.list(WORKTREE):
        folder = record.data["folder"]
        if session and session.workspace and Path(session.workspace).is_relative_to(folder):
            note = "Its files, its branch and the record of them stay, with the session's name."
            yield Copy(kind="worktree", where=folder, note=note)
