"""CEL's operators.

Those of cel-python refuse `1 == 1.0` and `0 != null`, which JSON brings all the time, and let
Python's `"a" * 9` and `"%s" % x` through.
"""

import operator
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from celpy.celtypes import IntType

from stead.graphs.cel.values import (
    PER_CHARACTER_MADE,
    PER_CHARACTER_READ,
    PER_ITEM,
    Meter,
    Missing,
    Unworkable,
    describe,
    select,
)

_ARITHMETIC: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_KEYS = (str, int, float)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OF_TIME = (
    (datetime, "+", timedelta), (timedelta, "+", datetime), (timedelta, "+", timedelta),
    (datetime, "-", datetime), (datetime, "-", timedelta), (timedelta, "-", timedelta),
)  # fmt: skip


def truth(value: Any) -> bool:
    """Accept only true or false."""
    if not isinstance(value, bool):
        raise Unworkable(f"It needs true or false, and has {describe(value)}.")
    return value


def equal(meter: Meter, left: Any, right: Any) -> bool:
    """Values of different kinds are unequal, and numbers are of one kind."""
    meter.spend(PER_ITEM + (len(left) * PER_CHARACTER_READ if isinstance(left, str) else 0))
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(partial(equal, meter), left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        meter.spend(len(left) * PER_ITEM)
        return left.keys() == right.keys() and all(equal(meter, left[k], right[k]) for k in left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def member(meter: Meter, item: Any, among: Any) -> bool:
    """`item in among`."""
    if isinstance(among, dict):
        return type(item) in _KEYS and item in among
    if not isinstance(among, list):
        hint = " For a text, use contains()." if isinstance(among, str) else ""
        raise Unworkable(f"`in` needs a list or an object, not {describe(among)}.{hint}")
    return any(equal(meter, item, each) for each in among)


def _compare(sign: str, meter: Meter, left: Any, right: Any) -> bool:
    if describe(left) != describe(right) or isinstance(left, list | dict | None):
        raise _mismatch(sign, left, right)
    meter.spend(len(left) * PER_CHARACTER_READ if isinstance(left, str) else 0)
    return bool(_ORDER[sign](left, right))


def _calculate(sign: str, meter: Meter, left: Any, right: Any) -> Any:
    work, kinds = _ARITHMETIC[sign], {type(left), type(right)}
    try:
        if kinds == {int}:
            return int(work(IntType(left), IntType(right)))
        if kinds <= {int, float} and sign != "%":
            return work(left, right)
        if sign == "+" and kinds in ({str}, {list}):
            price = PER_ITEM if kinds == {list} else PER_CHARACTER_MADE
            meter.spend((len(left) + len(right)) * price)
            return left + right
        if (type(left), sign, type(right)) in _OF_TIME:
            return work(left, right)
    except ZeroDivisionError:
        raise Unworkable("It divides by zero.") from None
    except (ValueError, OverflowError):
        raise Unworkable(f"{sign} overflows. Whole numbers have 64 bits.") from None
    raise _mismatch(sign, left, right)


def _negate(meter: Meter, value: Any) -> Any:
    if type(value) not in (int, float, timedelta):
        raise Unworkable(f"- cannot take {describe(value)}.")
    return _calculate("-", meter, 0, value) if type(value) is int else -value


def _index(meter: Meter, value: Any, key: Any) -> Any:
    if isinstance(value, dict | None) and type(key) in _KEYS:
        return select(value, key)
    whole = type(key) is int or (isinstance(key, float) and key.is_integer())
    if not (isinstance(value, list) and whole):
        raise _mismatch("[ ]", value, key)
    if not 0 <= key < len(value):
        raise Missing(f"There is no item {key} in a list of {len(value):,}. The first is 0.")
    return value[int(key)]


def _mismatch(sign: str, left: Any, right: Any) -> Unworkable:
    texts = [isinstance(each, str) for each in (left, right)]
    hint = " Convert with string(), int() or double()." if sum(texts) == 1 else ""
    return Unworkable(f"{sign} cannot take {describe(left)} and {describe(right)}.{hint}")


OPERATORS: dict[str, Callable[..., Any]] = {
    **{f"_{sign}_": partial(_calculate, sign) for sign in _ARITHMETIC},
    **{f"_{sign}_": partial(_compare, sign) for sign in _ORDER},
    "_==_": equal,
    "_!=_": lambda meter, left, right: not equal(meter, left, right),
    "_in_": member,
    "_[_]": _index,
    "!_": lambda meter, value: not truth(value),
    "-_": _negate,
}
