"""A board: histograms that change, and their ranking."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.pundit import top_k_probabilities


class Top(NamedTuple):
    """A board's first rows, best first."""

    slots: NDArray[np.int64]
    probability: NDArray[np.float64]
    mean: NDArray[np.float64]
    ratings: NDArray[np.int64]


class Board:
    """Items' histograms by slot."""

    def __init__(
        self, values: Sequence[float], *, k: int, min_ratings: int, model: Literal["pundit", "confidence"] = "pundit"
    ) -> None:
        self.values, self.k, self.min_ratings, self.model = np.asarray(values, float), k, min_ratings, model
        self.counts = np.zeros((0, len(values)))
        self.totals = np.zeros(0, np.int64)
        self.ranked = self.ratings = 0

    def update(self, slots: ArrayLike, counts: ArrayLike) -> None:
        slots = np.asarray(slots, np.int64)
        if not len(slots):
            return
        self.counts = np.pad(self.counts, ((0, max(0, slots.max() + 1 - len(self.counts))), (0, 0)))
        self.counts[slots] = counts
        self.totals = np.rint(self.counts.sum(axis=1)).astype(np.int64)
        self.ranked, self.ratings = int((self.totals >= self.min_ratings).sum()), int(self.totals.sum())

    def top(self, depth: int, ids: Sequence[str]) -> Top:
        slots = np.flatnonzero(self.totals >= self.min_ratings)
        p, n = top_k_probabilities(self.counts[slots], self.k), self.totals[slots]
        mean = self.counts[slots] @ self.values / n
        order = sorted(range(len(slots)), key=lambda i: (-round(p[i], 12), -mean[i], -n[i], ids[slots[i]]))[:depth]
        return Top(slots[order], p[order], mean[order], n[order])

    def priorities(self) -> NDArray[np.float64]:
        return 1 / (1.0 + self.totals)


def refresh_all(boards: Iterable[Board]) -> None:
    """Bring many boards up to date together."""
