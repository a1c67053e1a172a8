"""A quick, rough test of all items that get ratings, which picks the few that are worth a close look.

It keeps no single rating. For each item and each length of window it has the sums of what arrived in the current period
of that length and in the one before, which together hold the window. The item's past is its histogram less those.
"""

from collections.abc import Iterable
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, widened
from core.bursts import DAY, WINDOWS
from core.unusual import LEAST_RECENT, sums_of, unusualness
from stream_app.changes import WHOLE
from stream_app.store.ratings.timed import TimedRatings
from stream_app.trust.alerts import SECOND

SUSPICIOUS = 0.7  # of what is unusual, since two periods hold up to twice the ratings of their window
WEIGHT = 3  # the row after the sums
PERIOD = np.dtype((np.float32, (len(WINDOWS), WEIGHT + 1)))
SLOT = np.dtype([("current", PERIOD), ("previous", PERIOD), ("touched", bool), ("late", bool)], align=True)


class Touched(NamedTuple):
    """Items that have changed, and have enough recent ratings to be unusual."""

    items: list[str]
    recent: Floats  # sums and weight × windows × items
    late: Flags  # whether ratings came so late that the shortest window never had them


def values_of_votes(ratings: TimedRatings) -> tuple[Floats, Floats]:
    """Each vote's mean on a scale of 0 to 1, and its weight."""
    thousandths = ratings.shares.sum(axis=1)
    values = ratings.shares @ np.linspace(0, 1, ratings.shares.shape[1]) / np.maximum(thousandths, 1)
    return values, thousandths / WHOLE


class Screen:
    def __init__(self, now: float) -> None:
        self._slots: dict[str, int] = {}
        self._items: list[str] = []
        self._table = np.zeros(0, SLOT)
        self._began = [now] * len(WINDOWS)

    def hear(self, changes: TimedRatings, now: float) -> bool:
        """Ratings that are over a day old are left out. Returns whether any item has changed."""
        self._begin_periods(now)
        is_recent = changes.time >= (now - DAY) * SECOND
        if not is_recent.any():
            return False
        if not is_recent.all():
            changes = changes.where(is_recent)
        slots, places = np.unique(self._slots_of(changes.items), return_inverse=True)
        places = places.take(changes.item)
        values, weights = values_of_votes(changes)
        rows = [row.take(changes.vote) * changes.sign for row in (*(sums_of(values) * (weights > 0)), weights)]
        current = self._table["current"][slots]
        for window, length in enumerate(WINDOWS):
            within = changes.time >= (now - length) * SECOND
            if window == 0:
                self._table["late"][slots[places[~within]]] = True
            wanted = slice(None) if within.all() else np.flatnonzero(within)
            for number, row in enumerate(rows):
                current[:, window, number] += np.bincount(places[wanted], row[wanted], len(slots))
        self._table["current"][slots] = current
        self._table["touched"][slots[np.bincount(places, minlength=len(slots)) > 0]] = True
        return True

    def restate(self, stored: TimedRatings, now: float) -> None:
        """These are all of their items' recent ratings, so they replace what was heard. They count as late."""
        slots = self._slots_of(stored.items)
        self._table[slots] = 0
        self._table["late"][slots] = True
        self.hear(stored, now)

    def touch(self, items: Iterable[str]) -> None:
        self._table["touched"][[self._slots[item] for item in items if item in self._slots]] = True

    def take_touched(self) -> Touched:
        """Those since the last call."""
        slots = np.flatnonzero(self._table["touched"])
        slots = slots[self._table["current"][slots, -1, 0] + self._table["previous"][slots, -1, 0] >= LEAST_RECENT]
        items = [self._items[slot] for slot in slots.tolist()]
        recent = self._table["current"][slots].astype(np.float64) + self._table["previous"][slots]
        touched = Touched(items, recent.T, self._table["late"][slots])
        self._table["touched"][:] = False
        self._table["late"][:] = False
        return touched

    def _slots_of(self, items: list[str]) -> Ints:
        slots = np.fromiter(map(self._slots.get, items, repeat(-1)), np.int64, len(items))
        if len(unknown := np.flatnonzero(slots < 0)):
            names = [items[place] for place in unknown.tolist()]
            new = list(dict.fromkeys(names))
            self._slots.update(zip(new, count(len(self._items))))
            self._items += new
            slots[unknown] = [self._slots[item] for item in names]
            self._table = widened(self._table, len(self._items))
        return slots

    def _begin_periods(self, now: float) -> None:
        for window, length in enumerate(WINDOWS):
            if periods := (now - self._began[window]) // length:
                self._began[window] += periods * length
                self._table["previous"][:, window] = self._table["current"][:, window] if periods == 1 else 0
                self._table["current"][:, window] = 0
                if length == DAY:
                    self._forget_quiet_items()

    def _forget_quiet_items(self) -> None:
        kept = np.flatnonzero(self._table["previous"][:, -1].any(axis=1))
        self._items = [self._items[slot] for slot in kept.tolist()]
        self._slots = dict(zip(self._items, count()))
        self._table = self._table[kept]


def suspicion(touched: Touched, histograms: Floats) -> Floats:
    """For each item, how unusual its most unusual window may be. The histograms hold all of the items' ratings."""
    recent = touched.recent[:WEIGHT]
    totals = sums_of(np.linspace(0, 1, histograms.shape[1])) @ histograms.T
    # Histograms are weighted and alerts are not, so take every rating to weigh what the recent ones do.
    weight = np.clip(touched.recent[WEIGHT] / np.maximum(recent[0], 1), 1 / WHOLE, 1)
    past = totals[:, None] / weight - recent
    past[1] = np.clip(past[1], 0, np.abs(past[0]))  # the histograms are a moment newer than the sums
    past[2] = np.clip(past[2], past[1] ** 2 / np.maximum(past[0], 1), past[1])
    return np.asarray(np.abs(unusualness(recent, past, usual_day=0)).max(axis=0))
