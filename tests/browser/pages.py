"""A loopback site, and a session that browses it through the gate."""

import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import attrs
import pytest

from stead import ToolError
from stead.browser.chromium import find_chromium


def _missing():
    try:
        find_chromium(None)
    except ToolError as error:
        return error.message
    return ""


needs_chromium = [
    pytest.mark.skipif(bool(_missing()), reason=_missing()),
    pytest.mark.xdist_group("browser"),
]


@attrs.frozen
class Asked:
    method: str
    path: str
    headers: dict
    body: str


class Site(ThreadingHTTPServer):
    def __init__(self, address, port):
        super().__init__((address, port), Handler)
        self.port = self.server_address[1]
        self.routes, self.asked, self.connections = {}, [], 0
        self.over = threading.Event()

    def url(self, path="", host="shop.test"):
        return f"http://{host}:{self.port}{path}"

    def page(self, path, body="", status=200, **headers):
        """Serve a text, or what a function of the request gives or yields. Returns its URL."""
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.routes[path] = body, status, {"content-type": "text/html; charset=utf-8", **named}
        return self.url(path)

    def got(self, path):
        return [each for each in self.asked if each.path.partition("?")[0] == path]

    def verify_request(self, request, address):
        self.connections += 1
        return True

    def handle_error(self, request, address):
        """A browser hangs up whenever it likes."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.asked.append(asked := Asked(self.command, self.path, headers, sent))
        body, status, headers = self.server.routes.get(self.path.partition("?")[0], ("", 404, {}))
        body = body(asked) if callable(body) else body
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        whole = isinstance(body, bytes)
        length = {"content-length": len(body)} if whole else {"connection": "close"}
        for name, value in (headers | length).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(OSError):
            for chunk in [body] if whole else body:
                self.wfile.write(chunk)

    do_GET = do_POST = answer  # noqa: N815

    def log_message(self, *words):
        pass


@contextmanager
def serving(address="127.0.0.1", port=0):
    with Site(address, port) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.over.set()
        site.shutdown()


class Watched:
    """Chromium behind a script that notes its process's id."""

    def __init__(self, folder):
        self.path, self._noted = folder / "chromium", folder / "pid"
        self.path.write_text(f'#!/bin/sh\necho $$ > {self._noted}\nexec {find_chromium(None)} "$@"')
        self.path.chmod(0o755)

    @property
    def started(self):
        return self._noted.exists()

    @property
    def pid(self):
        return int(self._noted.read_text())

    def ends(self):
        for _ in range(1200):
            try:
                if ") Z " in Path(f"/proc/{self.pid}/stat").read_text():
                    return True
            except OSError:
                return True
            time.sleep(0.05)
        return False


def changing(site, script):
    """HTML that runs a script on cue, and the cue, which returns once the page has said `done`."""
    cue, done = threading.Event(), threading.Event()
    site.page("/cue", lambda _: str(cue.wait(60)))
    site.page("/done", lambda _: str(done.set()))

    def change():
        cue.set()
        assert done.wait(60)

    start = "const done = () => fetch('/done'), cue = new Image(); cue.src = '/cue'"
    return f"<script>{start}; cue.onerror = () => {{ {script} }}</script>", change


def ref(text, label):
    """The ref on the first line of a result that holds `label`."""
    found = re.search(rf"{re.escape(label)}.*?\[ref=(\w+)\]", text)
    assert found, f"{label} is not in:\n{text}"
    return found[1]


@attrs.frozen
class User:
    runtime: object
    session: object

    def ask(self, tool, **arguments):
        return self.session.call_sync(f"browser.{tool}", arguments)

    def approve(self, turn, **terms):
        (item,) = turn.pending
        self.runtime.inbox.approve(item.id, revision=item.revision, **terms)
        return self.session.resume_sync()

    def turn(self, tool, **arguments):
        turn = self.ask(tool, **arguments)
        return self.approve(turn) if turn.status == "needs_approval" else turn

    def do(self, tool, **arguments):
        turn = self.turn(tool, **arguments)
        assert turn.status == "completed", (turn.error, turn.pending)
        return turn.text

    def fail(self, tool, **arguments):
        (action,) = self.turn(tool, **arguments).actions
        assert action.status in ("failed", "invalid"), action
        return action.result

    def until(self, words, text):
        """All that the session is told, up to the first result that holds `words`."""
        for _ in range(100):
            if words in text:
                return text
            text += "\n" + self.do("wait", seconds=0.1)
        pytest.fail(f"{words} never came:\n{text[:2000]}")
