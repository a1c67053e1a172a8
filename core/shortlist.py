"""Refreshing a large Pundit board in time that follows the changes, not the items.

While no level is contested, an item's probability is its own share of the safe levels and owes nothing to the others.
Then only a changed item can join the leaders.
"""

from collections.abc import Sequence

import numpy as np

from core import order, pundit
from core.arrays import Floats, Ints, rounded
from core.order import Rows


class Shortlist:
    """Every ranked item that stands at a bar or above it, and what has changed since."""

    def __init__(self, leaders: Rows, ids: Sequence[str], sums: Floats, *, k: int, edits: int) -> None:
        self._slots, self._bar = leaders.slots, leaders.last(ids)
        self._changed: list[Ints] = []
        self._sums, self._k = sums, k
        self._safe = safe_level(sums, k)
        self.edits_left = edits  # then it is built afresh, so that rounding in the sums cannot pile up

    def note(self, slots: Ints, change_in_sums: Floats) -> None:
        self._changed.append(slots)
        self._sums += change_in_sums
        self.edits_left -= len(slots)

    def best(self, counts: Floats, totals: Floats, min_ratings: int, depth: int, ids: Sequence[str]) -> Rows | None:
        """The board's first `depth` rows, or None if it takes all of the items to tell."""
        if safe_level(self._sums, self._k) != self._safe:
            return None
        slots = np.sort(np.concatenate([self._slots, *self._changed]))
        slots = slots[(np.diff(slots, prepend=-1) > 0) & (rounded(totals[slots]) >= min_ratings)]
        counts, totals = counts.take(slots, axis=1), totals[slots]
        shares = np.minimum(sum(counts[self._safe :][::-1]) / totals, 1)  # summed in the order of pundit.probabilities
        rows = Rows(slots, shares, order.positions(counts), rounded(totals))
        rows = rows.at(order.reaching(rows, self._bar, ids))
        if len(rows.slots) < depth:
            return None
        leaders = order.best(rows, length_for(depth), ids)
        self._slots, self._bar, self._changed = leaders.slots, leaders.last(ids), []
        return leaders.at(slice(depth))


def length_for(depth: int) -> int:
    """Enough to spare that leaders may fall for a long time before the list runs short."""
    return 2 * depth + 100


def safe_level(sums: Floats, k: int) -> int | None:
    """The level from which a rating is surely in the top k, if below it one is surely out."""
    lowest, safe = pundit.contested(sums, k)
    return int(safe) if lowest == safe else None
