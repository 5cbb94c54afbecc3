"""Messages over a child's pipes.

The SDK's own transport reads a line of any length, and leaves the child behind after a SIGKILL.
"""

import asyncio
import json
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

assert sys.platform != "win32"
# ruff: noqa: E402 - mypy must meet that line before imports that exist only there

from stead.ledger.redaction import Redactor
from stead.mcp.evidence import MAX_MESSAGE, TOO_LONG, Evidence
from stead.sandbox.families import Program, Session

GRACE = 1.0

# A family has one output, so stderr comes back through the socket that is its stdin.
_PART_THE_STREAMS = ("/bin/sh", "-c", 'exec "$@" 2>&0', "sh")


@asynccontextmanager
async def running(
    argv: Sequence[str], environment: dict[str, str], folder: Path, evidence: Evidence
) -> AsyncIterator[Any]:
    """Run a server, and yield the streams of its messages."""
    with ExitStack() as held:
        family, channel, lines = await _start(argv, environment, folder, held)
        incoming, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
        sent, outgoing = anyio.create_memory_object_stream[SessionMessage](1000)
        for stream in (incoming, received, sent, outgoing):
            held.enter_context(stream)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_write, outgoing, channel)
            tasks.start_soon(_attend, family, channel, lines, incoming, evidence)
            try:
                yield received, sent
            finally:
                with anyio.CancelScope(shield=True):
                    await _stop(family, channel)
                tasks.cancel_scope.cancel()


async def _start(
    argv: Sequence[str], environment: dict[str, str], folder: Path, held: ExitStack
) -> tuple[Session, socket.socket, asyncio.StreamReader]:
    channel, theirs = socket.socketpair()
    held.enter_context(channel).setblocking(False)
    source, sink = os.pipe()
    output = held.enter_context(os.fdopen(source, "rb", buffering=0))
    with theirs, os.fdopen(sink, "wb"):
        program = Program([*_PART_THE_STREAMS, *argv], environment, sink, theirs.fileno())
        with ExitStack() as lifeline:
            family = Session.start(program, folder, lifeline)
    held.callback(family.process.wait)
    held.callback(family.close)
    held.callback(family.kill)
    lines = asyncio.StreamReader(MAX_MESSAGE)
    protocol = asyncio.StreamReaderProtocol(lines)
    pipe, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: protocol, output)
    held.callback(pipe.close)
    return family, channel, lines


async def _attend(
    family: Session,
    channel: socket.socket,
    lines: asyncio.StreamReader,
    incoming: ObjectSendStream[SessionMessage | Exception],
    evidence: Evidence,
) -> None:
    """Calls learn of the end only when its cause and the last output are in the evidence."""
    async with incoming, anyio.create_task_group() as tasks:
        tasks.start_soon(_collect, channel, evidence)
        tasks.start_soon(_bury, family, tasks.cancel_scope)
        try:
            await _read(lines, incoming, evidence)
            code = await _exit_code(family, GRACE)
            evidence.cause = _describe(code)
        except ValueError:
            evidence.cause = TOO_LONG
        family.kill()
    evidence.cause = evidence.cause or _describe(family.process.poll())
    evidence.ended.set()


async def _bury(family: Session, reading: anyio.CancelScope) -> None:
    """What a server leaves behind may hold its pipes open."""
    await _exit_code(family, None)
    family.kill()
    reading.deadline = anyio.current_time() + GRACE


async def _read(
    lines: asyncio.StreamReader,
    incoming: ObjectSendStream[SessionMessage | Exception],
    evidence: Evidence,
) -> None:
    while line := await lines.readline():
        if message := _parse(line):
            with suppress(anyio.BrokenResourceError):
                await incoming.send(message)
        else:
            evidence.note(line)
            await anyio.lowlevel.checkpoint()


def _parse(line: bytes) -> SessionMessage | None:
    with suppress(ValueError):
        return SessionMessage(jsonrpc_message_adapter.validate_json(line, by_name=False))
    with suppress(ValueError, RecursionError):  # Stray bytes, or half of a surrogate pair.
        value = Redactor().json(json.loads(line.decode("utf-8-sig", "replace")))
        return SessionMessage(jsonrpc_message_adapter.validate_python(value, by_name=False))
    return None


async def _write(outgoing: ObjectReceiveStream[SessionMessage], channel: socket.socket) -> None:
    async for each in outgoing:
        line = each.message.model_dump_json(by_alias=True, exclude_unset=True) + "\n"
        with suppress(OSError):  # The reader reports the server's end.
            await asyncio.get_running_loop().sock_sendall(channel, line.encode())


async def _collect(channel: socket.socket, evidence: Evidence) -> None:
    with suppress(OSError):
        while output := await asyncio.get_running_loop().sock_recv(channel, 65_536):
            evidence.note(output)
            await anyio.lowlevel.checkpoint()


async def _stop(family: Session, channel: socket.socket) -> None:
    with suppress(OSError):
        channel.shutdown(socket.SHUT_WR)
    if await _exit_code(family, GRACE) is None:
        with suppress(OSError):
            os.killpg(family.process.pid, signal.SIGTERM)
        await _exit_code(family, GRACE)


async def _exit_code(family: Session, patience: float | None) -> int | None:
    with anyio.move_on_after(patience):
        while family.process.poll() is None:  # noqa: ASYNC110 (the loop does not own this child)
            await anyio.sleep(0.01 if patience else 0.2)
    return family.process.poll()


def _describe(code: int | None) -> str:
    if code is None:
        return "closed its output"
    return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
