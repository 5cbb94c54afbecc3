"""Reading a model's draft. A slip with only one meaning is put right, since asking again costs."""

import json
import re
from typing import Any

from stead.goals.compiling import RESERVED

MAX_STARTS = 100

_START = re.compile(r'\{\s*"')


def read_answer(text: str) -> Any:
    """Return the last plan in an answer, whatever is said around it, or raise `ValueError`."""
    found, fault, at = list[Any](), None, 0
    for _ in range(MAX_STARTS):
        if (start := _START.search(text, at)) is None:
            break
        try:
            value, at = json.JSONDecoder().raw_decode(text, start.start())
            found.append(value)
        except (ValueError, RecursionError) as error:
            fault, at = fault or error, getattr(error, "pos", len(text))
    if plans := [each for each in found if "tasks" in each]:
        return _tidied(plans[-1])
    if fault or not found:
        raise ValueError(fault or "it holds no object")
    return found[-1]


def _tidied(plan: Any) -> Any:
    plan = _given(plan)
    if isinstance(tasks := plan.get("tasks"), list):
        plan["tasks"] = [_task(_given(each)) for each in tasks]
    return plan


def _task(task: Any) -> Any:
    if isinstance(task, dict) and "id" in task:
        task["id"], needs = _id(task["id"]), task.get("needs", [])
        task["needs"] = [*map(_id, needs if isinstance(needs, list) else [needs])]
    return task


def _given(fields: Any) -> Any:
    return (
        {k: v for k, v in fields.items() if v is not None} if isinstance(fields, dict) else fields
    )


def _id(given: Any) -> Any:
    if type(given) not in (str, int):
        return given
    name = re.sub(r"[-. ]", "_", str(given))
    return f"task_{name}" if name[:1].isdigit() or name in RESERVED else name
