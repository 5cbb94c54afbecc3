"""A clock that moves only when told to."""

from datetime import UTC, datetime, timedelta

import anyio.lowlevel

from stead.clock import Clock


class FakeClock(Clock):
    """Pass it as `clock=`. A wait before a retry moves it on, and takes no real time."""

    stride = 3600.0

    def __init__(self, start: datetime = datetime(2030, 1, 1, tzinfo=UTC)) -> None:
        self._now = start.astimezone(UTC)

    def now(self) -> datetime:
        """The time that it shows."""
        return self._now

    def advance(self, seconds: float | timedelta) -> None:
        """Move it on."""
        self._now += seconds if isinstance(seconds, timedelta) else timedelta(seconds=seconds)

    async def sleep(self, seconds: float) -> None:
        self.advance(seconds)
        await anyio.lowlevel.checkpoint()
