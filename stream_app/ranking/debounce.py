"""When a changed board is refreshed."""

import math


class Debounce:
    """Due after `quiet` seconds without a change, or early enough to finish within `max_wait` of the first one."""

    def __init__(self, quiet: float, max_wait: float) -> None:
        self.quiet, self.max_wait = quiet, max_wait
        self._first = self._last = math.inf

    @property
    def waiting_since(self) -> float:
        return self._first

    def touch(self, now: float) -> None:
        self._first, self._last = min(self._first, now), now

    def due(self, now: float, refresh_seconds: float = 0) -> bool:
        patience = max(self.max_wait - refresh_seconds, self.max_wait / 2)
        return now >= min(self._last + self.quiet, self._first + patience)

    def clear(self) -> None:
        self._first = self._last = math.inf
