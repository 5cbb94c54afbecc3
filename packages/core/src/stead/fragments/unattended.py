"""Running a fragment's script when no tool is running, in a system session of its own."""

import hashlib
import time
from typing import Any

import anyio
import attrs

from stead.labels import following, note_private
from stead.runtime.backstage import Backstage
from stead.sessions.facts import SessionOpened
from stead.sessions.session import Session
from stead.sessions.state import SessionState
from stead_sdk import Passage, SteadError

SECONDS = 10
"""For all the scripts of one turn, which waits for them."""
_UNASKED = "It needs approval, and nobody is asked before a turn. `memory_search` can ask."


@attrs.frozen
class Unattended:
    """Calls tools with a session's abilities and policy, and never waits for a person."""

    _backstage: Backstage
    _about: str
    _deadline: float = attrs.Factory(lambda: time.monotonic() + SECONDS)
    turns: dict[str, tuple[str, str]] = attrs.field(factory=dict, init=False)
    """The session and turn that hold the evidence, by tool."""

    async def __call__(self, tool: str) -> Any:
        services = self._backstage.services
        with services.journal(self._about) as journal:
            opened, refusal = _twin(journal.state, tool), services.refusal(journal.state, "private")
        with following(private=False) as trail:
            try:
                outcome = await self._call(self._open(opened), tool)
            except SteadError as error:
                outcome = error  # What a failed script says may be private too.
        if trail.private and refusal:
            raise SteadError(f"Its result is withheld. {refusal}")
        if trail.private:
            note_private()
        if isinstance(outcome, SteadError):
            raise outcome
        return outcome

    async def _call(self, session: Session, tool: str) -> Any:
        with anyio.move_on_after(self._deadline - time.monotonic()):
            turn = await session.call(tool)
            self.turns[tool] = session.name, turn.id
            if turn.status == "completed":
                return turn.output
            if turn.status in ("failed", "cancelled"):
                raise SteadError(turn.error.message if turn.error else "It was cancelled.")
            session.cancel(turn.id)
            raise SteadError(_UNASKED)
        raise SteadError(f"The scripts of one turn may take {SECONDS} s.")

    def _open(self, opened: SessionOpened) -> Session:
        services = self._backstage.services
        if services.find_session(opened.name) is None:
            services.create_session(opened)
        session = self._backstage.find(opened.name)
        assert session is not None
        with services.journal(session.id) as journal:
            abandoned = journal.state.active
        if abandoned:
            session.cancel(abandoned.id)
        return session


def _twin(state: SessionState, tool: str) -> SessionOpened:
    """Its terms are frozen, so they are in its name. So is the tool, as privacy never wears off."""
    # A note chose the script, so the rules for untrusted content hold from the first call.
    note = Passage(text="A recalled note.")
    bare = {"system": "", "passages": (note,), "has_guidance": False, "backstage": True}
    snapshot, pack = state.snapshot.model_copy(update=bare), state.exposure.pack
    terms = f"{tool} {snapshot.model_dump_json()} {pack!r}"
    return SessionOpened(
        name=f"fragments-{state.stream}-{hashlib.sha256(terms.encode()).hexdigest()[:12]}",
        owner=state.owner,
        snapshot=snapshot,
        model=state.model,
        repeat_interrupted=False,
        kind="system",
        pack=pack,
        about=state.stream,
    )
