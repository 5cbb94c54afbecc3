"""What to resume, once something below has moved."""

import json
from typing import TYPE_CHECKING

from stead.ledger.projections import read_row
from stead.limits import check_name, check_owner
from stead.sessions.listing import find_row
from stead.sessions.rules import PROJECTION, SUSPENSIONS, SessionInfo
from stead.sessions.suspending import has_moved
from stead.store.protocol import Query

if TYPE_CHECKING:
    from stead.graphs import RunInfo
    from stead.runtime.runtime import Runtime


def topmost(runtime: "Runtime", name: str, *, owner: str | None = None) -> "SessionInfo | RunInfo":
    """Find what to resume so that a session or a run goes on: itself, or the last that waits on it.

    Args:
        runtime: The runtime.
        name: A session's name, such as an inbox item's `session`, or a run's id.
        owner: The end user, whose it must be.
    """
    from stead.graphs import rules
    from stead.subagents.family import Member, lineage

    services, owner = runtime._services, check_owner(owner)
    row = services.store.row(rules.PROJECTION, check_name(name, "A name"))
    if row is not None and owner in (None, row.owner):
        first: Member = read_row(rules.RunInfo, row)
    else:
        first = read_row(SessionInfo, find_row(services, name, owner, anyone=owner is None))
    return [*lineage(services.store, first)][-1]


def resumable(runtime: "Runtime", *, owner: str | None = None) -> list[SessionInfo]:
    """List the sessions that wait for their subagents and can now go on, as after a decision.

    A run's own sessions are left out, since they go on with their run.
    """
    services, owner = runtime._services, check_owner(owner)
    services.scheduler.fire_due()
    store, rows = services.store, services.store.rows(Query(SUSPENSIONS))
    moved = [row.stream for row in rows if has_moved(store, json.loads(row.body or "{}"))]
    found = (row for each in moved for row in store.rows(Query(PROJECTION, each, owner)))
    return [read_row(SessionInfo, row) for row in found]
