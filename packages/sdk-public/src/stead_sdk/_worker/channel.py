"""The worker's end of the socket to Stead."""

import itertools
import json
import os
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from stead_sdk import errors
from stead_sdk.data import Json

MAX_MESSAGE = 32 << 20

_KINDS = (errors.NotPermitted, errors.ToolError, errors.Conflict, errors.NotFound)
_BY_NAME = {kind.__name__: kind for kind in (*_KINDS, errors.InvalidInput)}


class Channel:
    """Any thread may send. A thread of its own receives, so that waiting never stalls a reply."""

    def __init__(self, take: Callable[[Json], None]) -> None:
        self._socket = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._lock, self._ids = threading.Lock(), itertools.count(1)
        self._waiting: dict[int, Future[Any]] = {}
        threading.Thread(target=self._receive, args=[take], daemon=True).start()

    def send(self, **message: Any) -> None:
        """Send a message, or raise ValueError."""
        line = to_json(message, inf_nan_mode="strings") + b"\n"
        if len(line) > MAX_MESSAGE:
            text = f"A message of {len(line):,} bytes is over the limit of {MAX_MESSAGE:,}."
            raise errors.InvalidInput(text, code="too_large")
        with self._lock:
            self._socket.sendall(line)

    def request(self, method: str, params: Any, within: int | None = None) -> Future[Any]:
        """Ask Stead for something, on behalf of one of its calls or of none."""
        number = next(self._ids)
        future = self._waiting[number] = Future()
        try:
            self.send(id=number, method=method, params=params, within=within)
        except ValueError:
            del self._waiting[number]
            raise
        future.add_done_callback(lambda _: self.send(cancel=number) if future.cancelled() else None)
        return future

    def _receive(self, take: Callable[[Json], None]) -> None:
        try:
            for message in map(json.loads, self._socket.makefile("rb")):
                if "method" in message or "cancel" in message:
                    take(message)
                elif future := self._waiting.pop(message["id"], None):
                    with suppress(InvalidStateError):  # It was cancelled.
                        if "error" in message:
                            future.set_exception(_raised(message["error"]))
                        else:
                            future.set_result(message["result"])
        finally:
            os._exit(1)


def _raised(error: Json) -> errors.SteadError:
    if "status" in error:
        return errors.CallFailed(error["message"], status=error["status"])
    kind = next((_BY_NAME[name] for name in error["kinds"] if name in _BY_NAME), errors.SteadError)
    return kind(error["message"], code=error.get("code"), next_step=error.get("next_step"))
