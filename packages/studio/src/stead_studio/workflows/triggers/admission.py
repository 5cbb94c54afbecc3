"""Deciding an event's fate. The event, the trigger's state and any run are one commit."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import attrs

from stead.gate.terms import highest
from stead.graphs import expressions, rules
from stead.graphs.orders import Order
from stead.graphs.spending import least
from stead.ledger.projections import read_row
from stead.models.chain import Failure
from stead.runtime.backstage import Backstage
from stead.sessions.budget import Allowance
from stead.store.protocol import Append
from stead_sdk import InvalidInput, NotFound
from stead_sdk.data import Json
from stead_sdk.effects import DataClass
from stead_studio.workflows.triggers.logbook import Logbook, State
from stead_studio.workflows.triggers.roster import Watch
from stead_studio.workflows.triggers.views import Fate, TriggerEvent

HOUR = timedelta(hours=1)
PER_HOUR, UNFINISHED = 60, 100
MAX_UNSTARTED = 1000
"""Events an hour that start nothing. Past that, a source is not read until the hour is over."""
MAX_FAILURES = 5
STEPS, TOKENS = 200, 1_000_000
"""Not dollars, which would stop every run on a model whose price is unknown."""

Ordering = Callable[[Watch, Json], Order]


@attrs.frozen
class Sighting:
    """An event as its source hands it over. The source may have settled its fate."""

    id: str
    data: Json | None
    data_class: DataClass | None = None
    type: str | None = None
    depth: int = 0
    fate: Fate | None = None
    why: str | None = None


@attrs.frozen
class Admission:
    """For one trigger. Its methods that write need the logbook's lock."""

    backstage: Backstage
    ordering: Ordering
    watch: Watch
    book: Logbook

    def is_flooded(self) -> bool:
        """Whether no more events are stored this hour."""
        state = self._this_hour(self.book.state)
        return state.stored - state.started >= MAX_UNSTARTED

    def is_spent(self, event_id: str, source: str | None) -> bool:
        """Whether both an event and its first repeat are stored, so that another adds nothing."""
        return len(self.book.sightings(_digest(source, event_id))) > 1

    def first(self, event_id: str) -> TriggerEvent | None:
        """The event that first had an id."""
        seen = self.book.sightings(_digest(self.book.state.source, event_id))
        return self.book.event(seen[0]) if seen else None

    def admit(self, sighting: Sighting, **progress: Any) -> TriggerEvent:
        """Store an event with the `progress` that it makes. For a repeat, return the first."""
        if first := self.first(sighting.id):
            if self.is_spent(sighting.id, self.book.state.source):
                self.book.commit(self.book.state.but(**progress))
                return first
            why = f"It repeats event {first.number}."
            sighting = Sighting(sighting.id, None, first.data_class, fate="duplicate", why=why)
        state = self._this_hour(self.tallied()).but(**progress)
        event = self._event(sighting, state.events + 1)
        state = state.but(events=event.number, stored=state.stored + 1)
        digest = _digest(state.source, sighting.id)
        if sighting.fate is None:
            return self._decide(event, state, digest)
        self.book.commit(state, [self.book.draft_event(event, digest)])
        return first or event

    def set_baseline(self, seen: Sequence[Sighting] = (), **progress: Any) -> None:
        """Note what was there before the first look, so that it never starts a run."""
        state, appends = self.book.state.but(armed=self.watch.armed, error=None, **progress), []
        for each in seen:
            if not self.book.sightings(digest := _digest(state.source, each.id)):
                state = state.but(events=state.events + 1)
                event = self._event(attrs.evolve(each, data=None, fate="baseline"), state.events)
                appends.append(self.book.draft_event(event, digest))
        self.book.commit(state, appends)

    def retry(self, event: TriggerEvent) -> TriggerEvent:
        """Decide on a stored event again, at a person's wish, so under no limit."""
        return self._decide(event, self._this_hour(self.tallied()), None)

    def tallied(self) -> State:
        """The state, with the runs that have ended since counted."""
        state, store = self.book.state, self.backstage.services.store
        rows = {run: store.row(rules.PROJECTION, run) for run in state.unfinished}
        infos = [read_row(rules.RunInfo, row) for row in rows.values() if row]
        ended = sorted((each for each in infos if each.ended), key=lambda each: str(each.ended))
        for run in ended:
            failures = {"failed": state.failures + 1, "completed": 0}.get(run.status)
            state = state if failures is None else state.but(failures=failures)
            if state.failures >= MAX_FAILURES and not state.stopped:
                state = state.but(stopped=_too_many_failures(run.id))
        going = {each.id for each in infos if not each.ended}
        return state.but(unfinished={k: v for k, v in state.unfinished.items() if k in going})

    def _event(self, sighting: Sighting, number: int) -> TriggerEvent:
        services = self.backstage.services
        given = [c for c in (sighting.data_class, self.watch.trigger.data_class) if c]
        return TriggerEvent(
            number=number,
            id=services.redactor.text(sighting.id),
            time=services.clock.now(),
            fate=sighting.fate or "started",
            why=sighting.why,
            type=sighting.type,
            data=services.redactor.json(sighting.data),
            data_class=highest(*given) if given else "internal",
            depth=sighting.depth,
        )

    def _decide(self, event: TriggerEvent, state: State, digest: str | None) -> TriggerEvent:
        """An event that is being retried has no digest."""
        fate: Fate
        try:
            if not self._passes(event):
                fate, why = "filtered", "Its trigger's when is false."
            elif digest and (limit := self._limit(state)):
                fate, why = "limited", limit
            else:
                return self._start(event, state, digest)
        except (InvalidInput, NotFound) as error:
            fate, why = "rejected", self.backstage.services.redactor.text(error.message)[:2000]
        event = event.model_copy(update={"fate": fate, "why": why})
        self.book.commit(state, [self.book.draft_event(event, digest)])
        return event

    def _start(self, event: TriggerEvent, state: State, digest: str | None) -> TriggerEvent:
        def started(run: str) -> TriggerEvent:
            return event.model_copy(update={"fate": "started", "run": run, "why": None})

        def also(run: str) -> list[Append]:
            unfinished = state.unfinished | {run: event.number}
            after = state.but(started=state.started + 1, unfinished=unfinished)
            return [*self.book.draft(after), self.book.draft_event(started(run), digest)]

        run = self.backstage.runs._start(self._order(event), also)
        self.book.read()
        return started(run)

    def _order(self, event: TriggerEvent) -> Order:
        trigger, timed = self.watch.trigger, self.watch.trigger.kind == "schedule"
        given = {} if timed else event.data or {}
        if trigger.input is not None:
            given = expressions.fill(trigger.input, self._variables(event))
        order = self.ordering(self.watch, given)
        return attrs.evolve(
            order,
            untrusted=order.untrusted or (None if timed else "input"),
            data_class=highest(event.data_class, order.data_class or "public"),
            budget=_capped(least(*filter(None, (trigger.budget, order.budget)))),
        )

    def _variables(self, event: TriggerEvent) -> Json:
        about = {"id": self.watch.name, "event": event.id, "time": event.time.isoformat()}
        return {"event": event.data or {}, "trigger": about | {"type": event.type}}

    def _passes(self, event: TriggerEvent) -> bool:
        if (when := self.watch.trigger.when) is None:
            return True
        if not isinstance(verdict := expressions.evaluate(when, self._variables(event)), bool):
            raise InvalidInput(f"{when} gives {type(verdict).__name__}, not true or false.")
        return verdict

    def _limit(self, state: State) -> str | None:
        trigger, timed = self.watch.trigger, self.watch.trigger.kind == "schedule"
        per_hour = trigger.max_per_hour or (None if timed else PER_HOUR)
        if state.paused or state.stopped:
            return f"The trigger was {'paused' if state.paused else 'stopped'}."
        if per_hour is not None and state.started >= per_hour:
            return f"The trigger had reached its max_per_hour of {per_hour}."
        alone = trigger.schedule is not None and trigger.schedule.catch_up != "all"
        if len(state.unfinished) >= (
            most := trigger.max_unfinished or (1 if alone else UNFINISHED)
        ):
            return f"The trigger had reached its max_unfinished of {most}."
        return None

    def _this_hour(self, state: State) -> State:
        now = self.backstage.services.clock.now()
        if state.hour and state.hour <= now < state.hour + HOUR:
            return state
        return state.but(hour=now, started=0, stored=0)


def _digest(source: str | None, event_id: str) -> str:
    named = f"{source}\n{event_id}".encode(errors="backslashreplace")
    return hashlib.sha256(named).hexdigest()[:32]


def _capped(budget: Allowance) -> Allowance:
    if budget.tokens is not None or budget.cost is not None:
        return budget
    steps = STEPS if budget.steps is None else budget.steps
    return Allowance(steps=steps, tokens=TOKENS, seconds=budget.seconds)


def _too_many_failures(last: str) -> Failure:
    return Failure(
        code="trigger_stopped",
        message=f"{MAX_FAILURES} of its runs failed in a row, the last being {last}.",
        next_step="Mend what fails, and resume the trigger.",
    )
