"""`${{ steps.ID.key }}`: an earlier step's result, used as a value."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from stead_sdk import InvalidInput

Place = tuple[str | int, ...]

ID = r"[^\W\d][\w-]{0,63}"
FORM = "${{ steps.ID }} or ${{ steps.ID.key.0 }}"
_REFERENCE = rf"\$\{{\{{ *steps\.({ID})((?:\.[\w-]{{1,200}}){{0,20}}) *\}}\}}"
_MARK = re.compile(rf"\$\$\{{\{{|{_REFERENCE}|\$\{{\{{")


def is_whole(value: object) -> bool:
    """Whether a value is just one reference, and so takes on the type of what that refers to."""
    return isinstance(value, str) and re.fullmatch(_REFERENCE, value) is not None


def mentions_step(text: str) -> bool:
    """Whether some code or a command seems to expect a reference to be filled in."""
    return re.search(r"\$\{\{ *steps\.", text) is not None


def references(value: Any, place: Place = ()) -> Iterator[tuple[Place, str | None]]:
    """Yield the place and the step of each reference, with None for one that is malformed."""
    if isinstance(value, str):
        yield from ((place, mark[1]) for mark in _MARK.finditer(value) if mark[0] != "$${{")
    elif isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from references(each, (*place, key))


def fill(value: Any, results: Mapping[str, Any]) -> Any:
    """Put results in place of references. What is put in is never searched for more."""
    if isinstance(value, dict):
        return {key: fill(each, results) for key, each in value.items()}
    if isinstance(value, list):
        return [fill(each, results) for each in value]
    if not isinstance(value, str):
        return value
    if whole := re.fullmatch(_REFERENCE, value):
        return _look_up(whole, results)
    return _MARK.sub(lambda mark: as_text(_look_up(mark, results)) if mark[1] else "${{", value)


def as_text(value: Any) -> str:
    """Text stays as it is, and all else is written as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _look_up(mark: re.Match[str], results: Mapping[str, Any]) -> Any:
    if mark[1] not in results:
        message = f"{mark[0]} leads nowhere: that step was interrupted, and its result was lost."
        raise InvalidInput(message, code="bad_reference")
    value = results[mark[1]]
    for key in mark[2].split(".")[1:]:
        if isinstance(value, dict) and key in value:
            value = value[key]
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            raise InvalidInput(
                f"{mark[0]} leads nowhere: there is no {key!r} in {_describe(value)}.",
                code="bad_reference",
            )
    return value


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        return f"an object with the keys {', '.join(value)[:300] or '(none)'}"
    if isinstance(value, list):
        return f"a list of {len(value):,}"
    return "a text" if isinstance(value, str) else json.dumps(value)
