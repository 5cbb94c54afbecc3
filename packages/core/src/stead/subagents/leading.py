"""Beginning an action's run or joining it again, and driving it as far as it goes."""

import asyncio
from functools import partial

import anyio
import attrs

from stead.gate import outcomes
from stead.gate.delegating import Delegating
from stead.graphs import steering
from stead.graphs.driver import POLL, Driver
from stead.graphs.rules import RUN
from stead.graphs.state import RunState
from stead.graphs.views import RunNode
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.runtime.backstage import Backstage
from stead.sessions.supervision import supervise
from stead.sessions.suspending import Charge
from stead.sessions.views import Listener, Update
from stead.subagents.family import depth_of, find_run
from stead.subagents.ordering import delegate, make_order
from stead.subagents.reports import report, total, without_run
from stead.subagents.tasks import check_tasks
from stead_sdk import InvalidInput, ToolError

_NEWS = {
    "running": "is working",
    "needs_approval": "needs approval",
    "needs_input": "has a question",
    "needs_review": "needs a review",
    "completed": "has finished",
    "failed": "has failed",
    "cancelled": "was cancelled",
}


@attrs.frozen
class Leader:
    """Leads the delegations of one runtime."""

    _backstage: Backstage
    _depth: int
    _tasks: int

    def offer(self) -> Delegating:
        """Make the tool."""
        return Delegating(lead=self.lead, **attrs.asdict(delegate, recurse=False))

    async def lead(self, charge: Charge) -> Fact:
        """Return the action's result, or what it waits for."""
        services, state, action = self._backstage.services, charge.state, charge.action
        if action.run is None and find_run(services, state, action) is None:
            try:
                await self._begin(charge)
            except (ToolError, InvalidInput) as error:
                return outcomes.not_run(action, "failed", services.redactor.text(error.message))
        if (journal := find_run(services, state, action)) is None:
            return without_run(action)
        services.models.share_pin(state.stream, journal.stream)
        if not charge.scope.cancel_called:
            await self._drive(charge, journal)
        journal.refresh()
        return report(services, state, action, journal, charge.context.result_limit)

    async def _begin(self, charge: Charge) -> None:
        services, state, action = self._backstage.services, charge.state, charge.action
        if (depth := depth_of(services.store, state.stream) + 1) > self._depth:
            raise ToolError(f"Subagents nest at most {self._depth} deep. Do the work yourself.")
        if why := services.refusal(state, state.exposure.data_class):
            raise ToolError(f"A subagent would get this session's data class. {why}")
        tasks = delegate.signature.parse(action.arguments)["tasks"]
        tools = [each.name for each in state.snapshot.tools]
        if state.snapshot.searchable and any(task.tools for task in tasks):
            tools += await services.plugins.catalogs.listed(state.snapshot, None)
        check_tasks(tasks, self._tasks, tools)
        graph = delegate(charge.context, tasks)
        self._backstage.runs._start(make_order(services, state, action, graph, depth))

    async def _drive(self, charge: Charge, journal: Journal[RunState]) -> None:
        services, caller, charged = self._backstage.services, charge.caller, charge.action.spent
        tell = partial(_tell, caller.listener) if caller.listener else None
        driver = Driver(self._backstage, journal, wait=0, deps=caller.deps, on_node=tell)
        driver.flights.above = caller.overseer.refusal if caller.overseer else None
        caller.below = lambda: total(driver.flights.spent()).since(charged)
        resources = await services.loops.current()
        work = asyncio.create_task(supervise(driver.advance(patient=True), driver, resources.runs))
        try:
            with charge.scope:
                await asyncio.wait([work])
            while not (work.done() or caller.called_off):  # A cancellation may yet follow.
                driver.leave()
                await asyncio.wait([work], timeout=POLL)
            if not work.done():
                # The driver's own journal is in use. It sees this as it would another process's.
                Journal(RUN, journal.stream, services.store, services.clock).append(steering.cancel)
                await asyncio.wait([work])
        finally:
            if not work.done():  # Nothing may outlive the parent's lease.
                driver.leave()
                with anyio.CancelScope(shield=True):
                    await asyncio.wait([work])
            caller.below = None
        work.result()


def _tell(listener: Listener, node: RunNode) -> None:
    if news := _NEWS.get(node.status):
        number = node.id.removeprefix("task")
        listener(Update(kind="notice", text=f"Subagent {number} {news}: {node.title}"))
