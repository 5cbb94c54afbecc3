"""`batch`."""

from typing import Annotated, NamedTuple

from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import Label, add_commands, perform
from stead_frontends.cli.options import DataClass, Exit


class Asked(NamedTuple):
    """The command's words, as they were given."""

    file: str
    prompt: str | None
    workflow: str | None
    output: str | None
    tool: list[str] | None
    no_tools: bool
    model: str | None
    schema: str | None
    parallel: int | None
    retries: int | None
    budget: list[str] | None
    row_budget: list[str] | None
    workspace: str | None
    data_class: DataClass | None
    delimiter: str | None
    retry: bool
    again: bool


def _text(metavar: str, about: str) -> object:
    return Option(metavar=metavar, help=about)


def _batch(
    context: Context,
    file: Annotated[
        str, Argument(metavar="FILE|RUN", help="JSONL, or CSV with a header; or a batch's run.")
    ],
    prompt: Annotated[
        str | None, _text("TEXT", "With {{column}} for a value. The default is the prompt column.")
    ] = None,
    workflow: Annotated[str | None, _text("NAME", "Run this with each row as its input.")] = None,
    output: Annotated[str | None, _text("FILE", "For the results: .jsonl or .csv.")] = None,
    tool: Annotated[
        list[str] | None, _text("NAME", "Only this tool; * is a wildcard. May be repeated.")
    ] = None,
    no_tools: Annotated[bool, Option("--no-tools", help="None, for the fewest tokens.")] = False,
    model: Annotated[str | None, _text("PROVIDER:NAME", "The model.")] = None,
    schema: Annotated[str | None, _text("JSON|FILE", "The JSON Schema of each answer.")] = None,
    parallel: Annotated[int | None, _text("N", "Rows at work at once: 4, or up to 64.")] = None,
    retries: Annotated[int | None, _text("N", "Further attempts for a row that fails.")] = None,
    budget: Annotated[list[str] | None, _text("LIMIT=N", "For all rows, as in cost=2.")] = None,
    row_budget: Annotated[list[str] | None, _text("LIMIT=N", "For each, as in steps=5.")] = None,
    workspace: Annotated[str | None, _text("DIR", "The folder, if not the current one.")] = None,
    data_class: Label = None,
    delimiter: Annotated[str | None, _text("CHAR", "That of a CSV file, or tab.")] = None,
    retry: Annotated[bool, Option("--retry", help="Try the failed rows again.")] = False,
    again: Annotated[bool, Option("--again", help="Start over, with every row.")] = False,
) -> Exit:
    """Do a task for each row of a file. The same command again resumes it."""
    if workflow is not None and {prompt, schema, workspace} != {None}:
        context.fail(
            "A workflow has its own task and folder: no --prompt, --schema or --workspace."
        )
    if tool and no_tools:
        context.fail("--tool and --no-tools exclude each other.")
    if retry and again:
        context.fail("--retry and --again exclude each other.")
    given = locals()
    asked = Asked(**{name: given[name] for name in Asked._fields})
    return perform(context, "batch.run", asked)


def register(app: Typer) -> None:
    """Add the command."""
    add_commands(app, _batch)
