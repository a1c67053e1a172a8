"""When the next batch may start. Each has a fixed cost of some milliseconds, so light traffic is worth gathering."""

import math
from collections import deque

# In seconds, from the start of one batch to that of the next
SHORTEST_INTERVAL = 0.1
LONGEST_INTERVAL = 1.0
LIGHT_SHARE = 1 / 8  # of the agent's time, for light batches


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

    def start(self, is_light: bool, now: float) -> None:
        self._started = now
        self._was_light = is_light

    def finish(self, now: float) -> None:
        if self._was_light:
            self._light_seconds.append(now - self._started)
