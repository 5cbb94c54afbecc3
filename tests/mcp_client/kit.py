"""Servers for the tests to start, and shortcuts."""

import json
import os
import shutil
import socket
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import attrs
import pytest

from support.kit import wait_until

HERE = Path(__file__).parent


@attrs.frozen
class Puppet:
    folder: Path

    @property
    def entry(self):
        return {
            "command": sys.executable,
            "args": ["-S", str(HERE / "puppet.py"), str(self.folder)],
        }

    def offer(self, *tools):
        self.folder.mkdir(exist_ok=True)
        (self.folder / "tools.json").write_text(json.dumps(tools))
        return self

    def seen(self, kind):
        lines = log.read_text().splitlines() if (log := self.folder / "log").exists() else []
        return [line.partition(" ")[2] for line in lines if line.startswith(kind)]


def declared(name="act", description="Act.", **hints):
    schema = {"type": "object"}
    return {"name": name, "description": description, "inputSchema": schema, "annotations": hints}


def use(runtime, name, arguments=None, /, **more):
    return runtime.session().call_sync(name, (arguments or {}) | more)


def outcome(turn):
    return turn.actions[0].status, turn.actions[0].result


def answer(runtime, turn, *answers):
    (item,) = turn.pending
    runtime.inbox.answer(item.id, answers, revision=item.revision)
    return runtime.session(turn.session).resume_sync()


def is_running(pid):
    try:
        os.kill(int(pid), 0)
        return sys.platform != "linux" or ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def program(name):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return shutil.which(name, path=path) or pytest.skip(f"{name} is not on the PATH.")


def everything_under(folder):
    """The bytes of every file, by its name in the folder."""
    files = (each for each in folder.rglob("*") if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_bytes() for each in files}


@contextmanager
def serving(make_app):
    """Serve the ASGI app that is made for a loopback origin, and yield that origin."""
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
        options = {"log_config": None, "timeout_graceful_shutdown": 1, "ws": "none"}
        server = uvicorn.Server(uvicorn.Config(make_app(origin), **options))
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        wait_until(lambda: server.started)
        try:
            yield origin
        finally:
            server.should_exit = True
            thread.join()
