"""The order of a board: probability to 12 places, then the higher mean, more ratings and the smaller id."""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints

PLACES = 12
Standing = tuple[float, float, int, str]  # one row's keys, and its id


class Rows(NamedTuple):
    slots: Ints
    probability: Floats
    position: Floats  # the mean, in levels above the lowest
    ratings: Ints

    def at(self, index: Ints | Flags | slice) -> "Rows":
        return Rows(self.slots[index], self.probability[index], self.position[index], self.ratings[index])

    def keys(self) -> tuple[Floats, Floats, Ints]:
        """What is compared, in turn. Higher is better."""
        return rounded(self.probability), self.position, self.ratings

    def last(self, ids: Sequence[str]) -> Standing:
        probability, position, ratings = self.keys()
        return probability[-1], position[-1], ratings[-1], ids[self.slots[-1]]


def rounded(probability: Floats) -> Floats:
    return np.rint(probability * 10.0**PLACES)


def positions(counts: Floats, ratings: Ints | Floats) -> Floats:
    """Means in levels, from level × item counts. Thousandths sum exactly, so equal means come out equal."""
    thousandths = np.einsum("l,l...->...", np.arange(float(len(counts))), np.rint(counts * 1000))
    return np.asarray(thousandths / (ratings * 1000.0))


def contenders(probability: Floats, depth: int) -> Ints:
    """The indices of those that the probability alone does not keep out of the first `depth`."""
    if depth >= len(probability):
        return np.arange(len(probability))
    keys = rounded(probability)
    return np.flatnonzero(keys >= np.partition(keys, -depth)[-depth])


def best(rows: Rows, depth: int, ids: Sequence[str]) -> Rows:
    """The first `depth` rows in order. Ids are looked at only where all else is equal."""
    if len(rows.slots) > 2 * depth:
        rows = rows.at(_select(rows, depth, ids))
    keys = np.array(rows.keys()[::-1])
    order = np.lexsort(keys)[::-1]
    ordered = keys.take(order, axis=1)
    ties = (ordered[:, 1:] == ordered[:, :-1]).all(axis=0).nonzero()[0]
    if len(ties):
        tied = np.union1d(ties, ties + 1)
        runs = np.cumsum(~np.isin(tied - 1, ties, assume_unique=True)).tolist()
        names = [ids[slot] for slot in rows.slots[order[tied]].tolist()]
        order[tied] = [index for *_, index in sorted(zip(runs, names, order[tied].tolist(), strict=True))]
    return rows.at(order[:depth])


def _select(rows: Rows, depth: int, ids: Sequence[str]) -> Ints:
    """The indices of the first `depth` rows, in no order and in linear time."""
    chosen, undecided = [], np.arange(len(rows.slots))
    for key in rows.keys():
        values = key[undecided]
        cut = np.partition(values, -depth)[-depth]
        chosen.append(undecided[values > cut])
        depth -= len(chosen[-1])
        undecided = undecided[values == cut]
    slots = rows.slots[undecided]
    smallest = heapq.nsmallest(depth, slots.tolist(), key=ids.__getitem__)
    return np.concatenate([*chosen, undecided[np.isin(slots, smallest)]])


def reaching(rows: Rows, bar: Standing, ids: Sequence[str]) -> Flags:
    """Which rows stand at `bar` or above it."""
    above, level = np.zeros(len(rows.slots), bool), np.ones(len(rows.slots), bool)
    for key, value in zip(rows.keys(), bar[:3], strict=True):
        above |= level & (key > value)
        level &= key == value
    above[level] = [ids[slot] <= bar[3] for slot in rows.slots[level].tolist()]
    return above
