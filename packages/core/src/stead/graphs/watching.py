"""Telling, from rows and heads alone, which runs have something to do."""

import json

from stead.graphs.rules import PROJECTION, TIMER, WAITS
from stead.runtime.services import Services
from stead.sessions.suspending import has_moved as has_moved
from stead.store.protocol import Query


def stirring(services: Services) -> list[str]:
    """The streams of the runs that a driver would move, or that one is moving now."""
    services.scheduler.fire_due()
    store = services.store
    found = [
        r.stream for s in ("running", "queued") for r in store.rows(Query(PROJECTION, state=s))
    ]
    found += [row.stream for row in services.scheduler.due(TIMER)]
    paused = {row.stream for row in store.rows(Query(PROJECTION, state="paused"))}
    for row in store.rows(Query(WAITS, state="waiting")):
        if row.stream not in paused and has_moved(store, json.loads(row.body or "{}")):
            found.append(row.stream)
    return [*dict.fromkeys(found)]
