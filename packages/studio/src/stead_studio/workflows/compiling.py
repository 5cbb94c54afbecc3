"""From a document to the engine's graph, with a copy of each sub-workflow in it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import count

import attrs

from stead.code.steps.document import guess
from stead.graphs import definition as engine
from stead.graphs.expressions import enclosed, quote
from stead.graphs.spending import least
from stead.graphs.validation import ID, Place
from stead.sessions.budget import Allowance
from stead_sdk import SteadError
from stead_studio.workflows import calls, schemas, steps
from stead_studio.workflows import nodes as written
from stead_studio.workflows.document import Document
from stead_studio.workflows.ordering import Branch, check_order
from stead_studio.workflows.sight import Needs, Note, Sight

Find = Callable[[str], tuple[Document, int]]
"""Gives a saved workflow and its revision, or raises."""
Tools = tuple[str, ...] | None

_ON_FAILURE = re.compile(r"""status\.(\w+) *(?:== *["'](?:failed|skipped)|!= *["']completed)["']""")


class _TooLarge(Exception):
    """Sub-workflows can multiply, so compiling stops at a limit."""


def compile_document(document: Document, find: Find, note: Note) -> engine.Graph:
    """The graph is fit to run only if no fault was noted."""
    try:
        return _Compiler(find, (document.name,), document.tools).whole(document, note)
    except _TooLarge as error:
        note(("nodes",), f"With its sub-workflows, {error}.", "")
        return engine.Graph(nodes=())


def allowance(budget: Allowance | None) -> Allowance | None:
    """Make the engine's form of a budget."""
    return budget and Allowance(**dict(budget))


def within(wanted: Tools, allowed: Tools) -> Tools:
    """Name only tools that both lists allow."""
    if wanted is None or allowed is None:
        return allowed if wanted is None else wanted
    pairs = (wanted, allowed), (allowed, wanted)
    kept = (a for one, other in pairs for a in one if any(_covers(b, a) for b in other))
    return tuple(dict.fromkeys(kept))


def _covers(wide: str, narrow: str) -> bool:
    """A `?` or a `[ ]` would match the `*` of another pattern, which stands for much more."""
    unsure = {*wide} & {*"?["} and {*narrow} & {*"*?["}
    return wide == narrow or (not unsure and fnmatchcase(narrow, wide))


@attrs.frozen
class _Compiler:
    """That of one workflow. Its tools and model go into its nodes, so they hold inside another."""

    _find: Find
    _callers: tuple[str, ...]
    _tools: Tools
    _model: str | None = None
    _count: Iterator[int] = attrs.Factory(count)

    def whole(self, document: Document, note: Note) -> engine.Graph:
        sight = Sight(note, schemas.declared(document.input))
        graph = self._graph(document.nodes, document.output, (), sight, len(self._callers) - 1)
        return graph.model_copy(update={"input_schema": document.input})

    def _graph(
        self,
        nodes: Mapping[str, written.Common],
        output: object,
        place: Place,
        outer: Sight,
        depth: int,
    ) -> engine.Graph:
        sight, made = attrs.evolve(outer, graphs=(nodes, *outer.graphs)), []
        needs: dict[str, Needs] = {name: {} for name in nodes}
        branches = _branches(nodes, place, needs, sight)
        for name, node in nodes.items():
            here, own = (*place, "nodes", name), attrs.evolve(sight, needs=needs[name])
            if not ID.fullmatch(name):
                sight.fault(here, "An id is up to 64 letters, digits and _, with no digit first.")
            made.append(self._node(name, node, here, own, depth, branches.get(name, ())))
        attrs.evolve(sight, needs=(last := Needs())).template(output, (*place, "output"))
        for each in (*needs.values(), last):
            for name in [name for name in each if name not in nodes]:
                outer.needs.setdefault(name, each.pop(name))
        check_order(nodes, needs, branches, place, sight.note)
        return engine.Graph(nodes=tuple(made), output=output)

    def _node(
        self,
        name: str,
        node: written.Common,
        place: Place,
        sight: Sight,
        depth: int,
        branches: Sequence[Branch] | None = None,
    ) -> engine.Node:
        """One with no `branches` is inside another node, to which its needs go."""
        if next(self._count) >= engine.MAX_NODES:
            raise _TooLarge(f"it has more than {engine.MAX_NODES:,} nodes")
        if depth > engine.MAX_DEPTH or len(self._callers) > engine.MAX_DEPTH:
            raise _TooLarge(f"it nests more than {engine.MAX_DEPTH} deep")
        for each in node.needs:
            sight.need(each, (*place, "needs"), each)
        when = _when(node, place, sight, branches)
        step: engine.Step
        if isinstance(node, written.WorkflowNode):
            step, budget = self._copy(node, place, sight)
        else:
            step, budget = self._step(node, place, sight, depth), None
        fallback = None
        if node.fallback is not None:
            fallback = self._lone("fallback", node.fallback, place, sight.adding("error"), depth)
        checks, beside = (
            steps.checks(node, place, sight),
            () if branches is None else sight.graphs[0],
        )
        return engine.Node(
            id=name,
            do=step,
            needs=tuple(each for each in sight.needs if each in beside),
            title=node.title,
            join=node.join,
            when=when,
            retries=node.retries,
            backoff=node.backoff,
            timeout=None if isinstance(node, written.ShellNode) else node.timeout,
            budget=least(*budgets) if (budgets := [*filter(None, (node.budget, budget))]) else None,
            fallback=fallback,
            checks=checks,
        )

    def _lone(
        self, key: str, node: written.Common, holder: Place, sight: Sight, depth: int
    ) -> engine.Node:
        if isinstance(node, written.ConditionNode) and (node.then or node.otherwise):
            sight.fault((*holder, key), "`then` and `else` name nodes beside it, and it has none.")
        if node.join != "all":
            sight.fault((*holder, key, "join"), "Give `join` to the node around this one.")
        return self._node(key, node, (*holder, key), sight, depth + 1)

    def _step(self, node: written.Common, place: Place, sight: Sight, depth: int) -> engine.Step:
        for key in ("agent", "attach", "approval", "details", "value"):
            if template := vars(node).get(key):
                sight.template(template, (*place, key))
        match node:
            case written.AgentNode():
                return engine.Agent(
                    prompt=node.agent,
                    attach=node.attach,
                    tools=within(node.tools, self._tools),
                    model=node.model or self._model,
                    output=node.output,
                )
            case written.Calling():
                return calls.call(node, place, sight, self._tools)
            case written.ShellNode():
                return calls.command(node, place, sight)
            case written.ConditionNode():
                test = sight.expression(node.condition, (*place, "condition"))
                return engine.Condition(test=test)
            case written.ApprovalNode():
                return engine.Approval(question=node.approval, details=node.details)
            case written.WaitNode() | written.UntilNode():
                return steps.wait(node, place, sight)
            case written.MapNode():
                each = self._lone("each", node.each, place, sight.adding("item", "index"), depth)
                over = steps.items(node.map, (*place, "map"), sight)
                return engine.Each(over=over, node=each, parallel=node.parallel)
            case written.GroupNode():
                return self._graph(node.nodes, node.output, place, sight, depth + 1)
            case _:
                assert isinstance(node, written.ValueNode)
                return engine.Value(value=node.value)

    def _copy(
        self, node: written.WorkflowNode, place: Place, sight: Sight
    ) -> tuple[engine.Graph, Allowance | None]:
        name, here = node.workflow, (*place, "workflow")
        sight.template(node.input, (*place, "input"))
        callers = (*self._callers, name)
        if name in self._callers:
            sight.fault(here, f"A workflow cannot call itself: {' calls '.join(callers)}.")
            return engine.Graph(nodes=()), None
        try:
            other, revision = self._find(name)
        except SteadError as error:
            sight.fault(here, error.message)
            return engine.Graph(nodes=()), None
        tools, model = within(other.tools, self._tools), other.model or self._model
        inner = attrs.evolve(self, callers=callers, tools=tools, model=model)
        graph = inner.whole(other, lambda at, said, words: sight.fault(here, f"In {name}: {said}"))
        given = quote(schemas.with_defaults(other.input, {})) | node.input
        pinned = {"input": given, "source": name, "revision": revision}
        return graph.model_copy(update=pinned), other.budget


def _when(
    node: written.Common, place: Place, sight: Sight, branches: Sequence[Branch] | None
) -> str | None:
    tests = [f"nodes.{test} == {str(result).lower()}" for test, result in branches or ()]
    if node.when is not None:
        when = sight.expression(node.when, (*place, "when"))
        tests.append(enclosed(when) if tests else when)
        found = _ON_FAILURE.fullmatch(when) if node.join == "all" and branches is not None else None
        if found and found[1] in sight.graphs[0]:
            said = f"It would never run: it needs {found[1]} to complete. Give it `join: always`."
            sight.fault((*place, "when"), said)
    return " && ".join(tests) or None


def _branches(
    nodes: Mapping[str, written.Common], place: Place, needs: dict[str, Needs], sight: Sight
) -> dict[str, list[Branch]]:
    found: dict[str, list[Branch]] = {}
    for test, node in nodes.items():
        if not isinstance(node, written.ConditionNode):
            continue
        for key, names in (("then", node.then), ("else", node.otherwise)):
            here = (*place, "nodes", test, key)
            for name in names:
                if name in nodes:
                    needs[name].setdefault(test, (here, name))
                    found.setdefault(name, []).append((test, key == "then"))
                else:
                    sight.note(
                        here, f"There is no node {name} beside it.{guess(name, nodes)}", name
                    )
    return found
