"""`Local`, the model that needs no key and no server."""

import os
import threading
from functools import partial
from pathlib import Path

import attrs
from anyio import to_thread

from stead.home import StrPath
from stead.models.base import Model, Reply, Request
from stead.models.local import constrained
from stead.models.local.engine import Engine
from stead.models.local.extra import require
from stead.models.local.prompt import shorten, without_signposts
from stead.models.local.source import parse_source
from stead.models.local.weights import Shelf
from stead.models.messages import Usage
from stead_sdk import InvalidInput

MIN_WINDOW, MAX_WINDOW = 256, 2**21
MAX_THREADS = 512


class Local(Model):
    """A model that llama.cpp runs in this process. It is fetched and loaded on first use.

    Args:
        source: Empty for the default model, the path of a `.gguf` file, or a repository on the
            model hub as `OWNER/NAME`, `OWNER/NAME:QUANTISATION` or `OWNER/NAME:FILE.gguf`.
        cache: Where converted weights go when the platform's cache folder cannot be written to.
        window: The context in tokens. A model that was trained for less gets less.
        threads: How many processors to use. The default is one for each core.
    """

    def __init__(
        self,
        source: StrPath = "",
        *,
        cache: StrPath | None = None,
        window: int = 16_384,
        threads: int | None = None,
    ) -> None:
        if not (isinstance(window, int) and MIN_WINDOW <= window <= MAX_WINDOW):
            raise InvalidInput(f"window must be from {MIN_WINDOW} to {MAX_WINDOW:,} tokens.")
        if threads is not None and not (isinstance(threads, int) and 1 <= threads <= MAX_THREADS):
            raise InvalidInput(f"threads must be from 1 to {MAX_THREADS}.")
        self.name = f"local:{os.fspath(source)}"
        self._source = parse_source(os.fspath(source))
        self._cache = None if cache is None else Path(cache)
        self._window = window
        self._threads = threads
        self._lock = threading.Lock()
        self._engine: Engine | None = None

    def __repr__(self) -> str:
        return f"<Local {self.name}>"

    async def respond(self, request: Request) -> Reply:
        """Make one attempt, loading the model first if need be."""
        engine = self._engine or await self._start(request)
        if engine.small:
            system, tools = without_signposts(request.system), shorten(request.tools)
            request = attrs.evolve(request, system=system, tools=tools)
        if engine.native and request.tools:
            return await engine.complete(request, max_tokens=engine.window // 2)
        return await constrained.respond(engine, request)

    def window(self) -> int:
        """The context in tokens: as asked for until the model is loaded, then the real one."""
        return self._window

    def cost(self, usage: Usage) -> float:
        """Nothing."""
        return 0.0

    def close(self) -> None:
        """Free the model's memory and port. It is loaded again if it is used again."""
        with self._lock:
            engine, self._engine = self._engine, None
            if engine:
                engine.close()

    async def _start(self, request: Request) -> Engine:
        require("xllamacpp")
        if isinstance(self._source, Path):
            path = self._source.expanduser()
        else:
            shelf = Shelf.open(self._cache, partial(request.emit, "notice"))
            path = await (shelf.get(self._source) if self._source else shelf.default())
        return await to_thread.run_sync(self._load, path, abandon_on_cancel=True)

    def _load(self, path: Path) -> Engine:
        with self._lock:
            if self._engine is None:
                self._engine = Engine(self.name, path, self._window, self._threads)
                self._window = self._engine.window
            return self._engine
