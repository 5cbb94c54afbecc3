"""Calling a tool's own code, whatever kind of function it is and however it ends."""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import anyio
import attrs

from stead_sdk import Tool, ToolContext
from stead_sdk.data import Json
from stead_sdk.signature import parameters, takes_context

MAX_ITEMS = 1_000_000

T = TypeVar("T")


@attrs.define
class _Frame:
    stream: str
    action: str
    live: bool = True
    """A task that a tool spawns inherits the frame, and may outlive the tool."""


_frames: ContextVar[tuple[_Frame, ...]] = ContextVar("stead_actions", default=())


class Raised(Exception):
    """Carries whatever a tool raised, SystemExit included, past the event loop."""


class CutOff(Exception):
    """Raised by a tool whose work was done elsewhere, and lost before it could say how it ended."""


def enclosing() -> list[tuple[str, str]]:
    """The stream and id of each running action that this code is inside, outermost first."""
    return [(frame.stream, frame.action) for frame in _frames.get() if frame.live]


async def call_tool(
    prepare: Callable[[], Callable[[], Any]],
    stream: str,
    action: str,
    threads: Executor,
) -> Any:
    """Return the value of the call that `prepare` makes. Raise only `Raised` or a cancellation."""
    token = _frames.set((*_frames.get(), frame := _Frame(stream, action)))
    try:
        call = prepare()
        if inspect.iscoroutinefunction(call):
            return _drain(await call())
        value = await in_thread(lambda: _drain(call()), threads)
        return _drain(await value) if inspect.isawaitable(value) else value
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        raise Raised(error) from error
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise
        # Nobody cancelled us: the tool let the cancellation of a task of its own escape.
        raise Raised(error) from error
    finally:
        frame.live = False
        _frames.reset(token)


async def call_hook(
    hook: Callable[..., Any],
    tool: Tool[..., Any],
    arguments: Callable[[], Json],
    context: ToolContext,
    stream: str,
    threads: Executor,
    **extras: Any,
) -> Any:
    """Call a tool's `reconcile`, `footprint` or `undo` with those of the values that it takes."""

    def prepare() -> Callable[[], Any]:
        values = extras | tool.signature.keywords(arguments())
        wanted = {
            each.name: context if takes_context(each) else values[each.name]
            for each in parameters(hook, tool.name)
            if takes_context(each) or each.name in values
        }
        return partial(hook, **wanted)

    return await call_tool(prepare, stream, context.action_id, threads)


async def in_thread(call: Callable[[], T], threads: Executor) -> T:
    """A thread cannot be stopped, so every cancellation waits for it and keeps its outcome."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    outcome = threads.submit(copy_context().run, call)
    outcome.add_done_callback(lambda _: loop.call_soon_threadsafe(ended.set))
    with anyio.CancelScope(shield=True):
        while not ended.is_set():
            try:
                await ended.wait()
            except asyncio.CancelledError:
                # A loop that shuts down cancels every task directly, past any shield.
                if task := asyncio.current_task():
                    task.uncancel()
    return outcome.result()


def _drain(value: Any) -> Any:
    """A lazy result has not done its work yet, and may still fail."""
    if not isinstance(value, Iterator):
        return value
    items = list(islice(value, MAX_ITEMS + 1))
    if len(items) > MAX_ITEMS:
        raise ValueError(f"the tool returned an iterator of more than {MAX_ITEMS:,} items")
    return items
