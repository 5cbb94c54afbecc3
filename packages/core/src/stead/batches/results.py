"""What came of each row, and the file that says so."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stead.batches.rows import Row
from stead.graphs.expressions import as_text
from stead.graphs.spending import NOTHING
from stead.graphs.views import NodeStatus, Run, RunNode
from stead.ids import new_id
from stead.models.chain import Failure
from stead.models.messages import Usage
from stead.store.blobs import DRAFT, write_durably
from stead_sdk import InvalidInput
from stead_sdk.data import Data, Json

MAP = "row"
_WAITS = ("needs_review", "needs_approval", "needs_input")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")


class RowResult(Data):
    """How far one row has got."""

    line: int
    """Where it starts in the file."""
    status: NodeStatus
    output: Any = None
    """None until it has completed."""
    error: Failure | None = None
    usage: Usage = NOTHING
    run: str
    session: str | None = None
    """The name of the session that holds what a prompt did."""
    input: Json


def results_of(run: Run, rows: Sequence[Row]) -> list[RowResult]:
    """One for each row, in order, even if the run has not begun."""
    families = defaultdict[int, list[RunNode]](list)
    for node in run.nodes:
        if node.parent is not None:
            families[int(node.id.split(".")[1])].append(node)
    unbegun: NodeStatus = "cancelled" if run.ended else "queued"
    return [
        _result(run, row, families[at])
        if at in families
        else RowResult(line=row.line, status=unbegun, run=run.id, input=row.values)
        for at, row in enumerate(rows)
    ]


def _result(run: Run, row: Row, family: list[RunNode]) -> RowResult:
    own = family[0]
    waits = (each.status for each in family if each.status in _WAITS)
    return RowResult(
        line=row.line,
        status=next(waits, "queued" if own.status == "pending" else own.status),
        output=own.output,
        error=None if own.status == "completed" else own.error,
        usage=sum((each.usage for each in family), NOTHING),
        run=run.id,
        session=own.session,
        input=row.values,
    )


def check_destination(path: Path, source: Path) -> None:
    """Refuse a place where results cannot go."""
    if path == source or (path.exists() and source.exists() and path.samefile(source)):
        cause = "it is the input"
    elif path.suffix.lower() not in (".jsonl", ".csv"):
        cause = "its name must end in .jsonl or .csv"
    elif not path.parent.is_dir():
        cause = "its folder does not exist"
    elif path.exists() and not path.is_file():
        cause = "it is not a regular file"
    elif not _takes_files(path.parent):
        cause = "no file can be made in its folder"
    else:
        return
    message = f"The results cannot go to {path}: {cause}."
    raise InvalidInput(message, code="invalid_path", next_step="Choose another file for them.")


def _takes_files(folder: Path) -> bool:
    try:
        (probe := folder / new_id(DRAFT)).touch(exist_ok=False)
    except OSError:
        return False
    probe.unlink()
    return True


def holds_results(path: Path, run: str) -> bool:
    """Whether a file names a run in its first row, however long that is."""
    with path.open("rb") as file:
        return f'"{run}"'.encode() in file.read(16 << 20)


def save(path: Path, results: Sequence[RowResult]) -> None:
    """Replace the file whole, or not at all."""
    if path.suffix.lower() == ".csv":
        # With the mark, Excel does not take UTF-8 for a code page.
        write_durably(path, _table(results).encode("utf-8-sig"))
    else:
        lines = (json.dumps(each.model_dump(mode="json"), ensure_ascii=False) for each in results)
        text = "".join(f"{each}\n" for each in lines)
        # Some readers end a line at these too.
        text = re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
        write_durably(path, text.encode())


def _table(results: Sequence[RowResult]) -> str:
    names = [*dict.fromkeys(name for each in results for name in each.input)]
    own = ["line", "status", "output", "error", "input_tokens", "output_tokens", "cost"]
    writer = csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL)
    writer.writerow([*own, "run", "session", *(f"input.{name}" for name in names)])
    for each in results:
        error, used = each.error and f"{each.error.message} [{each.error.code}]", each.usage
        cells = [each.line, each.status, each.output, error, used.input_tokens, used.output_tokens]
        cells += [used.cost, each.run, each.session, *map(each.input.get, names)]
        writer.writerow(map(_cell, cells))
    return text.getvalue()


def _cell(value: Any) -> str:
    """A spreadsheet must not run it."""
    text = "" if value is None else as_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text
