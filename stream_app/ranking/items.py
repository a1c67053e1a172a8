"""Items by number. An id is looked up once, and all boards then work on arrays of numbers."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from core.arrays import widened

Numbers = NDArray[np.int64]
Slots = NDArray[np.int64]
ABSENT = -1


class Items:
    """Every item that has been met. Its number never changes."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.titles: dict[str, str] = {}
        self.hidden = np.zeros(0, bool)  # by number, with room to grow
        self._numbers: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.ids)

    def numbers_of(self, ids: Sequence[str]) -> Numbers:
        """New ids get the next numbers."""
        numbers = np.fromiter(map(self._numbers.get, ids, repeat(ABSENT)), np.int64, len(ids))
        if new := np.flatnonzero(numbers == ABSENT).tolist():
            added = list(dict.fromkeys(ids[place] for place in new))
            self._numbers.update(zip(added, range(len(self.ids), len(self.ids) + len(added)), strict=True))
            self.ids += added
            self.hidden = widened(self.hidden, len(self.ids))
            numbers[new] = [self._numbers[ids[place]] for place in new]
        return numbers

    def ids_of(self, numbers: Numbers) -> list[str]:
        return list(map(self.ids.__getitem__, numbers.tolist()))


class SomeItems:
    """Gives items consecutive slots, so that a small board has small arrays."""

    def __init__(self) -> None:
        self.numbers = np.zeros(0, np.int32)  # by slot
        self._sorted = np.zeros(0, np.int32)
        self._slots = np.zeros(0, np.int32)  # of the sorted numbers

    def find(self, numbers: Numbers) -> Slots:
        """ABSENT for an item that has no slot."""
        if not len(self._sorted):
            return np.full(len(numbers), ABSENT)
        places = self._sorted.searchsorted(numbers.astype(np.int32))
        is_known = self._sorted.take(places, mode="clip") == numbers
        return np.where(is_known, self._slots.take(places, mode="clip"), np.int64(ABSENT))

    def slots_of(self, numbers: Numbers) -> Slots:
        """New items get the next slots."""
        slots = self.find(numbers)
        is_new = slots == ABSENT
        if is_new.any():
            added, which = np.unique(numbers[is_new].astype(np.int32), return_inverse=True)
            added_slots = np.arange(len(self.numbers), len(self.numbers) + len(added))
            places = self._sorted.searchsorted(added)
            self._sorted = np.insert(self._sorted, places, added)
            self._slots = np.insert(self._slots, places, added_slots)
            self.numbers = np.append(self.numbers, added)
            slots[is_new] = added_slots[which]
        return slots

    def numbers_at(self, slots: Slots) -> Numbers:
        return self.numbers[slots].astype(np.int64)


class EveryItem:
    """The same where nearly every item would have a slot: it is the item's number."""

    def find(self, numbers: Numbers) -> Slots:
        return numbers

    slots_of = numbers_at = find
