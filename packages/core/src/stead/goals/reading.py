"""A spec that a person wrote, as a file or as data."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stead.code.steps.nodes import Faults, Unreadable, compose, line_of, node_at, value_of
from stead.goals.faults import MAX_SAID, examine, word
from stead.goals.spec import MAX_SPEC, GoalSpec, as_document
from stead.home import StrPath
from stead.limits import check_arguments
from stead.workspace import disk
from stead.workspace.decoding import decode_text, with_line_ends
from stead_sdk import InvalidInput

Given = GoalSpec | Mapping[str, Any] | StrPath


def read_spec(given: Given, *, has_workspace: bool) -> GoalSpec:
    """Return a sound spec, or raise `invalid_spec` with its faults."""
    if not isinstance(given, GoalSpec | Mapping):
        return _from_file(given, has_workspace)
    document = as_document(given) if isinstance(given, GoalSpec) else given
    found = examine(check_arguments(document, "The spec"), has_workspace=has_workspace)
    if isinstance(found, list):
        raise _invalid("The spec", [*map(word, found)])
    return found


def _from_file(path: StrPath, has_workspace: bool) -> GoalSpec:
    name, unfit = str(path)[:200], Faults()
    try:
        data = disk.read_bytes(Path(path).expanduser().resolve(), 4 * MAX_SPEC)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        next_step = "Give the path of a YAML or JSON file."
        message = f"The spec {name!r} cannot be read: {cause}."
        raise InvalidInput(message, code="invalid_spec", next_step=next_step) from error
    if (text := decode_text(data)) is None:
        raise _invalid(name, ["It is not text."])
    try:
        root = compose(with_line_ends(text), is_json=name.lower().endswith(".json"))
    except Unreadable as error:
        raise _invalid(name, [f"line {error.line}: {error.message}"]) from error
    document = value_of(root, unfit)
    if unfit.found:
        raise _invalid(name, [f"line {number}: {said}" for number, said in unfit.found])
    if isinstance(found := examine(document, has_workspace=has_workspace), list):
        raise _invalid(name, [f"line {line_of(node_at(root, e.place))}: {word(e)}" for e in found])
    return found


def _invalid(name: str, faults: list[str]) -> InvalidInput:
    more = [f"There are {len(faults) - MAX_SAID} more."] * (len(faults) > MAX_SAID)
    message = "\n".join([f"{name} is not valid:", *faults[:MAX_SAID], *more])
    return InvalidInput(message, code="invalid_spec", next_step="Correct it, and give it again.")
