"""A small HTTP server that takes webhooks and nothing else."""

import io
import json
import logging
import re
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import urlsplit

from stead.runtime.config import ADDRESS
from stead_sdk import InvalidInput, SteadError
from stead_studio.workflows.triggers.views import WebhookReply
from stead_studio.workflows.triggers.webhooks import MAX_BODY, refusal, too_large

log = logging.getLogger("stead")

SECONDS = 10.0
"""For a whole request, however it is dripped."""
MAX_CONNECTIONS = 32
GRACE = 1.0
"""Seconds after which a request that has not arrived whole gives its place to one that waits."""
MAX_HEAD = 64_000

Receive = Callable[[str, Mapping[str, str], bytes], WebhookReply]


class Listener(socketserver.ThreadingTCPServer):
    """It serves from threads of its own until it is closed."""

    allow_reuse_address = sys.platform != "win32"  # There it would let two servers share a port.
    request_queue_size = 128
    daemon_threads = True

    def __init__(self, address: str, receive: Receive) -> None:
        host, port = _split(address)
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.receive = receive
        self._open: set[Any] = set()
        self._arriving: dict[Any, float] = {}
        """Those still being read, oldest first, and until when each keeps its place."""
        self._changed = threading.Condition()
        try:
            super().__init__((host, port), _Handler)
        except OSError as error:
            raise SteadError(
                f"Webhooks cannot be received at {address}: {error.strerror}.",
                code="listen_failed",
                next_step="Set webhook_listen to another port.",
            ) from error
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()

    def close(self) -> None:
        """Take no more requests, and wait for those that have arrived whole."""
        self.shutdown()
        self.server_close()
        with self._changed:
            for connection in self._open:
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RD)
            self._changed.wait_for(lambda: not self._open, SECONDS)

    def verify_request(self, request: Any, client_address: Any) -> bool:
        """Wait for a place. Later connections wait meanwhile in the system's queue."""
        with self._changed:
            while len(self._open) >= MAX_CONNECTIONS:
                self._changed.wait(self._make_room())
            self._open.add(request)
            self._arriving[request] = time.monotonic() + GRACE
        return True

    def _make_room(self) -> float:
        """Drop the oldest straggler if its time is up, and say how long to wait."""
        for oldest, until in self._arriving.items():
            if (left := until - time.monotonic()) > 0:
                return left
            del self._arriving[oldest]
            with suppress(OSError):
                oldest.shutdown(socket.SHUT_RDWR)
            break
        return GRACE

    def keep(self, request: Any) -> bool:
        """Let a request that has arrived whole keep its place, unless it has just lost it."""
        with self._changed:
            return self._arriving.pop(request, None) is not None

    def close_request(self, request: Any) -> None:
        with self._changed:
            super().close_request(request)
            self._open.discard(request)
            self._arriving.pop(request, None)
            self._changed.notify_all()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exception(), OSError):
            log.warning("A webhook could not be answered: %s.", type(error).__name__)


class _Rationed(io.RawIOBase):
    """Reads a connection for a limited time and amount."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection, self._deadline = connection, time.monotonic() + SECONDS
        self.left = MAX_HEAD

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (seconds := self._deadline - time.monotonic()) <= 0 or self.left <= 0:
            raise TimeoutError
        self._connection.settimeout(seconds)
        self.left -= (count := self._connection.recv_into(buffer))
        if not count:  # Or headers that were cut short would pass for a request with no body.
            raise ConnectionAbortedError
        return count


class _Handler(BaseHTTPRequestHandler):
    server: Listener
    protocol_version = "HTTP/1.1"  # Which answers `Expect: 100-continue`.

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self._rationed = _Rationed(self.connection)
        self.rfile = io.BufferedReader(self._rationed)

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "0").strip()
        if "transfer-encoding" in self.headers or not re.fullmatch(r"[0-9]{1,18}", length):
            message = "The request has no length."
            self._refuse(refusal(411, "length_required", message, "Send a Content-Length."))
        elif int(length) > MAX_BODY:
            self._refuse(too_large())
        else:
            self._rationed.left, self.close_connection = MAX_BODY, True
            body = self.rfile.read(int(length))
            if self.server.keep(self.request):
                path = urlsplit(self.path).path
                self._answer(self.server.receive(path, dict(self.headers.items()), body))

    def do_GET(self) -> None:
        self._answer(refusal(405, "post_only", "Only webhooks are taken here.", "Send a POST."))

    def version_string(self) -> str:
        return "stead"

    def log_message(self, *args: Any, **named: Any) -> None:
        """Strangers must not be able to fill the log."""

    def _refuse(self, reply: WebhookReply) -> None:
        """Closing with a body unread would reset the connection, and lose the answer."""
        self._answer(reply)
        self.connection.shutdown(socket.SHUT_WR)
        self._rationed.left = 30 * MAX_BODY
        while self.rfile.read(65_536):
            pass

    def _answer(self, reply: WebhookReply) -> None:
        body = json.dumps(reply.body).encode()
        self.connection.settimeout(SECONDS)
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)


def _split(address: str) -> tuple[str, int]:
    found = ADDRESS.fullmatch(address)
    if not found or int(found[3]) > 65_535:
        raise InvalidInput(
            f"{address!r:.80} is not an address to listen at.",
            code="invalid_address",
            next_step="Give a port such as 8787, or a host and a port such as 0.0.0.0:8787.",
        )
    return found[1] or found[2] or "127.0.0.1", int(found[3])
