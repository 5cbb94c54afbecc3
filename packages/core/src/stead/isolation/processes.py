"""A plugin's processes: started on first use, stopped when they may no longer run.

No one can see what a process does with what it has been told. So private data goes to a second
process, which serves only calls that the gate knows to be private and writes only to what is
labelled so. The first never gets any.

Nor can anyone see when a process uses its paths. So those that it may change go to another process
again, which serves only calls that passed the gate and is paused between them.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import attrs

from stead.isolation.description import Description
from stead.isolation.desk import Desk
from stead.isolation.installation import Installation, Standing
from stead.isolation.lanes import Lane
from stead.isolation.launching import launch, set_up
from stead.isolation.paths import Granted
from stead.isolation.space import excess
from stead.sandbox.peers import Peer
from stead.sandbox.rates import Rate
from stead_sdk import Confinement, SteadError, ToolError

log = logging.getLogger("stead")

MAX_STARTS = 5
"""In a row. After that, one a minute."""
WATCH_SECONDS = 1.0
CLOSE_SECONDS = 2


def _make_lanes() -> dict[tuple[bool, bool], Lane]:
    return {
        (private, writes): Lane(private=private, writes=writes, starts=Rate(MAX_STARTS, 1 / 60))
        for private in (False, True)
        for writes in (False, True)
    }


@attrs.define(kw_only=True)
class Processes:
    """Any thread may use it."""

    installation: Installation
    granted: Granted
    _description: Description
    _standing: Callable[[], Standing]
    _desk: Desk
    _folder: Callable[[], Path]
    _confinement: Callable[[], Confinement]
    _lanes: dict[tuple[bool, bool], Lane] = attrs.Factory(_make_lanes)
    _closed: threading.Event = attrs.Factory(threading.Event)

    def standing(self) -> Standing:
        """Return the plugin's standing if it may run, and else stop it and raise `ToolError`."""
        name = self.installation.name
        if self._closed.is_set():
            raise ToolError(f"Plugin {name} has been closed.", code="plugin_unavailable")
        if (now := self._standing()).stands_for(self.installation):
            return now
        if now.digest is None:
            why, code = "is disabled or removed", "plugin_disabled"
            advice = "See `stead plugins list`."
        else:
            why, code = "has been updated", "plugin_updated"
            advice = "Restart Stead, and reload the session."
        self._stop(f"was stopped because it {why}")
        raise ToolError(f"Plugin {name} {why}. {advice}", code=code, next_step=advice)

    def may_run(self) -> bool:
        """Whether `standing` would return."""
        with suppress(ToolError):
            return bool(self.standing())
        return False

    def lane(self, *, private: bool, gated: bool) -> Lane:
        """Choose where a call goes. It is `gated` if it was judged as using the granted paths."""
        return self._lanes[private, gated and bool(self.granted.write)]

    def peer(self, lane: Lane) -> Peer:
        """Return a process that is set up, which blocks. A `ToolError` says that there is none."""
        with lane.starting:
            self.standing()
            if lane.peer and lane.paths != self._paths(lane):
                lane.peer.kill("was stopped because one of its paths holds private data")
            if lane.peer and lane.peer.alive:
                lane.wake()
                return lane.peer
            self._check_space()
            if not lane.starts.allows():
                raise ToolError(
                    f"Plugin {self.installation.name} keeps failing, so it rests for a minute.",
                    code="plugin_unavailable",
                    next_step="Try later, or disable it.",
                )
            try:
                return self._start(lane)
            except SteadError as error:
                raise ToolError(error.message, code=error.code, next_step=error.next_step) from None

    def close(self) -> None:
        """Let the plugin free what it holds, and end its processes."""
        for lane in self._lanes.values():
            if lane.ready and lane.peer and not lane.writes:
                with suppress(SteadError):
                    lane.peer.call_sync("close", {}, timeout=CLOSE_SECONDS)
        self._closed.set()
        self._stop("was closed")

    def _paths(self, lane: Lane) -> tuple[list[Path], list[Path]]:
        return self.granted.open_to(private=lane.private, writes=lane.writes)

    def _check_space(self) -> None:
        if fault := excess([folder := self._folder()]):
            advice = f"Clear out {folder}, or remove the plugin with `--purge`."
            message = f"Plugin {self.installation.name} cannot start: it keeps {fault}. {advice}"
            raise ToolError(message, code="quota_exceeded", next_step=advice)

    def _start(self, lane: Lane) -> Peer:
        self.granted.prepare(self.installation.name)
        lane.ready, folder = False, self._folder().resolve()
        readable, writable = lane.paths = self._paths(lane)
        peer = lane.peer = launch(
            self.installation,
            self._confinement(),
            partial(self._serve, private=lane.private),
            folder=None if lane.private else folder,
            own=[folder],
            readable=readable,
            writable=writable,
        )
        try:
            self.standing()
            lane.wake()
            threading.Thread(
                target=self._watch, args=[lane, peer, folder], name="stead-peer", daemon=True
            ).start()
            if set_up(peer, self.installation, folder) != self._description:
                raise SteadError(
                    f"Plugin {self.installation.name} no longer adds what it did at its install.",
                    code="plugin_changed",
                    next_step=f"Run `stead plugins update {self.installation.name}`.",
                )
        except BaseException:
            peer.kill()
            raise
        lane.ready = True
        return peer

    def _serve(self, method: str, params: Any, *, private: bool) -> Any:
        self.standing()
        return self._desk.serve(method, params, private=private)

    def _watch(self, lane: Lane, peer: Peer, folder: Path) -> None:
        """A process holds its paths while it lives, so it must not wait for its next use to end."""
        due = 0.0
        while not self._closed.wait(WATCH_SECONDS) and peer.alive:
            lane.rest()  # A caller whose loop was torn down has not done it.
            if (now := time.monotonic()) >= due:
                began = time.thread_time()
                if fault := excess([folder, peer.temp]):
                    peer.kill(f"was stopped for keeping {fault}")
                due = now + 20 * (time.thread_time() - began)  # Many files are slow to count.
            try:
                self.standing()
            except ToolError:
                return
            except Exception as error:  # noqa: BLE001 (its next use will report it)
                log.debug("The standing of %s is not known: %r", self.installation.name, error)

    def _stop(self, why: str) -> None:
        for lane in self._lanes.values():
            if lane.peer:
                lane.peer.kill(why)
