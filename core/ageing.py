"""Ratings that count less as they age: only those within a window, or by half for each half-life, or both.

Times and their lengths are whole numbers in any one unit.
"""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, groups_of, widened

STEPS = 50  # in a window or a half-life, so that no age is off by more than a fiftieth of it
HALF_LIVES = 40  # after which a billion ratings together count less than a thousandth
_COMPACT_AT = 500  # cells of one period. Few, since thousands of boards may each have fifty periods


def weights_of(ages: Ints, window: int | None, half_life: int | None) -> Floats:
    """
    >>> weights_of(np.array([-5, 0, 10, 20, 21]), window=20, half_life=10)
    array([1.  , 1.  , 0.5 , 0.25, 0.  ])
    """
    weights = np.exp2(-np.maximum(ages, 0) / half_life) if half_life else np.ones(len(ages))
    return weights * (ages <= window) if window else weights


def reach(window: int | None, half_life: int | None) -> float:
    """The age past which a rating makes no difference."""
    return min(window or math.inf, HALF_LIVES * (half_life or math.inf))


class _Cells(NamedTuple):
    cells: Ints  # slot × levels + level
    amounts: Floats


class _Period:
    """What one step's ratings count at the end of that step, kept so that they can leave the window."""

    def __init__(self) -> None:
        self._parts: list[_Cells] = []
        self._room = _COMPACT_AT

    def add(self, part: _Cells) -> None:
        self._parts.append(part)
        self._room -= len(part.cells) + 50  # a part has the overhead of about that many cells
        if self._room < 0:
            self._parts = [self.summed()]
            self._room = _COMPACT_AT + 2 * len(self._parts[0].cells)

    def summed(self) -> _Cells:
        cells, places = np.unique(np.concatenate([part.cells for part in self._parts]), return_inverse=True)
        amounts = np.concatenate([part.amounts for part in self._parts])
        return _Cells(cells, np.asarray(np.bincount(places, amounts), np.float64))


class AgeingCounts:
    """Histograms as they stand at `at`, the end of the present step. A rating from later than that has the age zero.

    >>> counts = AgeingCounts(levels=2, window=None, half_life=100, now=999)
    >>> counts.add(slots=np.array([0, 0]), levels=np.array([0, 1]), amounts=np.ones(2), times=np.array([900, 1000]))
    >>> counts.at, counts.of(np.array([0]))
    (1000, array([[0.5, 1. ]]))
    >>> counts.advance(now=1099), counts.of(np.array([0]))
    (array([0]), array([[0.25, 0.5 ]]))
    """

    def __init__(self, levels: int, window: int | None, half_life: int | None, now: int) -> None:
        self._levels = levels
        self._window = window
        self._half_life = half_life
        self._steps_kept = STEPS * math.ceil(window / min(window, half_life or window)) if window else STEPS
        self._step = max((window or half_life or 0) // self._steps_kept, 1)
        self.at = self._end_of_step(now)
        self._sums: Floats = np.zeros(0)  # by cell
        self._periods: dict[int, _Period] = defaultdict(_Period)  # by their ends
        self._future: list[tuple[_Cells, Ints]] = []  # with their times

    def of(self, slots: Ints) -> Floats:
        """Slot × level. Sums of fractions may be off in their last bits, so round them."""
        self._sums = widened(self._sums, (int(slots.max(initial=0)) + 1) * self._levels)
        return self._sums.take(slots[:, None] * self._levels + np.arange(self._levels))

    def add(self, slots: Ints, levels: Ints, amounts: Floats, times: Ints) -> None:
        """A negative amount takes back a rating that was added with the same time."""
        self._sums = widened(self._sums, (int(slots.max(initial=0)) + 1) * self._levels)
        self._add(_Cells(slots * self._levels + levels, amounts), times)

    def advance(self, now: int) -> Ints:
        """Move on to the step that holds `now`. Returns the slots that may have changed."""
        if now < self.at:
            return np.zeros(0, np.int64)
        changed = self._sums != 0 if self._half_life else np.zeros(len(self._sums), bool)
        future = self._future
        self._future = []
        for (cells, amounts), _ in future:
            np.subtract.at(self._sums, cells, amounts)
            changed[cells] = True

        before = self.at
        self.at = self._end_of_step(now)
        self._sums *= self._decay(self.at - before)
        for end in [end for end in self._periods if end <= self._window_start()]:
            cells, amounts = self._periods.pop(end).summed()
            self._sums[cells] -= amounts * self._decay(self.at - end)
            changed[cells] = True
        if future:
            cells, amounts, times = map(np.concatenate, zip(*((*part, times) for part, times in future), strict=True))
            self._add(_Cells(cells, amounts), times)
        slots = np.flatnonzero(changed) // self._levels
        return slots[np.diff(slots, prepend=-1) > 0]

    def _add(self, added: _Cells, times: Ints) -> None:
        cells, amounts = added
        is_future = times >= self.at
        if is_future.any():
            self._future.append((_Cells(cells[is_future], amounts[is_future]), times[is_future]))
            np.add.at(self._sums, cells[is_future], amounts[is_future])
        rows = np.flatnonzero(~is_future & (times >= self._window_start()))
        np.add.at(self._sums, cells[rows], amounts[rows] * weights_of(self.at - times[rows], None, self._half_life))
        if self._window:
            for steps_back, places in groups_of((self.at - 1 - times[rows]) // self._step):
                end = self.at - steps_back * self._step
                own = rows[places]
                at_end = amounts[own] * weights_of(end - times[own], None, self._half_life)
                self._periods[end].add(_Cells(cells[own], at_end))

    def _end_of_step(self, time: int) -> int:
        return (time // self._step + 1) * self._step

    def _window_start(self) -> float:
        return self.at - self._steps_kept * self._step if self._window else -math.inf

    def _decay(self, age: int) -> float:
        return float(weights_of(np.array([age]), None, self._half_life)[0])
