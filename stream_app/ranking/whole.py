"""Keeps every board's whole ranking in Redis, without holding up the ranker.

1. Between two refreshes the ranker copies a changed board's arrays.
2. Another thread sorts and packs the copy.
3. The ranker writes the result to a staging key, a piece at each step, behind its fence.
4. The last piece moves it into place.
"""

import threading
import time
from collections import deque
from concurrent.futures import Future, wait
from typing import NamedTuple

from stream_app.ranking.live import LiveBoard
from stream_app.ranking.schedule import Schedule
from stream_app.store.publisher import DRAFT_ROWS, Draft
from stream_app.store.whole_format import Packed

BOARDS_A_BATCH = 50  # copying that many takes the ranker a few milliseconds
PROMISED_LAG = 10  # times `max_wait`
LAG = PROMISED_LAG - 2  # after a refresh, which takes one itself; another is left for readers' caches
HURRIED_WAIT_SECONDS = 0.02


class PackedBatch(NamedTuple):
    rankings: list[tuple[LiveBoard, Packed]]
    cpu_seconds: dict[LiveBoard, float]


class WholeRankings:
    def __init__(self) -> None:
        self._schedule: Schedule[LiveBoard] = Schedule()
        self._packing: Future[PackedBatch] | None = None
        self._unwritten: deque[tuple[LiveBoard, Packed]] = deque()
        self._cpu_seconds: dict[LiveBoard, float] = {}

    @property
    def settled(self) -> bool:
        return self._schedule.idle

    @property
    def ready(self) -> bool:
        """Whether `write` has something to draft."""
        return bool(self._unwritten)

    def release(self, live: LiveBoard) -> bool:
        """Forget a board that is gone, unless its last ranking is still to be written. Returns whether it did."""
        if live in self._schedule:
            return False
        self._schedule.forget(live)
        return True

    def note_refresh(self, live: LiveBoard, now: float) -> None:
        self._schedule.add(live, deadline=now + LAG * live.board.ranking.max_wait)

    def advance(self, now: float, *, hurry: bool, patient: bool = False) -> None:
        """Take what has been packed, or else start on the boards that are due. With `hurry`, all are."""
        if self._packing:
            if wait([self._packing], timeout=HURRIED_WAIT_SECONDS if hurry else 0).done:
                rankings, self._cpu_seconds = self._packing.result()
                self._unwritten.extend(rankings)
                self._packing = None
        elif not self._unwritten and (
            boards := self._schedule.start(now, BOARDS_A_BATCH, hurry=hurry, patient=patient)
        ):
            self._packing = _pack_in_thread(boards)

    def write(self, draft: Draft, version: int, now: float) -> None:
        """Draft as much as one short call can take."""
        while self._unwritten and draft.rows < DRAFT_ROWS:
            live, (header, fields) = self._unwritten[0]
            if header == live.whole_header:
                self._unwritten.popleft()
            elif fields:
                draft.stage(fields)
                if fields:  # it is large, so Redis should not hold three of its kind
                    live.free_replaced(draft)
            else:
                live.replace_whole(draft, header, version)
        if not self._unwritten:
            self._schedule.finish(now, self._cpu_seconds)


def _pack_in_thread(boards: list[LiveBoard]) -> Future[PackedBatch]:
    """On a daemon thread, so that a large board does not hold up the process's exit."""
    jobs = [(live, live.freeze()) for live in boards]
    outcome: Future[PackedBatch] = Future()

    def run() -> None:
        try:
            batch = PackedBatch([], {})
            for live, pack in jobs:
                cpu_before = time.thread_time()
                batch.rankings.append((live, pack()))
                batch.cpu_seconds[live] = time.thread_time() - cpu_before
            outcome.set_result(batch)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="whole-ranking", daemon=True).start()
    return outcome
