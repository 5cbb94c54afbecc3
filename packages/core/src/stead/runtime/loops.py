"""What must be kept once for each event loop."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

import attrs

from stead.models.connections import Connections
from stead.runtime.portal import Portal, blocked
from stead.store.grouping import GroupCommit
from stead.store.protocol import Store

if TYPE_CHECKING:
    from stead.sessions.caller import Caller

MAX_THREADS = 4096
"""Threads start only as needed. A low cap would let slow tools starve, or nested ones deadlock."""


@attrs.frozen
class LoopResources:
    """Tools and the disk have separate threads, so that slow tools never hold up a commit."""

    commits: GroupCommit
    connections: Connections = attrs.Factory(Connections)
    tool_threads: ThreadPoolExecutor = attrs.Factory(
        lambda: ThreadPoolExecutor(MAX_THREADS, "stead-tool")
    )
    running: dict[asyncio.Task[None], Callable[[], None]] = attrs.Factory(dict)
    """For each turn in flight, its driver's task and the way to cancel it."""
    runs: dict[asyncio.Task[None], Callable[[], None]] = attrs.Factory(dict)
    """The same for each task graph that is being driven."""
    holding: "dict[str, Caller]" = attrs.Factory(dict)
    """By stream, the callers whose drivers went on without them to keep a tool alive."""

    async def stop(self) -> None:
        """Cancel the turns and leave the runs, and let them record how far they got."""
        if running := self.runs | self.running:
            for cancel in running.values():
                cancel()
            await asyncio.wait(running)


class Loops:
    """Makes a loop's resources on first use, and closes them when that loop shuts down."""

    def __init__(self, store: Store, portal: Portal) -> None:
        self._store = store
        self._portal = portal
        self._open: dict[
            asyncio.AbstractEventLoop, tuple[LoopResources, AsyncGenerator[None, None]]
        ] = {}

    async def current(self) -> LoopResources:
        """Return the running loop's resources."""
        loop = asyncio.get_running_loop()
        if loop not in self._open:
            # The portal's loop is ours alone, so a lone turn on it has nobody to hold up.
            ours = self._portal.is_current()
            commits = GroupCommit(self._store, lambda: ours and len(resources.running) <= 1)
            resources: LoopResources = LoopResources(commits)
            self._open[loop] = resources, (keeper := self._keep(loop, resources))
            await anext(keeper)
            if ours:
                self._portal.last_words = resources.stop
        return self._open[loop][0]

    def holders(self, stream: str) -> list[asyncio.AbstractEventLoop]:
        """The loop, if any, on which a tool of a session has been left running."""
        return [loop for loop, (each, _) in self._open.copy().items() if stream in each.holding]

    def is_stalled(self, stream: str) -> bool:
        """Whether a tool of a session is kept alive by a loop that cannot move while we wait."""
        return any(loop is blocked.get() or not loop.is_running() for loop in self.holders(stream))

    async def close_current(self) -> None:
        """Cancel the running loop's turns, let them record their end, and close its resources."""
        if found := self._open.get(asyncio.get_running_loop()):
            await found[0].stop()
            await found[1].aclose()

    async def _keep(
        self, loop: asyncio.AbstractEventLoop, resources: LoopResources
    ) -> AsyncGenerator[None, None]:
        # Closing its unfinished generators is the only hook that asyncio offers at shutdown.
        try:
            yield
        finally:
            del self._open[loop]
            resources.tool_threads.shutdown(wait=False)
            await resources.connections.aclose()
