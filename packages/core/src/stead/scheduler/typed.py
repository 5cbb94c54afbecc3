"""Times and lengths of time, as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from stead.durations import parse_duration
from stead.limits import check_name
from stead.scheduler.zones import instant
from stead_sdk import InvalidInput

LONGEST = timedelta(days=3650)
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3600, "minute": 60, "second": 1}
_CLOCK = r"(?:(\S+) )??(?:at )?([0-9]{1,2})(?::([0-9]{2}))? ?([ap]m)?"
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"


def read_span(given: timedelta | float | str) -> timedelta:
    """Accept whole seconds from one up: a `timedelta`, a number, `1h30m` or `hour`."""
    value = given.total_seconds() if isinstance(given, timedelta) else given
    if isinstance(value, str) and value.strip().isdigit():
        fault = "has no unit"
    elif (seconds := parse_duration(f"1 {value}" if value in [*_UNITS] else value)) < 1:
        fault = "is less than a second"
    else:
        return timedelta(seconds=round(seconds))
    raise InvalidInput(
        f"The length of time {given!r:.80} {fault}.",
        code="invalid_duration",
        next_step="Give a number and a unit, as in 30s, 15m, 1h30m, 2d or 1w.",
    )


def spell_span(span: timedelta) -> str:
    """Such as `1 hour 30 minutes`."""
    left, words = int(span.total_seconds()), []
    for unit, seconds in _UNITS.items():
        number, left = divmod(left, seconds)
        words += [f"{number} {unit}{'s' * (number != 1)}"] if number else []
    return " ".join(words)


def read_time(given: datetime | str, zone: ZoneInfo, now: datetime) -> datetime:
    """Accept ISO 8601, `in 20m`, or a time of day after `today`, `tomorrow`, a weekday or a date.

    A time of day alone is the next such. The result is in UTC.
    """
    if isinstance(given, datetime):
        return instant(given, zone)
    text = " ".join(check_name(given, "A time").split())
    if ahead := re.fullmatch(r"(?i)(?:in |\+)(.+)", text):
        return (now + read_span(ahead[1])).astimezone(UTC)
    words = text.lower().replace("noon", "12:00")
    if (found := re.fullmatch(_CLOCK, words)) and (clock := _time_of_day(*found.groups()[1:])):
        here = now.astimezone(zone).replace(tzinfo=None)
        if day := _day("" if found[1] in (None, "at") else found[1], clock, here):
            return instant(datetime.combine(day, clock), zone)
    try:
        return instant(text, zone)
    except InvalidInput as error:
        if error.code != "invalid_time" or "ISO" not in error.message:
            raise
    raise InvalidInput(
        f"{given!r:.80} is not a time that can be read in only one way.",
        code="invalid_time",
        next_step='Write "in 20m", "17:30", "tomorrow 9am", "friday 08:00" or "2026-10-23 09:00".',
    )


def _time_of_day(hours: str, minutes: str | None, half: str | None) -> time | None:
    hour, minute = int(hours), int(minutes or 0)
    if minute > 59 or not (1 <= hour <= 12 if half else minutes and hour < 24):
        return None
    return time(hour % 12 + 12 * (half == "pm") if half else hour, minute)


def _day(word: str, clock: time, here: datetime) -> date | None:
    today, passed = here.date(), clock <= here.time()
    if word in ("", "today", "tomorrow"):
        return today + timedelta(days=word == "tomorrow" or (passed and not word))
    for number, name in enumerate(_WEEKDAYS):
        if len(word) >= 3 and name.startswith(word):
            return today + timedelta(days=(number - today.weekday()) % 7 or 7 * passed)
    with suppress(ValueError):
        return date.fromisoformat(word)
    return None
