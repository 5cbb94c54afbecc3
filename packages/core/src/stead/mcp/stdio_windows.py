"""The SDK's transport, whose job object ends the server with the runtime."""

import os
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from mcp.client.stdio import StdioServerParameters, stdio_client

from stead.mcp.evidence import Evidence


@asynccontextmanager
async def running(
    argv: Sequence[str], environment: dict[str, str], folder: Path, evidence: Evidence
) -> AsyncIterator[Any]:
    """Run a server, and yield the streams of its messages."""
    server = StdioServerParameters(command=argv[0], args=[*argv[1:]], env=environment, cwd=folder)
    errors, sink = os.pipe()
    threading.Thread(target=_drain, args=(errors, evidence), daemon=True).start()
    with os.fdopen(sink, "w") as log:
        async with stdio_client(server, log) as streams:
            yield streams


def _drain(errors: int, evidence: Evidence) -> None:
    while output := os.read(errors, 65_536):
        evidence.note(output)
    os.close(errors)
