"""Which boards wait for a refresh, and whose turn it is."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import islice

from stream_app.ranking.live import LiveBoard

BOARDS_A_TURN = 200  # enough to share the cost of a refresh, and few enough that each shows what has just come
DELIVERY_SECONDS = 0.25  # of max_wait, left for ingest before a refresh and the relay after it
BACKLOG_SHARE = 0.1  # of the time, for refreshes while ingest has a backlog


class Turns:
    def __init__(self) -> None:
        self.changed: set[LiveBoard] = set()
        self.refreshes = 0
        self.refresh_seconds = 0.0  # the latest one's
        self.rested_at = 0.0  # before which a ranker that must leave ingest time refreshes nothing
        self._aged: dict[LiveBoard, None] = {}  # changed by time alone; many do at once, so they come last

    def __bool__(self) -> bool:
        return bool(self.changed or self._aged)

    def note_change(self, live: LiveBoard, now: float) -> None:
        live.debounce.touch(now)
        self.changed.add(live)

    def note_ageing(self, boards: Iterable[LiveBoard]) -> None:
        self._aged |= dict.fromkeys(boards)

    def due(self, now: float, hurry: bool, backlog: float) -> list[LiveBoard]:
        """Those that have waited longest. With `hurry`, none waits for further changes.

        A change that ingest took `backlog` seconds to reach has that much less of its `max_wait` left.
        """
        lead = backlog + self.refresh_seconds + DELIVERY_SECONDS
        due = [live for live in self.changed if hurry or live.debounce.due(now, lead)]
        longest_waiting = heapq.nsmallest(BOARDS_A_TURN, due, key=lambda live: live.debounce.waiting_since)
        aged = 1 if due else BOARDS_A_TURN  # never none, or busy boards would keep the quiet ones from ageing
        return list({*longest_waiting, *islice(self._aged, aged)})

    def finish(self, boards: Sequence[LiveBoard], started: float, now: float, cpu_seconds: float) -> None:
        for live in boards:
            live.debounce.clear()
            self.changed.discard(live)
            self._aged.pop(live, None)
        self.refreshes += 1
        self.refresh_seconds = now - started
        self.rested_at = started + cpu_seconds / BACKLOG_SHARE
