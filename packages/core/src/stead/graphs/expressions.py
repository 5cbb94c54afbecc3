"""CEL expressions, and templates that hold them as `${{ ... }}`."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from typing import Any

from stead.graphs.cel import values
from stead.graphs.cel.values import Exhausted, Meter, Unworkable
from stead.graphs.cel.values import as_text as as_text
from stead_sdk import InvalidInput

MAX_LENGTH = 10_000

Reference = tuple[str, str | None]
"""A variable, and the key of it that is read if that is known."""

_OPENING = re.compile(r"\$?\$\{\{")
_TEXT = "|".join(
    rf"{q * 3}(?:\\[\s\S]|(?!{q * 3})[^\\])*+{q * 3}|(?!{q * 3}){q}(?:\\.|[^\\\n{q}])*+{q}"
    for q in "\"'"
)
_IN_TEMPLATE = re.compile(rf"{_TEXT}|//(?:(?!\}}\}}).)*+|[{{}}\"']")
_ALONE = re.compile(rf"{_TEXT}|//.*+|([\"'])")
_PATH = re.compile(
    r"(?!true|false|null|in\b)[A-Za-z_]\w*(?:\.(?!true|false)[A-Za-z_]\w*){0,20}", re.ASCII
)
_FIELD = re.compile(r"(?<![\w.])nodes\.(\w+)\.(\w++)(?!\s*\()")
_ONLY_A_PATH = re.compile(r"\$\{\{ ?([\w.]{1,200}) ?\}\}", re.ASCII)


def quote(value: Any) -> Any:
    """Make the template that gives a value as it is."""
    if isinstance(value, dict):
        return {key: quote(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [quote(each) for each in value]
    return value.replace("${{", "$${{") if isinstance(value, str) else value


def expressions_in(template: Any) -> list[str]:
    """List the expressions of a template, or raise `bad_expression` if one is not closed."""
    if isinstance(template, dict | list):
        inner = template.values() if isinstance(template, dict) else template
        return [found for each in inner for found in expressions_in(each)]
    return split(template)[1::2] if isinstance(template, str) else []


def sole_expression(template: Any) -> str | None:
    """The expression that a template consists of, if it is only that."""
    pieces = split(template) if isinstance(template, str) else []
    return pieces[1] if pieces[::2] == ["", ""] else None


def as_expression(template: str) -> str:
    """Make the expression that gives what a text gives when it is filled in."""
    if (sole := sole_expression(template)) is not None:
        return enclosed(sole)
    parts = [
        enclosed(each) if number % 2 else json.dumps(each, ensure_ascii=False)
        for number, each in enumerate(split(template))
    ]
    return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}].join()"


def enclosed(expression: str) -> str:
    """Make an expression fit to be a part of another, even if it ends in a comment."""
    if _PATH.fullmatch(expression):
        return expression
    return f"({expression}\n)" if "//" in expression else f"({expression})"


def references(expression: str) -> set[Reference]:
    """Find what an expression reads, or raise `bad_expression`."""
    if len(expression) <= MAX_LENGTH and _PATH.fullmatch(expression):
        name, *keys = expression.split(".", 2)
        return {(name, keys[0] if keys else None)}
    with _explained(expression, "is not valid"):
        _path(expression)  # It refuses what the parser must not be given.
        from stead.graphs.cel.parsing import parse

        return set(parse(expression).references)


def fields_read(expression: str) -> list[tuple[str, str]]:
    """Each id and key that is written out as `nodes.ID.key`."""
    if expression.count(".") < 2:
        return []
    return _FIELD.findall(_ALONE.sub("''", expression))


def last_call(expression: str) -> str | None:
    """The function whose result is that of a valid expression, if there is one."""
    from stead.graphs.cel.parsing import called, parse

    return called(parse(expression).tree)


def evaluate(expression: str, variables: Mapping[str, Any]) -> Any:
    """Work an expression out as plain JSON, or raise `bad_expression`."""
    return _evaluate(expression, variables, Meter())


def fill(template: Any, variables: Mapping[str, Any]) -> Any:
    """Fill a template in. What is put in is never searched for more.

    A text that is just one expression takes on the type of its value.
    """
    return _fill(template, variables, Meter())


def _fill(template: Any, variables: Mapping[str, Any], meter: Meter) -> Any:
    if isinstance(template, dict):
        return {key: _fill(each, variables, meter) for key, each in template.items()}
    if isinstance(template, list):
        return [_fill(each, variables, meter) for each in template]
    if not isinstance(template, str):
        return template
    pieces: list[Any] = split(template)
    pieces[1::2] = [_evaluate(each, variables, meter) for each in pieces[1::2]]
    return pieces[1] if pieces[::2] == ["", ""] else "".join(map(as_text, pieces))


def _evaluate(expression: str, variables: Mapping[str, Any], meter: Meter) -> Any:
    with _explained(expression, "cannot be worked out"):
        if path := _path(expression):
            value = reduce(values.select, path[1:], values.variable(variables, path[0]))
        else:
            from stead.graphs.cel.evaluation import Evaluation
            from stead.graphs.cel.parsing import parse

            tree = parse(expression).tree
            value = Evaluation(tree, variables, meter).visit(tree)
        return values.export(value, meter)


def _path(expression: str) -> list[str] | None:
    """Most expressions are plain paths, which spares most runs a quarter second of imports."""
    if len(expression) > MAX_LENGTH:
        raise Unworkable(f"It has {len(expression):,} characters; the limit is {MAX_LENGTH:,}.")
    if _PATH.fullmatch(expression):
        return expression.split(".")
    if not expression.strip():
        raise Unworkable("It is empty.")
    # cel-python's pattern for a text takes exponential time on one that is not closed.
    if any(token[1] for token in _ALONE.finditer(expression)):
        raise Unworkable("A text in it is not closed.")
    return None


def split(template: str) -> list[str]:
    """Split a text into plain text, an expression, plain text and so on."""
    if "${{" not in template:
        return [template]
    if plain_path := _ONLY_A_PATH.fullmatch(template):  # By far the most usual.
        return ["", plain_path[1], ""]
    pieces: list[str] = []
    plain, at = list[str](), 0
    while mark := _OPENING.search(template, at):
        plain.append(template[at : mark.start()])
        if mark[0] == "$${{":
            plain.append("${{")
            at = mark.end()
        else:
            end = _closing(template, mark.end())
            pieces += ["".join(plain), template[mark.end() : end].strip()]
            plain, at = [], end + 2
    return [*pieces, "".join([*plain, template[at:]])]


def _closing(template: str, start: int) -> int:
    """Braces in a text or of a map do not count."""
    depth, why = 0, f"It is not closed by }}}} within {MAX_LENGTH:,} characters."
    for token in _IN_TEMPLATE.finditer(template, start, start + MAX_LENGTH + 4):
        if token[0] == "}" and depth <= 0 and template.startswith("}}", token.start()):
            return token.start()
        if token[0] in ("'", '"'):
            why = "A text in it is not closed."
            break
        depth += (token[0] == "{") - (token[0] == "}")
    shown = template[start - 3 : start + 200].partition("\n")[0]
    raise _bad(shown, "is not valid", f"{why} For a plain ${{{{, write $${{{{.")


@contextmanager
def _explained(expression: str, verdict: str) -> Iterator[None]:
    try:
        yield
    except (Unworkable, Exhausted) as error:
        raise _bad(expression, verdict, str(error)) from None
    except RecursionError:
        raise _bad(expression, verdict, "It or a value nests too deeply.") from None


def _bad(expression: str, verdict: str, why: str) -> InvalidInput:
    shown = " ".join(expression[:1000].split())
    return InvalidInput(
        f"`{shown if len(shown) <= 120 else shown[:117] + '...'}` {verdict}. {why}",
        code="bad_expression",
        next_step="Correct the expression. has(x.key) tells whether a key is there.",
    )
