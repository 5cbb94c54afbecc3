"""The attempts that one driver has in flight, and the budgets and time that they share."""

import asyncio
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import anyio
import attrs

from stead.graphs import endings, facts, spending
from stead.graphs.attempts import attempt
from stead.graphs.bench import Bench, Held
from stead.graphs.briefs import Brief, make_brief
from stead.graphs.definition import Approval
from stead.graphs.direct import Direct
from stead.graphs.endings import Outcome
from stead.graphs.scope import Scope
from stead.graphs.spending import Spend, Tally
from stead.graphs.state import RunState, Task
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.models.chain import Failure
from stead.runtime.backstage import Backstage
from stead.sessions.budget import Allowance
from stead_sdk import SteadError


@attrs.frozen
class Flight:
    """One attempt."""

    bench: Bench
    work: "asyncio.Task[Outcome | Held]"
    cutoff: float
    """On the loop's clock."""
    late: Failure | None


@attrs.define
class Flights:
    """A flight stays here until its outcome has been committed."""

    _backstage: Backstage
    _journal: Journal[RunState]
    _deps: Any
    by_path: dict[str, Flight] = attrs.Factory(dict)
    leaving: bool = False
    fault: BaseException | None = None
    """The first that a flight raised, which is this process's and not its task's."""
    above: Callable[[], Failure | None] | None = None
    """The refusal of the run that this one was delegated from."""

    def brief(self, task: Task) -> Brief | Outcome:
        """Prepare an attempt, or say why it fails before it has begun."""
        scope = Scope(self._journal.state, task)
        try:
            return make_brief(self._journal.state, task, scope)
        except SteadError as error:
            return Outcome(error=endings.failure_of(error), **scope.marks)

    def launch(self, brief: Brief, direct: Direct | None) -> None:
        """Begin an attempt whose start is on disk."""
        path, task = brief.path, self._journal.state.tasks[brief.path]
        bench = Bench(
            self._backstage,
            brief,
            self._deps,
            self._is_halted,
            partial(self._refusal, path),
            partial(self._allowance, path),
            direct,
        )
        left, late = min(self._time_limits(task, brief), key=lambda pair: pair[0])
        if task.stop or left <= 0:
            bench.stop()
        if self.leaving:
            bench.leave()
        work = asyncio.get_running_loop().create_task(attempt(bench))
        self.by_path[path] = Flight(bench, work, anyio.current_time() + left, late)

    def report(self, path: str) -> Iterator[Fact]:
        """Say how a flight that has landed went."""
        flight, task = self.by_path[path], self._journal.state.tasks[path]
        if (fault := flight.work.exception()) is not None:
            self.fault = self.fault or fault
            self.leave()
        result = Held("queued") if fault else flight.work.result()
        if isinstance(result, Outcome):
            yield from filter(None, [result.finished])
            yield endings.conclude(task, result, self._backstage.services.clock.now())
            return
        # It was told to stop after its turn had begun to wait, so it must be seen to again.
        unheard = task.stop is not None and not flight.bench.stopping
        yield facts.TaskWaiting(
            task=path,
            status="queued" if unheard else result.status,
            session=result.session,
            watch=None if unheard else result.watch,
            spent=flight.bench.spent() or None,
            private=flight.bench.private or None,
            stopping=task.stop is not None or None,
        )

    def overdue(self) -> Iterator[facts.TaskStopping]:
        """Stop the attempts that have had their time."""
        for path, flight in self.by_path.items():
            task = self._journal.state.tasks[path]
            if flight.late and not task.stop and flight.cutoff <= anyio.current_time():
                yield facts.TaskStopping(task=path, error=flight.late)

    def pass_on_stops(self) -> None:
        """Cancel the turns of the tasks that are now being stopped."""
        for path, flight in self.by_path.items():
            if self._journal.state.tasks[path].stop and not flight.bench.stopping:
                flight.bench.stop()

    def spent(self) -> list[Spend]:
        """What each session of the run has used, up to this moment."""
        told = {k: v for task in self._journal.state.tasks.values() for k, v in task.spent.items()}
        live = {k: v for each in self.by_path.values() for k, v in each.bench.spent().items()}
        return [*(told | live).values()]

    def leave(self) -> None:
        """Have each stop between two steps."""
        self.leaving = True
        for flight in self.by_path.values():
            flight.bench.leave()

    def _is_halted(self) -> bool:
        """No step may begin after a pause or a cancellation that the driver has yet to see."""
        journal, halts = self._journal, (facts.RunPaused.TYPE, facts.TaskStopping.TYPE)
        news = self._backstage.services.store.read(journal.stream, journal.head.seq)
        return self.leaving or journal.state.paused or any(each.type in halts for each in news)

    def _time_limits(self, task: Task, brief: Brief) -> Iterator[tuple[float, Failure | None]]:
        yield math.inf, None
        if isinstance(brief.step, Approval):
            return
        if task.node.timeout:
            yield task.node.timeout - task.worked, endings.timed_out(task)
        for whose, budget, used in self._budgets(task.path):
            if budget.seconds is not None:
                late = spending.exhausted(whose.name, budget.seconds, "seconds")
                yield budget.seconds - used.seconds, late

    def _refusal(self, path: str) -> Failure | None:
        overruns = (spending.overrun(b, used, t.name) for t, b, used in self._budgets(path))
        return next(filter(None, overruns), None) or (self.above() if self.above else None)

    def _allowance(self, path: str) -> Allowance:
        """What holds for a turn even if someone resumes its session without the run."""
        return spending.least(*(spending.left_of(b, t.used) for t, b, _ in self._budgets(path)))

    def _budgets(self, path: str) -> Iterator[tuple[Task, Allowance, Tally]]:
        """Each budget over a task, with what has been used of it, flights and all."""
        tasks = self._journal.state.tasks
        for whose in tasks[path].lineage():
            if whose.node.budget is None or whose.fell_back:
                continue
            used = whose.used
            for other, flight in self.by_path.items():
                if whose in tasks[other].lineage():
                    for session, spend in flight.bench.spent().items():
                        used = used.moved(tasks[other].spent.get(session), spend)
            yield whose, whose.node.budget, used
