"""Neither a crash nor a race loses an event, or starts one twice."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import forks
from support.triggers import Post

KINDS = "schedule", "files", "mail", "webhook"


@pytest.fixture
def launch(open_desk, work, home, monkeypatch):
    """Five events, of every kind, await whoever looks next."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    desk = open_desk(Post())
    desk.save(
        {"schedule": {"every": "1h", "tz": "UTC", "catch_up": "all"}},
        {"files": {"paths": ["*"], "settle": 0}},
        {"source": "mail"},
        {"webhook": {"auth": "bearer"}},
    )
    desk.look()
    token = desk.triggers.make_secret("w", "webhook")
    for name in "ab":
        (work / name).write_text(name)

    def start(last):
        words = [sys.executable, str(Path(__file__).with_name("victim.py")), str(home), token]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return forks.popen([*words, str(last)], **pipes)

    yield start
    (desk := open_desk(Post("a"))).look()
    started = [desk.triggers.events("w", kind, fate="started") for kind in KINDS]
    assert [len({event.id for event in each}) for each in started] == [1, 2, 1, 1]
    runs = sorted(event.run for each in started for event in each)
    assert (len(runs), sorted(run.id for run in desk.runtime.runs.list())) == (5, runs)


def test_a_process_that_dies_after_storing_each_run_still_starts_every_event_once(launch):
    waiting = [launch(1) for _ in range(5)]
    for process in waiting:
        process.communicate("\n", timeout=90)
    assert [each.returncode for each in waiting] == [9] * 5


def test_processes_that_race_start_every_event_once(launch):
    racers = [launch(0) for _ in range(2)]
    assert [each.stdout.readline() for each in racers] == ["ready\n"] * 2
    for each in racers:
        print(file=each.stdin, flush=True)
    receipts = {each.communicate(timeout=90)[0] for each in racers}
    assert ([each.returncode for each in racers], len(receipts)) == ([0] * 2, 1)
