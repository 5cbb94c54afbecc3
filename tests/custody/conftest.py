"""Real processes on the test's home."""

import subprocess
import sys

import pytest

from support import forks

PRELUDE = """
import os, sys
from stead import Runtime, tool
from stead.testing import ScriptedModel, call
home = sys.argv[1]
"""


@pytest.fixture
def spawn(home):
    """Starts a program that has `home` and the usual names. It is killed afterwards."""
    started = []

    def popen(program, *arguments):
        command = [sys.executable, "-c", PRELUDE + program, str(home), *map(str, arguments)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        started.append(forks.popen(command, text=True, **pipes))
        return started[-1]

    yield popen
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def holders(home):
    """Names the files under the home that hold a text, in any case.

    Another process looks, since closing a database's file here would drop this one's locks.
    """
    program = """
import pathlib, sys
home = pathlib.Path(sys.argv[1])
for path in sorted(home.rglob("*")):
    if path.is_file() and sys.argv[2].lower().encode() in path.read_bytes().lower():
        print(path.relative_to(home).as_posix())
"""
    return lambda text: subprocess.check_output(
        [sys.executable, "-S", "-c", program, str(home), text], text=True
    ).split()
