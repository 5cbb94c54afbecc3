"""Failing a test whose plugin opens a connection of its own, which it could not once installed."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

_EVENTS = {"socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"}
_refused: ContextVar[bool] = ContextVar("stead_sockets_refused", default=False)


@contextmanager
def without_sockets() -> Iterator[None]:
    """Refuse them to the code inside and to the tasks that it starts, and to nothing else."""
    _listen()
    token = _refused.set(True)
    try:
        yield
    finally:
        _refused.reset(token)


@cache
def _listen() -> None:
    sys.addaudithook(_hear)  # A hook cannot be removed, so there is only ever one.


def _hear(event: str, arguments: object) -> None:
    # On Windows, a new event loop connects a pair of sockets to each other.
    if event in _EVENTS and _refused.get() and "socketpair" not in sys._getframe(1).f_code.co_name:
        raise AssertionError(
            "The plugin used a socket, and an installed plugin has none. Use host.fetch, and "
            "declare the host under [tool.stead.permissions]."
        )
