"""The place of one of a plugin's processes."""

import threading
from pathlib import Path

import attrs

from stead.sandbox.peers import Peer
from stead.sandbox.rates import Rate
from stead_sdk import ToolError


@attrs.define(kw_only=True)
class Lane:
    """One that `writes` holds the user's paths, so it runs only from `wake` to `rest`."""

    private: bool
    writes: bool
    starts: Rate
    starting: threading.Lock = attrs.Factory(threading.Lock)
    peer: Peer | None = None
    ready: bool = False
    paths: tuple[list[Path], list[Path]] | None = None
    _calls: int = 0
    _counting: threading.Lock = attrs.Factory(threading.Lock)
    _moving: threading.Lock = attrs.Factory(threading.Lock)
    """Held for as long as a pause takes, which is too long for `enter` to wait."""

    def enter(self) -> None:
        """Count a call."""
        with self._counting:
            self._calls += 1

    def wake(self) -> None:
        """Let the process run, unless the call that wanted it has been given up."""
        if self.writes and self.peer:
            with self._moving:
                if not self._calls:
                    raise ToolError("The call was cancelled.")
                self.peer.resume()

    def leave(self) -> bool:
        """End a call, and say whether the caller must now `rest` the lane."""
        with self._counting:
            self._calls -= 1
            return self.writes and not self._calls

    def rest(self) -> None:
        """Block until the process can change nothing, unless another call has come."""
        with self._moving:
            if self.writes and self.peer and not self._calls:
                if self.ready:
                    self.peer.pause()
                else:
                    self.peer.kill()
