"""`batch`."""

from typing import Annotated

import attrs
from typer import Argument, Context, Option, Typer

from stead_frontends.cli.grammar.parts import add_commands, perform
from stead_frontends.cli.options import Exit


@attrs.frozen(kw_only=True)
class Asked:
    """The command's words, as they were given."""

    file: str
    prompt: str | None
    workflow: str | None
    out: str | None
    tools: str | None
    model: str | None
    schema: str | None
    parallel: int
    retries: int
    budget: list[str] | None
    row_budget: list[str] | None
    workspace: str | None
    delimiter: str | None
    retry: bool
    again: bool


def _text(metavar: str, about: str) -> object:
    return Option(metavar=metavar, help=about)


def _batch(
    context: Context,
    file: Annotated[str, Argument(metavar="FILE", help="JSONL, or CSV with a header.")],
    prompt: Annotated[
        str | None, _text("TEXT", "With {{column}} for a value. The default is the prompt column.")
    ] = None,
    workflow: Annotated[str | None, _text("NAME", "Run this with each row as its input.")] = None,
    out: Annotated[str | None, _text("FILE", "Where results go: a .jsonl or .csv file.")] = None,
    tools: Annotated[str | None, _text("A,B", "Only these tools, or none.")] = None,
    model: Annotated[str | None, _text("PROVIDER:NAME", "The model.")] = None,
    schema: Annotated[str | None, _text("JSON|FILE", "The JSON Schema of each answer.")] = None,
    parallel: Annotated[int, _text("N", "Rows at work at once, at most 64.")] = 4,
    retries: Annotated[int, _text("N", "Further attempts for a row that fails.")] = 0,
    budget: Annotated[list[str] | None, _text("LIMIT=N", "For all rows, as in cost=2.")] = None,
    row_budget: Annotated[list[str] | None, _text("LIMIT=N", "For each, as in steps=5.")] = None,
    workspace: Annotated[str | None, _text("DIR", "The folder, if not the current one.")] = None,
    delimiter: Annotated[str | None, _text("CHAR", "That of a CSV file, or tab.")] = None,
    retry: Annotated[bool, Option("--retry", help="Try the failed rows again.")] = False,
    again: Annotated[bool, Option("--again", help="Start over, with every row.")] = False,
) -> Exit:
    """Do a task for each row of a file. The same command again resumes it."""
    if workflow is not None and {prompt, schema, workspace} != {None}:
        context.fail(
            "A workflow has its own task and folder: no --prompt, --schema or --workspace."
        )
    if retry and again:
        context.fail("--retry and --again exclude each other.")
    given = locals()
    asked = Asked(**{name: given[name] for name in attrs.fields_dict(Asked)})
    return perform(context, "batch.run", asked)


def register(app: Typer) -> None:
    """Add the command."""
    add_commands(app, _batch)
