"""Running a fragment's script when no tool is running, in a system session of its own."""

import hashlib
import time
from typing import Any

import anyio
import attrs

from stead.runtime.backstage import Backstage
from stead.sessions.session import Session
from stead_sdk import SteadError

SECONDS = 10
"""For all the scripts of one turn, which waits for them."""


@attrs.frozen
class Unattended:
    """Calls tools for a session, under its policy, and never waits for a person."""

    _backstage: Backstage
    _about: str
    _deadline: float = attrs.Factory(lambda: time.monotonic() + SECONDS)

    async def __call__(self, tool: str) -> Any:
        session = self._session()
        with anyio.move_on_after(self._deadline - time.monotonic()):
            turn = await session.call(tool)
            if turn.status == "completed":
                return turn.output
            if turn.status in ("failed", "cancelled"):
                raise SteadError(turn.error.message if turn.error else "It was cancelled.")
            session.cancel(turn.id)
            raise SteadError("It needs approval, and nobody is asked before a turn.")
        raise SteadError(f"The scripts of one turn may take {SECONDS} s.")

    def _session(self) -> Session:
        services = self._backstage.services
        with services.journal(self._about) as journal:
            state = journal.state
            # A system session keeps the pack that it was made under.
            terms = repr((state.exposure.pack, state.snapshot.root, state.snapshot.workspace))
            owner = state.owner
        name = f"fragments-{self._about}-{hashlib.sha256(terms.encode()).hexdigest()[:8]}"
        session = self._backstage.session(name, owner=owner, about=self._about)
        with services.journal(session.id) as journal:
            abandoned = journal.state.active
        if abandoned:
            session.cancel(abandoned.id)
        return session
