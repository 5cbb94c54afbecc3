"""All that is wrong with a spec, said so that a person or a model can put it right."""

import json
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from pydantic import ValidationError

from stead.goals.compiling import RESERVED
from stead.goals.spec import MAX_SPEC, GoalSpec, final_checks
from stead.graphs.checks.formats import find_limit
from stead.graphs.checks.terms import Check, find_fault
from stead.graphs.definition import Graph, Node, Value
from stead.graphs.validation import Fault, Place, find_faults
from stead.sessions.intake import MAX_ATTACHMENTS

MAX_SAID = 10
_WORDING = {
    "extra_forbidden": "There is no such field.",
    "missing": "It is missing.",
    "tuple_type": "It must be a list.",
    "model_type": "It must be a mapping of fields.",
    "too_short": "It needs at least one entry.",
}


def examine(document: Any, *, has_workspace: bool) -> GoalSpec | list[Fault]:
    """Return a sound spec, or else its faults."""
    try:
        spec = GoalSpec.model_validate(document, extra="forbid")
    except ValidationError as error:
        found = error.errors(include_url=False)
        inner = {each["loc"][:n] for each in found for n in range(len(each["loc"]))}
        return [
            Fault(each["loc"], _WORDING.get(each["type"], f"{each['msg']}."))
            for each in found
            if each["loc"] not in inner  # A list is not too short for having a bad entry.
        ]
    if (size := len(json.dumps(spec.model_dump(exclude_defaults=True)))) > MAX_SPEC:
        return [Fault((), f"It has {size:,} characters; the limit is {MAX_SPEC:,}.")]
    return [*_order(spec), *_acceptance(spec, has_workspace)] or spec


def word(fault: Fault) -> str:
    """Put a fault on one line."""
    place = ".".join(str(each)[:60] for each in fault.place)
    return f"{place}: {fault.message}" if place else fault.message


def _order(spec: GoalSpec) -> Iterator[Fault]:
    for number, task in enumerate(spec.tasks):
        if task.id in RESERVED:
            yield Fault(("tasks", number, "id"), f"The id {task.id} is Stead's own. Use another.")
    bare = Graph(nodes=tuple(Node(id=e.id, needs=e.needs, do=Value()) for e in spec.tasks))
    for place, message in find_faults(bare):
        yield Fault(("tasks", *place[1:]), message.replace(" node", " task"))


def _acceptance(spec: GoalSpec, has_workspace: bool) -> Iterator[Fault]:
    for number, path in enumerate(spec.deliverables):
        place: Place = "deliverables", number
        yield from _path(path, place, has_workspace)
        if limit := find_limit(path, text=False, data=False, shown=False):
            yield Fault(place, f"{limit}. Leave it out here, and check it with a command.")
        if any(PureWindowsPath(path).is_relative_to(each) for each in spec.protected):
            yield Fault(place, f"{path[:100]!r} is protected, so no task may write it.")
    for number, path in enumerate(spec.protected):
        yield from _path(path.removesuffix("/"), ("protected", number), has_workspace)
    for number, criterion in enumerate(spec.criteria):
        place = ("criteria", number, "check")
        yield from _check(criterion.proof, place, has_workspace)
        if criterion.proof.kind == "schema" and criterion.proof.path is None:
            yield Fault(place, "A criterion's schema needs the path of a file.")
    yield from _in_sight(final_checks(spec), ("criteria",))
    for number, task in enumerate(spec.tasks):
        if not task.checks:
            yield Fault(("tasks", number), "It has no checks, so it could never be accepted.")
        for index, check in enumerate(task.checks):
            yield from _check(check, ("tasks", number, "checks", index), has_workspace)
        yield from _in_sight(task.checks, ("tasks", number, "checks"))


def _check(check: Check, place: Place, has_workspace: bool) -> Iterator[Fault]:
    if fault := find_fault(check):
        yield Fault(place, fault)
    elif check.path is not None:
        yield from _path(check.path, (*place, "path"), has_workspace)
        uses = {"text": bool(check.contains), "data": check.kind == "schema"}
        if limit := find_limit(check.path, shown=check.kind == "opinion", **uses):
            yield Fault(place, f"{limit}, so this could never pass. Check it with a command.")
    elif check.kind == "command" and not has_workspace:
        yield Fault(place, "The goal has no workspace, so it can run no command.")


def _path(path: str, place: Place, has_workspace: bool) -> Iterator[Fault]:
    parsed = PureWindowsPath(path)  # It knows both kinds of slash.
    if not has_workspace:
        yield Fault(place, "The goal has no workspace, so it can have no files.")
    elif parsed.anchor or ".." in parsed.parts or path.startswith("~/"):
        yield Fault(place, f"{path[:100]!r} must be a relative path inside the workspace.")
    elif "*" in path or path.endswith("/") or not parsed.name.strip():
        folders = place[0] == "protected"
        what = "file or folder" if folders else "file, not a folder or a pattern"
        yield Fault(place, f"{path[:100]!r} must name one {what}.")


def _in_sight(checks: tuple[Check, ...], place: Place) -> Iterator[Fault]:
    files = {each.path for each in checks if each.path}
    limits = [find_limit(each, text=False, data=False, shown=True) for each in sorted(files)]
    limits += [f"A model is shown at most {MAX_ATTACHMENTS - 1} files"] * (
        len(files) >= MAX_ATTACHMENTS
    )
    limit = next(filter(None, limits), None)
    if limit and any(each.kind == "opinion" and not each.path for each in checks):
        yield Fault(place, f"{limit}, so each opinion here needs a path.")
