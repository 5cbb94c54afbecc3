"""Telling a burst from a flood."""

import time

import attrs


@attrs.define
class Rate:
    """A token bucket."""

    burst: float
    per_second: float
    _used: float = attrs.field(default=0, init=False)
    _then: float = attrs.field(factory=time.monotonic, init=False)

    def allows(self, amount: float = 1) -> bool:
        """Use some up, if that much is left."""
        now = time.monotonic()
        self._used = max(0, self._used - (now - self._then) * self.per_second)
        self._then = now
        if self._used + amount > self.burst:
            return False
        self._used += amount
        return True
