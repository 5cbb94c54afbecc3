"""What has happened to a session that its kernel's variables know nothing of."""

import json

import attrs

from stead.gate.facts import ToolStarted
from stead.ledger.facts import Erased
from stead.sessions.facts import Rewound, Withdrawn
from stead.store.protocol import Store

_ENDINGS = {
    Erased.TYPE: "the session was deleted",
    Rewound.TYPE: "the conversation was rewound",
    # Even if the transcript had none of it: what a script reads never enters the transcript.
    Withdrawn.TYPE: "the user withdrew something that they may have held",
}


@attrs.define
class History:
    """Follows a session's stream from the start of its kernel, so it sees what any process did."""

    _store: Store
    _session: str
    _seen: int = attrs.Factory(lambda self: self._store.head(self._session).seq, takes_self=True)
    _ending: str = ""
    _runs: set[str] = attrs.Factory(set)
    _own: set[str] = attrs.Factory(set)

    def claim(self, action: str) -> None:
        """Note that this runtime is the one that runs some code."""
        self._own.add(action)

    def ending(self) -> str:
        """Say why the kernel must go at once, if it must."""
        for entry in self._store.read(self._session, self._seen):
            self._ending = _ENDINGS.get(entry.type, self._ending)
            if entry.type == ToolStarted.TYPE and entry.payload is not None:
                started = json.loads(entry.payload)
                if started["tool"] == "run_code":
                    self._runs.add(started["action"])
            self._seen = entry.seq
        return self._ending

    def outdated(self) -> str:
        """Say why it cannot take a run. Only now has every run of this runtime been claimed."""
        ending, elsewhere = self.ending(), self._runs - self._own
        self._runs, self._own = set(), set()
        return ending or ("another process has run code in this session" if elsewhere else "")
