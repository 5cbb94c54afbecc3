"""CEL expressions, and templates that hold them as `${{ ... }}`."""

import json
import re
from collections.abc import Mapping
from typing import Any

from stead_sdk import InvalidInput

Reference = tuple[str, str | None]
"""A variable, and the key of it that is read if that is known."""

_MARK = re.compile(r"\$\$\{\{|\$\{\{(.*?)\}\}", re.DOTALL)
_READ = re.compile(r"(?<![\w.])([A-Za-z_]\w*)(?:\.([A-Za-z_]\w*))?")
_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")


def quote(value: Any) -> Any:
    """Make the template that gives a value as it is."""
    if isinstance(value, dict):
        return {key: quote(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [quote(each) for each in value]
    return value.replace("${{", "$${{") if isinstance(value, str) else value


def expressions_in(template: Any) -> list[str]:
    """List the expressions of a template."""
    if isinstance(template, dict | list):
        inner = template.values() if isinstance(template, dict) else template
        return [found for each in inner for found in expressions_in(each)]
    marks = _MARK.finditer(template) if isinstance(template, str) else ()
    return [mark[1].strip() for mark in marks if mark[1] is not None]


def references(expression: str) -> set[Reference]:
    """Find what an expression reads, or raise `bad_expression`."""
    return {(found[1], found[2]) for found in _READ.finditer(expression)}


def evaluate(expression: str, variables: Mapping[str, Any]) -> Any:
    """Work an expression out as plain JSON, or raise `bad_expression`."""
    try:
        if _PATH.fullmatch(expression) and expression not in ("true", "false", "null"):
            value: Any = variables
            for key in expression.split("."):
                value = value[key]
            return value
        import celpy
        from celpy.adapter import CELJSONEncoder, json_to_cel

        cel = celpy.Environment()
        given = {name: json_to_cel(each) for name, each in variables.items()}
        result = cel.program(cel.compile(expression)).evaluate(given)
        return json.loads(json.dumps(result, cls=CELJSONEncoder))
    except Exception as error:
        message = f"{expression} cannot be worked out: {error!r:.200}."
        raise InvalidInput(message, code="bad_expression") from error


def fill(template: Any, variables: Mapping[str, Any]) -> Any:
    """Fill a template in. What is put in is never searched for more.

    A text that is just one expression takes on the type of its value.
    """
    if isinstance(template, dict):
        return {key: fill(each, variables) for key, each in template.items()}
    if isinstance(template, list):
        return [fill(each, variables) for each in template]
    if not isinstance(template, str):
        return template
    if (mark := _MARK.match(template)) and mark[1] is not None and mark[0] == template:
        return evaluate(mark[1].strip(), variables)
    return _MARK.sub(
        lambda m: "${{" if m[1] is None else as_text(evaluate(m[1].strip(), variables)), template
    )


def as_text(value: Any) -> str:
    """Text stays as it is, and all else is written as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
