"""Telling, from rows and heads alone, which runs have something to do."""

import json
from collections.abc import Mapping

from stead.graphs.rules import PROJECTION, TIMER, WAITS
from stead.runtime.services import Services
from stead.store.protocol import Query, Store


def has_moved(store: Store, watch: Mapping[str, int]) -> bool:
    """Whether what a task waits for has changed."""
    return not watch or any(store.head(stream).seq != seq for stream, seq in watch.items())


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
