"""What a transport saw, for explaining a fault."""

import asyncio
import re

import attrs

from stead.ledger.redaction import Redactor
from stead_sdk import ToolContext

MAX_MESSAGE = 32 << 20
TOO_LONG = "sent a message of more than 32 MiB"

_KEPT = 100_000
_SHOWN = 1500


@attrs.define
class Evidence:
    """Of one connection."""

    ended: asyncio.Event = attrs.Factory(asyncio.Event)
    cause: str = ""
    """What the server did, such as `exited with code 1`."""
    _output: bytes = b""
    _callers: set[tuple[str | None, str | None]] = attrs.Factory(set)
    """Whose arguments the output may quote: owners, each with the session if that is private."""

    def serves(self, caller: ToolContext) -> None:
        """Note who is about to send something."""
        if len(self._callers) < 3:  # No reader may see the output of so many.
            self._callers.add((caller.owner, caller.session_id if caller.private else None))

    def note(self, output: bytes) -> None:
        """Keep the end of what the server prints besides its messages."""
        self._output = (self._output + output[-_KEPT:])[-_KEPT:]

    def tail(self, redactor: Redactor, reader: ToolContext | None = None) -> str:
        """Quote it. It is cut only once it is redacted, so that no part of a secret is left."""
        own = {(reader.owner, None), (reader.owner, reader.session_id)} if reader else set()
        if not self._callers <= own:
            return ""
        text = redactor.text(self._output.decode(errors="replace"))
        text = re.sub(r"\x1b\[[\d;]*m", "", text).strip()[-_SHOWN:]
        return f" Its last output:\n{text}" if text else ""
