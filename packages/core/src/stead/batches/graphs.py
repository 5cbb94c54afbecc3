"""From a workflow's order to a node that runs it for one row, and to each row's input."""

import json
import logging
from collections.abc import Sequence
from typing import Any

import attrs

from stead.batches.results import MAP
from stead.batches.rows import Row, fault
from stead.graphs.decide import size
from stead.graphs.definition import MAX_TASKS, Graph, Node
from stead.graphs.orders import Order
from stead.sessions.schemas import find_mismatch
from stead_sdk import InvalidInput
from stead_sdk.data import Json

log = logging.getLogger("stead")


def compile_workflow(order: Order, rows: Sequence[Row], *, typed: bool) -> tuple[Order, list[Json]]:
    """The order's own input holds the defaults. Rows that are not `typed` have only text."""
    pinned = {"input": "${{ item.row }}", "source": order.source, "revision": order.revision}
    node = Node(id=MAP, do=order.graph.model_copy(update=pinned))
    if len(rows) > (most := (MAX_TASKS - 2) // size(node)):
        message = f"A batch of this workflow has at most {most:,} rows, and the file {len(rows):,}."
        raise InvalidInput(message, code="too_large", next_step="Split it into several files.")
    schema = order.graph.input_schema or {}
    fields, items = schema.get("properties", {}), list[Json]()
    spare = [*dict.fromkeys(name for row in rows for name in row.values if name not in fields)]
    if spare and fields and not schema.get("additionalProperties"):
        log.warning("The workflow's input has no %s, so it is left out.", ", ".join(spare)[:300])
    else:
        spare = []
    for row in rows:
        values = {name: value for name, value in row.values.items() if name not in spare}
        given = order.input | (values if typed else _typed(values, fields))
        if mismatch := schema and find_mismatch(given, schema):
            next_step = "Correct the row. Write a number as 1234.5, and a list as JSON."
            raise fault(row.line, f"does not fit the workflow's input: {mismatch}.", next_step)
        items.append({"row": given})
    return attrs.evolve(order, graph=Graph(nodes=(node,))), items


def _typed(cells: Json, fields: Json) -> Json:
    values: Json = {}
    for name, cell in cells.items():
        field = fields[name] if isinstance(fields.get(name), dict) else {}
        kinds = field.get("type", "string")
        if "string" in kinds:
            values[name] = cell
        elif cell.strip():
            values[name] = _parsed(cell, boolean="boolean" in kinds)
    return values


def _parsed(cell: str, *, boolean: bool) -> Any:
    """What is not JSON stays text, for the schema to refuse. Spreadsheets write TRUE."""
    try:
        return json.loads(cell.lower() if boolean else cell, parse_constant=str)
    except (ValueError, RecursionError):
        return cell
