"""Finding the sessions and runs above and below a session."""

from collections.abc import Iterable, Iterator

from stead.gate.actions import ActionState
from stead.graphs import rules as runs
from stead.graphs.briefs import session_id
from stead.graphs.state import RunState, Task
from stead.ledger.journal import Journal
from stead.ledger.projections import read_row
from stead.runtime.services import Services
from stead.sessions import rules as sessions
from stead.sessions.state import SessionState
from stead.store.protocol import Query, Store

KIND = "delegation"

Member = sessions.SessionInfo | runs.RunInfo


def parent_of(state: SessionState, action: ActionState) -> str:
    """What an action's run calls it. It is that run's request id too, so there is only one."""
    return f"{state.stream}#{action.id}"


def find_run(
    services: Services, state: SessionState, action: ActionState
) -> Journal[RunState] | None:
    """Read an action's run, if it has begun one that has not been erased."""
    row = services.store.row(runs.REQUESTS, runs.request_key(state.owner, parent_of(state, action)))
    if row is None:
        return None
    (journal := Journal(runs.RUN, row.stream, services.store, services.clock)).refresh(
        required=True
    )
    return journal


def children(store: Store, run: RunState) -> Iterator[tuple[Task, str]]:
    """Each task of a delegation that has a session, with that session's stream."""
    for task in run.root.children.values():
        if find_session(store, stream := session_id(run.stream, task.path, task.edition)):
            yield task, stream


def sessions_below(
    services: Services, state: SessionState, actions: Iterable[ActionState]
) -> list[str]:
    """The streams of the sessions that some actions have delegated to, at any depth."""
    found: list[str] = []
    for action in actions:
        if action.delegates and (run := find_run(services, state, action)):
            for _, stream in children(services.store, run.state):
                with services.journal(stream) as child:
                    below = sessions_below(services, child.state, child.state.actions.values())
                found += [stream, *below]
    return found


def find_session(store: Store, stream: str) -> sessions.SessionInfo | None:
    """Look a session up by its stream."""
    rows = store.rows(Query(sessions.PROJECTION, stream))
    return read_row(sessions.SessionInfo, rows[0]) if rows else None


def lineage(store: Store, member: Member | None) -> Iterator[Member]:
    """Yield a session or a run, and then each that waits on it, from rows alone."""
    while member is not None:
        yield member
        if isinstance(member, runs.RunInfo):
            member = find_session(store, member.parent.partition("#")[0]) if member.parent else None
        else:
            row = store.row(runs.PROJECTION, member.run) if member.run else None
            member = read_row(runs.RunInfo, row) if row else None


def depth_of(store: Store, stream: str) -> int:
    """How many delegations a session is inside."""
    above = lineage(store, find_session(store, stream))
    return sum(isinstance(each, runs.RunInfo) and each.kind == KIND for each in above)


def delegator_of(store: Store, stream: str) -> sessions.SessionInfo | None:
    """The nearest session that is no subagent, from this one upwards."""
    found = None
    for member in lineage(store, find_session(store, stream)):
        if isinstance(member, sessions.SessionInfo):
            found = member
        elif member.kind != KIND:
            break
    return found
