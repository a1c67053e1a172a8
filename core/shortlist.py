"""Refreshing a large board in time that follows the changes, not the items.

Often an item's merit owes only one number to the other items, the *premise*. Under the score model that is the board's
mean. Under Pundit, while no level is contested, it is the level from which a rating is safe. For as long as the premise
stays the same, only a changed item can join the leaders.
"""

from collections.abc import Sequence

import numpy as np

from core import order, pundit
from core.arrays import Floats, Ints, distinct
from core.order import Rows


class Shortlist:
    """Every ranked item that stands at a bar or above it, and what has changed since."""

    def __init__(self, leaders: Rows, ids: Sequence[str], premise: float, *, edits: int) -> None:
        self.premise = premise
        self.edits_left = edits  # then it is built afresh, so that rounding in the premise cannot pile up
        self._slots = leaders.slots
        self._bar = leaders.last(ids)
        self._changed: list[Ints] = []

    def note(self, slots: Ints) -> None:
        self._changed.append(slots)
        self.edits_left -= len(slots)

    def candidates(self) -> Ints:
        """The slots that may be among the leaders now."""
        return distinct(np.concatenate([self._slots, *self._changed]))

    def best(self, candidates: Rows, depth: int, ids: Sequence[str]) -> Rows | None:
        """The board's first `depth` rows, or None if it takes all of the items to tell."""
        rows = candidates.at(order.reaching(candidates, self._bar, ids))
        if len(rows.slots) < depth:
            return None
        leaders = order.best(rows, length_for(depth), ids)
        self._slots = leaders.slots
        self._bar = leaders.last(ids)
        self._changed = []
        return leaders.at(slice(depth))


def length_for(depth: int) -> int:
    """Enough to spare that leaders may fall for a long time before the list runs short."""
    return 2 * depth + 100


def safe_level(sums: Floats, k: int) -> int | None:
    """The level from which a rating is surely in the top k, if below it one is surely out."""
    lowest, safe = pundit.contested(sums, k)
    return int(safe) if lowest == safe else None


def safe_shares(counts: Floats, totals: Floats, level: int) -> Floats:
    """Pundit's probabilities, given the safe level. They are summed in the order of `pundit.probabilities`."""
    return np.asarray(np.minimum(sum(counts[level:][::-1]) / totals, 1))
