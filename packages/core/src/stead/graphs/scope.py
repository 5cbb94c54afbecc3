"""What a task's expressions can see, and what its values have thereby been exposed to."""

from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from stead.graphs import expressions
from stead.graphs.definition import Graph
from stead.graphs.facts import Marked
from stead.graphs.state import RunState, Task
from stead_sdk import InvalidInput

ABOUT_NODES = ("nodes", "status", "errors")
VARIABLES = (*ABOUT_NODES, "input", "item", "index", "error", "run")


@attrs.define
class Scope:
    """Only what an expression names is looked up, so only that counts as read."""

    _state: RunState
    _task: Task
    _inside: bool = False
    """It is that of a graph's own output, which sees the graph's nodes."""
    untrusted: bool = False
    private: bool = False
    internal: bool = False

    @property
    def marks(self) -> dict[str, Any]:
        """What it has read, as the fields of an event. An error may quote that, as a value may."""
        marks = {"untrusted": self.untrusted, "private": self.private, "internal": self.internal}
        return {name: True for name, is_so in marks.items() if is_so}

    def fill(self, template: Any) -> Any:
        """Fill a template in."""
        return expressions.fill(template, self._variables(expressions.expressions_in(template)))

    def holds(self, test: str) -> bool:
        """Work out an expression that must be true or false."""
        value = expressions.evaluate(test, self._variables([test]))
        if not isinstance(value, bool):
            shown = expressions.as_text(value)[:100]
            message = f"The condition {test} must be true or false, and is {shown}."
            raise InvalidInput(message, code="bad_expression")
        return value

    def _variables(self, used: Iterable[str]) -> dict[str, Any]:
        variables: dict[str, Any] = {}
        for name, key in {each for text in used for each in expressions.references(text)}:
            if name in ABOUT_NODES:
                about = variables.setdefault(name, {})
                about |= {task.node.id: self._about(name, task) for task in self._nodes(key)}
            elif name not in variables:
                variables |= self._given(name)
        return variables

    def _nodes(self, key: str | None) -> list[Task]:
        """With no key, those that it is sure to come after."""
        if key is None and self._inside:
            return [*self._task.children.values()]
        if key is None:
            needs = [(each, name) for each in self._reach() for name in each.node.needs]
            return [_beside(each, name) for each, name in reversed(needs)]
        inner = None if self._inside else self._task
        for graph in self._around():
            if key in graph.children and isinstance(graph.node.do, Graph):
                while inner is not None and inner.parent is not graph:
                    inner = inner.parent
                found = _beside(inner, key) if inner else graph.children[key]
                return [found] if found.ended else []
            inner = graph
        return []

    def _about(self, name: str, task: Task) -> Any:
        if name == "status":
            return task.phase
        if name == "errors":
            return self._error(task)
        self._read(task)
        return task.output if task.phase == "completed" else None

    def _read(self, source: Marked | Task) -> None:
        self.untrusted |= bool(source.untrusted)
        self.private |= bool(source.private)
        self.internal |= bool(source.internal)

    def _error(self, task: Task) -> Any:
        """An error may quote whatever its task had read."""
        if task.error is None:
            return None
        self.untrusted = True
        for each in task.family():
            self._read(each)
        return task.error.model_dump()

    def _given(self, name: str) -> dict[str, Any]:
        state = self._state
        if name == "run":
            return {name: {"id": state.id, "started": state.created.isoformat()}}
        if name == "input":
            *_, outermost = self._around()
            if outermost.parent is None:
                self.untrusted |= state.opened.untrusted is not None
                return {name: state.opened.input}
            return {name: self._began(outermost).input}
        for task in self._reach():
            if name == "error" and task.parent and task.parent.backup is task:
                return {name: self._error(task.parent)}
            if name in ("item", "index") and task.parent and task.index is not None:
                item = name == "item"
                return {name: self._began(task.parent).items[task.index] if item else task.index}
        return {}

    def _began(self, task: Task) -> Any:
        assert task.began is not None
        self._read(task.began)
        return task.began

    def _around(self) -> Iterator[Task]:
        """The tasks that it is inside, as far as a graph that has an input of its own."""
        inner, tasks = None, self._task.lineage()
        if not self._inside:
            inner = next(tasks)
        for task in tasks:
            step = task.node.do
            if inner is None or inner is not task.backup:  # A fallback stands beside its node.
                yield task
                if isinstance(step, Graph) and step.input is not None:
                    return
            inner = task

    def _reach(self) -> Iterator[Task]:
        """Itself and the tasks around it whose own place it can see."""
        *_, outermost = self._around()
        for task in self._task.lineage():
            if task is outermost:
                return
            yield task


def _beside(task: Task, name: str) -> Task:
    assert task.parent is not None
    return (task.saw or {}).get(name) or task.parent.children[name]
