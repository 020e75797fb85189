"""A rate limit."""

import time


class Bucket:
    """Allows `rate` a second, and a burst of one second's worth unless `burst` is given."""

    def __init__(self, rate: float, burst: float | None = None) -> None:
        self._rate = rate
        self._left = self._most = burst or max(rate, 1)
        self._at = time.monotonic()

    def take(self) -> float:
        """0 if allowed; else the seconds until it would be."""
        now = time.monotonic()
        self._left, self._at = min(self._most, self._left + (now - self._at) * self._rate), now
        if self._left < 1:
            return (1 - self._left) / self._rate
        self._left -= 1
        return 0
