"""The handle through which triggers are looked at, read and steered."""

import builtins
import logging
from collections.abc import Mapping
from itertools import islice
from typing import TYPE_CHECKING, get_args

import anyio

from stead.graphs.orders import Order
from stead.labels import note_private
from stead.limits import check_choice, check_name, check_page
from stead.runtime.backstage import Backstage
from stead_sdk import Conflict, InvalidInput, NotFound, SteadError
from stead_sdk.data import Json
from stead_studio.workflows.triggers import standing, webhooks
from stead_studio.workflows.triggers.definitions import KINDS
from stead_studio.workflows.triggers.roster import Roster, Watch
from stead_studio.workflows.triggers.rounds import Rounds
from stead_studio.workflows.triggers.views import Fate, TriggerEvent, TriggerStatus, WebhookReply

if TYPE_CHECKING:
    from stead_studio.workflows.plugin import Workflows
    from stead_studio.workflows.triggers.listener import Listener

log, activity = logging.getLogger("stead"), logging.getLogger("stead.daemon")


class Triggers:
    """The triggers of a profile's workflows. Get it from `Workflows.triggers`.

    `trigger` is a trigger's id, which may be left out if the workflow has only one.
    """

    def __init__(self, backstage: Backstage, workflows: "Workflows") -> None:
        self._services, self._workflows = backstage.services, workflows
        self._roster = Roster(workflows, backstage.services.store)
        self._keys = webhooks.Keys(backstage.services)
        self._rounds = Rounds(backstage, self._order, self._roster)
        self._listener: Listener | None = None
        self._complained = False

    def list(
        self, workflow: str | None = None, *, owner: str | None = None
    ) -> builtins.list[TriggerStatus]:
        """Say how the triggers of one workflow stand, or those of all."""
        saved = self._workflows
        found = saved.list(owner=owner) if workflow is None else [saved.get(workflow, owner=owner)]
        return [self._show(watch) for each in found for watch in self._roster.of(each)]

    def events(
        self,
        workflow: str,
        trigger: str | None = None,
        *,
        fate: Fate | None = None,
        before: int | None = None,
        limit: int = 100,
        owner: str | None = None,
    ) -> builtins.list[TriggerEvent]:
        """List events, newest first. For the next page, pass the last one's number as `before`."""
        check_choice("fate", fate, get_args(Fate))
        book = self._rounds.admission(self._find(workflow, trigger, owner, past=True)).book
        found = book.events(None if before is None else _check_number(before))
        wanted = (each for each in found if fate in (None, each.fate))
        return [*map(_handed, islice(wanted, check_page(limit)))]

    def pause(
        self, workflow: str, trigger: str | None = None, *, owner: str | None = None
    ) -> TriggerStatus:
        """Start no more runs. Those that have started go on."""
        watch = self._find(workflow, trigger, owner)
        with (book := self._rounds.admission(watch).book).locked() as state:
            book.commit(state.but(paused=True))
        return self._show(watch)

    def resume(
        self, workflow: str, trigger: str | None = None, *, owner: str | None = None
    ) -> TriggerStatus:
        """Carry on with one that is paused or stopped. After a pause, it sets a new baseline."""
        watch = self._find(workflow, trigger, owner)
        with (admission := self._rounds.admission(watch)).book.locked():
            state = admission.tallied()
            if state.paused or (state.stopped and watch.trigger.schedule):
                state = state.but(armed=0, due=None, resumed=self._services.clock.now())
            admission.book.commit(state.but(paused=False, stopped=None, failures=0))
        return self._show(watch)

    def retry(
        self, workflow: str, trigger: str | None = None, *, event: int, owner: str | None = None
    ) -> TriggerEvent:
        """Decide again on an event that started nothing. The filter applies, and no limit does."""
        admission = self._rounds.admission(self._find(workflow, trigger, owner))
        with admission.book.locked():
            if (found := admission.book.event(_check_number(event))) is None:
                message = f"The trigger has no event {event}."
                raise NotFound(message, code="event_not_found", next_step="List its events.")
            if found.run is None and found.data is None:
                message = f"Event {event} is {found.fate}, and has no data to start a run with."
                raise Conflict(message, code="event_empty", next_step="Run the workflow yourself.")
            return _handed(found if found.run else admission.retry(found))

    def make_secret(
        self,
        workflow: str,
        trigger: str | None = None,
        *,
        rotate: bool = False,
        owner: str | None = None,
    ) -> str:
        """Give a webhook a secret, and return it. With `rotate` it replaces one, at once."""
        if (watch := self._find(workflow, trigger, owner)).trigger.webhook is None:
            message = f"The trigger {watch.name} is not a webhook."
            raise InvalidInput(message, next_step="Name one that is.")
        return self._keys.make(watch, rotate=rotate)

    def receive(self, path: str, headers: Mapping[str, str], body: bytes) -> WebhookReply:
        """Take a POST to `/hooks/WORKFLOW/ID`. The body must be the bytes exactly as they came."""
        if not isinstance(body, bytes):
            raise InvalidInput(f"body must be bytes, not {type(body).__name__}.")
        hooks, now = self._roster.enabled("webhook"), self._services.clock.now().timestamp()
        watch = webhooks.find(hooks, path)
        return webhooks.receive(watch, self._rounds.admission, self._keys, (headers, body), now)

    def listen(self, address: str) -> str:
        """Take webhooks at `PORT` or `HOST:PORT` until the runtime closes, and return the URL."""
        from stead_studio.workflows.triggers.listener import Listener

        if self._listener is not None:
            message = f"This runtime listens at {self._listener.url} already."
            raise Conflict(message, code="already_listening", next_step="Use that address.")
        self._listener = Listener(str(address), self.receive)
        return self._listener.url

    async def look(self) -> None:
        """Look at every trigger now. The runs that it stores wait for `runs.resume` or a daemon."""
        for kind in KINDS:
            await self._rounds.go(kind, paced=False)

    def look_sync(self) -> None:
        """The blocking twin of `look`."""
        self._services.portal.call(self.look)

    async def _duty(self, kind: str, *, once: bool = True) -> None:
        if kind == "webhook" and self._listener is None and self._services.settings.webhook_listen:
            await anyio.to_thread.run_sync(self._try_listening)
        await (self._rounds.go(kind, paced=True) if once else self._rounds.keep_going(kind))

    def _try_listening(self) -> None:
        """It is tried every second, since a daemon that is ending may still have the port."""
        try:
            url = self.listen(str(self._services.settings.webhook_listen))
            activity.info("Listening for webhooks at %s.", url)
        except SteadError as error:
            if not self._complained:
                log.warning("%s %s", error.message, error.next_step)
            self._complained = True

    def _close(self) -> None:
        if self._listener is not None:
            self._listener.close()

    def _order(self, watch: Watch, given: Json) -> Order:
        lenient = watch.trigger.input is None
        return self._workflows._order(watch.workflow, given, lenient=lenient)

    def _show(self, watch: Watch) -> TriggerStatus:
        return standing.show(self._rounds.admission(watch), self._keys)

    def _find(
        self, workflow: str, trigger: str | None, owner: str | None, *, past: bool = False
    ) -> Watch:
        """With `past`, one that was taken out of its workflow, or removed with it, is found too."""
        saved = self._workflows
        if past:
            watches = self._roster.ever(saved.history(workflow, owner=owner), trigger)
        else:
            watches = self._roster.of(saved.get(workflow, owner=owner))
        wanted = None if trigger is None else check_name(trigger, "A trigger's id")
        if len(found := [each for each in watches if wanted in (None, each.name)]) == 1:
            return found[0]
        names = ", ".join(each.name for each in watches)
        lack = (
            f"no trigger {wanted!r}" if wanted else "several triggers" if found else "no triggers"
        )
        raise NotFound(
            f"The workflow {workflow} has {lack}.",
            code="trigger_not_found",
            next_step=f"Name one of: {names}." if names else "Add a triggers: list to it.",
        )


def _check_number(number: int) -> int:
    if type(number) is not int or not 0 < number < 10**12:
        raise InvalidInput(f"An event's number is 1 or more, not {number!r:.40}.")
    return number


def _handed(event: TriggerEvent) -> TriggerEvent:
    if event.data_class == "private":
        note_private()
    return event
