"""Who works on a task, and when it is done.

A claim that has run out is only open to others. Until one of them takes the task or ends the
claim, its worker may carry on: a laptop that slept has lost nothing.
"""

from datetime import timedelta
from typing import Literal

from stead_sdk import Conflict, InvalidInput
from stead_sdk.data import Json
from stead_studio.board.planning import check_unfinished, listed
from stead_studio.board.shelf import Entry, Shelf, shown
from stead_studio.board.tasks import Claim, Task

MAX_SECONDS = 7 * 86_400
KEPT_CLAIMS = 20

Proof = int | str | None
"""A claim's token, or the id of the session that made it, which no model can make up."""


def claim(shelf: Shelf, task_id: str, seconds: float, session_id: str | None = None) -> Task:
    """Take one task."""
    _check_seconds(seconds)
    with shelf.locked():
        check_unfinished(entry := shelf.open(task_id))
        task = shelf.show(entry)
        if task.claim:
            raise _taken(entry, task.claim, "Take another task, or wait until that runs out.")
        _check_unblocked(task)
        return _take(shelf, entry, seconds, session_id)


def claim_next(shelf: Shelf, seconds: float, session_id: str | None = None) -> Task | None:
    """Take the oldest of those least tried, so a task that kills its workers holds up no other."""
    _check_seconds(seconds)
    with shelf.locked():
        unfinished = [
            each for each in shelf.entries() if shelf.may_see(each) and not each.task.done
        ]
        for entry in sorted(unfinished, key=_last_token):
            task = shown(entry, shelf.last_claim(entry), shelf.blockers(entry), shelf.now)
            if task.status == "ready":
                return _take(shelf, entry, seconds, session_id)
    return None


def heartbeat(shelf: Shelf, task_id: str, proof: Proof, seconds: float | None) -> Task:
    """Put off a claim's expiry."""
    if seconds is not None:
        _check_seconds(seconds)
    with shelf.locked():
        entry = shelf.open(task_id)
        if proof is None or (held := fence(shelf, entry, proof)) is None:
            raise InvalidInput("A heartbeat needs the token of its claim.")
        shelf.renew(entry, held, seconds or held.seconds)
        return shelf.show(entry)


def release(shelf: Shelf, task_id: str, proof: Proof, *, force: bool = False) -> Task:
    """End a claim with the task unfinished."""
    with shelf.locked():
        entry = shelf.open(task_id)
        held = shelf.last_claim(entry) if force else fence(shelf, entry, proof)
        if held is None:
            return shelf.show(entry)
        how: Literal["revoked", "released"] = "revoked" if force or proof is None else "released"
        return _signed(shelf, held, proof).revise(entry, how, _ended(entry, held, how))


def finish(shelf: Shelf, task_id: str, proof: Proof) -> Task:
    """Mark a task done, if it is. A repeat by whoever finished it changes nothing."""
    with shelf.locked():
        entry = shelf.open(task_id)
        task, last = shelf.show(entry), entry.task.claims[-1] if entry.task.claims else None
        ours = last is not None and last.ended == "done" and _proves(proof, last)
        if entry.task.done and (ours or proof is None):
            return task
        held = fence(shelf, entry, proof)
        _check_unblocked(task)
        _check_artifacts(shelf, task)
        ended = _ended(entry, held, "expired" if proof is None else "done") if held else {}
        return _signed(shelf, held, proof).revise(entry, "done", {"done": True, **ended})


def fence(shelf: Shelf, entry: Entry, proof: Proof) -> Claim | None:
    """Let the holder through, or with no proof anyone while nobody holds it. Return the claim."""
    held = shelf.last_claim(entry)
    if proof is None:
        if held and shelf.now < held.expires:
            raise _taken(entry, held, "Give that claim's token, or release it by force.")
        return held
    if held and _proves(proof, held):
        return held
    if not any(_proves(proof, each) for each in entry.task.claims) and not (
        isinstance(proof, int) and 0 < proof < _last_token(entry)
    ):
        which = (
            "This session has no claim" if isinstance(proof, str) else f"There is no claim {proof}"
        )
        raise Conflict(f"{which} on {entry.id}.", code="not_claimed", next_step="Claim it first.")
    since = f"{held.by} has claimed it since" if held else "it has ended"
    raise Conflict(
        f"Your claim on {entry.id} no longer holds: {since}.",
        code="claim_lost",
        next_step="Stop working on it. What you attached is kept, and you can still comment.",
    )


def check_token(token: object) -> int | None:
    """Text must not pass, since it would be taken for a session's id."""
    if token is not None and type(token) is not int:
        raise InvalidInput(f"A token is the number that a claim gave, not {token!r:.40}.")
    return token


def _signed(shelf: Shelf, held: Claim | None, proof: Proof) -> Shelf:
    return shelf.signed(held.by) if held and _proves(proof, held) else shelf


def _take(shelf: Shelf, entry: Entry, seconds: float, session_id: str | None) -> Task:
    now, lapsed = shelf.now, shelf.last_claim(entry)
    earlier = _ended(entry, lapsed, "expired")["claims"] if lapsed else entry.task.claims
    made = Claim(
        token=_last_token(entry) + 1,
        by=shelf.author,
        started=now,
        expires=now + timedelta(seconds=seconds),
        seconds=seconds,
        session_id=session_id,
    )
    return shelf.revise(entry, "claimed", {"claims": (*earlier, made)[-KEPT_CLAIMS:]})


def _proves(proof: Proof, held: Claim) -> bool:
    return proof is not None and proof in (held.token, held.session_id)


def _last_token(entry: Entry) -> int:
    return entry.task.claims[-1].token if entry.task.claims else 0


def _ended(entry: Entry, held: Claim, how: str) -> Json:
    return {"claims": (*entry.task.claims[:-1], held.model_copy(update={"ended": how}))}


def _taken(entry: Entry, held: Claim, next_step: str) -> Conflict:
    message = f"{entry.id} is claimed by {held.by} until {held.expires:%Y-%m-%d %H:%M:%S} UTC."
    return Conflict(message, code="task_claimed", next_step=next_step)


def _check_unblocked(task: Task) -> None:
    if task.blocked_by:
        message = f"{task.id} waits for {listed(task.blocked_by)}."
        raise Conflict(message, code="task_blocked", next_step="Finish what it waits for first.")


def _check_artifacts(shelf: Shelf, task: Task) -> None:
    if task.missing:
        message = f"{task.id} lacks required artifacts: {listed(task.missing)}."
        raise Conflict(message, code="artifact_missing", next_step="Attach them by those names.")
    for artifact in {each.name: each for each in task.artifacts}.values():
        shelf.content(task.id, artifact)


def _check_seconds(seconds: float) -> None:
    if (
        isinstance(seconds, bool)
        or not isinstance(seconds, int | float)
        or not 0 < seconds <= MAX_SECONDS
    ):
        raise InvalidInput(
            f"A claim lasts over 0 and at most {MAX_SECONDS:,} seconds, not {seconds!r:.40}."
        )
