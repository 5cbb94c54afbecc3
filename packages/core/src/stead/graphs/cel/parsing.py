"""From the text of an expression to its checked tree, and what that reads."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any, NamedTuple

from celpy.celparser import CELParseError, CELParser
from celpy.evaluation import celstr
from lark import Token, Tree

from stead.graphs.cel.functions import FUNCTIONS
from stead.graphs.cel.values import Unworkable

MAX_DEPTH = 64
"""Of the tree, in which each operator of a chain is two levels."""
MACROS = {"map": (2, 3), "filter": (2,), "all": (2,), "exists": (2,), "exists_one": (2,)}
"""Each with the numbers of arguments that it takes."""

Reference = tuple[str, str | None]

_CHAINS = (
    "expr", "conditionalor", "conditionaland", "relation", "addition", "multiplication", "unary",
    "member",
)  # fmt: skip
_INSTEAD = {"\n": "\\n", "\\X": "\\x"}
"""cel-python drops line ends, and does not know the capital."""
_UNHANDLED = re.compile(r"\\X(?=[0-9a-fA-F]{2})|\\[^X\n]|\n")
_MEANT = {"len": "size", "length": "size", "str": "string", "float": "double", "strip": "trim"}
_OPERATORS = {"and": "&&", "or": "||", "=": "==", "&": "&&", "|": "||", "not": "!( )"}


class Program(NamedTuple):
    """An expression that is fit to be worked out."""

    tree: Tree[Token]
    references: frozenset[Reference]


@lru_cache(maxsize=1024)
def parse(text: str) -> Program:
    """Raise `Unworkable` for all that can be known without values.

    A cel-python `Environment` is never made, since that sets the process's recursion limit.
    """
    try:
        tree = _shorten(CELParser().parse(text), 0)
    except CELParseError as error:
        raise Unworkable(_explain(error)) from None
    return Program(tree, frozenset(_reads(tree, frozenset())))


def name_of(tree: Any) -> str | None:
    """The name that a tree consists of, if it is only that."""
    bare = tree.data == "primary" and tree.children[0].data == "ident"
    return str(tree.children[0].children[0]) if bare else None


def called(tree: Any) -> str | None:
    """The function that a tree is a call of, if it is only that."""
    if tree.data == "primary" and tree.children[0].data == "ident_arg":
        return str(tree.children[0].children[0])
    return str(tree.children[1]) if tree.data == "member_dot_arg" else None


def _explain(error: CELParseError) -> str:
    cause = error.__context__
    token = getattr(cause, "token", None)
    if token is not None and token.type == "$END":
        return "It ends too early."
    found = str(token or getattr(cause, "char", "?"))
    hint = f" Write {_OPERATORS[found]}." if found in _OPERATORS else ""
    hint = " Inside an expression, leave ${{ }} out." if found == "$" else hint
    return f"{found!r:.40} is out of place, at character {error.column}.{hint}"


def _shorten(tree: Any, depth: int) -> Any:
    """Drop the levels that only stand for precedence, which are most of the work and the stack."""
    if isinstance(tree, Token):
        return _mended(tree)
    while len(tree.children) == 1 and (tree.data in _CHAINS or _is_in_brackets(tree)):
        tree = tree.children[0]
    if depth > MAX_DEPTH:
        raise Unworkable("It nests too deeply, or chains too many operators.")
    if tree.data in ("member_object", "dot_ident", "dot_ident_arg"):
        raise Unworkable("Messages, and names that start with a dot, are not supported.")
    return Tree(tree.data, [_shorten(each, depth + 1) for each in tree.children], tree.meta)


def _is_in_brackets(tree: Any) -> bool:
    return bool((tree.children[0] if tree.data == "primary" else tree).data == "paren_expr")


def _mended(token: Token) -> Token:
    if token.type in ("BYTES_LIT", "UINT_LIT"):
        raise Unworkable("Bytes and unsigned numbers are not supported.")
    if token.type.endswith("STRING_LIT") and token[0] not in "rR":
        token = token.update(value=_UNHANDLED.sub(lambda it: _INSTEAD.get(it[0], it[0]), token))
    if token.type.endswith("STRING_LIT"):
        try:
            celstr(token).encode()
        except (ValueError, OverflowError):
            raise Unworkable(f"The text {token[:40]} has an escape that is not valid.") from None
    return token


def _reads(tree: Any, bound: frozenset[str]) -> Iterator[Reference]:
    if isinstance(tree, Token):
        return
    children = tree.children
    if tree.data == "ident" and children[0] not in bound:
        yield str(children[0]), None
    elif tree.data in ("member_dot", "member_index") and (key := _key(children[1])) is not None:
        if (name := name_of(children[0])) and name not in bound:
            yield name, key
            return
    elif tree.data == "member_dot_arg" and children[1] in MACROS:
        yield from _reads(children[0], bound)
        first, *rest = _macro_arguments(children)
        yield from (found for each in rest for found in _reads(each, bound | {first}))
        return
    elif tree.data in ("member_dot_arg", "ident_arg"):
        _check_call(tree)
    yield from (found for each in children for found in _reads(each, bound))


def _key(tree: Any) -> str | None:
    if isinstance(tree, Token):
        return str(tree)
    literal = tree.data == "primary" and tree.children[0].data == "literal"
    token = tree.children[0].children[0] if literal else None
    return str(celstr(token)) if token and token.type.endswith("STRING_LIT") else None


def _macro_arguments(children: list[Any]) -> list[Any]:
    given = children[2].children if len(children) > 2 else []
    if len(given) not in MACROS[children[1]] or not (name := name_of(given[0])):
        raise Unworkable(f"Write it as list.{children[1]}(x, an expression with x).")
    return [name, *given[1:]]


def _check_call(tree: Any) -> None:
    on_a_value = tree.data == "member_dot_arg"
    name, *rest = tree.children[on_a_value:]
    given = rest[0].children if rest else []
    if name == "has" and not on_a_value:
        if [each.data for each in given] not in (["member_dot"], ["member_index"]):
            raise Unworkable("Write it as has(object.key).")
    elif name in MACROS:
        raise Unworkable(f"Write it as list.{name}(x, an expression with x).")
    elif (function := FUNCTIONS.get(name)) is None:
        near = get_close_matches(_MEANT.get(name, str(name)), [*FUNCTIONS, *MACROS], 1)
        hint = "".join(f" Did you mean {each}?" for each in near)
        hint = " The time is run.started." if name == "now" else hint
        raise Unworkable(f"There is no function {name}.{hint}")
    elif not 0 <= len(function.takes) - len(given) - on_a_value <= function.optional:
        raise Unworkable(f"{name}() is given the wrong number of arguments.")
