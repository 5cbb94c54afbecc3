"""Which of a run's waits are over, found at a cost that does not grow with their number."""

from collections import deque
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

import attrs

from stead.gate.facts import DelegateDecided, ItemDecided
from stead.graphs import facts
from stead.graphs.briefs import session_id
from stead.graphs.decide import overdue
from stead.graphs.definition import MAX_PARALLEL, Approval
from stead.graphs.state import RunState, Task
from stead.graphs.watching import has_moved
from stead.runtime.services import Services
from stead.sessions.facts import TurnAccepted

GLANCE = 500
"""Waits that are looked at in one go while there is other work."""


@attrs.define
class Lookout:
    """It keeps paths, since a conflict folds the run's tasks anew."""

    _services: Services
    _unseen: deque[str] = attrs.Factory(deque)
    _moved: deque[str] = attrs.Factory(deque)
    """Those that can go on, and wait for room."""

    def look(self, state: RunState, *, thorough: bool) -> bool:
        """Look at all the waits or at the next few, and say whether one can go on."""
        if not state.waiting:
            self._moved.clear()
        elif not self._moved:
            self._services.scheduler.fire_due()
            if thorough or not self._unseen:
                self._unseen = deque(state.waiting)
            for _ in range(len(self._unseen) if thorough else min(GLANCE, len(self._unseen))):
                task = state.waiting.get(self._unseen.popleft())
                if task and _may_move(state, task) and has_moved(self._services.store, task.watch):
                    self._moved.append(task.path)
        return bool(self._moved)

    def resumptions(self, state: RunState, *, leaving: bool) -> Iterator[facts.TaskResumed]:
        """Take waits up as there is room. Each must be applied before the next is asked for."""
        if state.stirred:
            untold = (e for e in state.stirred.values() if e.untold or (e.stop and not leaving))
            for each in [*islice(untold, max(0, MAX_PARALLEL - len(state.running)))]:
                yield facts.TaskResumed(task=each.path)
        if leaving:
            return
        while state.stirred and not state.paused and len(state.running) < state.opened.parallel:
            yield facts.TaskResumed(task=next(iter(state.stirred)))
        while self._moved and len(state.running) < state.opened.parallel:
            if (task := state.waiting.get(self._moved.popleft())) and _may_move(state, task):
                yield facts.TaskResumed(task=task.path)

    def timers(self, state: RunState, now: datetime) -> Iterator[facts.TaskFact]:
        """Fire those that are due. A decision made in time holds, however late it is seen."""
        for fact in overdue(state, now):
            in_time = self._was_decided(state, state.tasks[fact.task])
            yield facts.TaskWoken(task=fact.task) if in_time else fact

    def _was_decided(self, state: RunState, task: Task) -> bool:
        if task.phase == "waiting" and isinstance(task.node.do, Approval) and task.due:
            stream = session_id(state.stream, task.path, task.edition)
            for entry in reversed(self._services.store.read(stream)):
                if entry.type in (ItemDecided.TYPE, DelegateDecided.TYPE):
                    return datetime.fromisoformat(entry.time) <= task.due
                if entry.type == TurnAccepted.TYPE:
                    break
        return False


def _may_move(state: RunState, task: Task) -> bool:
    return task.stop is not None or not state.paused
