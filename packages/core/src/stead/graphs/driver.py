"""`advance` for a run: take the lease, fold, decide, commit the starts, fly them, commit the ends.

Running, resuming and recovering are all this one loop. A task's end shares its commit with the
start of what waited for it.
"""

import asyncio
import logging
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import anyio

from stead.graphs import endings, facts
from stead.graphs.briefs import Brief
from stead.graphs.decide import decide
from stead.graphs.direct import Direct, DirectGate
from stead.graphs.endings import Outcome
from stead.graphs.flights import Flights
from stead.graphs.lookout import Lookout
from stead.graphs.state import RunState, Task
from stead.graphs.views import RunNode, show_task
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.runtime.backstage import Backstage
from stead.sessions.snapshot import bind
from stead.store.protocol import Fenced
from stead_sdk import Conflict

log = logging.getLogger("stead")

POLL = 0.1
MAX_STAGED = 500
"""Facts in one commit, so that a long stretch of quick nodes still sees a cancellation."""

OnNode = Callable[[RunNode], object]
Start = tuple[Brief, Direct | None]


class Driver:
    """Advances one run for one caller."""

    detached = False

    def __init__(
        self,
        backstage: Backstage,
        journal: Journal[RunState],
        *,
        wait: float,
        deps: Any,
        on_node: OnNode | None,
    ) -> None:
        self._backstage, self._services, self._journal = backstage, backstage.services, journal
        self._wait, self._on_node, self._has_deps = wait, on_node, deps is not None
        self._flights = Flights(backstage, journal, deps)
        self._lookout, self._look_again = Lookout(self._services), True
        self.answered = anyio.Event()

    @property
    def flights(self) -> Flights:
        """What it has in flight."""
        return self._flights

    def leave(self) -> None:
        """Begin nothing more, and leave each task where a later driver can take it up."""
        self._flights.leave()

    def watch(self) -> None:
        """See to the waiting tasks at the next commit."""
        self._look_again = True

    async def advance(self, *, patient: bool) -> None:
        """Work until the run ends or waits. If it is not `patient`, leave it to another driver."""
        journal, store = self._journal, self._services.store
        while not journal.state.root.ended and not self._flights.leaving:
            if (lease := store.try_lock(journal.stream)) is None:
                if not (patient and self._is_lively()):
                    return
                await anyio.sleep(POLL)
                journal.refresh()
                continue
            try:
                journal.refresh()
                self._bind()
                fence, epoch = journal.fence()
                await (await self._services.loops.current()).commits.commit(fence)
                await self._drive(epoch)
            finally:
                lease.release()
            # A cancellation may have landed while its sender saw the lease held.
            seen = journal.head
            journal.refresh()
            if journal.head == seen:
                return

    def _is_lively(self) -> bool:
        state = self._journal.state
        if state.status in ("running", "queued") or self._nap() is not None:
            return True
        return Lookout(self._services).look(state, thorough=True)

    def _bind(self) -> None:
        """Refuse, before anything is written, a process that could not do the run's work."""
        services, state = self._services, self._journal.state
        if state.root.ended or state.root.stop:
            return
        plugins, terms = services.plugins, state.terms
        current, has_policy = plugins.declarations(terms.workspace), services.policy is not None
        bind(terms, current, plugins.digests, state.id, has_policy=has_policy, kind="run")
        services.models.recall(state.opened.model, state.stream, state.id)
        services.rulebook(terms, state.opened.pack)

    async def _drive(self, epoch: int) -> None:
        flights, threads = self._flights, (await self._services.loops.current()).tool_threads
        gate = DirectGate(self._services, self._journal.state, threads)
        try:
            while True:
                more = await self._commit(epoch, gate)
                if more:
                    await anyio.lowlevel.checkpoint()
                elif flights.by_path:
                    works = [each.work for each in flights.by_path.values()]
                    await asyncio.wait(works, timeout=POLL, return_when=asyncio.FIRST_COMPLETED)
                elif flights.leaving:
                    break
                elif self._lookout.look(self._journal.state, thorough=(nap := self._nap()) is None):
                    await anyio.lowlevel.checkpoint()
                elif nap is None:
                    break
                else:
                    await self._services.clock.sleep(nap)
        finally:
            if flights.by_path:  # Nothing may outlive the lease.
                flights.leave()
                await asyncio.gather(
                    *(e.work for e in flights.by_path.values()), return_exceptions=True
                )
                flights.by_path.clear()
        if flights.fault is not None:
            raise flights.fault

    def _nap(self) -> float | None:
        """How long to sleep, if a timer is near enough to stay for."""
        state = self._journal.state
        if state.root.ended or (wakes := state.wakes) is None:
            return None
        left = (wakes - self._services.clock.now()).total_seconds()
        return None if left > self._wait else max(0, min(left, self._services.clock.stride))

    async def _commit(self, epoch: int, gate: DirectGate) -> bool:
        """Commit ends and starts, and launch those. Return whether there is more to do at once."""
        journal, flights = self._journal, self._flights
        landed = [path for path, flight in flights.by_path.items() if flight.work.done()]
        if not landed:  # Otherwise there is a commit, whose conflict would tell of any news.
            journal.refresh()
        while True:
            try:
                self._stage(flights.overdue())
                self._stage(fact for path in landed for fact in flights.report(path))
                starts, more = await self._stage_starts(set(flights.by_path) - set(landed), gate)
                commits = (await self._services.loops.current()).commits
                committed = await journal.commit_with(commits, epoch)
                break
            except Fenced:
                raise
            except Conflict:
                journal.refresh()
        for path in landed:
            del flights.by_path[path]
        flights.pass_on_stops()
        for start in starts:
            flights.launch(*start)
        self._tell(committed)
        return more

    async def _stage_starts(self, flying: set[str], gate: DirectGate) -> tuple[list[Start], bool]:
        state, flights, now = self._journal.state, self._flights, self._services.clock.now()
        starts, fresh = list[Start](), set[str]()
        self._stage_wakings(state, now)
        for _ in range(MAX_STAGED):
            command = decide(state, now, flying, winding_up=flights.leaving)
            if command is None or flights.fault:
                return starts, False
            if isinstance(command, Task):
                if isinstance(brief := flights.brief(command), Outcome):
                    self._stage([endings.conclude(command, brief, now)])
                else:
                    # An attempt that began earlier may have a session, which is then the truth.
                    direct = await gate.admit(brief) if command.path in fresh else None
                    self._stage(direct.intent if direct else ())
                    starts.append((brief, direct))
                    flying.add(command.path)
            else:
                if isinstance(command, facts.TaskEnded) and command.task == facts.ROOT:
                    if (manifest := await self._manifest()) is None:
                        return starts, True
                    self._stage(manifest)
                elif isinstance(command, facts.TaskStarted):
                    fresh.add(command.task)
                    if self._has_deps:
                        command = command.model_copy(update={"has_deps": True})
                self._stage([command])
        return starts, True

    def _stage_wakings(self, state: RunState, now: datetime) -> None:
        lookout, leaving = self._lookout, self._flights.leaving
        if state.timed and not leaving:
            self._stage(lookout.timers(state, now))
        if state.waiting and not self._flights.fault:
            if self._look_again:
                self._look_again = False
                lookout.look(state, thorough=False)
            self._stage(lookout.resumptions(state, leaving=leaving))

    async def _manifest(self) -> Iterable[Fact] | None:
        """None says to commit first, since an outcome must not wait on files or be lost to them."""
        state = self._journal.state
        tasks = (*state.retired, *state.tasks.values())
        if not (makers := [s for task in tasks for s, used in task.spent.items() if used.made]):
            return ()
        if self._journal.stored < self._journal.head.seq:
            return None
        from stead.delivery.manifest import record_run

        return await anyio.to_thread.run_sync(record_run, self._services, state.stream, makers)

    def _stage(self, staged: Iterable[Fact]) -> None:
        for fact in staged:
            self._journal.stage(fact)

    def _tell(self, committed: list[Fact]) -> None:
        state = self._journal.state
        moved = (each.task for each in committed if isinstance(each, facts.TaskFact) and each.task)
        for path in dict.fromkeys(moved) if self._on_node else ():
            try:
                assert self._on_node is not None
                self._on_node(show_task(self._services, state, state.tasks[path]))
            except Exception as error:  # noqa: BLE001 (the caller's display must not stop the work)
                log.error("on_node failed: %s", self._services.redactor.text(repr(error)))
