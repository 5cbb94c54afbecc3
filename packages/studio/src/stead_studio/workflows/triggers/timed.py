"""A look at a schedule, whose timer is a row of its state."""

from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from stead.scheduler.schedules import Missed, Schedule, settle
from stead_studio.workflows.triggers.admission import Admission, Sighting
from stead_studio.workflows.triggers.logbook import State
from stead_studio.workflows.triggers.roster import Watch


def next_time(watch: Watch, state: State) -> datetime | None:
    """When it is due. It counts from its saving, so a time before any daemon ran is a miss."""
    if state.armed == watch.armed:
        return state.due
    return watch.schedule.after(max(watch.since, state.resumed or watch.since))


def look(admission: Admission, is_current: Callable[[], bool]) -> None:
    """Set the timer, or deal with the times that have come. Each one's commit moves the timer."""
    watch, book = admission.watch, admission.book
    assert watch.trigger.schedule is not None
    with book.locked() as state:
        if state.paused or state.stopped or admission.is_flooded() or not is_current():
            return
        due, now, schedule = next_time(watch, state), book.services.clock.now(), watch.schedule
        if state.armed != watch.armed:
            admission.set_baseline(due=due)
        if due is None or due > now:
            return
        arrears = settle(schedule, due, now, watch.trigger.schedule.catch_up)
        if missed := arrears.missed:
            admission.admit(_miss(schedule, missed), due=schedule.after(missed.last))
        for time in arrears.run:
            sighting = Sighting(time.isoformat(), {"time": _local(schedule, time)})
            admission.admit(sighting, due=schedule.after(time))


def _miss(schedule: Schedule, missed: Missed) -> Sighting:
    first, last = _local(schedule, missed.first), _local(schedule, missed.last)
    times = f"{missed.count:,} times, from {first} to {last}," if missed.count > 1 else first
    why = f"{times} went by while nothing looked."
    data = {"time": last, "first": first, "count": missed.count}
    return Sighting(missed.last.isoformat(), data, fate="missed", why=why)


def _local(schedule: Schedule, time: datetime) -> str:
    return time.astimezone(ZoneInfo(schedule.tz)).isoformat(timespec="seconds")
