"""`batch`."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from rich.text import Text

from stead import Budget, Conflict, InvalidInput, Runtime
from stead.batches import Batch, RowResult
from stead.batches.recalling import file_of, rows_of
from stead.batches.results import check_destination, holds_results, results_of, save
from stead.graphs import Run
from stead.graphs.orders import Order
from stead.models.chain import Failure
from stead.profiles.files import MAX_SIZE, decode
from stead_frontends.cli import cards
from stead_frontends.cli.budgets import read_budget
from stead_frontends.cli.faults import declined
from stead_frontends.cli.grammar.batch import Asked
from stead_frontends.cli.opening import open_assistant, resolved
from stead_frontends.cli.options import Exit
from stead_frontends.cli.runs_attending import exit_code, see_through
from stead_frontends.cli.screen import Screen
from stead_frontends.cli.text import brief, count, line

MAX_FAILURES = 5
_FOR_A_RUN = ("file", "output", "budget", "delimiter", "retry")


def run(screen: Screen, asked: Asked) -> Exit:
    """Start or resume a batch, and write its results however far it gets."""
    if re.fullmatch("run_[0-9a-f]+", asked.file) and not resolved(asked.file).exists():
        return _resume(screen, asked)
    budget, row_budget = read_budget(asked.budget), read_budget(asked.row_budget, "--row-budget")
    with _opened(screen, asked) as (runtime, workflow):
        batch = _read(runtime, asked, workflow)
        out = _destination(screen, batch.file, known := batch.id, asked)
        run_id = batch.start(
            parallel=4 if asked.parallel is None else asked.parallel,
            retries=asked.retries or 0,
            budget=budget,
            row_budget=row_budget,
            data_class=asked.data_class,
            again=asked.again,
        )
        if run_id == known:
            _take_up(screen, runtime, run_id, budget, retry=asked.retry)
        return _work(screen, runtime, run_id, out, batch.write)


def _resume(screen: Screen, asked: Asked) -> Exit:
    given = (n for n, value in asked._asdict().items() if value is not None and value is not False)
    if stray := next((name for name in given if name not in _FOR_A_RUN), None):
        message = f"--{stray.replace('_', '-')} needs the file, as a run keeps its own terms."
        raise InvalidInput(message, code="usage", next_step="Leave it out, or name the file.")
    run_id, budget = asked.file, read_budget(asked.budget)
    with open_assistant(screen) as runtime:
        found = runtime.runs.get(run_id)
        rows = rows_of(found, _delimiter(asked))
        out = _destination(screen, file_of(found), run_id, asked, whole=bool(rows[0].values))
        _take_up(screen, runtime, run_id, budget, retry=asked.retry)

        def write(path: Path) -> list[RowResult]:
            save(path, results := results_of(runtime.runs.get(run_id), rows))
            return results

        return _work(screen, runtime, run_id, out, write)


def _work(
    screen: Screen,
    runtime: Runtime,
    run_id: str,
    out: Path,
    write: Callable[[Path], list[RowResult]],
) -> Exit:
    # Before any row too: a place that cannot be written costs nothing, and no old results linger.
    results = write(out)
    if names := ", ".join(results[0].input):
        screen.note(f"{count(len(results), 'row')}, with the fields {brief(names, 200)}.")
    try:
        ended = see_through(screen, runtime, run_id, lines=[each.line for each in results])
    finally:
        results = write(out)
    if ended.data_class == "private":
        screen.note("The results hold private data. Only a policy's label keeps their file so.")
    counts = Counter(each.status for each in results)
    summary = {"run": run_id, "status": ended.status, "output": str(out), "rows": len(results)}
    summary |= {"counts": counts, "usage": ended.usage, "pending": ended.pending}
    screen.result(summary, _summary(screen, ended, results, out))
    return exit_code(ended)


@contextmanager
def _opened(screen: Screen, asked: Asked) -> Iterator[tuple[Runtime, Order | None]]:
    if asked.workflow is None:
        folder = asked.workspace or (None if screen.options.app else ".")
        with open_assistant(screen, workspace=folder) as runtime:
            yield runtime, None
    else:
        from stead_frontends.cli.workflows import opened

        with opened(screen) as (runtime, workflows):
            yield runtime, workflows._order(asked.workflow, None)


def _read(runtime: Runtime, asked: Asked, workflow: Order | None) -> Batch:
    return Batch(
        runtime,
        resolved(asked.file),
        asked.prompt,
        tools=[] if asked.no_tools else asked.tool or None,
        model=asked.model,
        schema=None if asked.schema is None else _read_schema(asked.schema),
        delimiter=_delimiter(asked),
        _workflow=workflow,
    )


def _delimiter(asked: Asked) -> str | None:
    return "\t" if asked.delimiter in ("tab", "\\t") else asked.delimiter


def _destination(
    screen: Screen, file: Path, run_id: str | None, asked: Asked, *, whole: bool = True
) -> Path:
    """A batch replaces its own results unasked, if the new ones are as `whole`, and no others."""
    kind = "csv" if file.suffix.lower() in (".csv", ".tsv") else "jsonl"
    beside = file.with_name(f"{file.stem}.results.{kind}")
    check_destination(out := resolved(str(beside) if asked.output is None else asked.output), file)
    if not (out.exists() and out.stat().st_size):
        return out
    if run_id is None:
        why = "This is a new batch, with another file or task than before."
    elif not holds_results(out, run_id):
        why = "The file for the results holds something else."
    elif not whole:
        why = "The results that are there may have the rows' values."
    else:
        return out
    if not screen.confirm(f"{why} Replace {out}?"):
        raise declined("Nothing was started. --output names another file for the results.")
    return out


def _take_up(
    screen: Screen, runtime: Runtime, run_id: str, budget: Budget | None, *, retry: bool
) -> None:
    known = runtime.runs.get(run_id)
    if retry and known.status in ("failed", "cancelled"):
        try:
            runtime.runs.retry(run_id, budget=budget)
        except Conflict as error:
            if error.code != "outcome_unknown":
                raise
            anyway = screen.command("runs", "retry", run_id, "--even-unknown")
            next_step = f"If it did not happen: `{anyway}`, and then this command again."
            raise Conflict(error.message, code=error.code, next_step=next_step) from None
        return
    if known.ended:
        screen.note(
            "This batch has ended, so no row runs now. --again, with its file, starts over."
        )
    else:
        runtime.runs.pause(run_id, False)
        screen.note("Resuming." + " --retry applies once no row is left." * retry)
    if budget and dict(budget) != dict(known.budget or {}):
        screen.note("The batch keeps its budget. Only --retry gives it another.")


def _summary(screen: Screen, run: Run, results: list[RowResult], out: Path) -> Iterator[Text]:
    failed = [(each.line, each.error) for each in results if each.status == "failed" and each.error]
    alike = defaultdict[Failure, list[int]](list)
    for number, error in failed:
        alike[error].append(number)
    for error, (first, *rest) in islice(alike.items(), MAX_FAILURES):
        more = f" and {len(rest):,} more" * bool(rest)
        yield line((f"Line {first}{more} failed", "red"), (f" [{error.code}]", "dim"))
        yield from cards.prose(f"{brief(error.message)}\n{error.next_step}", screen.width())
    counts = Counter(each.status for each in results).most_common()
    tally = ", ".join(f"{number:,} {word}" for word, number in counts)
    yield line(
        (f"{count(len(results), 'row')}: {tally}.", "bold"), " Results: ", (str(out), "cyan")
    )
    if run.status in ("failed", "cancelled"):
        spent = run.budget and any(error.code == "budget_exhausted" for _, error in failed)
        flags = "--retry" + " and a larger --budget" * bool(spent)
        yield line(f"To try again what did not complete, repeat the command with {flags}.")
    elif run.status != "completed":
        yield line("To carry on, repeat the command.")


def _read_schema(given: str) -> Any:
    text: str | None = given
    if not given.lstrip().startswith("{"):
        with suppress(OSError), resolved(given).open("rb") as file:
            text = decode(file.read(MAX_SIZE))
    try:
        schema = json.loads(text or "")
    except (ValueError, RecursionError):
        schema = None
    if not isinstance(schema, dict):
        raise InvalidInput(
            "--schema is not a JSON object, or a file of at most 1 MiB that holds one.",
            code="usage",
            next_step="""Give a JSON Schema, as in --schema '{"type": "integer"}'.""",
        )
    return schema
