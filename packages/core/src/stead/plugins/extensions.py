"""What plugins offer to the user and to the program, and not to the model."""

from functools import partial

import attrs

from stead.gate.declarations import declare
from stead.limits import check_name, check_text
from stead.models.messages import too_deep
from stead.plugins.asking import ask, checked, failed
from stead.runtime.services import Services
from stead_sdk import Happening, NotFound, Polled, SteadError
from stead_sdk.data import Data, Json
from stead_sdk.effects import Effect
from stead_sdk.providers import Poller

__all__ = ["Command", "Extensions"]

SECONDS = 60.0
MAX_POLLED = 4_000_000
MAX_CURSOR = 10_000


class Command(Data):
    """A tool for the user. Run it with `Session.call`."""

    name: str
    plugin: str
    description: str
    parameters: Json
    effect: Effect


@attrs.frozen
class Extensions:
    """The commands, models, triggers and channels that plugins add, as `Runtime.extensions`."""

    _services: Services

    def commands(self) -> list[Command]:
        """List the commands, with each channel's `PLUGIN.CHANNEL.send`."""
        fields = {"name", "description", "parameters", "effect"}
        redactor = self._services.redactor
        return [
            Command(plugin=host.name, **declare(each, redactor).model_dump(include=fields))
            for host in self._services.plugins.hosts
            for each in host.commands.values()
        ]

    def models(self) -> list[str]:
        """List the providers, each of which serves the models `provider:...`."""
        return self._services.models.providers

    def triggers(self) -> list[str]:
        """List the triggers, as `PLUGIN.TRIGGER`."""
        return list(self._triggers())

    def channels(self) -> list[str]:
        """List the channels, as `PLUGIN.CHANNEL`."""
        return list(self._channels())

    async def poll(self, trigger: str, cursor: str | None = None) -> Polled:
        """Ask a trigger what has happened since a cursor. Nothing is stored.

        Raises:
            SteadError: With the code `plugin_failed`, if it fails, takes over 60 seconds or
                returns over 4 MB.
        """
        return await self._look("trigger", self._triggers(), trigger, cursor)

    def poll_sync(self, trigger: str, cursor: str | None = None) -> Polled:
        """The blocking twin of `poll`."""
        return self._services.portal.call(partial(self.poll, trigger, cursor))

    async def receive(self, channel: str, cursor: str | None = None) -> Polled:
        """Ask a channel for its messages since a cursor, as `poll` asks a trigger."""
        return await self._look("channel", self._channels(), channel, cursor)

    def receive_sync(self, channel: str, cursor: str | None = None) -> Polled:
        """The blocking twin of `receive`."""
        return self._services.portal.call(partial(self.receive, channel, cursor))

    def _triggers(self) -> dict[str, Poller]:
        hosts = self._services.plugins.hosts
        return {f"{h.name}.{name}": poll for h in hosts for name, poll in h.triggers.items()}

    def _channels(self) -> dict[str, Poller]:
        hosts = self._services.plugins.hosts
        return {f"{h.name}.{name}": ends[1] for h in hosts for name, ends in h.channels.items()}

    async def _look(
        self, kind: str, pollers: dict[str, Poller], name: str, cursor: str | None
    ) -> Polled:
        if check_name(name, f"A {kind}'s name") not in pollers:
            raise NotFound(
                f"There is no {kind} {name!r}.",
                code=f"{kind}_not_found",
                next_step=f"The {kind}s are: {', '.join(pollers) or 'none'}.",
            )
        if cursor is not None:
            check_text(cursor, "The cursor", MAX_CURSOR)
        try:
            given = await ask(pollers[name], cursor, seconds=SECONDS)
            return self._cleaned(checked(given, Polled, MAX_POLLED), cursor)
        except SteadError as error:
            cause = self._services.redactor.text(error.message)[:2000]
            raise failed(f"The {kind} {name} failed. {cause}") from None

    def _cleaned(self, polled: Polled, last: str | None) -> Polled:
        """Redact, and drop repeats. A poller that gives no cursor stays where it was."""
        redactor, kept = self._services.redactor, dict[str, Happening]()
        if polled.cursor is not None and redactor.text(polled.cursor) != polled.cursor:
            raise failed("Its cursor holds a secret.")  # Redacted, it would not lead back.
        for each in polled.happenings:
            if too_deep(each.data):
                raise failed("What it returned nests too deeply.")
            cleaned = {"id": redactor.text(each.id), "data": redactor.json(each.data)}
            kept.setdefault(each.id, each.model_copy(update=cleaned))
        cursor = last if polled.cursor is None else polled.cursor
        return Polled(happenings=tuple(kept.values()), cursor=cursor, more=polled.more)
