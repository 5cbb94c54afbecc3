"""A batch's results from its run alone, for when its task or its file is no longer at hand."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from stead.batches.reading import read_rows
from stead.batches.results import RowResult, check_destination, results_of, save
from stead.batches.rows import Row, refuse_changed
from stead.graphs.views import Run
from stead.home import StrPath, resolve_path
from stead_sdk import Conflict, InvalidInput

if TYPE_CHECKING:
    from stead.runtime.runtime import Runtime

log = logging.getLogger("stead")


def write_results(
    runtime: "Runtime",
    run: str,
    path: StrPath,
    *,
    delimiter: str | None = None,
    owner: str | None = None,
) -> list[RowResult]:
    """Do what `Batch.write` does, given only the id of a batch's run.

    The run does not keep whole rows. If the file no longer has them, each `input` is empty.
    """
    found = runtime.runs.get(run, owner=owner)
    check_destination(target := resolve_path(path, "The results' file"), file_of(found))
    save(target, results := results_of(found, rows_of(found, delimiter)))
    return results


def file_of(run: Run) -> Path:
    """The file that a batch started on."""
    if run.kind != "batch" or run.source is None:
        message = f"{run.id} is a {run.kind}, not a batch."
        raise InvalidInput(message, code="invalid_batch", next_step=f"`stead runs show {run.id}`")
    return Path(run.source.rpartition("#")[0])


def rows_of(run: Run, delimiter: str | None) -> list[Row]:
    """Its rows, or only the lines on which they were."""
    file = file_of(run)
    try:
        refuse_changed(run, file, rows := read_rows(file, delimiter)[0])
    except (Conflict, InvalidInput, OSError) as error:
        cause = error.message if isinstance(error, Conflict | InvalidInput) else f"{error}."
        log.warning("The results have each row's line, but not its values. %s", cause)
        return [Row(each["line"], {}) for each in run.input["rows"]]
    return rows
