from datetime import UTC, datetime, timedelta
from itertools import takewhile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from stead.scheduler.schedules import make_schedule, settle
from support.kit import raises

FRIDAY = datetime(2026, 10, 23, 10, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("in 1h30m", "23T11:30"),
        ("+20 minutes", "23T10:20"),
        ("17:30", "23T15:30"),
        ("9:00", "24T07:00"),
        ("at 5 PM", "23T15:00"),
        ("Tomorrow at 12am", "23T22:00"),
        ("tomorrow noon", "24T10:00"),
        ("mon 9am", "26T08:00"),
        ("friday 08:00", "30T07:00"),
        ("2026-10-27 9:15", "27T08:15"),
        ("2026-10-27T09:15-04:00", "27T13:15"),
        ("2026-10-27t09:15z", "27T09:15"),
    ],
)
def test_a_time_is_read_as_people_type_it_in_the_zone(typed, meant):
    at = make_schedule(FRIDAY, at=typed, tz="Europe/Berlin").at
    assert at.isoformat() == f"2026-10-{meant}:00+00:00"


@pytest.mark.parametrize(
    ("asked", "code"),
    [
        ({"at": "03/04/2027 09:00"}, "invalid_time"),
        ({"at": "tomorrow"}, "invalid_time"),
        ({"at": "tomorrow 9"}, "invalid_time"),
        ({"at": "13pm"}, "invalid_time"),
        ({"at": "today 08:00"}, "invalid_time"),
        ({"at": "sunday 02:30"}, "ambiguous_time"),
        ({"at": "in 1M"}, "invalid_duration"),
        ({"every": "5"}, "invalid_duration"),
        ({"every": 0}, "invalid_duration"),
        ({"every": float("nan")}, "invalid_duration"),
        ({"cron": "0 0 30 2 *"}, "invalid_cron"),
        ({"cron": "@daily", "every": "1h"}, "invalid_schedule"),
        ({}, "invalid_schedule"),
    ],
)
def test_a_schedule_that_is_unclear_or_past_is_refused(asked, code):
    with raises(code):
        make_schedule(FRIDAY, tz="Europe/Berlin", **asked)


@example(asked={"cron": "*/20 * * * *"}, zone="Europe/Berlin", start=0, late=9999, rule="once")
@example(asked={"cron": "30 2 * * *"}, zone="Europe/Berlin", start=220_000, late=20_000, rule="all")
@settings(max_examples=30)
@given(
    asked=st.sampled_from(
        [{"cron": e} for e in ("*/20 * * * *", "30 2 * * *", "0 0,12 * * 1-5", "15 * L * 0")]
        + [{"every": "47m"}, {"at": "in 2h"}]
    ),
    zone=st.sampled_from(["Europe/Berlin", "Australia/Lord_Howe", "America/Santiago", "UTC"]),
    start=st.integers(0, 365 * 1440),
    late=st.integers(0, 20 * 1440),
    rule=st.sampled_from(["skip", "once", "all"]),
)
def test_every_time_that_went_by_is_either_run_or_counted_as_missed(asked, zone, start, late, rule):
    made = FRIDAY + timedelta(minutes=start)
    due = (schedule := make_schedule(made, tz=zone, **asked)).after(made)
    now = due + timedelta(minutes=late)
    times = [*takewhile(lambda time: time <= now, schedule.times(made))]

    found = settle(schedule, due, now, rule, 3)

    on_time = now - times[-1] <= timedelta(minutes=1)
    kept = min(len(times), {"skip": int(on_time), "once": 1, "all": 3}[rule])
    missed = times[: len(times) - kept]
    assert [*found.run] == times[len(missed) :]
    summary = found.missed and (found.missed.first, found.missed.last, found.missed.count)
    assert summary == ((missed[0], missed[-1], len(missed)) if missed else None)
    assert found.next is None if "at" in asked else found.next > now
