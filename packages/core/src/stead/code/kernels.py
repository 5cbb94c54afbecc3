"""The Python kernels of one runtime: at most one for each session, and never a shared one."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from stead.code.histories import History
from stead.code.interpreters import Interpreter
from stead.code.limits import Limits
from stead.store.protocol import Store
from stead_sdk import SteadError, ToolError

WATCH_SECONDS = 2.0
"""How often an idle kernel's session is looked at, since any process may delete that."""
_REMEMBERED = 10_000


class Kernels:
    """A kernel is busy from `take` until `give_back`. Only an idle one is ever let go."""

    def __init__(self, store: Store, limits: Limits) -> None:
        self._store, self._limits = store, limits
        self._lock = threading.Lock()
        self._idle: dict[str, tuple[Interpreter, threading.Event]] = {}
        """The one that has waited longest comes first. The event ends its watch."""
        self._busy: dict[str, Interpreter | None] = {}
        self._histories: dict[str, History] = {}
        self._lost: dict[str, str] = {}
        """Why a session's kernel went, until that session has been told."""
        self._closed = False

    def claim(self, session: str, action: str) -> None:
        """Note a call of `run_code`, in any language, so that it is not taken for another's."""
        if history := self._histories.get(session):
            history.claim(action)

    def take(self, session: str, start: Callable[[], Interpreter]) -> tuple[Interpreter, str]:
        """Return a session's kernel, and why it is a new one if the session does not know yet."""
        kernel, unwanted = self._reserve(session)
        try:
            if unwanted is not None:
                unwanted.close()
            if kernel is None:
                history = History(self._store, session)
                self._busy[session] = kernel = start()
                self._histories[session] = history
        except BaseException:
            del self._busy[session]
            raise
        with self._lock:
            return kernel, self._lost.pop(session, "")

    def give_back(self, session: str, kernel: Interpreter) -> None:
        """Keep a kernel for the session's next run, if it lives."""
        with self._lock:
            del self._busy[session]
            if kernel.alive and not self._closed:
                self._idle[session] = kernel, (over := threading.Event())
                threading.Thread(target=self._watch, args=(session, over), daemon=True).start()
                return
            del self._histories[session]
        kernel.close()

    def close(self) -> None:
        """Kill them all."""
        with self._lock:
            self._closed = True
            kernels = [self._pop(each) for each in [*self._idle]]
            kernels += filter(None, self._busy.values())
        for kernel in kernels:
            kernel.close()

    def _reserve(self, session: str) -> tuple[Interpreter | None, Interpreter | None]:
        """Return the kernel to go on with, if any, and one to close."""
        kernel = unwanted = None
        with self._lock:
            if session in self._busy or len(self._busy) >= self._limits.kernels:
                raise ToolError(
                    f"All {self._limits.kernels} Python kernels are busy. Try again later.",
                    code="kernels_busy",
                )
            if session not in self._idle:
                if len(self._idle) + len(self._busy) >= self._limits.kernels:
                    unwanted = self._lose(next(iter(self._idle)), "another session needed the room")
            elif not self._idle[session][0].alive:
                unwanted = self._lose(session, "its process ended")
            elif why := self._histories[session].outdated():
                unwanted = self._lose(session, why)
            else:
                kernel = self._pop(session)
            self._busy[session] = kernel
        return kernel, unwanted

    def _watch(self, session: str, over: threading.Event) -> None:
        seconds, why = self._limits.idle_seconds, ""
        deadline = time.monotonic() + seconds
        while not why:
            over.wait(min(WATCH_SECONDS, deadline - time.monotonic()))
            with self._lock:
                if over.is_set():
                    return
                if time.monotonic() >= deadline:
                    why = f"it was idle for {seconds:g} s"
                with suppress(SteadError):  # The store is busy, or is closing.
                    why = why or self._histories[session].ending()
                if why:
                    kernel = self._lose(session, why)
        kernel.close()

    def _lose(self, session: str, why: str) -> Interpreter:
        self._lost[session] = why
        if len(self._lost) > _REMEMBERED:
            del self._lost[next(iter(self._lost))]
        del self._histories[session]
        return self._pop(session)

    def _pop(self, session: str) -> Interpreter:
        kernel, over = self._idle.pop(session)
        over.set()
        return kernel
