"""From a prompt with `{{column}}` in it to a node, and to what that node needs of each row."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from stead.batches.rows import Row, fault
from stead.graphs.definition import Agent
from stead.graphs.expressions import as_text, quote
from stead.limits import check_text
from stead_sdk import InvalidInput
from stead_sdk.data import Json

_FIELD = re.compile(r"\{\{\s*([^{}\"\s](?:[^{}\n]{0,200}[^{}\s])?)\s*\}\}")


def compile_prompt(prompt: str | None, rows: Sequence[Row]) -> tuple[Agent, list[Json]]:
    """Only the columns that the prompt names are kept. With none named, the row is attached."""
    if prompt is None:
        _refuse_title(rows, ["prompt"])
        return Agent(prompt="${{ item.c0 }}"), [{"c0": _own_prompt(row)} for row in rows]
    if not check_text(prompt, "The prompt").strip():
        raise InvalidInput("The prompt is empty.", next_step="Say what to do with each row.")
    pieces = _FIELD.split(prompt)
    if not (fields := [*dict.fromkeys(pieces[1::2])]):
        _refuse_single_braces(prompt, rows[0])
        agent = Agent(prompt=quote(prompt), attach={"row.json": "${{ item.row }}"})
        return agent, [{"row": row.values} for row in rows]
    template = "".join(
        f"${{{{ item.c{fields.index(piece)} }}}}" if at % 2 else _literal(piece)
        for at, piece in enumerate(pieces)
    )
    _refuse_title(rows, fields)
    items = [{f"c{at}": _value(row, name) for at, name in enumerate(fields)} for row in rows]
    return Agent(prompt=template), items


def _literal(text: str) -> str:
    """A dollar just before an expression would escape it, as in `${{price}}`."""
    rest = text.rstrip("$")
    dollars = text[len(rest) :]
    return f"{quote(rest)}${{{{ '{dollars}' }}}}" if dollars else str(quote(text))


def _own_prompt(row: Row) -> str:
    next_step = "Give a prompt (--prompt) such as 'Summarise {{column}}', or add that column."
    if not (text := _value(row, "prompt", next_step)).strip():
        raise fault(row.line, "has an empty prompt.", "Fill it in, or delete the row.")
    return text


def _value(row: Row, name: str, next_step: str = "Correct the prompt, or the row.") -> str:
    """A name that differs only in case will do, if there is just one."""
    values = row.values
    found = [name] if name in values else [e for e in values if e.casefold() == name.casefold()]
    if len(found) != 1:
        near = "".join(f" Did you mean {e!r}?" for e in get_close_matches(name, [*values], 1))
        known = ", ".join(values)[:300] or "none"
        raise fault(row.line, f"has no field {name!r}. It has: {known}.{near}", next_step)
    return "" if (value := values[found[0]]) is None else as_text(value)


def _refuse_title(rows: Sequence[Row], fields: Sequence[str]) -> None:
    """Above one column, a title shows only by the wanted name turning up as a value."""
    wanted = {each.casefold() for each in fields}
    if len(rows[0].values) == 1 and not wanted & {each.casefold() for each in rows[0].values}:
        for row in rows[:10]:
            if wanted & {as_text(each).strip().casefold() for each in row.values.values()}:
                raise fault(row.line, "is the header, but not the first line.", "Delete the title.")


def _refuse_single_braces(prompt: str, row: Row) -> None:
    if name := next((each for each in row.values if f"{{{each}}}" in prompt), None):
        raise InvalidInput(
            f"The prompt has {{{name}}}, which would not be filled in.",
            code="invalid_batch",
            next_step=f"Write {{{{{name}}}}}.",
        )
