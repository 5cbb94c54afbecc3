"""The times of cron expressions, also on the nights when the clocks change."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stead import InvalidInput
from stead.scheduler.cron import cron_times
from support.kit import raises

MINUTE = timedelta(minutes=1)
CHANGES = [
    ("Europe/Berlin", "2026-03-29T01:00Z"),
    ("Europe/Berlin", "2026-10-25T01:00Z"),
    ("America/New_York", "2026-11-01T06:00Z"),
    ("America/Santiago", "2026-09-06T04:00Z"),
    ("America/Santiago", "2026-04-05T03:00Z"),
    ("Australia/Lord_Howe", "2026-10-03T15:30Z"),
    ("Australia/Lord_Howe", "2026-04-04T15:00Z"),
]


def times(expression, after, count=2, tz="Europe/Berlin"):
    return [
        each.isoformat()[5:] for each in cron_times(expression, tz=tz, after=after, count=count)
    ]


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 9 * * 1-5", "2026-10-23T09:00", ["10-26T09:00:00+01:00", "10-27T09:00:00+01:00"]),
        ("30 2 * * *", "2026-03-29", ["03-29T03:00:00+02:00", "03-30T02:30:00+02:00"]),
        ("0,30 2,3 * * *", "2026-03-29", ["03-29T03:00:00+02:00", "03-29T03:30:00+02:00"]),
        ("30 2 * * *", "2026-10-25", ["10-25T02:30:00+02:00", "10-26T02:30:00+01:00"]),
        ("30 2 * * *", "2026-10-25T02:10+01:00", ["10-26T02:30:00+01:00", "10-27T02:30:00+01:00"]),
        ("30 * * * *", "2026-10-25T01:30", ["10-25T02:30:00+02:00", "10-25T02:30:00+01:00"]),
        (" @Monthly", "2026-01-31 23:00z", ["03-01T00:00:00+01:00", "04-01T00:00:00+02:00"]),
        ("0 0 L feb,apr *", "2028-01-01", ["02-29T00:00:00+01:00", "04-30T00:00:00+02:00"]),
        ("0 0 2 * fri", "2026-06-01", ["06-02T00:00:00+02:00", "06-05T00:00:00+02:00"]),
    ],
)
def test_the_next_times(expression, after, expected):
    assert times(expression, after) == expected


def test_a_change_of_half_an_hour_loses_no_time():
    found = times("0 */2 * * *", "2026-04-05T01:27+11:00", tz="Australia/Lord_Howe")
    assert found == ["04-05T02:00:00+10:30", "04-05T04:00:00+10:30"]


def test_a_rare_expression_ends_with_the_calendar():
    found = cron_times("0 0 * 2 MON#5", tz="Asia/Tokyo", after="8900-01-01", count=1000)
    assert {(each.month, each.day, each.weekday()) for each in found} == {(2, 29, 0)}


def by_the_minute(minutes, hours, zone, after, *, fixed):
    """The documented rules, applied to each minute as it passes."""
    now = after - timedelta(hours=3)
    latest = now.astimezone(zone).replace(tzinfo=None)
    while now := now + MINUTE:
        wall = now.astimezone(zone).replace(tzinfo=None)
        reached = [latest + MINUTE * n for n in range(1, (wall - latest) // MINUTE + 1)]
        latest = max(latest, wall)
        due = (t.minute in minutes and t.hour in hours for t in (reached if fixed else [wall]))
        if now > after and any(due):
            yield now


@settings(max_examples=150)
@given(
    st.sampled_from(CHANGES),
    st.integers(-150, 150),
    st.sampled_from([("0", {0}), ("15,45", {15, 45}), ("*/20", {0, 20, 40}), ("30", {30})]),
    st.sampled_from(
        [("*", range(24)), ("2", {2}), ("0-3", range(4)), ("*/2", range(0, 24, 2)), ("23", {23})]
    ),
)
def test_around_a_change_of_the_clocks_the_rules_hold(change, offset, minute, hour):
    zone, after = ZoneInfo(change[0]), datetime.fromisoformat(change[1]) + MINUTE * offset
    expression = f"{minute[0]} {hour[0]} * * *"
    expected = by_the_minute(minute[1], hour[1], zone, after, fixed="*" not in minute[0] + hour[0])
    found = cron_times(expression, tz=zone.key, after=after, count=3)
    assert [each.astimezone(UTC) for each in found] == [next(expected) for _ in range(3)]


@settings(max_examples=100)
@given(
    st.lists(st.text("*/,-#LW0135²", min_size=1, max_size=4) | st.just("*"), min_size=5, max_size=5)
)
def test_any_five_fields_give_a_later_time_or_a_clear_refusal(fields):
    after = datetime(2026, 1, 1, tzinfo=UTC)
    try:
        outcome = cron_times(" ".join(fields), tz="UTC", after=after, count=1)[0] > after
    except InvalidInput as error:
        outcome = error.code == "invalid_cron"
    assert outcome


@pytest.mark.parametrize(
    ("bad", "code", "said"),
    [
        ({"expression": "0 25 * * *"}, "invalid_cron", "its hour is not valid"),
        ({"expression": "0 0 9 * * *"}, "invalid_cron", "needs 5 fields, and has 6"),
        ({"expression": "0 0 30 2 *"}, "invalid_cron", "day-of-month"),
        ({"expression": "0 0 */15 2 MON#5"}, "invalid_cron", "does not come due"),
        ({"expression": "@reboot"}, "invalid_cron", "@daily"),
        ({"expression": "0," * 300}, "too_large", "limit is 500"),
        ({"tz": "berlin"}, "invalid_zone", "Did you mean Europe/Berlin"),
        ({"tz": "../../etc/passwd"}, "invalid_zone", "not an IANA"),
        ({"after": "23/10/2026"}, "invalid_time", "ISO 8601"),
        ({"after": "9999-12-31"}, "invalid_time", "year"),
        ({"after": "2026-10-25T02:30"}, "ambiguous_time", "occurs twice"),
        ({"after": "2026-03-29T02:30"}, "ambiguous_time", "never occurs"),
        ({"count": 0}, "invalid_input", "from 1 to 1,000"),
    ],
)
def test_bad_input_is_named(bad, code, said):
    with raises(code, said):
        cron_times(**{"expression": "@daily", "tz": "europe/berlin"} | bad)
