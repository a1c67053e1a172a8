"""Each item's own ratings, of all time or weighted by age. Many boards may draw on one source."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from core.ageing import AgeingCounts
from core.arrays import Flags, Floats, widened
from stream_app.changes import WHOLE
from stream_app.ranking.items import ABSENT, EveryItem, Numbers, SomeItems
from stream_app.settings import Ageing
from stream_app.store.ratings.timed import Cells, Ints

PARSE_AT = 10_000  # changed items; past it, parsing them now keeps the refresh itself short
WITHOUT_BRACKETS = str.maketrans("", "", "[]")


class Histograms(NamedTuple):
    counts: Floats  # item × level
    present: Flags  # an announced item is present with no ratings


class StoredCounts:
    """A copy of the histograms that ingest keeps."""

    def __init__(self, levels: int, index: EveryItem | SomeItems) -> None:
        self._index = index
        self._counts: Floats = np.zeros((levels, 0))  # level × slot
        self._present = np.zeros(0, bool)
        self._heard: dict[int, str] = {}

    def hear(self, numbers: Numbers, counts: Sequence[str]) -> None:
        """Each item's counts as JSON, or "" if it has left."""
        self._heard.update(zip(numbers.tolist(), counts, strict=True))
        if len(self._heard) >= PARSE_AT:
            self.parse()

    def of(self, numbers: Numbers) -> Histograms:
        self.parse()
        slots = self._index.find(numbers)
        self._make_room(slots)
        present = self._present[slots] & (slots != ABSENT)
        return Histograms((self._counts.take(slots, axis=1) * present).T, present)

    def rated(self) -> Numbers:
        """The items that have any rating."""
        self.parse()
        return self._index.numbers_at(np.flatnonzero(self._counts.any(axis=0)))

    def parse(self) -> None:
        if not self._heard:
            return
        slots = self._index.slots_of(np.fromiter(self._heard, np.int64, len(self._heard)))
        present = np.fromiter(map(bool, self._heard.values()), bool, len(slots))
        listed = ",".join(filter(None, self._heard.values())).translate(WITHOUT_BRACKETS)
        self._heard = {}
        self._make_room(slots)
        self._present[slots] = present
        self._counts[:, slots[~present]] = 0
        self._counts[:, slots[present]] = np.reshape(msgspec.json.decode(f"[{listed}]"), (-1, len(self._counts))).T

    def _make_room(self, slots: Numbers) -> None:
        size = int(slots.max(initial=0)) + 1
        self._counts = widened(self._counts, size)
        self._present = widened(self._present, size)


class AgedCounts:
    """The sums of the timeline's ratings under a window or a half-life."""

    def __init__(self, levels: int, index: EveryItem | SomeItems, ageing: Ageing, now: int) -> None:
        self._index = index
        self._counts = AgeingCounts(levels, ageing.window, ageing.half_life, now)

    @property
    def next_step(self) -> int:
        return self._counts.at

    def add(self, numbers: Numbers, cells: Cells, times: Ints) -> None:
        """Each argument has a row for each cell."""
        self._counts.add(self._index.slots_of(numbers), cells.levels, cells.thousandths.astype(np.float64), times)

    def advance(self, now: int) -> Numbers:
        """Returns the items that may have changed."""
        return self._index.numbers_at(self._counts.advance(now))

    def of(self, numbers: Numbers) -> Histograms:
        slots = self._index.find(numbers)
        thousandths = np.floor(self._counts.of(slots.clip(0)) + 0.5) * (slots != ABSENT)[:, None]
        return Histograms(thousandths / WHOLE, thousandths.any(axis=1))


Source = StoredCounts | AgedCounts
