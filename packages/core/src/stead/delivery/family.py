"""Which streams belong to a run or a session: its tasks' sessions, and all that those delegated."""

from collections.abc import Iterable, Iterator

from stead.delivery.dossier import Dossier
from stead.graphs.briefs import session_id
from stead.graphs.rules import PROJECTION, RunInfo
from stead.graphs.state import RunState
from stead.ledger import chain
from stead.ledger.facts import Erased
from stead.ledger.projections import read_row
from stead.store.faults import StoreError
from stead.store.protocol import Entry, Head, Query, Store


def _delegations(store: Store) -> dict[str, list[str]]:
    """By session, the streams of the runs that it started."""
    found: dict[str, list[str]] = {}
    for row in store.rows(Query(PROJECTION, kind="delegation")):
        if parent := read_row(RunInfo, row).parent:
            found.setdefault(parent.partition("#")[0], []).append(row.stream)
    return found


def sessions_of(store: Store, state: RunState) -> Iterator[str]:
    """A task that is under way, or whose process died, has yet to report its session."""
    yield from state.sessions
    for task in state.tasks.values():
        if task.attempts and not task.ended:
            stream = session_id(state.stream, task.path, task.edition)
            if store.head(stream).seq:
                yield stream


def gather(store: Store, subject: str, streams: Iterable[str]) -> Dossier:
    """Read some streams, and all that are below them."""
    dossier, below, pending = Dossier(subject), _delegations(store), list(streams)
    for stream in pending:
        if stream not in dossier.entries:
            dossier.add(stream, _read(store, stream))
            run = dossier.runs.get(stream)
            pending += sessions_of(store, run) if run else below.get(stream, ())
    return dossier


def _read(store: Store, stream: str) -> list[Entry]:
    reached, entries, head = store.head(stream).seq, store.read(stream), Head()
    erased = bool(entries) and entries[-1].type == Erased.TYPE
    fault = None
    for entry in entries:
        lost = "its payload is missing" if entry.payload is None and not erased else None
        if fault := chain.find_fault(entry, head) or lost:
            break
        head = Head(entry.seq, entry.hash)
    if fault or head.seq < max(reached, 1):
        raise StoreError(
            f"Event {head.seq + 1} of {stream} cannot be trusted: {fault or 'it is missing'}.",
            code="ledger_altered",
            next_step="Run `stead verify`, then restore a backup.",
        )
    return entries
