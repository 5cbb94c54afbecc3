"""A look at a plugin's trigger or channel."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import anyio
import attrs

from stead.labels import following
from stead.plugins.extensions import Extensions
from stead_sdk import NotFound, Polled, SteadError
from stead_studio.workflows.triggers.admission import Admission, Sighting
from stead_studio.workflows.triggers.logbook import State

if TYPE_CHECKING:
    from stead.runtime.services import Services

FULL = 1000
"""The most happenings that one poll can give."""
QUIET = timedelta(hours=6)
"""A cursor that moves with no news, such as a time, is written only this often."""


def resolve(services: "Services", source: str) -> str:
    """Find the one trigger or channel that has this full name, this name or this plugin."""
    extensions = Extensions(services)
    known = sorted({*extensions.triggers(), *extensions.channels()})
    found = [each for each in known if source in (each, each.partition(".")[2])]
    found = found or [each for each in known if each.partition(".")[0] == source]
    if len(found) > 1:
        raise SteadError(
            f"The source {source} could be {' or '.join(found)}.",
            code="source_ambiguous",
            next_step="Write its full name in the workflow.",
        )
    if not found:
        others = f" The sources are {', '.join(known)}." if known else ""
        raise NotFound(
            f"No installed plugin provides the source {source}.",
            code="source_not_found",
            next_step=f"Install one that does, and restart the daemon.{others}",
        )
    return found[0]


@attrs.define
class SourceWatch:
    """What one process remembers between looks. Losing it only repeats a poll that had no news."""

    behind: bool = False
    """Whether the last look left a page waiting."""
    _ahead: tuple[str | None, str | None] | None = None
    """The stored cursor, and a later one."""
    _written: datetime | None = None

    async def look(self, admission: Admission, is_current: Callable[[], bool]) -> None:
        """Poll with no lock held, and store what is new."""
        book, services, self.behind = admission.book, admission.book.services, False
        source, before = resolve(services, admission.watch.trigger.source or ""), book.read()
        first = before.armed != admission.watch.armed or before.source != source
        if admission.is_flooded() and not first:
            return
        cursor = None if first else before.cursor
        if not first and self._ahead and self._ahead[0] == cursor:
            cursor = self._ahead[1]
        extensions = Extensions(services)
        ask = extensions.poll if source in extensions.triggers() else extensions.receive
        with following(private=before.data_class == "private" and not first) as trail:
            polled = await ask(source, cursor)
        more = (polled.more or len(polled.happenings) >= FULL) and polled.cursor != cursor
        polled = polled.model_copy(update={"more": more})
        taken = _Take(admission, source, before, polled, first=first, private=trail.private)
        now = services.clock.now()
        self._written = self._written or now
        if await anyio.to_thread.run_sync(taken.is_news) or now - self._written >= QUIET:
            self._ahead, self._written = None, now
            await anyio.to_thread.run_sync(taken.store, is_current)
        else:
            self._ahead = before.cursor, polled.cursor
        self.behind = more


@attrs.frozen
class _Take:
    """What one poll gave."""

    _admission: Admission
    _source: str
    _before: State
    _polled: Polled
    _first: bool = attrs.field(kw_only=True)
    _private: bool = attrs.field(kw_only=True)

    def is_news(self) -> bool:
        if self._first or self._before.catching_up:
            return True
        ids = (each.id for each in self._polled.happenings)
        return not all(self._admission.is_spent(each, self._source) for each in ids)

    def store(self, is_current: Callable[[], bool]) -> None:
        """The cursor moves last. After a crash, the events before it are seen again as repeats."""
        admission, book, polled = self._admission, self._admission.book, self._polled
        seen = [
            Sighting(each.id, each.data, "private" if self._private else each.data_class)
            for each in polled.happenings
        ]
        label = "private" if self._private else "internal"
        with book.locked() as state:
            if _place(state) != _place(self._before) or not is_current():
                return
            if self._first or state.catching_up:
                more = {"catching_up": polled.more, "data_class": label}
                admission.set_baseline(seen, source=self._source, cursor=polled.cursor, **more)
                return
            for each in seen:
                if admission.is_flooded():
                    return
                admission.admit(each)
            book.commit(book.state.but(cursor=polled.cursor, data_class=label))


def _place(state: State) -> object:
    return state.armed, state.source, state.cursor, state.paused, state.resumed
