"""The part of the fold that grows a run's tree of tasks, and keeps each on the right list."""

import copy
import heapq
from graphlib import TopologicalSorter
from typing import get_args

from stead.graphs.definition import Approval, Each, Graph, Node, Work
from stead.graphs.state import RunState, Task

FALLBACK = "+fallback"
WORK = frozenset(each.model_fields["kind"].default for each in get_args(Work))


def add(state: RunState, path: str, node: Node, parent: Task | None) -> Task:
    """Make a task."""
    task = state.tasks[path] = Task(path, node, parent, state.edition)
    return task


def spread(state: RunState, task: Task) -> None:
    """Open the tasks inside one. Those that exist already begin afresh, unless they completed."""
    step = task.node.do
    if task.fell_back and task.node.fallback:
        task.backup = task.backup or add(state, task.path + FALLBACK, task.node.fallback, task)
        inside = [task.backup]
    else:
        _grow(state, task)
        inside = [*task.children.values()]
    for each in inside:
        each.dependents = []
        if each.ended and each.phase != "completed":
            each.phase, each.tries, each.fell_back, each.stop = "pending", 0, False, None
    left = [each for each in inside if not each.ended]
    for each in left:
        unmet = [need for need in each.needs if not need.ended]
        each.unmet = len(unmet)
        for need in unmet:
            need.dependents.append(each)
    task.open = len(left)
    task.line.clear()
    if isinstance(step, Each) and not task.fell_back:
        task.line.extend(reversed(left[step.parallel :]))
        for each in task.line:
            each.unmet = 1
    for each in (*left, task):
        file(state, each)


def _grow(state: RunState, task: Task) -> None:
    step, prefix = task.node.do, f"{task.path}." if task.path else ""
    if isinstance(step, Graph):
        task.children = {
            node.id: task.children.get(node.id) or add(state, prefix + node.id, node, task)
            for node in step.nodes
        }
    elif isinstance(step, Each) and task.began and not task.children:
        for index in range(len(task.began.items or ())):
            child = task.children[str(index)] = add(state, f"{prefix}{index}", step.node, task)
            child.index = index


def release(state: RunState, task: Task) -> None:
    """Let what waited for a task go on, now that it has ended."""
    assert task.parent is not None
    parent, freed = task.parent, [*task.dependents]
    if parent.line and not parent.stop:
        freed.append(parent.line.pop())
    parent.open -= 1
    for each in freed:
        each.unmet -= 1
        file(state, each)
    file(state, parent)


def file(state: RunState, task: Task) -> None:
    """Put a task on the lists that its state calls for, and on no other."""
    home = _list_for(state, task)
    if home is not task.home:
        if task.home is not None:
            del task.home[task.path]
        if home is not None:
            home[task.path] = task
        task.home = home
    if home is state.waiting and (task.untold or not task.watch):
        state.stirred[task.path] = task
    else:
        state.stirred.pop(task.path, None)
    if task.due is None:
        state.timed.pop(task.path, None)
    elif state.timed.get(task.path) != task.due:
        state.timed[task.path], state.has_had_timers = task.due, True
        heapq.heappush(state.alarms, (task.due, task.path))


def _list_for(state: RunState, task: Task) -> dict[str, Task] | None:
    if task.ended:
        return None
    works = task.node.do.kind in WORK and not task.fell_back
    if task.phase == "waiting":
        return state.waiting
    if task.phase == "running":
        return state.running if works else None if task.open else state.chores
    if task.stop:
        return state.chores
    if task.phase != "pending" or task.unmet:
        return None
    return state.ready if works and not is_barred(task) else state.chores


def is_barred(task: Task) -> Task | None:
    """The need whose ending keeps a task from running, if there is one."""
    needs, join = task.needs, task.node.join
    if join == "always":
        return None
    if broken := [each for each in needs if each.phase not in ("completed", "skipped")]:
        return broken[0]
    skipped = [each for each in needs if each.phase == "skipped"]
    return skipped[0] if skipped and (join == "all" or skipped == needs) else None


def dropped(state: RunState, graph: Graph) -> list[Task]:
    """The tasks that an amendment changes or removes, and those that depend on their work.

    An approval that is asked again takes nothing away from what was done under the last one.
    """
    old, new = state.root.children, {node.id: node for node in graph.nodes}
    kept: set[str] = set()
    for name in TopologicalSorter({n.id: n.needs for n in new.values()}).static_order():
        node = new[name]
        sound = all(each in kept or isinstance(new[each].do, Approval) for each in node.needs)
        if sound and name in old and old[name].node == node:
            kept.add(name)
    return [task for name, task in old.items() if name not in kept]


def replace(state: RunState, graph: Graph) -> None:
    """Retire the tasks that an amendment drops. Those under way go on seeing what they saw."""
    tops = state.root.children
    before = {name: copy.copy(task) for name, task in tops.items() if task.ended}
    for task in tops.values():
        if task.saw is None and not task.ended and task.phase != "pending":
            task.saw = before
    for top in dropped(state, graph):
        del state.root.children[top.node.id]
        for task in top.family():
            del state.tasks[task.path]
            if task.home is not None:
                del task.home[task.path]
            if task.attempts:
                state.retired.append(task)
