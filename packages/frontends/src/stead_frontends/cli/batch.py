"""`batch`."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.text import Text

from stead import Budget, Conflict, InvalidInput, Runtime
from stead.batches import Batch, RowResult
from stead.batches.results import check_destination
from stead.graphs.orders import Order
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


def run(screen: Screen, asked: Asked) -> Exit:
    """Start or resume a batch, and write its results however far it gets."""
    budget, row_budget = read_budget(asked.budget), read_budget(asked.row_budget, "--row-budget")
    with _opened(screen, asked) as (runtime, workflow):
        batch = _read(runtime, asked, workflow)
        out, known = _destination(screen, batch, asked), batch.id
        run_id = batch.start(
            parallel=asked.parallel,
            retries=asked.retries,
            budget=budget,
            row_budget=row_budget,
            again=asked.again,
        )
        if run_id == known:
            _take_up(screen, runtime, run_id, budget, retry=asked.retry)
        try:
            ended = see_through(screen, runtime, run_id, lines=batch.lines)
        finally:
            results = batch.write(out)
    counts = Counter(each.status for each in results)
    summary = {"run": run_id, "status": ended.status, "out": str(out), "rows": len(results)}
    summary |= {"counts": counts, "usage": ended.usage, "pending": ended.pending}
    screen.result(summary, _summary(screen, ended.status, results, out))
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
    names = asked.tools and [*filter(None, map(str.strip, asked.tools.split(",")))]
    return Batch(
        runtime,
        resolved(asked.file),
        asked.prompt,
        tools=None if names is None else [] if names == ["none"] else [*names],
        model=asked.model,
        schema=None if asked.schema is None else _read_schema(asked.schema),
        delimiter="\t" if asked.delimiter in ("tab", "\\t") else asked.delimiter,
        _workflow=workflow,
    )


def _destination(screen: Screen, batch: Batch, asked: Asked) -> Path:
    """A batch replaces its own results unasked, and a new one asks before it replaces any."""
    kind = "csv" if batch.file.suffix.lower() in (".csv", ".tsv") else "jsonl"
    beside = batch.file.with_name(f"{batch.file.stem}.results.{kind}")
    check_destination(out := resolved(str(beside) if asked.out is None else asked.out), batch.file)
    if batch.id is None and out.exists():
        question = f"This is a new batch, with another file or task than before. Replace {out}?"
        if not screen.confirm(question):
            raise declined("Nothing was started. --out names another file for the results.")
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
        screen.note("This batch has already run, so no row runs now. --again starts over.")
    else:
        runtime.runs.pause(run_id, False)
        screen.note("Resuming." + " --retry applies once no row is left." * retry)
    if budget and dict(budget) != dict(known.budget or {}):
        screen.note("The batch keeps its budget. Only --retry gives it another.")


def _summary(screen: Screen, status: str, results: list[RowResult], out: Path) -> Iterator[Text]:
    failed = [(each.line, each.error) for each in results if each.status == "failed" and each.error]
    for number, error in failed[:MAX_FAILURES]:
        yield line((f"Line {number} failed", "red"), (f" [{error.code}]", "dim"))
        yield from cards.prose(f"{brief(error.message)}\n{error.next_step}", screen.width())
    counts = Counter(each.status for each in results).most_common()
    tally = ", ".join(f"{number:,} {word}" for word, number in counts)
    yield line(
        (f"{count(len(results), 'row')}: {tally}.", "bold"), " Results: ", (str(out), "cyan")
    )
    if status in ("failed", "cancelled"):
        yield line("To try again what did not complete, repeat the command with --retry.")
    elif status != "completed":
        yield line("To carry on, repeat the command.")


def _read_schema(given: str) -> Any:
    text: str | None = given
    if not given.lstrip().startswith("{"):
        with resolved(given).open("rb") as file:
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
