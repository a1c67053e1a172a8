"""How many of a worker's latest records were rejected. The totals in Redis cannot tell a flood from an old mistake."""

import math
from collections import deque

from stream_app.store.status import RecentRejects

SECONDS = 60


class RejectWindow:
    def __init__(self) -> None:
        self._totals = deque([(-math.inf, 0, 0)])  # the time, records, and rejects

    def measure(self, now: float, records: int, rejected: int, message: str) -> RecentRejects | None:
        """Note the totals so far, and return what the last minute has added to them, if it has a reject."""
        self._totals.append((now, records, rejected))
        while self._totals[1][0] <= now - SECONDS:
            self._totals.popleft()
        _, records_before, rejected_before = self._totals[0]
        if not (lately := rejected - rejected_before):
            return None
        return RecentRejects(lately, max(lately, records - records_before), message)
