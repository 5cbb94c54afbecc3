"""Taking back all that a run did."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from anyio import to_thread

from stead.delivery.family import gather
from stead.delivery.making import make_bundle
from stead.runtime.backstage import Backstage
from stead.sessions.reversals import Undone
from stead_sdk import Conflict, NotFound


async def undo_run(backstage: Backstage, stream: str, deps: Any) -> list[Undone]:
    """Do the work of `Runs.undo`."""
    results: list[Undone] = []
    for name, action in await to_thread.run_sync(lambda: dict.fromkeys(_owed(backstage, stream))):
        if (session := backstage.find(name)) is None:
            raise NotFound(f"Session {name!r} has been erased.", code="erased")
        plan = await to_thread.run_sync(partial(session.undo_plan, action))
        results.append(await session.undo(plan=plan, deps=deps))
        if not went_back(results[-1]):
            break
    return results


def went_back(done: Undone) -> bool:
    """Whether nothing stays but what never had an undo, such as a command's other effects."""
    ended = done.turn.status == "completed" and all(e.status == "ok" for e in done.turn.actions)
    some = bool(done.files or done.calls) and not any(each.path for each in done.left)
    return ended and (done.complete or some)


def _owed(backstage: Backstage, stream: str) -> Iterator[tuple[str, str]]:
    """Sessions and actions. An undo that waited comes first, as a bundle may not list it again."""
    if not (bundle := make_bundle(backstage.services, stream)).finished:
        next_step = f"Stop it first: `stead runs cancel {bundle.subject}`."
        raise Conflict(f"Run {bundle.subject} has not ended.", code="run_busy", next_step=next_step)
    for session in gather(backstage.services.store, stream, [stream]).sessions.values():
        if (turn := session.active or session.up_next) and turn.accepted.undo:
            yield session.name, turn.accepted.undo.covers[0]
    yield from ((each.session, each.action) for each in bundle.undoable)
