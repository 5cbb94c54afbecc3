from datetime import UTC, datetime, timedelta

import pytest

from stead import custody
from stead.testing import FakeClock
from stead_studio.workflows.triggers import admission

HOURLY = {"cron": "0 * * * *", "tz": "UTC"}


def test_a_cron_trigger_keeps_its_hour_when_the_clocks_change(open_desk):
    desk = open_desk(clock=(clock := FakeClock(datetime(2026, 10, 23, 7, tzinfo=UTC))))
    timing = {"cron": "0 9 * * 1-5", "tz": "Europe/Berlin"}
    desk.save({"schedule": timing, "input": {"at": "${{ event.time }}"}})
    desk.look()
    before = desk.heads()
    clock.advance(timedelta(days=3, minutes=59))
    desk.look()
    assert (desk.heads(), desk.status().next) == (before, datetime(2026, 10, 26, 8, tzinfo=UTC))
    clock.advance(60)
    desk.look()
    desk.look()
    assert desk.inputs() == [{"at": "2026-10-26T09:00:00+01:00"}]


@pytest.mark.parametrize(
    ("rule", "missed", "runs"), [("skip", 12, 0), ("once", 11, 1), ("all", 2, 10)]
)
def test_times_that_no_daemon_saw_follow_the_catch_up_rule(desk, clock, rule, missed, runs):
    desk.save({"schedule": HOURLY | {"catch_up": rule}})
    clock.advance(timedelta(hours=12, minutes=30))
    desk.look()
    assert desk.fates() == ["missed"] + ["started"] * runs
    assert (desk.events()[0].data["count"], desk.inputs()) == (missed, [{}] * runs)
    assert desk.status().next == datetime(2030, 1, 1, 13, tzinfo=UTC)


def test_an_interval_keeps_one_timer_and_does_not_overlap_itself(desk, clock):
    desk.save({"schedule": {"every": "10s", "tz": "UTC"}})
    for turn in range(20):
        clock.advance(10)
        desk.look()
        if turn:
            desk.work()
    assert desk.fates() == ["started", "limited"] + ["started"] * 18
    clock.advance(10)
    assert len(desk.runtime._backstage.services.scheduler.due()) == 1
    desk.workflows.remove("w", revision=1)
    desk.look()
    assert (desk.runtime._backstage.services.scheduler.due(), len(desk.events())) == ([], 20)


def test_a_schedule_that_can_start_nothing_does_not_fill_the_store(desk, clock, monkeypatch):
    monkeypatch.setattr(admission, "MAX_UNSTARTED", 2)
    desk.save({"schedule": {"every": 1, "tz": "UTC"}})
    for seconds in [1] * 9 + [3600]:
        clock.advance(seconds)
        desk.look()
    assert desk.fates() == ["started", "limited", "limited", "missed", "limited"]


def test_a_one_off_runs_once_and_its_workflow_can_still_be_edited(desk, clock):
    text = "name: w\nnodes: {n: {value: %d}}\ntriggers:\n- schedule: {at: 2030-01-01T09:00:00Z}\n"
    desk.workflows.save_sync(text % 1)
    clock.advance(timedelta(hours=9))
    desk.look()
    desk.workflows.save_sync(text % 2, revision=1)
    desk.look()
    assert (desk.fates(), desk.status().status) == (["started"], "finished")
    desk.save({"schedule": {"at": "2029-01-01T09:00", "tz": "UTC"}})
    assert "has already passed" in desk.status().error.message


def test_the_times_of_a_pause_are_not_caught_up_on(desk, clock):
    desk.save({"schedule": HOURLY})
    desk.look()
    desk.triggers.pause("w")
    clock.advance(timedelta(hours=5, minutes=30))
    desk.look()
    assert desk.triggers.resume("w").next == datetime(2030, 1, 1, 6, tzinfo=UTC)
    desk.look()
    assert desk.events() == []


@pytest.mark.parametrize("looked", [False, True])
def test_a_restore_pauses_the_triggers_that_it_brings_back(open_desk, clock, tmp_path, looked):
    desk = open_desk()
    desk.save({"schedule": HOURLY})
    for number in range(2):  # A second restore pauses what was resumed after the first.
        if looked:
            desk.look()
        backup, before = desk.runtime.backup(tmp_path / f"{number}.zip"), desk.fates()
        clock.advance(3600)
        restored = custody.restore(backup.path, home=tmp_path / f"home{number}")
        assert "`stead triggers resume` for: w." in restored.warnings[-1]
        desk = open_desk(home=tmp_path / f"home{number}")
        desk.look()
        assert (desk.status().status, desk.fates()) == ("paused", before)
        assert desk.triggers.resume("w").status == "active"
        clock.advance(3600)
        desk.look()
        desk.work()
        assert desk.fates() == [*before, "started"]
    desk.save({"schedule": HOURLY, "id": "later"})
    assert desk.status().status == "active"


def test_deleting_a_run_names_the_event_that_started_it(desk, clock):
    desk.save({"schedule": HOURLY})
    clock.advance(3600)
    desk.look()
    (copy,) = desk.runtime.runs.delete(desk.events()[0].run).copies
    assert (copy.kind, copy.where, copy.note[:7]) == ("trigger", "w", "Event 1")
