"""The handle through which runs are read, driven and steered."""

import builtins
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, get_args

import attrs

from stead.graphs import facts, steering
from stead.graphs.driver import Driver, OnNode
from stead.graphs.orders import Order, check_budget, open_order
from stead.graphs.rules import PROJECTION, REQUESTS, RUN, RunInfo, request_key
from stead.graphs.state import RunState, RunStatus
from stead.graphs.views import Run, show_run, status_now
from stead.graphs.watching import stirring
from stead.ids import run_id
from stead.ledger.facts import Fact
from stead.ledger.journal import Journal
from stead.ledger.projections import read_row
from stead.limits import check_choice, check_name, check_owner, check_page
from stead.runtime.backstage import Backstage
from stead.sessions.budget import Budget
from stead.sessions.supervision import supervise
from stead.store.protocol import Append, Query, Row
from stead_sdk import Conflict, InvalidInput, NotFound

if TYPE_CHECKING:
    from stead.custody import Erasure
    from stead.delivery import Bundle
    from stead.sessions.reversals import Undone

WAIT = 60.0


class Runs:
    """A profile's runs. Get it from `Runtime.runs`.

    With `owner=`, every method treats the runs of other owners as absent.
    """

    def __init__(self, backstage: Backstage) -> None:
        self._backstage, self._services = backstage, backstage.services

    def get(self, run: str, *, owner: str | None = None) -> Run:
        """Read one, with all its nodes."""
        self._services.scheduler.fire_due()
        return show_run(self._services, self._journal(run, owner).state)

    def list(
        self,
        *,
        kind: str | None = None,
        source: str | None = None,
        status: RunStatus | None = None,
        owner: str | None = None,
        limit: int = 100,
        after: str | None = None,
    ) -> builtins.list[RunInfo]:
        """List runs, newest first. For the next page, pass the last run's id as `after`."""
        check_choice("status", status, get_args(RunStatus))
        query = Query(PROJECTION, None, check_owner(owner), kind, descending=True, limit=1000)
        found = self._infos(attrs.evolve(query, after=self._row(after, owner) if after else None))
        wanted = (e for e in found if source in (None, e.source) and status in (None, e.status))
        return [*islice(wanted, check_page(limit))]

    async def resume(
        self,
        run: str,
        *,
        owner: str | None = None,
        wait: float = WAIT,
        deps: Any = None,
        on_node: OnNode | None = None,
    ) -> Run:
        """Work until a run ends, or all that is left waits for a person or a far timer.

        Cancelling the task that awaits it, or Ctrl-C in the twin, leaves the run to be resumed.
        Model calls and reads are cut off then, and any other tool gets 10 seconds to end.

        Args:
            run: Its id.
            owner: The end user, whose run it must be.
            wait: Stay for a timer that is due within this many seconds.
            deps: Handed to tools as `ToolContext.deps`, and never stored.
            on_node: Told of each node as it starts, waits and ends.
        """
        if not isinstance(wait, int | float) or not wait >= 0:
            raise InvalidInput(f"wait must be seconds, zero or more, not {wait!r}.")
        journal = self._journal(run, owner)
        await self._advance(journal, wait=wait, deps=deps, on_node=on_node)
        return show_run(self._services, journal.state)

    def resume_sync(
        self,
        run: str,
        *,
        owner: str | None = None,
        wait: float = WAIT,
        deps: Any = None,
        on_node: OnNode | None = None,
    ) -> Run:
        """The blocking twin of `resume`."""
        resume = partial(self.resume, run, owner=owner, wait=wait, deps=deps, on_node=on_node)
        return self._services.portal.call(resume)

    def pause(self, run: str, paused: bool = True, *, owner: str | None = None) -> Run:
        """Let each step in flight end and begin no other, until `pause(run, False)`."""
        return self._change(run, owner, partial(steering.pause, bool(paused)))

    async def cancel(self, run: str, *, owner: str | None = None) -> Run:
        """Stop a run with all that is inside it, from any process, and wait until it has stopped.

        An action that is cut off midway must be reviewed before the run counts as cancelled.
        """
        (journal := self._journal(run, owner)).append(steering.cancel)
        await self._advance(journal)
        return show_run(self._services, journal.state)

    def cancel_sync(self, run: str, *, owner: str | None = None) -> Run:
        """The blocking twin of `cancel`."""
        return self._services.portal.call(partial(self.cancel, run, owner=owner))

    def retry(
        self,
        run: str,
        *,
        budget: Budget | None = None,
        even_unknown: bool = False,
        owner: str | None = None,
    ) -> Run:
        """Reopen a failed or cancelled run, for `resume`. Its completed nodes stay as they are.

        Args:
            run: Its id.
            budget: Replaces the run's. What it has used already still counts.
            even_unknown: Also try again a node whose action may have happened.
            owner: The end user, whose run it must be.
        """
        check_budget(budget)
        return self._change(run, owner, partial(steering.retry, budget, even_unknown))

    def reload(self, run: str, *, owner: str | None = None) -> Run:
        """Give a run the runtime's current tools. Its pending approvals are void, and ask again."""
        steering.reload(self._backstage, journal := self._journal(run, owner))
        return show_run(self._services, journal.state)

    def bundle(self, run: str, *, owner: str | None = None) -> "Bundle":
        """Sum up what has come of a run, with its evidence. No model is called."""
        from stead.delivery.making import make_bundle

        return make_bundle(self._services, self._row(run, owner).stream)

    async def undo(
        self, run: str, *, owner: str | None = None, deps: Any = None
    ) -> "builtins.list[Undone]":
        """Take back an ended run's actions, newest first. A repeat carries on with the rest.

        It stops at one that waits for a person, fails, or has to leave a file as it is.
        """
        from stead.delivery.reverting import undo_run

        return await undo_run(self._backstage, self._row(run, owner).stream, deps)

    def undo_sync(
        self, run: str, *, owner: str | None = None, deps: Any = None
    ) -> "builtins.list[Undone]":
        """The blocking twin of `undo`."""
        return self._services.portal.call(partial(self.undo, run, owner=owner, deps=deps))

    def delete(
        self, run: str, *, reason: str = "Deleted on request.", owner: str | None = None
    ) -> "Erasure":
        """Erase a run for good, with its sessions, what they delegated, and its artifacts."""
        from stead.custody.erasure import erase

        return erase(self._services, self._row(run, owner).stream, reason)

    def _start(self, order: Order, also: Callable[[str], Sequence[Append]] = lambda run: ()) -> str:
        """Store a run, and return its id. What `also` gives for that id is committed with it.

        A repeated request returns the first run's, and commits nothing.
        """
        stored = self._store(order, also)
        return stored if isinstance(stored, str) else stored.state.id

    async def _run(self, order: Order) -> Run:
        """`_start` and `resume`, without reading back what has just been written."""
        stored = self._store(order, lambda run: ())
        journal = self._journal(stored) if isinstance(stored, str) else stored
        await self._advance(journal, wait=WAIT)
        return show_run(self._services, journal.state)

    def _store(
        self, order: Order, also: Callable[[str], Sequence[Append]]
    ) -> Journal[RunState] | str:
        """Return the new run, or the id of the one that a repeated request has."""
        services, opened = self._services, open_order(self._backstage, order)
        if first := self._repeat_of(opened):
            return first
        journal = Journal(RUN, RUN.new_stream(), services.store, services.clock)
        journal.stage(opened)
        try:
            journal.commit(also=also(journal.state.id))
        except Conflict:
            if first := self._repeat_of(opened):
                return first
            raise
        return journal

    def _due(self) -> builtins.list[str]:
        """The ids of the runs that have something to do now, whether or not they have a driver."""
        # A delegation moves only through the session that waits on it.
        found = (self._services.store.row(PROJECTION, run_id(e)) for e in stirring(self._services))
        return [row.id for row in found if row and row.kind != "delegation"]

    async def _advance(
        self,
        journal: Journal[RunState],
        *,
        wait: float = 0,
        deps: Any = None,
        on_node: OnNode | None = None,
        patient: bool = True,
    ) -> None:
        """Drive a run. If another driver has it and this one is not `patient`, return at once."""
        driver = Driver(self._backstage, journal, wait=wait, deps=deps, on_node=on_node)
        resources = await self._services.loops.current()
        await supervise(driver.advance(patient=patient), driver, resources.runs)
        journal.refresh()

    def _journal(self, run: str, owner: str | None = None) -> Journal[RunState]:
        services = self._services
        journal = Journal(RUN, self._row(run, owner).stream, services.store, services.clock)
        journal.refresh(required=True)
        return journal

    def _change(
        self, run: str, owner: str | None, plan: Callable[[RunState], Iterable[Fact]]
    ) -> Run:
        (journal := self._journal(run, owner)).append(plan)
        return show_run(self._services, journal.state)

    def _repeat_of(self, opened: facts.RunOpened) -> str | None:
        if opened.request_id is None:
            return None
        row = self._services.store.row(REQUESTS, request_key(opened.owner, opened.request_id))
        if row and json.loads(row.body or "null") != opened.fingerprint:
            raise Conflict(
                f"Request id {opened.request_id!r} was already used, for {run_id(row.stream)}.",
                code="request_conflict",
                next_step="Use a new request id for a new request.",
            )
        return run_id(row.stream) if row else None

    def _infos(self, query: Query) -> Iterator[RunInfo]:
        stirred = set(stirring(self._services))
        while rows := self._services.store.rows(query):
            for row in rows:
                info = read_row(RunInfo, row)
                if row.stream in stirred and info.status not in ("running", "queued"):
                    with suppress(NotFound):
                        now = status_now(self._services, self._journal(info.id).state)
                        info = info.model_copy(update={"status": now})
                yield info
            query = attrs.evolve(query, after=rows[-1])

    def _row(self, run: str, owner: str | None) -> Row:
        row = self._services.store.row(PROJECTION, check_name(run, "A run's id"))
        if row is None or check_owner(owner) not in (None, row.owner):
            raise NotFound(
                f"There is no run {run!r}.",
                code="run_not_found",
                next_step="List the runs, or check the owner and the profile.",
            )
        return row
