"""A run with parallel branches, a sub-workflow, a map, an approval and a retry, under SIGKILL."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from itertools import count
from pathlib import Path

import pytest

from stead import Runtime
from stead.testing import ScriptedModel
from support import forks

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")

VICTIM = Path(__file__).with_name("graph_victim.py")
ONCE = "write:draft", "note:a", "note:b", "send:news"
SHARES = 4


@pytest.fixture(scope="module")
def attempt():
    """Returns the run as a new process left it, or None if that process was killed."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with forks.popen([sys.executable, VICTIM], **pipes) as parent:

        def attempt(folder, fault=""):
            folder.mkdir(exist_ok=True)
            print(json.dumps([str(folder), fault]), file=parent.stdin, flush=True)
            code = int(parent.stdout.readline())
            assert code in (0, -signal.SIGKILL)
            return None if code else json.loads((folder / "run.json").read_text())

        yield attempt


def check_recovery(folder, run):
    """Each change was made exactly once, after what it needed, and no committed event is lost."""
    assert {run["status"], *(each["status"] for each in run["nodes"])} == {"completed"}, run
    effects = [line.split()[0] for line in (folder / "effects").read_text().splitlines()]
    assert [Counter(effects)[each] for each in ONCE] == [1] * len(ONCE)
    assert effects.index("flaky:end") > max(map(effects.index, ONCE))
    with Runtime(ScriptedModel(), home=folder) as runtime:
        committed = {tuple(e.split()) for e in (folder / "committed").read_text().splitlines()}
        streams = {stream for stream, _ in committed}
        assert committed <= {(s, e.hash) for s in streams for e in runtime.ledger.events(s)}
        asked = [each.tool for each in runtime.inbox.list(status="approved")]
        assert (asked[:2], asked.count("gate.approve")) == (["gate.approve", "send"], 1)
        assert (len(runtime.runs.list()), runtime.inbox.list()) == (1, [])
        assert runtime.diagnose().ok


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("share", range(SHARES))
def test_a_kill_at_any_commit_of_a_graph_repeats_no_change_and_loses_nothing(
    attempt, tmp_path, when, share
):
    for commit in count(share + 1, SHARES):
        folder = tmp_path / str(commit)
        if unharmed := attempt(folder, f"{when}:{commit}"):
            check_recovery(folder, unharmed)
            assert 40 < unharmed["commits"] < commit
            return
        check_recovery(folder, attempt(folder))


@pytest.mark.parametrize("where", ["read", "write", "note", "send", "model"])
def test_a_kill_inside_a_node_and_another_during_recovery_are_no_worse(attempt, tmp_path, where):
    assert attempt(tmp_path, f"inside:{where}") is None
    assert attempt(tmp_path, "after:3") is None
    check_recovery(tmp_path, attempt(tmp_path))
