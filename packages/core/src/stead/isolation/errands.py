"""Calls into a plugin that are made in order on a thread of their own, so that no loop waits."""

import asyncio
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from queue import SimpleQueue
from typing import Any

import anyio
import attrs

from stead.isolation.processes import Processes
from stead.isolation.visits import PluginFailed, Visit
from stead.labels import holds_private
from stead_sdk import ToolError
from stead_sdk.data import Json
from stead_sdk.plugin import Topic

log = logging.getLogger("stead")

SECONDS = 20
MAX_WAITING = 1000
CLOSE_SECONDS = 5


@attrs.define
class Errands:
    """They go to the process for ordinary data, and have no network."""

    _processes: Processes
    _redact: Callable[[str], str]
    _queue: SimpleQueue[tuple[Future[Any], str, Json] | None] = attrs.Factory(SimpleQueue)
    _lock: threading.Lock = attrs.Factory(threading.Lock)
    _latest: Future[Any] | None = None

    def begin(self, method: str, **params: Any) -> Future[Any]:
        """Queue a call."""
        future: Future[Any] = Future()
        if self._queue.qsize() >= MAX_WAITING:
            future.set_exception(PluginFailed(f"It is {MAX_WAITING:,} calls behind."))
            return future
        with self._lock:
            if self._latest is None:
                threading.Thread(target=self._work, name="stead-peer", daemon=True).start()
            self._latest = future
            self._queue.put((future, method, params))
        return future

    def tell(self, topic: Topic, news: Json) -> Future[Any] | None:
        """Pass news on to the plugin's observers, unless it is private."""
        if holds_private() or news.get("data_class") == "private":
            return None
        future = self.begin("observe", topic=topic, news=news)
        future.add_done_callback(partial(self._report, topic))
        return future

    async def tell_and_wait(self, topic: Topic, news: Json) -> None:
        """Do that for a topic whose observers are waited for."""
        if future := self.tell(topic, news):
            with anyio.move_on_after(SECONDS):
                await asyncio.wait([waiting := asyncio.wrap_future(future)])
                waiting.exception()  # It has been reported.

    def close(self) -> None:
        """Give the observers a moment to hear the last news."""
        if self._latest is not None:
            self._queue.put(None)
            wait([self._latest], CLOSE_SECONDS)

    def _work(self) -> None:
        while errand := self._queue.get():
            future, method, params = errand
            try:
                future.set_result(
                    Visit(processes=self._processes).call_sync(method, SECONDS, **params)
                )
            except Exception as error:  # noqa: BLE001 (it is the caller's)
                future.set_exception(error)

    def _report(self, topic: Topic, future: Future[Any]) -> None:
        error = future.exception()
        gone = isinstance(error, ToolError) and error.code in ("plugin_disabled", "plugin_updated")
        if error is not None and not gone:
            name, cause = self._processes.installation.name, self._redact(repr(error))[:2000]
            log.error("Plugin %s failed to observe %s: %s", name, topic, cause)
