"""Takes the boards' requests in turn, a thousand at a time, so that a ranking change never waits behind them."""

import math
import time
from collections.abc import Iterable

from stream_app.ranking.live import LiveBoard
from stream_app.store.publisher import Draft

REQUESTS_A_STEP = 1000
UPDATE_SHARE = 0.1  # of the time, for rescoring open requests while ratings arrive: it competes with them for Redis
QUIET_SECONDS = 0.1


class Asking:
    def __init__(self) -> None:
        self.boards: dict[LiveBoard, None] = {}  # those with a pass of requests under way, in turn
        self._review_at = 0.0
        self._heard_at = 0.0
        self._next_update_at = 0.0

    @property
    def urgent(self) -> bool:
        """Whether any request waits to be opened or closed."""
        return any(live.requests.urgent for live in self.boards)

    def hear_of_ratings(self, now: float) -> None:
        self._heard_at = now

    def review_soon(self) -> None:
        self._review_at = 0

    def review(self, boards: Iterable[LiveBoard], unix_time: float) -> None:
        if unix_time < self._review_at:
            return
        self._review_at = math.inf
        for live in boards:
            if live.requests.review_at <= unix_time and not live.requests.urgent:
                live.requests.review(unix_time)
                if len(live.requests.queue):
                    self.boards[live] = None
            self._review_at = min(self._review_at, live.requests.review_at)

    def is_due(self, now: float) -> bool:
        return bool(self.boards) and (self.urgent or now >= min(self._next_update_at, self._heard_at + QUIET_SECONDS))

    def write(self, draft: Draft, version: int) -> None:
        room = REQUESTS_A_STEP
        for live in sorted(self.boards, key=lambda live: not live.requests.urgent):
            taken = min(room, len(live.requests.queue))
            live.requests.write(draft, taken, version, time.time())
            del self.boards[live]
            if len(live.requests.queue):
                self.boards[live] = None
            room -= taken + 10  # a board's own commands cost about ten rows
            if room <= 0:
                break

    def rest_after(self, started: float, now: float) -> None:
        self._next_update_at = started + (now - started) / UPDATE_SHARE
