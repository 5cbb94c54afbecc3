"""Reading `--budget`."""

from collections.abc import Sequence

from stead import Budget, InvalidInput

_UNITS = {"steps": int, "tokens": int, "cost": float, "seconds": float}


def read_budget(given: Sequence[str] | None, flag: str = "--budget") -> Budget | None:
    """Make a budget of words such as `cost=2,steps=50`, or None of no words."""
    limits: dict[str, float] = {}
    for part in (each.strip() for word in given or () for each in word.split(",")):
        name, _, amount = (each.strip() for each in part.partition("="))
        if name in limits:
            raise _bad(f"{flag} gives {name} twice.", flag)
        try:
            limits[name] = _UNITS[name](amount)
        except (KeyError, ValueError):
            raise _bad(f"{flag} cannot use {part[:100]!r}.", flag) from None
    return Budget(**limits) if limits else None


def _bad(message: str, flag: str) -> InvalidInput:
    next_step = (
        "Give steps, tokens, cost (US dollars) or seconds, each a number with no separators, "
        f"as in {flag} cost=0.5,tokens=200000."
    )
    return InvalidInput(message, code="usage", next_step=next_step)
