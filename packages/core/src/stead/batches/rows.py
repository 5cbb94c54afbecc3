"""What a row is, how many there may be, and how a run knows its own again."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stead.graphs.definition import MAX_ITEMS
from stead.graphs.views import Run
from stead.sessions.intake import fingerprint
from stead_sdk import Conflict, InvalidInput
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


def marked(items: Sequence[Json], rows: Sequence[Row]) -> list[Json]:
    """A run keeps what its task uses of each row, the row's line, and a sum of all of it."""
    return [e | {"line": row.line, "sum": _sum(row)} for e, row in zip(items, rows, strict=True)]


def refuse_changed(run: Run, file: Path, rows: Sequence[Row]) -> None:
    """Accept only the rows that a run started on, however they are saved now."""
    now, then = [*map(_sum, rows)], [each["sum"] for each in run.input["rows"]]
    if now != then:
        line = next((row.line for row, a, b in zip(rows, now, then, strict=False) if a != b), None)
        how = f"first at line {line}" if line else f"when it had {len(then):,} rows"
        raise Conflict(
            f"{file} has changed since {run.id} started on it, {how}.",
            code="batch_changed",
            next_step=f"`stead batch {run.id}` goes on with the rows as they were, and writes "
            "their results. To do every row anew, pass again=True (--again).",
        )


def _sum(row: Row) -> str:
    return fingerprint(row.values)[:16]
