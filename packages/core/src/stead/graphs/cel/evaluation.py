"""cel-python's interpreter, made to count its work and to stop at an error.

As it comes, it works out both sides of `||`, lets an error end up inside a result, reports any
error under `has` as false, and logs the values that it sees.
"""

import logging
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from celpy import celtypes
from celpy.evaluation import Activation, CELEvalError, Evaluator
from lark import Tree

from stead.graphs.cel.functions import apply
from stead.graphs.cel.operators import OPERATORS, truth
from stead.graphs.cel.parsing import MACROS, name_of
from stead.graphs.cel.values import (
    PER_ITEM,
    Meter,
    Missing,
    Unworkable,
    describe,
    select,
    variable,
)

_PLAIN: dict[type, Callable[[Any], Any]] = {
    celtypes.BoolType: bool,
    celtypes.IntType: int,
    celtypes.DoubleType: float,
    celtypes.StringType: str,
    celtypes.ListType: list,
    celtypes.MapType: dict,
}


class Evaluation(Evaluator):
    """Values stay plain JSON, so an expression costs what it touches and not all that it sees."""

    logger = logging.Logger(__name__, logging.CRITICAL)  # noqa: LOG001 (no handler must reach it)

    def __init__(self, tree: Any, variables: Mapping[str, Any], meter: Meter) -> None:
        operators = {name: partial(work, meter) for name, work in OPERATORS.items()}
        super().__init__(tree, Activation(functions=operators))
        self._variables, self._meter = ChainMap(dict(variables)), meter

    def visit_children(self, tree: Any) -> Any:
        return [self.visit(each) if isinstance(each, Tree) else each for each in tree.children]

    def visit(self, tree: Any) -> Any:
        self._meter.spend(1)
        value = getattr(self, tree.data)(tree)
        if isinstance(value, CELEvalError):
            raise Unworkable(f"A literal in it is not valid: {str(value.args[0])[:200]}.")
        return plain(value) if (plain := _PLAIN.get(type(value))) else value

    def ident_value(self, name: str, root_scope: bool = False) -> Any:
        return variable(self._variables, name)

    def function_eval(self, name_token: Any, exprlist: Any = None) -> Any:
        return apply(name_token.value, self._meter, *exprlist)

    def macro_has_eval(self, exprlist: Any) -> Any:
        try:
            self.visit(exprlist.children[0])
        except Missing:
            return False
        return True

    def mapinits(self, tree: Any) -> Any:
        """cel-python takes anything for a key, and true for 1."""
        parts = self.visit_children(tree)
        for key in (each for each in parts[::2] if type(each) not in (str, int)):
            raise Unworkable(f"A key is a text or a whole number, not {key!r:.80}.")
        if len(made := dict(zip(parts[::2], parts[1::2], strict=True))) * 2 < len(parts):
            raise Unworkable("An object in it has one key twice.")
        return made

    def expr(self, tree: Any) -> Any:
        test, yes, no = tree.children
        return self.visit(yes if truth(self.visit(test)) else no)

    def conditionalor(self, tree: Any) -> Any:
        return _settle(tree.children, self.visit, by=True)

    def conditionaland(self, tree: Any) -> Any:
        return _settle(tree.children, self.visit, by=False)

    def member_dot(self, tree: Any) -> Any:
        return select(self.visit(tree.children[0]), tree.children[1].value)

    def member_dot_arg(self, tree: Any) -> Any:
        subject, name, *rest = tree.children
        value, given = self.visit(subject), rest[0].children if rest else []
        if name not in MACROS:
            return apply(name.value, self._meter, value, *map(self.visit, given))
        if not isinstance(value, list | dict):
            raise Unworkable(f"{name}() needs a list or an object, not {describe(value)}.")
        self._meter.spend(len(value) * PER_ITEM)
        first, last = (partial(self._given, name_of(given[0]), given[at]) for at in (1, -1))
        if name in ("all", "exists"):
            return _settle(value, first, by=name == "exists")
        unfiltered = name == "map" and len(given) == 2
        kept = [each for each in value if unfiltered or truth(first(each))]
        if name == "map":
            return [last(each) for each in kept]
        return kept if name == "filter" else len(kept) == 1

    def _given(self, name: Any, tree: Any, value: Any) -> Any:
        outer, self._variables = self._variables, self._variables.new_child({name: value})
        try:
            return self.visit(tree)
        finally:
            self._variables = outer


def _settle(items: Iterable[Any], test: Callable[[Any], Any], *, by: bool) -> bool:
    """One result that is `by` settles it, even if others are errors."""
    error = None
    for each in items:
        try:
            if truth(test(each)) is by:
                return by
        except Unworkable as fault:
            error = error or fault
    if error is not None:
        raise error
    return not by
