"""The values that expressions work on, and the limit to their work."""

import json
import math
from datetime import datetime, timedelta
from typing import Any

import attrs

MAX_WORK = 500_000
"""Steps, for all the expressions of one template."""
MAX_NESTING = 100

PER_ITEM = 0.2
PER_CHARACTER_MADE = 0.05
PER_CHARACTER_READ = 0.001


class Unworkable(Exception):
    """CEL's error value, which `||`, `&&`, `all` and `exists` pass over if they can."""


class Missing(Unworkable):
    """A key is not there, which `has` reports as false."""


class Exhausted(Exception):
    """A limit is passed. Nothing passes over this."""


@attrs.define
class Meter:
    """It counts and reads no clock, so an expression ends alike on every machine."""

    _left: float = MAX_WORK

    def spend(self, steps: float) -> None:
        """Pay for work before it is done."""
        self._left -= steps
        if self._left < 0:
            raise Exhausted(
                f"It takes more than {MAX_WORK:,} steps, or makes more than "
                f"{MAX_WORK / PER_CHARACTER_MADE:,.0f} characters. Do this in a script."
            )


def select(value: Any, key: str | float) -> Any:
    """Read `value.key`."""
    if not isinstance(value, dict):
        fault = Missing if value is None else Unworkable
        raise fault(f"There is no key {key!r:.80} in {describe(value)}.")
    if key not in value:
        keys = ", ".join(map(str, [*value][:50]))[:300]
        there = f"The keys are {keys}." if value else "The object is empty."
        raise Missing(f"There is no key {key!r:.80}. {there}")
    return value[key]


def variable(variables: Any, name: str) -> Any:
    """Read a name."""
    if name not in variables:
        raise Unworkable(f"There is no variable {name}.")
    return variables[name]


def describe(value: Any) -> str:
    """Name the kind of a value."""
    kinds = (
        (bool, "a boolean"), (int | float, "a number"), (str, "a text"), (list, "a list"),
        (dict, "an object"), (datetime, "a timestamp"), (timedelta, "a duration"),
    )  # fmt: skip
    return next((name for kind, name in kinds if isinstance(value, kind)), "null")


def export(value: Any, meter: Meter, depth: int = 0) -> Any:
    """Copy a value as JSON. A part that is in it many times is paid for each time."""
    if depth > MAX_NESTING:
        raise Exhausted(f"Its value nests more than {MAX_NESTING} deep.")
    meter.spend(PER_ITEM + (len(value) * PER_CHARACTER_MADE if isinstance(value, str) else 0))
    if isinstance(value, dict):
        made = {str(export(k, meter)): export(each, meter, depth + 1) for k, each in value.items()}
        if len(made) < len(value):
            raise Unworkable("Two of its keys are the same once they are text.")
        return made
    if isinstance(value, list):
        return [export(each, meter, depth + 1) for each in value]
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.6f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, float) and not math.isfinite(value):
        raise Unworkable(f"JSON has no number {value}.")
    return value


def as_text(value: Any) -> str:
    """Text stays as it is, and all else is written as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
