"""The functions that expressions may call. None reads a clock, a file or chance."""

import json
import math
import string
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple, get_args

import re2
from celpy.celtypes import DurationType, IntType, TimestampType

from stead.durations import parse_duration
from stead.graphs.cel.operators import member
from stead.graphs.cel.values import (
    PER_CHARACTER_MADE,
    PER_CHARACTER_READ,
    PER_ITEM,
    Meter,
    Unworkable,
    as_text,
    describe,
    export,
)
from stead_sdk import InvalidInput

_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_PARTS_OF_TIME = "FullYear Month Date DayOfMonth DayOfWeek DayOfYear"
_PARTS_OF_BOTH = "Hours Minutes Seconds Milliseconds"


class Function(NamedTuple):
    """`x.f(y)` is `f(x, y)`."""

    work: Callable[..., Any]
    takes: tuple[Any, ...]
    """The types of its arguments."""
    optional: int = 0
    price: float = PER_CHARACTER_MADE
    """For each character that it is given."""


def apply(name: str, meter: Meter, *values: Any) -> Any:
    """Call one. The parser has seen to its name and to the number of its arguments."""
    function = FUNCTIONS[name]
    if not all(map(_fits, values, function.takes)):
        raise Unworkable(f"{name}() cannot take {' and '.join(map(describe, values))}.")
    meter.spend(sum(len(each) for each in values if isinstance(each, str)) * function.price)
    try:
        return function.work(meter, *values)
    except InvalidInput as error:
        raise Unworkable(error.message) from None
    except (ValueError, OverflowError, OSError) as error:
        raise Unworkable(f"{name}() failed: {str(error)[:200].rstrip('.')}.") from None


def _fits(value: Any, kinds: Any) -> bool:
    """To Python, true is a number."""
    return kinds is object or type(value) in (get_args(kinds) or (kinds,))


def _string(meter: Meter, value: Any) -> str:
    return as_text(export(value, meter))


def _int(meter: Meter, value: Any) -> int:
    return int(IntType(math.floor(value.timestamp()) if isinstance(value, datetime) else value))


def _double(meter: Meter, value: Any) -> float:
    return value.total_seconds() if isinstance(value, timedelta) else _finite(value)


def _finite(value: str | float) -> float:
    """A NaN would make every comparison false, and so pass for an amount under any limit."""
    if not math.isfinite(number := float(value)):
        raise ValueError(f"JSON has no number {number}")
    return number


def _from_json(meter: Meter, text: str) -> Any:
    return json.loads(text, parse_constant=_finite, parse_float=_finite)


def _bool(meter: Meter, value: str | bool) -> bool:
    if (text := str(value).lower()) not in ("true", "t", "1", "false", "f", "0"):
        raise ValueError(f"{value!r:.80} is neither true nor false")
    return text in ("true", "t", "1")


def _timestamp(meter: Meter, value: str | int | datetime) -> datetime:
    """cel-python's would take `now` and `09:00`, and read the clock for them."""
    if not isinstance(value, str):
        return value if isinstance(value, datetime) else datetime.fromtimestamp(value, UTC)
    found = datetime.fromisoformat(value)
    if found.tzinfo is None and len(value) > len("2000-01-01"):
        raise ValueError(f"{value!r:.80} has no offset, such as Z or +01:00")
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def _duration(meter: Meter, value: Any) -> timedelta:
    if isinstance(value, str) and value.startswith("-"):
        return -timedelta(seconds=parse_duration(value[1:]))
    return value if isinstance(value, timedelta) else timedelta(seconds=parse_duration(value))


def _part(name: str, meter: Meter, value: datetime | timedelta, *zone: str) -> int:
    meter.spend(10)
    if isinstance(value, timedelta) and zone:
        raise ValueError("a duration has no time zone")
    wrapped = TimestampType(value) if isinstance(value, datetime) else DurationType(value)
    return int(getattr(wrapped, name)(*zone))


def _contains(meter: Meter, whole: Any, part: Any) -> bool:
    if not isinstance(whole, str):
        return member(meter, part, whole)
    if not isinstance(part, str):
        raise ValueError(f"a text cannot hold {describe(part)}")
    return part in whole


def _matches(meter: Meter, text: str, pattern: str) -> bool:
    options = re2.Options()
    options.log_errors = False  # It would write to stderr.
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"the pattern is not valid RE2: {error.args[0].decode()}") from None
    meter.spend(compiled.programsize * (0.1 + len(text) * PER_CHARACTER_READ))
    return compiled.search(text) is not None


def _join(meter: Meter, items: list[Any], between: str = "") -> str:
    meter.spend(len(items) * len(between) * PER_CHARACTER_MADE)
    return between.join(map(as_text, export(items, meter)))


def _split(meter: Meter, text: str, between: str) -> list[str]:
    meter.spend(text.count(between) * PER_ITEM)
    return (text.split(between) if between else [*text]) if text else []


def _replace(meter: Meter, text: str, old: str, new: str) -> str:
    meter.spend(text.count(old) * len(new) * PER_CHARACTER_MADE)
    return text.replace(old, new)


def _substring(meter: Meter, text: str, start: int, end: int | None = None) -> str:
    if start < 0 or (end is not None and end < start):
        raise ValueError("it takes a start from 0, and an end that is not before it")
    return text[start:end]


def _to_json(meter: Meter, value: Any) -> str:
    return json.dumps(export(value, meter), ensure_ascii=False)


def _shell_quote(meter: Meter, value: Any) -> str:
    if "\0" in (text := _string(meter, value)):
        raise ValueError("a shell cannot be given a NUL character")
    return "'" + text.replace("'", "'\\''") + "'"


_read = partial(Function, price=PER_CHARACTER_READ)

FUNCTIONS: dict[str, Function] = {
    "size": Function(lambda meter, value: len(value), (str | list | dict,), price=0),
    "contains": _read(_contains, (str | list | dict, object)),
    "startsWith": _read(lambda meter, text, part: text.startswith(part), (str, str)),
    "endsWith": _read(lambda meter, text, part: text.endswith(part), (str, str)),
    "matches": _read(_matches, (str, str)),
    "string": _read(_string, (object,)),
    "int": Function(_int, (str | int | float | datetime,)),
    "double": Function(_double, (str | int | float | timedelta,)),
    "bool": Function(_bool, (str | bool,)),
    "timestamp": Function(_timestamp, (str | int | datetime,)),
    "duration": Function(_duration, (str | int | float | timedelta,)),
    **{
        f"get{part}": Function(partial(_part, f"get{part}"), (kind, str), 1)
        for parts, kind in ((_PARTS_OF_TIME, datetime), (_PARTS_OF_BOTH, datetime | timedelta))
        for part in parts.split()
    },
    "join": Function(_join, (list, str), 1),
    "split": Function(_split, (str, str)),
    "replace": Function(_replace, (str, str, str)),
    "substring": Function(_substring, (str, int, int), 1),
    "trim": Function(lambda meter, text: text.strip(), (str,)),
    "lowerAscii": Function(lambda meter, text: text.translate(_LOWER), (str,)),
    "toJSON": _read(_to_json, (object,)),
    "fromJSON": Function(_from_json, (str,)),
    "shellQuote": _read(_shell_quote, (object,)),
}
