"""IANA time zones, and times as they are given in one."""

from contextlib import suppress
from datetime import UTC, datetime
from difflib import get_close_matches
from zoneinfo import ZoneInfo, available_timezones

from stead.limits import check_name
from stead_sdk import InvalidInput

FIRST_YEAR, LAST_YEAR = 1970, 9000


def find_zone(name: str | None) -> ZoneInfo:
    """Find a zone by its name in any case of letters, or with none this machine's."""
    wanted = _local_name() if name is None else check_name(name, "A time zone").strip()
    names = {each.lower(): each for each in available_timezones() - {"localtime", "Factory"}}
    if found := names.get(key := wanted.lower().replace(" ", "_")):
        return ZoneInfo(found)
    places = [each for each in names if "/" in each]
    near = [each for each in places if each.endswith(f"/{key}")]
    near = near or get_close_matches(key, places, 1, 0.8)
    hint = (
        f"Did you mean {names[min(near)]}?" if near else "Give one such as Europe/Berlin, or UTC."
    )
    raise InvalidInput(
        f"{wanted[:80]!r} is not an IANA time zone.", code="invalid_zone", next_step=hint
    )


def instant(given: datetime | str, zone: ZoneInfo) -> datetime:
    """Return a time in UTC. One with no offset is read in the zone, where it must occur once."""
    time = given if isinstance(given, datetime) else _parse(given)
    if not FIRST_YEAR <= time.year <= LAST_YEAR:
        raise _bad_time(f"The year must be from {FIRST_YEAR} to {LAST_YEAR}, not {time.year}.")
    if time.utcoffset() is not None:
        return time.astimezone(UTC)
    first, second = (time.replace(tzinfo=zone, fold=fold) for fold in (0, 1))
    if first.utcoffset() != second.utcoffset():
        how = "occurs twice" if first.timestamp() < second.timestamp() else "never occurs"
        raise InvalidInput(
            f"{time.isoformat()} {how} in {zone.key}, because the clocks change.",
            code="ambiguous_time",
            next_step=f"Give an offset: {first.isoformat()} or {second.isoformat()}.",
        )
    return first.astimezone(UTC)


def _parse(text: str) -> datetime:
    try:
        return datetime.fromisoformat(check_name(text, "A time").strip().upper())
    except ValueError:
        raise _bad_time(f"{text!r:.80} is not an ISO 8601 time.") from None


def _bad_time(message: str) -> InvalidInput:
    next_step = "Write it as 2026-10-23T09:00, with an offset such as +02:00 if you like."
    return InvalidInput(message, code="invalid_time", next_step=next_step)


def _local_name() -> str:
    import tzlocal

    with suppress(LookupError, OSError, ValueError):
        name, now = tzlocal.get_localzone_name(), datetime.now(UTC)
        # If TZ holds a rule and no name, tzlocal gives the system's zone, which is not in use.
        if name and now.astimezone(ZoneInfo(name)).utcoffset() == now.astimezone().utcoffset():
            return name
    message = "This machine's time zone has no IANA name."
    raise InvalidInput(message, code="invalid_zone", next_step="Name the zone that you mean.")
