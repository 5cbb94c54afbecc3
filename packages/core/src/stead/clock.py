"""Time, behind one seam so that tests can move it."""

from datetime import UTC, datetime

import anyio


class Clock:
    """The real clock."""

    stride = 0.1
    """The longest sleep of code that must also notice what other processes do."""

    def now(self) -> datetime:
        """The current time, in UTC."""
        return datetime.now(UTC)

    async def sleep(self, seconds: float) -> None:
        """Wait before a retry."""
        await anyio.sleep(seconds)
