"""How much code may use."""

from typing import Any

import attrs

from stead_sdk import InvalidInput

MAX_OUTPUT = 1_000_000
"""Bytes kept of what one run prints, from its end."""
MAX_RESULT = 30_000_000
"""Bytes of the JSON of one result that code is handed."""
MAX_FILES = 50
MAX_COPIED = 100_000_000


def _within(least: float, most: float, kind: Any = int | float) -> Any:
    def check(_: object, field: "attrs.Attribute[Any]", value: Any) -> None:
        if isinstance(value, bool) or not isinstance(value, kind) or not least <= value <= most:
            raise InvalidInput(f"{field.name} must be from {least:,} to {most:,}, not {value!r}.")

    return attrs.field(validator=check)


@attrs.frozen
class Limits:
    """The arguments of `Code`."""

    seconds: float = _within(0.01, 86_400)
    memory_mb: int = _within(64, 1_000_000, int)
    idle_seconds: float = _within(0.01, 86_400)
    kernels: int = _within(1, 1000, int)
