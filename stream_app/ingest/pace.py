"""When the next batch may start. Each has a fixed cost of some milliseconds, so light traffic is worth gathering."""

import math
from collections import deque

# In seconds, from the start of one batch to that of the next
SHORTEST_INTERVAL = 0.1
LONGEST_INTERVAL = 1.0
LIGHT_SHARE = 1 / 8  # of the agent's time, for light batches

LONGEST_PAUSE = 0.25  # seconds between fetches while light traffic is gathered. A burst shows after two.
FRESH_SECONDS = 0.1  # before a batch, in which fetching does not pause, so that the batch has the newest records


class Pace:
    """On a slow or crowded machine, light batches come less often."""

    def __init__(self) -> None:
        self._started = -math.inf
        self._was_light = False
        self._light_seconds = deque([0.0], maxlen=2)  # how long the last two light batches took

    def next_at(self, is_light: bool) -> float:
        usual_seconds = min(self._light_seconds)  # one slow batch may be a fluke
        interval = usual_seconds / LIGHT_SHARE if is_light else 0
        return self._started + min(max(interval, SHORTEST_INTERVAL), LONGEST_INTERVAL)

    def fetch_pause(self, is_light: bool, is_behind: bool, now: float) -> float:
        """Even an empty fetch takes CPU, so there is no hurry while the next batch is far off.

        A worker that is behind the log never pauses, since a broker may give as little as one record batch a fetch.
        """
        if is_behind:
            return 0
        spare = self.next_at(is_light) - now - FRESH_SECONDS
        return min(max(spare, 0), LONGEST_PAUSE)

    def start(self, is_light: bool, now: float) -> None:
        self._started = now
        self._was_light = is_light

    def finish(self, now: float) -> None:
        if self._was_light:
            self._light_seconds.append(now - self._started)
