"""Saying how a trigger stands."""

from stead.models.chain import Failure
from stead_sdk import SteadError
from stead_studio.workflows.triggers.admission import Admission
from stead_studio.workflows.triggers.files import folder_of
from stead_studio.workflows.triggers.logbook import State
from stead_studio.workflows.triggers.roster import Watch
from stead_studio.workflows.triggers.sources import resolve
from stead_studio.workflows.triggers.timed import next_time
from stead_studio.workflows.triggers.views import Standing, TriggerStatus
from stead_studio.workflows.triggers.webhooks import Keys, path_of, secret_name


def show(admission: Admission, keys: Keys) -> TriggerStatus:
    """Work it out now, whether or not anything has looked at it. Nothing is written."""
    admission.book.read()
    watch, state = admission.watch, admission.tallied()
    about, lack = _about(admission, keys)
    due = next_time(watch, state) if watch.trigger.schedule and not lack else None
    status = _standing(watch, state, lacking=lack is not None, is_due=due is not None)
    errors = {"stopped": state.stopped, "unavailable": lack, "failing": state.error}
    return TriggerStatus(
        workflow=watch.workflow.name,
        id=watch.name,
        kind=watch.trigger.kind,
        about=about,
        status=status,
        error=errors.get(status),
        next=due if status in ("active", "failing") else None,
        events=state.events,
        secret=secret_name(watch) if watch.trigger.webhook else None,
        owner=watch.workflow.owner,
    )


def _about(admission: Admission, keys: Keys) -> tuple[str, Failure | None]:
    """What it watches, and what it lacks to do so."""
    watch, trigger = admission.watch, admission.watch.trigger
    about = trigger.source or "once"
    try:
        if trigger.source:
            about = resolve(admission.book.services, trigger.source)
        elif trigger.files:
            about = ", ".join(trigger.files.paths)
            folder_of(watch)
        elif trigger.webhook:
            about = f"POST {path_of(watch)} ({trigger.webhook.auth})"
            keys.get(watch)
        else:
            about = watch.schedule.describe()
    except SteadError as error:
        return about, Failure(code=error.code, message=error.message, next_step=error.next_step)
    return about, None


def _standing(watch: Watch, state: State, *, lacking: bool, is_due: bool) -> Standing:
    kind = watch.trigger.kind
    ranked: tuple[tuple[Standing, object], ...] = (
        ("disabled", not watch.enabled),
        ("paused", state.paused),
        ("stopped", state.stopped),
        ("unavailable", lacking),
        ("failing", state.error and kind != "webhook"),
        ("finished", kind == "schedule" and not is_due),
        ("new", kind in ("files", "source") and state.armed != watch.armed),
    )
    return next((status for status, holds in ranked if holds), "active")
