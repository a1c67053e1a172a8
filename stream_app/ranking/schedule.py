"""When changed boards have their whole rankings made again."""

import heapq
import math

REST = 30  # times the CPU that a batch took, before work that no deadline calls for
MARGIN = 1.25  # times as long as it took last time is allowed for work that must meet a deadline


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
        if hurry or now >= self._rested_at:
            horizon = math.inf
        elif patient:
            horizon = -math.inf
        else:
            horizon = now + MARGIN * sum(self._seconds.get(board, 0) for board in self._deadlines)
        due = (board for board, deadline in self._deadlines.items() if deadline <= horizon)
        self._batch = heapq.nsmallest(most, due, key=self._deadlines.__getitem__)
        self._started_at = now
        for board in self._batch:
            del self._deadlines[board]
        return self._batch

    def finish(self, now: float, cpu_seconds: float) -> None:
        self._seconds |= dict.fromkeys(self._batch, (now - self._started_at) / len(self._batch))
        self._rested_at = max(self._rested_at, now + REST * cpu_seconds)
        self._batch = []
