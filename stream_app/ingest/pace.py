"""When the next batch may start. Even one record takes milliseconds, so light traffic is worth gathering."""

import math
from collections import deque

LEAST_SECONDS = 0.1  # from the start of one batch to that of the next
MOST_SECONDS = 1.0
LIGHT_SHARE = 1 / 8  # of the agent's time, for light batches. On a slow or crowded machine they get rarer and larger.


class Pace:
    """A batch is light if it is so small that its time is mostly that fixed cost."""

    def __init__(self) -> None:
        self._started = -math.inf
        self._was_light = False
        self._light_seconds = deque([0.0], maxlen=2)  # of the last ones. The shorter counts, in case of a fluke.

    def next_at(self, is_light: bool) -> float:
        gathering = min(self._light_seconds) / LIGHT_SHARE if is_light else 0
        return self._started + min(max(gathering, LEAST_SECONDS), MOST_SECONDS)

    def start(self, is_light: bool, now: float) -> None:
        self._started = now
        self._was_light = is_light

    def finish(self, now: float) -> None:
        if self._was_light:
            self._light_seconds.append(now - self._started)
