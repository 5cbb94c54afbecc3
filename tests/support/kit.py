"""Small tools and shortcuts that many tests use."""

import atexit
import socket
import sys
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from stead import SteadError, tool


@tool(effect="read")
def add(a: int, b: int) -> int:
    """Add two integers."""
    return a + b


def mailer(sent, **declared):
    """An irreversible tool that appends to `sent`."""

    def send(to: str) -> str:
        """Send an email."""
        sent.append(to)
        return f"sent to {to}"

    return tool(send, **{"effect": "irreversible", **declared})


def approve_all(runtime, **options):
    items = runtime.inbox.list(kind="approval")
    assert items
    for item in items:
        runtime.inbox.approve(item.id, revision=item.revision, **options)


def results(runtime):
    """The results in the latest request to a scripted model."""
    messages = runtime.model_for().requests[-1].messages
    return [part for message in messages for part in message.parts if part.type == "result"]


def event_types(runtime, session):
    return [event.type for event in runtime.ledger.events(session.id)]


@contextmanager
def raises(code, match=None):
    with pytest.raises(SteadError, match=match) as caught:
        yield
    assert caught.value.code == code
    assert caught.value.next_step


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def longer_each_time(seconds):
    """Time limits for work that must get somewhere before its limit strikes.

    On a busy machine it may not. Leave the loop once it has, and only then judge the outcome.
    """
    yield from (seconds, seconds * 4, seconds * 16)
    pytest.fail("it never got far enough")


def open_files():
    """By what they lead to: numbers are reused, and other threads close theirs at any time."""
    found = Counter()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            found[descriptor.readlink()] += 1
    return found


def free_port():
    """A port that refuses connections until a server is told to use it.

    Linux lets it stay bound meanwhile, so that no other test is given it.
    """
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    port = holder.getsockname()[1]
    atexit.register(holder.close)
    if sys.platform != "linux":
        holder.close()
    return port
