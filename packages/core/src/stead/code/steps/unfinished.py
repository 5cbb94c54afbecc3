"""The request id of a file's run that was given none."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stead.ids import new_id
from stead.sessions.rules import SessionInfo
from stead.sessions.state import TurnStatus

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime

_ENDED = (TurnStatus.COMPLETED, TurnStatus.FAILED, TurnStatus.CANCELLED)
_PAGE = 1000


def digest(*texts: object) -> str:
    """A short name for some things."""
    text = "\n".join("" if each is None else str(each) for each in texts)
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


def session_for(request_id: str, owner: str | None) -> str:
    """Request ids are per session, so a repeat has to find the same one."""
    return f"script_{digest(owner, request_id)}"


def default_request(runtime: "Runtime", place: str, owner: str | None) -> str:
    """Name a new run, unless that would repeat a step which an earlier one has left open."""
    start = f"run_{digest(place, runtime.workspace)[:8]}"
    for info in _left(runtime, owner):
        with runtime._services.journal(info.id) as journal:
            request_id = next(iter(journal.state.requests), "").rpartition("/")[0]
        if request_id.startswith(start) and session_for(request_id, owner) == info.name:
            return request_id
    return start + new_id("run")[4:14]


def _left(runtime: "Runtime", owner: str | None) -> Iterator[SessionInfo]:
    """The sessions of script files that have not ended, and that no process is running."""
    for status in (each for each in TurnStatus if each not in _ENDED):
        after = None
        while page := runtime.sessions(owner=owner, status=status, limit=_PAGE, after=after):
            after = page[-1].name
            for info in page:
                ours = info.name.startswith("script_") and info.owner == owner
                if ours and (lease := runtime._services.store.try_lock(info.id)):
                    lease.release()
                    yield info
