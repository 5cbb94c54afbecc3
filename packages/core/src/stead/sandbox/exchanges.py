"""Requests in both directions over one wire.

A request is `{id, method, params}`, a reply is `{id, result}` or `{id, error}`, and `{cancel: id}`
withdraws one's own request. The process adds `within` to say which of ours its request serves.
"""

import itertools
import threading
import time
from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any

import attrs
from pydantic import StrictInt, ValidationError

from stead.sandbox.rates import Rate
from stead.sandbox.wires import Broken, Wire, encode
from stead_sdk import InvalidInput, NotPermitted, SteadError
from stead_sdk.data import Data, Json

GRACE_SECONDS = 2
"""How long a process has to reply to a request that was cancelled."""
MAX_OPEN = 1000
"""Its requests that have no answer yet."""

Serve = Callable[[str, Any], Any]


class PeerEnded(SteadError):
    """The process is gone, with all that it started."""

    code = "peer_ended"
    next_step = "What it held in memory is lost."
    sent = True
    """The request may have reached it."""
    timed_out = False


class PeerError(SteadError):
    """The process replied with an error. Nothing in `error` can be trusted."""

    code = "peer_error"

    def __init__(self, error: Json) -> None:
        super().__init__(str(error.get("message", ""))[:20_000])
        self.error = error


class _Message(Data):
    id: StrictInt | None = None
    method: str | None = None
    params: Any = None
    within: StrictInt | None = None
    result: Any = None
    error: Json | None = None
    cancel: StrictInt | None = None


@attrs.define(eq=False)
class Call:
    """One of our requests."""

    serve: Serve | None
    timeout: float | None
    pauses: Collection[str] = ()
    context: Context = attrs.Factory(copy_context)
    future: Future[Any] = attrs.Factory(Future)
    over: Future[None] = attrs.Factory(Future)
    """The process has replied or is gone, even if `future` was cancelled before."""
    spent: float = 0
    cancelled: float | None = None


@attrs.define(eq=False)
class _Errand:
    """One of its requests."""

    method: str
    size: int
    call: Call | None
    future: Future[Any] = attrs.Factory(Future)


class Exchange:
    """One thread reads, and another serves the process's requests in the order of their arrival."""

    def __init__(self, wire: Wire, name: str, largest: int, serve: Serve | None) -> None:
        self._wire, self._name, self._largest = wire, name, largest
        self._idle = Call(serve, None, context=Context())
        self._lock, self._ids = threading.Lock(), itertools.count(1)
        self._calls: dict[int, Call] = {}
        self._errands: dict[int, _Errand] = {}
        self._rate = Rate(10_000, 2000)
        self._queue: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.ending: str | None = None
        self.reader = threading.Thread(target=self._read, name="stead-peer", daemon=True)
        self.reader.start()
        threading.Thread(target=self._dispatch, name="stead-peer", daemon=True).start()

    def begin(self, method: str, params: Any, call: Call) -> Call:
        """Send a request."""
        line = self._encode({"id": (number := next(self._ids)), "method": method, "params": params})
        with self._lock:
            if self.ending is not None:
                ended = PeerEnded(self.ending)
                ended.sent = False
                raise ended
            self._calls[number] = call
            self._wire.send(line)
        call.future.add_done_callback(lambda _: self._wind_up(number, call))
        return call

    def _wind_up(self, number: int, call: Call) -> None:
        if call.future.cancelled():
            call.cancelled = time.monotonic()
            self._wire.send(encode({"cancel": number}))
        for errand in list(self._errands.values()):
            if errand.call is call:
                errand.future.cancel()

    def _read(self) -> None:
        why, then = "was stopped by a fault in Stead", time.monotonic()
        try:
            for received in self._wire.receive():
                if received is None:
                    now = time.monotonic()
                    self._count_time(now - then, now)
                    then = now
                else:
                    self._take(_Message.model_validate(received[0]), received[1])
        except ValidationError:
            why = "was stopped for a message of the wrong form"
        except Broken as broken:
            why = str(broken)
        finally:
            self._end(f"{self._name} {why}.")

    def _count_time(self, elapsed: float, now: float) -> None:
        errands = list(self._errands.values())
        paused = {each.call for each in errands if each.call and each.method in each.call.pauses}
        for call in list(self._calls.values()):
            call.spent += 0 if call in paused else elapsed
            if call.cancelled is not None and now - call.cancelled > GRACE_SECONDS:
                raise Broken("was stopped because it ignored a cancellation")
            if call.timeout is not None and call.spent > call.timeout:
                raise Broken(f"was stopped because it did not answer in {call.timeout:g} s")

    def _take(self, message: _Message, size: int) -> None:
        if message.method is None and message.id in self._calls:
            call = self._calls.pop(message.id)
            _settle(call.future, message.result, message.error and PeerError(message.error))
            _settle(call.over, None, None)
        elif not self._rate.allows():
            raise Broken("was stopped for a flood of messages")
        elif message.cancel is not None:
            if errand := self._errands.get(message.cancel):
                errand.future.cancel()
        elif message.method is None or message.id is None or message.id in self._errands:
            raise Broken("was stopped for a message of the wrong form")
        else:
            served = self._idle if message.within is None else self._calls.get(message.within)
            self._accept(message.id, _Errand(message.method, size, served), message.params)

    def _accept(self, number: int, errand: _Errand, params: Any) -> None:
        waiting = [errand, *self._errands.values()]
        if max(len(waiting), self._queue.qsize()) > MAX_OPEN or (
            sum(each.size for each in waiting) > 2 * self._largest
        ):
            raise Broken("was stopped for a flood of messages")
        self._errands[number] = errand
        errand.future.add_done_callback(partial(self._answer, number))
        self._queue.put(partial(self._serve, errand, params))

    def _dispatch(self) -> None:
        while (work := self._queue.get()) is not None:
            work()

    def _serve(self, errand: _Errand, params: Any) -> None:
        if errand.future.done():
            return
        call = errand.call
        try:
            if call is None or call.serve is None or call.future.done():
                raise NotPermitted("That can be asked only during a call, and none is running.")
            value = call.context.copy().run(call.serve, errand.method, params)
        except Exception as error:  # noqa: BLE001 (it is the process's to deal with)
            _settle(errand.future, None, error)
            return
        if isinstance(value, Future):
            errand.future.add_done_callback(lambda _: value.cancel())
            value.add_done_callback(partial(_copy, errand.future))
        else:
            _settle(errand.future, value, None)

    def _answer(self, number: int, future: Future[Any]) -> None:
        try:
            if future.cancelled():
                raise SteadError("The request was withdrawn.", code="withdrawn")
            line = self._encode({"id": number, "result": future.result()})
        except Exception as error:  # noqa: BLE001 (it is the process's to deal with)
            line = encode({"id": number, "error": _as_json(error)})
        del self._errands[number]
        self._wire.send(line)

    def _encode(self, message: Json) -> bytes:
        if len(line := encode(message)) > self._largest:
            text = f"A message of {len(line):,} bytes is over the limit of {self._largest:,}."
            raise InvalidInput(text, code="too_large")
        return line

    def _end(self, ending: str) -> None:
        with self._lock:
            self.ending, calls, self._calls = ending, self._calls, {}
        try:
            for errand in list(self._errands.values()):
                errand.future.cancel()
            self._queue.put(None)
            self._wire.close()
        finally:
            for call in calls.values():
                ended = PeerEnded(ending)
                ended.timed_out = call.timeout is not None and call.spent > call.timeout
                _settle(call.future, None, ended)
                _settle(call.over, None, None)


def _settle(future: Future[Any], value: Any, error: Any) -> None:
    with suppress(InvalidStateError):  # It was cancelled.
        if isinstance(error, BaseException):
            future.set_exception(error)
        else:
            future.set_result(value)


def _copy(target: Future[Any], source: Future[Any]) -> None:
    if source.cancelled():
        target.cancel()
    else:
        error = source.exception()
        _settle(target, None if error else source.result(), error)


def _as_json(error: Exception) -> Json:
    told: Json = {"type": type(error).__name__, "message": getattr(error, "message", str(error))}
    told["kinds"] = [kind.__name__ for kind in type(error).__mro__]
    more = ("code", "next_step", "status") if isinstance(error, SteadError) else ()
    return told | {name: getattr(error, name) for name in more if hasattr(error, name)}
