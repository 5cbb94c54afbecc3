"""The plugin that traces each turn once it has ended. All its work is on a thread of its own."""

import logging
import threading
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from stead.ledger.ledger import Ledger
from stead.tracing.collector import Collector
from stead.tracing.marks import Follower
from stead.tracing.spans import describe
from stead_sdk import Host, InvalidInput, Plugin, SteadError
from stead_sdk.data import Json

if TYPE_CHECKING:
    from opentelemetry.context import Context
    from opentelemetry.trace import Tracer, TracerProvider

log = logging.getLogger("stead")

CLOSE_SECONDS = 5.0
MAX_BACKLOG = 10_000
"""Turns that may wait to be traced."""
FOLLOWED = 1024
"""Sessions whose place in the ledger is remembered."""


class Tracing(Plugin):
    """Sends spans to `provider`, or else to the OTLP collector that `environ` names."""

    name = "tracing"

    def __init__(
        self, ledger: Ledger, environ: Mapping[str, str], provider: "TracerProvider | None" = None
    ) -> None:
        if provider is not None and not hasattr(provider, "get_tracer"):
            kind = type(provider).__name__
            raise InvalidInput(f"tracing must be True, False or a TracerProvider, not {kind}.")
        self._ledger, self._environ, self._provider = ledger, environ, provider
        self._collector: Collector | None = None
        self._followers: dict[str, Follower] = {}
        self._backlog: SimpleQueue[tuple[str, str, Context | None] | None] = SimpleQueue()
        self._worker: threading.Thread | None = None
        self._starting = threading.Lock()

    def setup(self, host: Host) -> None:
        if self._provider is None:
            _require_extra()
            try:
                self._collector = Collector.named_in(self._environ)
            except SteadError as error:  # Traces are no reason to keep anyone from their inbox.
                log.warning("Nothing will be traced. %s", error.message)
                return
        host.observe("turn_ended", self._note)

    def close(self) -> None:
        """Send what is left, or give up on it after a few seconds."""
        if self._worker is not None:
            self._backlog.put(None)
            self._worker.join(CLOSE_SECONDS)
            if self._worker.is_alive():
                log.warning("Some traces were not sent within %g seconds.", CLOSE_SECONDS)

    def _note(self, news: Json) -> None:
        if self._backlog.qsize() >= MAX_BACKLOG:
            log.warning("A turn was not traced: %d others are waiting.", MAX_BACKLOG)
            return
        # Only the program's own provider knows the span that is current here.
        parent = None if self._collector else import_module("opentelemetry.context").get_current()
        self._backlog.put((news["session_id"], news["turn"], parent))
        with self._starting:
            if self._worker is None:
                self._worker = threading.Thread(target=self._work, name="tracing", daemon=True)
                self._worker.start()

    def _work(self) -> None:
        try:
            provider: Any = self._collector.open() if self._collector else self._provider
            tracer = provider.get_tracer("stead")
            while job := self._backlog.get():
                self._trace(tracer, *job)
            if self._collector:
                provider.shutdown()
            elif hasattr(provider, "force_flush"):
                provider.force_flush()
        except Exception as error:  # noqa: BLE001 (its text may quote a header)
            log.warning("Tracing stopped with %s.", type(error).__name__)

    def _trace(self, tracer: "Tracer", stream: str, turn: str, parent: "Context | None") -> None:
        from opentelemetry.context import Context

        from stead.tracing.export import emit

        follower = self._followers.pop(stream, None) or Follower(self._ledger, stream)
        try:
            if marks := follower.take(turn):
                span, children = describe(stream, turn, marks)
                emit(tracer, span, parent or Context(), children)
        except Exception as error:  # noqa: BLE001 (the next turn may fare better)
            cause = getattr(error, "code", type(error).__name__)
            log.warning("The turn %s was not traced (%s).", turn, cause)
            return
        self._followers[stream] = follower
        if len(self._followers) > FOLLOWED:
            del self._followers[next(iter(self._followers))]


def warn_if_missing() -> bool:
    """Log how to install the extra, if it is missing, and return whether it is."""
    try:
        _require_extra()
    except SteadError as error:
        log.warning("Nothing will be traced. %s %s", error.message, error.next_step)
        return True
    return False


def _require_extra() -> None:
    try:
        found = find_spec("opentelemetry.sdk") and find_spec(
            "opentelemetry.exporter.otlp.proto.http"
        )
    except ImportError:
        found = None
    if not found:
        from stead.extras import install_command

        raise SteadError(
            "Tracing needs the `otel` extra, which is not installed.",
            code="missing_extra",
            next_step=f"Turn tracing off, or run: {install_command('otel')}",
        )
