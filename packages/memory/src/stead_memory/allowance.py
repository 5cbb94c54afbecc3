"""When reflection runs, and how much it may spend."""

from datetime import UTC, datetime, timedelta

import attrs

from stead.models.messages import Usage
from stead.runtime.services import Services
from stead_sdk import Conflict, InvalidInput
from stead_sdk.data import Data

KIND = "stead:memory.spending"


@attrs.frozen(kw_only=True)
class Reflection:
    """The limits of reflection.

    Args:
        idle: Seconds without activity in any of the user's sessions, before it runs by itself.
        interval: The least seconds between two such runs.
        daily_tokens: What reflection and its reviews may use in one UTC day, in the whole profile.
        decay_days: After how long a fact that was learnt, and has not been used since, decays.
    """

    idle: float = 300
    interval: float = 3600
    daily_tokens: int = 100_000
    decay_days: float = 180

    def __attrs_post_init__(self) -> None:
        for name, value in attrs.asdict(self).items():
            most = 36_500 if name == "decay_days" else 10**9
            if isinstance(value, bool) or not (
                isinstance(value, int | float) and 0 <= value <= most
            ):
                raise InvalidInput(f"{name} must be a number from 0 to {most:,}, not {value!r}.")


class _Day(Data):
    tokens: int = 0
    idle_run: datetime | None = None


@attrs.frozen
class Purse:
    """Tokens are reserved before a call, and stay so if its usage is never known."""

    _services: Services
    _limits: Reflection

    def reserve(self, tokens: int) -> bool:
        """Take tokens from today's budget, if it has them."""
        return self._change(tokens, must_fit=True)

    def settle(self, reserved: int, usage: Usage) -> None:
        """Replace a reservation with what was used."""
        used = usage.total_tokens if usage.complete else max(reserved, usage.total_tokens)
        self._change(used - reserved)

    def next_idle_run(self) -> datetime:
        """The earliest that it may run by itself again."""
        now, interval = self._services.clock.now(), timedelta(seconds=self._limits.interval)
        days = (
            self._read(now - timedelta(days=back))[0] for back in range(min(interval.days, 60) + 2)
        )
        runs = (day.idle_run + interval for day in days if day.idle_run)
        return next(runs, datetime.min.replace(tzinfo=UTC))

    def note_idle_run(self) -> None:
        """Start the interval."""
        self._change(0, idle_run=True)

    def _read(self, when: datetime) -> tuple[_Day, int]:
        record = self._services.records.get(KIND, f"{when:%Y-%m-%d}")
        return (_Day(**record.data), record.revision) if record else (_Day(), 0)

    def _change(self, tokens: int, *, must_fit: bool = False, idle_run: bool = False) -> bool:
        while True:
            now = self._services.clock.now()
            day, revision = self._read(now)
            if must_fit and day.tokens + tokens > self._limits.daily_tokens:
                return False
            day = _Day(
                tokens=max(0, day.tokens + tokens), idle_run=now if idle_run else day.idle_run
            )
            try:
                self._services.records.write(
                    KIND, f"{now:%Y-%m-%d}", dict(day), revision=revision, data_class="internal"
                )
            except Conflict:
                continue
            return True
