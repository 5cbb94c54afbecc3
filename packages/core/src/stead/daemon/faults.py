"""What the daemon could not do: said once, and tried again ever less often."""

import logging
import threading
import time
from collections.abc import Collection

import attrs

from stead.daemon.notes import Fault
from stead.runtime.services import Services
from stead_sdk import SteadError

log = logging.getLogger("stead")

FIRST_WAIT, LONGEST_WAIT = 2.0, 600.0
MAX_SHOWN = 100


@attrs.frozen
class _Setback:
    fault: Fault | None
    wait: float
    until: float
    mark: object


@attrs.define
class Faults:
    """By key: a stream, a job or a duty. The waits are in real time, whatever the clock shows."""

    _services: Services
    _known: dict[str, _Setback] = attrs.Factory(dict)
    _lock: threading.Lock = attrs.Factory(threading.Lock)

    def note(self, key: str, subject: str, error: Exception | None, mark: object = None) -> None:
        """Leave work alone for a while, or until its `mark` changes. With no error, say nothing."""
        last, fault = self._known.get(key), self._describe(subject, error) if error else None
        if fault and last and last.fault and last.fault.code == fault.code:
            fault = fault.model_copy(update={"since": last.fault.since})
        elif fault:
            log.warning("Left alone: %s. %s %s", subject, fault.message, fault.next_step)
        wait = min(last.wait * 2, LONGEST_WAIT) if last else FIRST_WAIT
        with self._lock:
            self._known[key] = _Setback(fault, wait, time.monotonic() + wait, mark)

    def holds(self, key: str, mark: object = None) -> bool:
        """Whether it is too soon to try again."""
        last = self._known.get(key)
        return last is not None and last.mark == mark and time.monotonic() < last.until

    def clear(self, key: str) -> None:
        """It has worked."""
        with self._lock:
            self._known.pop(key, None)

    def keep_only(self, prefixes: tuple[str, ...], keys: Collection[str]) -> None:
        """Forget the work of some kinds that is no longer waiting."""
        with self._lock:
            for key in [e for e in self._known if e.startswith(prefixes) and e not in keys]:
                del self._known[key]

    def shown(self) -> tuple[Fault, ...]:
        """The oldest ones."""
        with self._lock:
            return tuple(each.fault for each in self._known.values() if each.fault)[:MAX_SHOWN]

    def _describe(self, subject: str, error: Exception) -> Fault:
        if not isinstance(error, SteadError):
            next_step = "The daemon tries again later. If it persists, report it."
            error = SteadError(f"It raised {error!r}.", code="internal_error", next_step=next_step)
        return Fault(
            subject=subject,
            code=error.code,
            message=self._services.redactor.text(error.message)[:1000],
            next_step=error.next_step,
            since=self._services.clock.now(),
        )
