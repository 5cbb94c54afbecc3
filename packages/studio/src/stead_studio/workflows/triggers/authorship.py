"""Telling which changes to files the runs of file triggers made, or may have made."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

import attrs

from stead.gate.facts import ActionFact, ToolFinished, ToolInterrupted, ToolStarted
from stead.graphs import rules
from stead.graphs.briefs import session_id
from stead.ledger.projections import read_row
from stead.runtime.backstage import Backstage
from stead_studio.workflows.triggers.logbook import Logbook
from stead_studio.workflows.triggers.roster import Watch
from stead_studio.workflows.triggers.views import TriggerEvent

if TYPE_CHECKING:
    from stead.runtime.services import Services

RECENT = 200
"""How many of a trigger's latest events are asked about, besides those of unfinished runs."""
SLACK = 0.02
"""The clock that stamps files lags by up to a tick."""


class Spell(NamedTuple):
    """A time in which a run may have been writing files."""

    start: float
    end: float
    writes: tuple[str, ...]


class Blame(NamedTuple):
    """Who changed a file."""

    own: str | None
    """The run of the same workflow that did."""
    depth: int


@attrs.define(slots=False)
class Authorship:
    """For one look of one trigger."""

    _backstage: Backstage
    _watch: Watch
    _peers: Iterable[Watch]
    """Every file trigger, since two can feed each other."""
    _spells: dict[str, list[Spell]] = attrs.Factory(dict)

    def blame(self, path: str, earliest: float, latest: float) -> Blame:
        """Judge a change that was made between two times.

        That a command ran at the time proves nothing, for people add files while it does. So a
        change is the workflow's own only if the action named the file, or the run was for it.
        """
        depth, mine = 0, self._watch.family
        for peer, event, run in self._runs:
            ended = run.ended.timestamp() if run.ended else math.inf
            if latest < run.created.timestamp() - SLACK or earliest > ended:
                continue
            for spell in self._spells_of(run.id):
                if spell.start <= latest and earliest <= spell.end:
                    named = path in spell.writes or path == (event.data or {}).get("path")
                    if named and peer.family == mine:
                        return Blame(run.id, event.depth + 1)
                    depth = max(depth, event.depth + 1)
        return Blame(None, depth)

    @cached_property
    def _runs(self) -> list[tuple[Watch, TriggerEvent, rules.RunInfo]]:
        services, found = self._backstage.services, {}
        for peer in self._peers:
            book = Logbook(services, peer.key)
            unfinished = map(book.event, book.read().unfinished.values())
            for event in chain(islice(book.events(), RECENT), unfinished):
                if event and event.run and (row := services.store.row(rules.PROJECTION, event.run)):
                    found[event.run] = peer, event, read_row(rules.RunInfo, row)
        return [*found.values()]

    def _spells_of(self, run: str) -> list[Spell]:
        if run not in self._spells:
            services, journal = self._backstage.services, self._backstage.runs._journal(run)
            state = journal.state
            busy = (state.tasks[path] for path in state.running)
            unreported = (session_id(state.stream, task.path, task.edition) for task in busy)
            streams = dict.fromkeys([state.stream, *state.sessions, *unreported])
            self._spells[run] = [*_writing(services, streams)]
        return self._spells[run]


def _writing(services: "Services", streams: Iterable[str]) -> Iterator[Spell]:
    """An action may begin in the run's own stream, which comes first, and end in a session."""
    going: dict[str, Spell] = {}
    for entry in chain.from_iterable(map(services.store.read, streams)):
        time = datetime.fromisoformat(entry.time).timestamp()
        if entry.payload and entry.type == ToolStarted.TYPE:
            intent = ToolStarted.model_validate_json(entry.payload)
            if intent.effect != "read":
                going[intent.action] = Spell(time - SLACK, math.inf, intent.writes or ())
        elif entry.payload and entry.type in (ToolFinished.TYPE, ToolInterrupted.TYPE):
            action = ActionFact.model_validate_json(entry.payload).action
            if spell := going.pop(action, None):
                yield spell._replace(end=time)
    yield from going.values()
