"""How much time the lookout may take from ingest."""

BUSY_SHARE = 0.02  # of the time, while ratings arrive
QUIET_SHARE = 0.25
BUSY_SECONDS = 1.0  # after a rating
SAVED_SECONDS = 0.1  # of work, the most that can be saved up
LONGEST_REST = 4.0  # however long a step took, since another item may need an alert


class Budget:
    def __init__(self, now: float) -> None:
        self._balance = SAVED_SECONDS
        self._counted_at = now
        self._busy_until = now

    def allows(self, now: float) -> bool:
        self._earn(now)
        return self._balance >= 0

    def hear_of_ratings(self, now: float) -> None:
        self._earn(now)
        self._busy_until = now + BUSY_SECONDS

    def spend(self, seconds: float) -> None:
        self._balance = max(self._balance - seconds, -LONGEST_REST * BUSY_SHARE)

    def _earn(self, now: float) -> None:
        passed = max(now - self._counted_at, 0)
        busy = min(max(self._busy_until - self._counted_at, 0), passed)
        self._balance = min(self._balance + busy * BUSY_SHARE + (passed - busy) * QUIET_SHARE, SAVED_SECONDS)
        self._counted_at = now
