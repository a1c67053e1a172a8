"""When changed boards have their whole rankings made again."""

import math
from collections.abc import Mapping
from itertools import accumulate

REST = 30  # times the CPU that a batch took, before work that no deadline calls for
MARGIN = 2  # times as long as it took last time is allowed for work that must meet a deadline
BATCH_SECONDS = 0.2  # a board that would make a batch longer waits, as none is written until all are packed


class Schedule[T]:
    """One batch at a time: at once while that costs little, and otherwise as late as the deadlines allow."""

    def __init__(self) -> None:
        self._deadlines: dict[T, float] = {}
        self._seconds: dict[T, float] = {}  # each board's share of its last batch
        self._batch: list[T] = []
        self._started_at = 0.0
        self._rested_at = -math.inf

    @property
    def idle(self) -> bool:
        return not self._deadlines and not self._batch

    def __contains__(self, board: T) -> bool:
        return board in self._deadlines or board in self._batch

    def forget(self, board: T) -> None:
        self._seconds.pop(board, None)

    def add(self, board: T, deadline: float) -> None:
        """A board that is waiting keeps its deadline."""
        self._deadlines.setdefault(board, deadline)

    def start(self, now: float, most: int, *, hurry: bool = False, patient: bool = False) -> list[T]:
        """The boards to work on now, the most urgent first. While `patient`, no deadline cuts a rest short."""
        waiting = sorted(self._deadlines, key=self._deadlines.__getitem__)
        done_after = dict(zip(waiting, accumulate(self._seconds.get(board, 0) for board in waiting), strict=True))
        is_urgent = any(now + MARGIN * seconds >= self._deadlines[board] for board, seconds in done_after.items())
        if not (hurry or now >= self._rested_at or (is_urgent and not patient)):
            return []
        self._batch = waiting[:1] + [board for board in waiting[1:most] if done_after[board] <= BATCH_SECONDS]
        self._started_at = now
        for board in self._batch:
            del self._deadlines[board]
        return self._batch

    def finish(self, now: float, cpu_seconds: Mapping[T, float]) -> None:
        """`cpu_seconds` has each board of the batch, and decides its share of the time that the batch took."""
        total = sum(cpu_seconds.values())
        for board, own in cpu_seconds.items():
            self._seconds[board] = (now - self._started_at) * own / total if total else 0
        self._rested_at = max(self._rested_at, now + REST * total)
        self._batch = []
