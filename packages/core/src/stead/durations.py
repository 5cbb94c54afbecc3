"""Lengths of time, as people write them."""

import re

from stead_sdk import InvalidInput

MAX_SECONDS = 315_360_000
"""Ten years."""

_UNITS = {
    name: seconds
    for seconds, names in (
        (0.001, "ms millisecond milliseconds"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86_400, "d day days"),
        (604_800, "w week weeks"),
    )
    for name in names.split()
}
_NUMBER = r"(?:[0-9]{1,15}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})"
_PART = re.compile(rf"({_NUMBER}) ?([a-z]+)")
_PARTS = re.compile(rf"{_PART.pattern}(?:(?:,? and |, | )?{_PART.pattern})*")
_ISO = re.compile(r"p([0-9]+w)?([0-9]+d)?(?:t([0-9]+h)?([0-9]+m)?([0-9.]+s)?)?")


def parse_duration(value: object) -> float:
    """Give the seconds in `90`, `1h30m`, `2 days` or `PT5M`, or raise `invalid_duration`."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        seconds = value
    elif isinstance(value, str) and len(value) <= 100:
        seconds = _read(value)
    else:
        raise _bad(value, "It is not a number or a short text.")
    if not 0 <= seconds <= MAX_SECONDS:
        raise _bad(value, "It must be from zero to ten years.")
    return float(seconds)


def _read(given: str) -> float:
    text = " ".join(given.lower().split())
    if re.fullmatch(_NUMBER, text):
        return float(text)
    if iso := _ISO.fullmatch(text):
        text = "".join(filter(None, iso.groups()))
    elif re.search(r"[0-9] ?M\b", given):
        raise _bad(given, "M could be minutes or months: write min, or a number of days.")
    if re.fullmatch(r"[0-9]+(:[0-9]+)+", text):
        raise _bad(given, "It could be a time of day, hours or minutes: write 9h or 9m.")
    if re.search(r"[0-9] ?(mo|y)", text):
        raise _bad(given, "Months and years differ in length: write a number of days.")
    parts = _PART.findall(text)
    if not _PARTS.fullmatch(text) or any(unit not in _UNITS for _, unit in parts):
        raise _bad(given, "Write it as 30s, 10 minutes, 1h30m or 2 days.")
    return sum(float(number) * _UNITS[unit] for number, unit in parts)


def _bad(value: object, why: str) -> InvalidInput:
    return InvalidInput(
        f"{value!r:.80} is not a length of time. {why}",
        code="invalid_duration",
        next_step="Give a number of seconds, or numbers with the units ms, s, m, h, d and w.",
    )
