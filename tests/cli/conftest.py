"""Real `stead` processes, a loopback model, and a folder to work in."""

import json
import logging
import os
import subprocess
import sys

import attrs
import pytest

from stead import Config, Runtime, sandbox
from stead.plugins import AskUser, Processes, Todos
from stead.remote import SSH
from stead_frontends.cli import main
from stead_frontends.cli.opening import extensions
from stead_memory import Memory, upkeep
from support import forks
from support.fake_providers import KEY, FakeProvider

STEAD = [sys.executable, "-m", "stead_frontends"]
PIPES = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@attrs.frozen
class Ended:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def fake():
    with FakeProvider() as provider:
        yield provider


@pytest.fixture
def work(tmp_path, home, fake, monkeypatch):
    monkeypatch.setenv("STEAD_HOME", str(home))
    monkeypatch.setenv("STEAD_MODEL", "openai:m")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("PYTHONUTF8", "1")
    (folder := tmp_path / "work").mkdir()
    return folder.resolve()


@pytest.fixture
def memory(monkeypatch):
    """The memory of `library`. It leaves all upkeep to the commands under test."""
    monkeypatch.setattr(upkeep, "POLL", 3600)
    return Memory()


@pytest.fixture
def library(work, memory):
    """The command line's runtime in this process, to arrange and inspect a home cheaply."""
    plugins = [AskUser(), Todos(), Processes(), SSH.saved(), memory, *extensions(Config().list())]
    with Runtime(plugins=plugins, workspace=work) as runtime:
        yield runtime


@pytest.fixture
def start(work):
    """Starts `stead`. Whatever is still alive afterwards is killed."""
    started = []

    def popen(*words, **options):
        started.append(
            subprocess.Popen([*STEAD, *map(str, words)], **PIPES | {"cwd": work} | options)
        )
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def stead(work):
    """Runs `stead` to its end, with no terminal, in a fork. `start` is a start from cold."""

    def run(*words, piped=None, **options):
        options = PIPES | {"cwd": work} | options
        ended = forks.run([*STEAD, *map(str, words)], input=piped, timeout=90, **options)
        assert b"Traceback" not in ended.stderr, ended.stderr.decode()
        return Ended(ended.returncode, (ended.stdout or b"").decode(), ended.stderr.decode())

    return run


@pytest.fixture
def inline(work, capfd, monkeypatch):
    """Runs `stead` in this process, for tests of many commands in a row."""
    monkeypatch.chdir(work)

    def run(*words):
        stdout, log = os.dup(1), logging.getLogger("stead")
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as ended:  # noqa: PT012
            patch.setattr(sys, "argv", ["stead", *map(str, words)])
            patch.setattr(log, "handlers", [])
            try:
                main()
            finally:
                os.dup2(stdout, 1)
                os.close(stdout)
        out, err = capfd.readouterr()
        assert "Traceback" not in err, err
        return Ended(ended.value.code, out, err)

    return run


@pytest.fixture
def terminal(work):
    """Starts `stead` on a terminal of 24 by 80, without colour."""
    if sys.platform == "win32":
        pytest.skip("Windows has no pseudo-terminals that pexpect can drive.")
    import pexpect

    class Terminal(pexpect.spawn):
        def end(self):
            self.expect(pexpect.EOF)
            self.close()
            return self.exitstatus

    children = []

    def spawn(*words):
        environment = os.environ | {
            "TERM": "xterm",
            "NO_COLOR": "1",
            "COLUMNS": "80",
            "LINES": "24",
        }
        options = {"cwd": work, "env": environment, "encoding": "utf-8", "timeout": 60}
        children.append(Terminal(STEAD[0], [*STEAD[1:], *words], **options))
        return children[-1]

    yield spawn
    for child in children:
        child.close(force=True)


@pytest.fixture
def ask_to_deploy(work):
    """A pack in the workspace that asks about commands that start with `echo deploy`."""
    (pack := work / ".stead" / "policy.toml").parent.mkdir()
    rule = 'name = "ask-to-deploy"\nverdict = "ask"\ncommand = "echo deploy"\n'
    pack.write_text(f"[[rules]]\n{rule}")
    return pack


@pytest.fixture
def confined():
    if not (found := sandbox.status()).available:
        pytest.skip(f"Commands cannot be confined here: {found.reason}")


@pytest.fixture
def post_office(work):
    """The `--app` of a program whose one tool defers its approval."""
    (work / "post.py").write_text(
        "from pathlib import Path\n"
        "from stead import Runtime, tool\n"
        "@tool(effect='irreversible', defer=True, outbound=['mail.example'])\n"
        "def send(to: str) -> str:\n"
        "    '''Send it.'''\n"
        "    Path('sent.txt').write_text(to)\n"
        "    return 'It has gone.'\n"
        "runtime = Runtime(tools=[send])\n"
    )
    return "--app=post:runtime"
