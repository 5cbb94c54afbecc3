"""Crashes during a delegation that needs an approval."""

import os
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stead.store.sqlite import SqliteStore
from subagents import victim
from support import forks
from support.teams import answers


class Photographed(SqliteStore):
    """Before each commit, it copies what a kill at that moment would leave on disk."""

    def __init__(self, folder):
        self.folder, self.copies = folder, []
        (folder / "default").mkdir(parents=True)
        super().__init__(folder / "default" / "stead.db")

    def commit(self, *appends):
        self.copies.append(copy := self.folder.with_name(str(len(self.copies))))
        shutil.copytree(self.folder, copy, ignore=shutil.ignore_patterns("stead.db*", "*lock*"))
        old, new = (sqlite3.connect(e / "default" / "stead.db") for e in (self.folder, copy))
        with closing(old), closing(new):
            old.backup(new)
        super().commit(*appends)


def check(runtime, turn):
    """Everything has ended, and the parent has been charged once for each reply."""
    sessions = runtime.sessions(show="all")
    events = [event for each in sessions for event in runtime.ledger.events(each.id)]
    billed = [e.payload["usage"]["input_tokens"] for e in events if e.type == "model.replied"]
    assert turn.usage.input_tokens == sum(billed)
    ends = {each.status for each in (*sessions, *runtime.runs.list())}
    assert ends <= {"completed", "cancelled", None}
    assert (runtime.inbox.list(), runtime.diagnose().ok) == ([], True)
    return len(sessions), len(billed)


def resume(folder):
    with victim.open_runtime(folder) as runtime:
        turn = victim.see_through(runtime, folder)
        assert [each["output"] for each in answers(turn)] == ["a done", "b done"]
        assert (turn.text, check(runtime, turn)) == ("go done", (3, 5))
        sending = runtime.session(answers(turn)[0]["session"]).turns()[0].actions[0]
    assert sent(folder) == {"ok": "x", "failed": ""}[sending.status]


def cancel(folder):
    before = sent(folder)
    with victim.open_runtime(folder) as runtime:
        if not (session := runtime.session("s")).turns():
            return
        turn = session.cancel()
        for item in turn.pending:
            assert item.kind == "review"
            victim.decide(runtime, folder, item)
        turn = session.cancel()
        assert turn.status == "cancelled"
        check(runtime, turn)
    assert sent(folder) == before


def sent(folder):
    return (folder / "sent").read_text() if (folder / "sent").exists() else ""


def test_after_a_crash_at_any_commit_the_tree_can_be_resumed_or_cancelled(tmp_path):
    store = Photographed(folder := tmp_path / "live")
    with closing(store), victim.open_runtime(folder, store=store) as runtime:
        victim.see_through(runtime, folder)
    assert len(store.copies) > 20
    for copy in store.copies:
        cancel(shutil.copytree(copy, copy.with_suffix(".cancelled")))
        resume(copy)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_kill_inside_a_subagents_action_brings_a_review_to_the_parent(tmp_path):
    environ = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    ended = forks.run([sys.executable, victim.__file__, tmp_path], env=environ)
    assert ended.returncode == -signal.SIGKILL
    with victim.open_runtime(tmp_path) as runtime:
        assert runtime.session("s").resume_sync().status == "needs_review"
    resume(tmp_path)
    assert sent(tmp_path) == "x"
