"""The one loop on which a plugin under test runs, whatever loop the test itself has."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from stead_sdk.errors import InvalidInput

T = TypeVar("T")


class Loop:
    """What a plugin keeps between calls, such as a client, stays bound to a loop that lives."""

    def __init__(self, within: Callable[[], AbstractContextManager[None]]) -> None:
        self._within = within
        self._ready: Future[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Begin a coroutine, from any other thread."""
        if not self._thread.is_alive():
            work.close()
            raise InvalidInput("The harness is closed.", next_step="Use it inside its `with`.")
        with self._within():  # The task gets a copy of this context.
            return asyncio.run_coroutine_threadsafe(work, self._ready.result()[0])

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        """Run a coroutine to its end."""
        return self.start(work).result()

    def close(self) -> None:
        """Cancel what the plugin left running."""
        loop, stop = self._ready.result()
        loop.call_soon_threadsafe(stop.set)
        self._thread.join()

    async def _serve(self) -> None:
        self._ready.set_result((asyncio.get_running_loop(), stop := asyncio.Event()))
        await stop.wait()
