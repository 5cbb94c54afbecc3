"""Going round the triggers: which to look at now, and what to do when a look fails."""

import logging
import threading
from contextlib import suppress
from datetime import datetime
from functools import partial

import anyio
import attrs

from stead.models.chain import Failure
from stead.runtime.backstage import Backstage
from stead.scheduler.holds import hold_on
from stead_sdk import SteadError
from stead_studio.workflows.saved import record_id
from stead_studio.workflows.triggers import timed
from stead_studio.workflows.triggers.admission import Admission, Ordering
from stead_studio.workflows.triggers.definitions import Trigger
from stead_studio.workflows.triggers.files import FileWatch
from stead_studio.workflows.triggers.logbook import Logbook, due_keys
from stead_studio.workflows.triggers.roster import Roster, Watch
from stead_studio.workflows.triggers.sources import SourceWatch

log = logging.getLogger("stead")

POLL = {"files": 2.0, "source": 60.0}
TICK = 1.0
MAX_BACKOFF = 900.0
REST = 20
"""A scan is followed by this many times its length of rest."""


@attrs.define
class _Pace:
    """What this process remembers of one trigger, for as long as its baseline stands."""

    baseline: object
    trigger: Trigger | None = None
    last: datetime | None = None
    wait: float = 0
    failures: int = 0
    busy: threading.Lock = attrs.Factory(threading.Lock)
    files: FileWatch = attrs.Factory(FileWatch)
    source: SourceWatch = attrs.Factory(SourceWatch)


@attrs.define
class Rounds:
    """Any number of processes may go round at once."""

    _backstage: Backstage
    _ordering: Ordering
    _roster: Roster
    _paces: dict[str, _Pace] = attrs.Factory(dict)

    def admission(self, watch: Watch) -> Admission:
        """Open a trigger's logbook, unread."""
        services, saved = self._backstage.services, watch.workflow
        hold = partial(hold_on, services.records, record_id(saved.name, saved.owner), watch.armed)
        book = Logbook(services, watch.key, hold)
        return Admission(self._backstage, self._ordering, watch, book)

    async def go(self, kind: str, *, paced: bool) -> None:
        """Look at the triggers of a kind: all, or if `paced` those whose turn it is."""
        wanted = await anyio.to_thread.run_sync(self._choose, kind, paced)
        async with anyio.create_task_group() as group:
            for admission, pace in wanted:
                group.start_soon(self._look, admission, pace)

    async def keep_going(self, kind: str) -> None:
        """Go round for as long as any look lasts, so that a slow one holds up no other."""
        going: list[_Pace] = []
        try:
            async with anyio.create_task_group() as group:
                while True:
                    wanted = await anyio.to_thread.run_sync(self._choose, kind, True)
                    going = [each for each in going if each.busy.locked()]
                    for admission, pace in wanted:
                        group.start_soon(self._look, admission, pace)
                        going.append(pace)
                    if not going:
                        return
                    await anyio.sleep(TICK)
        except ExceptionGroup as errors:  # The daemon reports a fault by its code.
            raise errors.exceptions[0] from None

    def _choose(self, kind: str, paced: bool) -> list[tuple[Admission, _Pace]]:
        services, wanted = self._backstage.services, []
        due = due_keys(services) if kind == "schedule" else set()
        now, watches = services.clock.now(), self._roster.enabled(kind)
        for watch in watches:
            admission = self.admission(watch)
            state, pace = admission.book.read(), self._paces.get(watch.key)
            if admission.tallied() != state:
                with suppress(SteadError), admission.book.locked():
                    admission.book.commit(state := admission.tallied())
            if pace is None or pace.baseline != (watch.armed, state.resumed):
                pace = self._paces[watch.key] = _Pace((watch.armed, state.resumed))
            if pace.trigger != watch.trigger:  # Its poll may be shorter now.
                pace.trigger, pace.last = watch.trigger, None
            rested = not pace.busy.locked() and not (
                paced and pace.last and 0 <= (now - pace.last).total_seconds() < pace.wait
            )
            ripe = watch.key in due or state.armed != watch.armed or state.error
            if rested and not state.paused and (kind in POLL or (kind == "schedule" and ripe)):
                wanted.append((admission, pace))
        for key in due.difference(each.key for each in watches):
            with (book := Logbook(services, key)).locked() as state:
                book.commit(state.but(due=None, armed=0))
        return wanted

    async def _look(self, admission: Admission, pace: _Pace) -> None:
        if not pace.busy.acquire(blocking=False):
            return
        trigger, failure = admission.watch.trigger, None
        try:
            await self._dispatch(admission, pace)
        except SteadError as error:
            failure = Failure(code=error.code, message=error.message, next_step=error.next_step)
        except Exception as error:  # noqa: BLE001 - one trigger must not stop the others
            message = f"Looking raised {error!r:.500}."
            failure = Failure(code="trigger_failed", message=message, next_step="Report this.")
        finally:
            pace.busy.release()
        wait = max(trigger.poll or POLL.get(trigger.kind, 0), min(60, REST * pace.files.seconds))
        pace.failures = pace.failures + 1 if failure else 0
        backoff = min(MAX_BACKOFF, max(wait, 1) * 2 ** min(pace.failures, 10)) if failure else 0
        wait = 0 if pace.source.behind else wait
        pace.last, pace.wait = self._backstage.services.clock.now(), max(wait, backoff)
        await anyio.to_thread.run_sync(self._note, admission, failure)

    async def _dispatch(self, admission: Admission, pace: _Pace) -> None:
        watch = admission.watch
        is_current = partial(self._roster.is_current, watch)
        if watch.trigger.source:
            await pace.source.look(admission, is_current)
        elif watch.trigger.files:
            peers = partial(self._roster.enabled, "files")
            await anyio.to_thread.run_sync(pace.files.look, admission, peers, is_current)
        else:
            await anyio.to_thread.run_sync(timed.look, admission, is_current)

    def _note(self, admission: Admission, failure: Failure | None) -> None:
        """An error is written when its code changes, since its words may differ every time."""
        book, watch = admission.book, admission.watch
        if (failure and failure.code) == ((known := book.read().error) and known.code):
            return
        if failure:
            message = book.services.redactor.text(failure.message)
            failure = failure.model_copy(update={"message": message})
            log.warning("The trigger %s of %s: %s", watch.name, watch.workflow.name, failure)
        with suppress(SteadError), book.locked() as state:
            book.commit(state.but(error=failure))
