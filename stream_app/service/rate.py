"""A worker's recent rate."""

from collections import deque
from statistics import linear_regression

SAMPLES = 21  # ten seconds of heartbeats


class Rate:
    """The slope of a line through the latest totals. A difference of two totals would jump with every burst."""

    def __init__(self) -> None:
        self._times = deque[float](maxlen=SAMPLES)
        self._totals = deque[int](maxlen=SAMPLES)

    def measure(self, now: float, total: int) -> float:
        """Note how many records there have been by now, and return how many come in a second."""
        self._times.append(now)
        self._totals.append(total)
        if total == self._totals[0]:
            return 0
        return linear_regression(self._times, self._totals).slope
