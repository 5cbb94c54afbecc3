"""The streams behind a bundle, folded. They may come from a profile or from an archive."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import islice
from typing import Any, ClassVar

import attrs

from stead.gate.actions import ActionState
from stead.graphs.facts import ArtifactRecorded, ArtifactsMissed
from stead.graphs.rules import RUN
from stead.graphs.state import RunState
from stead.ledger.facts import Actor, Erased, Fact, Rules, Stamp
from stead.ledger.ledger import Receipt
from stead.models.messages import RUNTIME, Message, Text
from stead.sessions import facts
from stead.sessions.rules import SESSION
from stead.sessions.snapshot import Snapshot
from stead.sessions.state import SessionState
from stead.store.protocol import Entry
from stead.store.schema import written_by_newer

Manifest = Sequence[ArtifactRecorded | ArtifactsMissed]

COVER = "bundle/cover"
"""The stream of what was observed as a bundle was made. It exists only in that bundle."""

ABRIDGED = frozenset(
    each.TYPE for each in (facts.SessionOpened, facts.Reloaded, facts.TurnStarted, facts.Withdrawn)
)
"""The events that hold system prompts, recalled memories and inherited history."""


class BundleMade(Fact):
    """The last event of a cover. It binds the streams together."""

    TYPE = "artifact.bundled"
    ACTOR: ClassVar[Actor] = "caller"

    subject: str
    heads: tuple[Receipt, ...]
    expired: tuple[str, ...]
    """The actions whose checkpoints are gone."""
    abridged: dict[str, str]
    """By `stream#seq`, what stands in for each payload that stays at home."""


class BundleRendered(Fact):
    """Follows the cover in an export. Later releases word things differently, so it pins them."""

    TYPE = "artifact.rendered"
    ACTOR: ClassVar[Actor] = "caller"

    files: dict[str, str]
    """The SHA-256 of the report and of the JSON, by name."""


@attrs.frozen
class Deed:
    """An action, and where it is recorded."""

    stream: str
    session: SessionState | None
    """None for a call that a run made by itself, which has no files and no undo."""
    action: ActionState
    time: datetime
    above: tuple[ActionState, ...] = ()
    """The delegations that it was done for. Undoing one of those undoes it."""

    @property
    def is_undo(self) -> bool:
        return bool(self.session and self.session.turns[self.action.turn].accepted.undo)

    @property
    def undone(self) -> bool:
        return any(each.undone for each in (self.action, *self.above))


@attrs.define
class Dossier:
    """Some runs and sessions. Their chains have been checked before they are added."""

    subject: str
    entries: dict[str, list[Entry]] = attrs.Factory(dict)
    abridged: dict[str, str] = attrs.Factory(dict)
    runs: dict[str, RunState] = attrs.Factory(dict)
    sessions: dict[str, SessionState] = attrs.Factory(dict)
    erased: list[str] = attrs.Factory(list)

    def add(self, stream: str, entries: Sequence[Entry]) -> None:
        """Fold a stream, from what an export would hold of it, so that both give one bundle."""
        self.entries[stream] = kept = [self._abridge(each) for each in entries]
        if kept[-1].type == Erased.TYPE:
            self.erased.append(stream)
        elif stream.startswith(RUN.prefix):
            self.runs[stream] = self._fold(RUN, kept)
        else:
            self.sessions[stream] = self._fold(SESSION, kept)

    def heads(self) -> tuple[Receipt, ...]:
        """Where each stream ends."""
        ends = (self.entries[stream][-1] for stream in sorted(self.entries))
        return tuple(Receipt(stream=e.stream, seq=e.seq, hash=e.hash.hex()) for e in ends)

    def deeds(self) -> list[Deed]:
        """Every action, oldest first."""
        return sorted(self._deeds(), key=lambda deed: deed.time)

    def own_manifest(self) -> Manifest | None:
        """That of a run that has ended, unless it came to nothing or there has been an undo."""
        run = self.runs.get(self.subject)
        turns = (turn for each in self.sessions.values() for turn in each.turns.values())
        if run is None or not run.root.ended or any(turn.accepted.undo for turn in turns):
            return None
        failed = run.artifacts and all(isinstance(e, ArtifactsMissed) for e in run.artifacts)
        return None if failed else run.artifacts

    def time_of(self, stream: str, seq: int) -> datetime:
        """When an event was recorded."""
        return datetime.fromisoformat(self.entries[stream][seq - 1].time)

    def _deeds(self) -> Iterator[Deed]:
        handed_over = {action for each in self.sessions.values() for action in each.actions}
        for stream, run in self.runs.items():
            for action in run.actions.values():
                if action.id not in handed_over:
                    yield Deed(stream, None, action, self.time_of(stream, action.seq))
        for stream, session in self.sessions.items():
            above = tuple(islice(self._above(session), len(self.runs)))
            for action in sorted(session.actions.values(), key=lambda each: each.seq):
                yield Deed(stream, session, action, self.time_of(stream, action.seq), above)

    def _above(self, session: SessionState) -> Iterator[ActionState]:
        while (task := session.opened.assignment) and (run := self.runs.get(task.run)):
            stream, _, action = (run.opened.parent or "").partition("#")
            if stream not in self.sessions or action not in self.sessions[stream].actions:
                return
            session = self.sessions[stream]
            yield session.actions[action]

    def _abridge(self, entry: Entry) -> Entry:
        if entry.type not in ABRIDGED or entry.payload is None:
            return entry
        fact = _without_context(decode(SESSION.facts, entry, entry.payload))
        self.abridged[key_of(entry)] = fact.model_dump_json(exclude_none=True)
        return entry._replace(salt=None, payload=None)

    def _fold(self, rules: Rules[Any], entries: Sequence[Entry]) -> Any:
        state = rules.initial(entries[0].stream)
        for entry in entries:
            fact = decode(rules.facts, entry, entry.payload or self.abridged[key_of(entry)])
            if isinstance(
                fact, facts.Compacted
            ):  # Its count is of messages that were not abridged.
                fact = fact.model_copy(update={"cut": len(state.transcript.messages)})
            stamp = Stamp(entry.seq, datetime.fromisoformat(entry.time), entry.hash)
            rules.apply(state, fact, stamp)
        return state


@attrs.frozen
class Sealed:
    """A dossier with its cover, which is all that a bundle is made from."""

    dossier: Dossier
    cover: Sequence[Entry]
    made: BundleMade
    collected: Manifest

    @property
    def manifest(self) -> Manifest:
        own = self.dossier.own_manifest()
        return self.collected if own is None else own

    @property
    def artifacts(self) -> list[ArtifactRecorded]:
        return [each for each in self.manifest if isinstance(each, ArtifactRecorded)]


def key_of(entry: Entry) -> str:
    """Name an event."""
    return f"{entry.stream}#{entry.seq}"


def decode(kinds: Mapping[str, type[Fact]], entry: Entry, payload: bytes | str) -> Fact:
    """Read a payload as the fact that its envelope names."""
    kind = kinds.get(entry.type)
    if kind is None or entry.version > kind.VERSION:
        raise written_by_newer(f"{entry.stream} holds a {entry.type} event of an unknown form")
    return kind.model_validate_json(payload)


def _without_context(fact: Fact) -> Fact:
    match fact:
        case facts.SessionOpened():
            gap = (Text(text="(left out)", origin=RUNTIME),)
            history = (Message(role="user", parts=gap),) if fact.history else ()
            less = {"snapshot": _bare(fact.snapshot), "history": history, "owner": None}
            return fact.model_copy(update=less)
        case facts.Reloaded():
            return fact.model_copy(update={"snapshot": _bare(fact.snapshot)})
        case facts.Withdrawn():
            return fact.model_copy(update={"refs": (), "quotes": ()})
        case _:
            return fact.model_copy(update={"context": ()})


def _bare(snapshot: Snapshot) -> Snapshot:
    tools = [e.model_copy(update={"description": "", "parameters": {}}) for e in snapshot.tools]
    return snapshot.model_copy(update={"system": "", "passages": None, "tools": tuple(tools)})
