"""What a row is, how many there may be, and how a fault in one is reported."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

from stead.graphs.definition import MAX_ITEMS
from stead_sdk import InvalidInput
from stead_sdk.data import Json


class Row(NamedTuple):
    """One input, and the line of the file on which it starts."""

    line: int
    values: Json


def fault(line: int, message: str, next_step: str) -> InvalidInput:
    """Make the error for a line. Its message goes on from `Line 3`."""
    return InvalidInput(f"Line {line} {message}", code="invalid_batch", next_step=next_step)


def bounded(rows: Iterable[Row]) -> list[Row]:
    """Read no further than the limit."""
    if len(found := [*islice(rows, MAX_ITEMS + 1)]) > MAX_ITEMS:
        message = f"The file has more than {MAX_ITEMS:,} rows, which is the limit."
        raise InvalidInput(message, code="too_large", next_step="Split it into several files.")
    return found
