"""The Python kernels of one runtime: at most one for each session, and never a shared one."""

import threading
from collections.abc import Callable

from stead.code.interpreters import Interpreter
from stead.code.limits import Limits
from stead_sdk import ToolError

_REMEMBERED = 10_000


class Kernels:
    """A kernel is busy from `take` until `give_back`. Only an idle one is ever let go."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lock = threading.Lock()
        self._idle: dict[str, tuple[Interpreter, threading.Timer]] = {}
        """The one that has waited longest comes first."""
        self._busy: dict[str, Interpreter | None] = {}
        self._lost: dict[str, str] = {}
        """Why a session's kernel went, until that session has been told."""
        self._closed = False

    def take(self, session: str, start: Callable[[], Interpreter]) -> tuple[Interpreter, str]:
        """Return a session's kernel, and why it is a new one if the session does not know yet."""
        kernel, unwanted = self._reserve(session)
        try:
            if unwanted is not None:
                unwanted.close()
            self._busy[session] = kernel = kernel or start()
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
                timer = threading.Timer(self._limits.idle_seconds, self._expire, [session])
                timer.daemon = True
                self._idle[session] = kernel, timer
                timer.start()
                return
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
            if session in self._idle and self._idle[session][0].alive:
                kernel = self._pop(session)
            elif session in self._idle:
                unwanted = self._lose(session, "its process ended")
            elif len(self._idle) + len(self._busy) >= self._limits.kernels:
                unwanted = self._lose(next(iter(self._idle)), "another session needed the room")
            self._busy[session] = kernel
        return kernel, unwanted

    def _expire(self, session: str) -> None:
        with self._lock:
            # A timer that fired as the kernel was taken must not end its next idle time.
            if (
                session not in self._idle
                or self._idle[session][1] is not threading.current_thread()
            ):
                return
            kernel = self._lose(session, f"it was idle for {self._limits.idle_seconds:g} s")
        kernel.close()

    def _lose(self, session: str, why: str) -> Interpreter:
        self._lost[session] = why
        if len(self._lost) > _REMEMBERED:
            del self._lost[next(iter(self._lost))]
        return self._pop(session)

    def _pop(self, session: str) -> Interpreter:
        kernel, timer = self._idle.pop(session)
        timer.cancel()
        return kernel
