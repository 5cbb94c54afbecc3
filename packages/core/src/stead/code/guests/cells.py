"""Python as it is written in a notebook: with `await` at the top, and a last value."""

import ast
import types
from collections.abc import Awaitable
from functools import cache
from typing import Any

_COROUTINE = 0x80  # inspect.CO_COROUTINE, whose module would slow every start.


class _Awaits(ast.NodeTransformer):
    """A tool's result is there at once. Code that awaits it must not fail after the call."""

    def visit_Await(self, node: ast.Await) -> ast.AST:
        self.generic_visit(node)
        node.value = ast.copy_location(_calling(_awaitable, [node.value]), node.value)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if (
            getattr(node.func, "attr", "") == "gather"
            and ast.unparse(node.func) == "asyncio.gather"
        ):
            node.args = [ast.Starred(_calling(_awaitables, node.args), ast.Load())]
        return node


def compiled(source: str, name: str) -> list[types.CodeType]:
    """Compile the statements, and then the last one apart if it has a value."""
    tree: Any = compile(source, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    if "await" in source or "gather" in source:
        tree = ast.fix_missing_locations(_Awaits().visit(tree))
    ends = tree.body and isinstance(tree.body[-1], ast.Expr | ast.Return)
    last = tree.body.pop().value if ends else None
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    return [
        compile(tree, name, "exec", flags, dont_inherit=True),
        compile(ast.Expression(last) if last else "None", name, "eval", flags, dont_inherit=True),
    ]


def execute(source: str, name: str, namespace: dict[str, Any]) -> Any:
    """Run some code, and return its last value."""
    parts = compiled(source, name)
    if any(each.co_flags & _COROUTINE for each in parts):
        return _loop().run_until_complete(_awaiting(parts, namespace))
    return [eval(each, namespace) for each in parts][-1]


async def _awaiting(parts: list[types.CodeType], namespace: dict[str, Any]) -> Any:
    value = None
    for each in parts:
        value = eval(each, namespace)
        if each.co_flags & _COROUTINE:
            value = await value
    return value


@cache
def _loop() -> Any:
    """There is one for all runs, since a variable may hold a task or a queue."""
    import asyncio

    return asyncio.new_event_loop()


def _calling(function: Any, arguments: list[ast.expr]) -> ast.Call:
    return ast.Call(ast.Name(function.__name__, ast.Load()), arguments, [])


def _awaitable(value: Any) -> Any:
    async def ready() -> Any:
        return value

    return value if isinstance(value, Awaitable | types.GeneratorType) else ready()


def _awaitables(*values: Any) -> list[Awaitable[Any]]:
    return [_awaitable(each) for each in values]


BUILTINS = {each.__name__: each for each in (_awaitable, _awaitables)}
"""What the compiled code needs."""
