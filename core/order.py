"""The order of a board: merit to 12 places, then the higher mean, more ratings and the smaller id.

Merit is what the board's model ranks by, from 0 to 1. Under Pundit it is the probability.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import PARTS, Flags, Floats, Ints

PLACES = 12
Standing = tuple[float, float, int, str]  # one row's criteria, and its id


class Rows(NamedTuple):
    """Items of one board, or with a first axis more, of several."""

    slots: Ints
    merit: Floats
    position: Floats  # the mean, from 0 at the lowest level to 1 at the highest
    ratings: Ints

    def at(self, index: Ints | Flags | slice | tuple[int, slice]) -> Rows:
        return Rows(self.slots[index], self.merit[index], self.position[index], self.ratings[index])

    def criteria(self) -> tuple[Floats, Floats, Ints]:
        """What is compared, in turn. Higher is better."""
        return _rounded(self.merit), self.position, self.ratings

    def last(self, ids: Sequence[str]) -> Standing:
        merit, position, ratings = self.criteria()
        return merit[-1], position[-1], ratings[-1], ids[self.slots[-1]]


def positions(counts: Floats) -> Floats:
    """`Rows.position`, from counts whose first axis is the level. Whole parts sum exactly, so equal means are equal."""
    parts = counts * PARTS
    np.rint(parts, out=parts)
    points = np.einsum("l,l...->...", np.arange(len(counts), dtype=np.float64), parts)
    return np.asarray(points / np.maximum(parts.sum(axis=0) * (len(counts) - 1), 1))


def with_tail(probability: Floats, least: float, tail_merit: Floats) -> Floats:
    """The merit that puts probabilities from `least` up in their order, and the rest after them by `tail_merit`."""
    return np.where(probability.round(PLACES) >= least, probability, tail_merit * (least / 2))


def contenders(merit: Floats, depth: int) -> Ints:
    """The indices of those that the merit alone does not keep out of the first `depth`."""
    if depth >= len(merit):
        return np.arange(len(merit))
    return np.flatnonzero(merit >= np.partition(merit, -depth)[-depth] - 2 * 10.0**-PLACES)


def best(rows: Rows, depth: int, ids: Sequence[str]) -> Rows:
    """The first `depth` rows, in order."""
    if len(rows.slots) > 2 * depth:
        rows = rows.at(_select(rows, depth, ids))
    return settle(*roughly_sorted(rows), ids).at(slice(depth))


def whole(rows: Rows) -> Ints:
    """The slots of all rows in order, given the rows in the order of their ids."""
    return rows.slots[_by_criteria(rows)]


def roughly_sorted(rows: Rows) -> tuple[Rows, Flags]:
    """The rows by merit and the mean's first 22 bits, in one sort, and which of them tie with the next."""
    key = -(_rounded(rows.merit).astype(np.int64) << 23) - (rows.position * 2**22).astype(np.int64)
    order = key.argsort()
    if order.ndim > 1:
        order += order.shape[1] * np.arange(len(order))[:, None]
    key = key.take(order)
    slots, merit, position, ratings = rows
    ordered = Rows(slots.take(order), merit.take(order), position.take(order), ratings.take(order))
    return ordered, key[..., 1:] == key[..., :-1]


def settle(rows: Rows, ties_next: Flags, ids: Sequence[str]) -> Rows:
    """Finish one board's `roughly_sorted`. Only tied rows have their ids looked at."""
    if not np.count_nonzero(ties_next):
        return rows
    order, is_tied = np.arange(len(rows.slots)), np.zeros(len(rows.slots), bool)
    is_tied[1:] = ties_next
    is_tied[:-1] |= ties_next
    tied = rows.at(is_tied)
    names = [ids[slot] for slot in tied.slots.tolist()]
    by_id = np.array(sorted(range(len(names)), key=names.__getitem__))
    order[is_tied] = order[is_tied][by_id[_by_criteria(tied.at(by_id))]]
    return rows.at(order)


def reaching(rows: Rows, bar: Standing, ids: Sequence[str]) -> Flags:
    """Which rows stand at `bar` or above it."""
    above, level = np.zeros(len(rows.slots), bool), np.ones(len(rows.slots), bool)
    for criterion, value in zip(rows.criteria(), bar[:3], strict=True):
        above |= level & (criterion > value)
        level &= criterion == value
    above[level] = [ids[slot] <= bar[3] for slot in rows.slots[level].tolist()]
    return above


def _by_criteria(rows: Rows) -> Ints:
    """The indices of the rows, best first. Equal rows keep their order."""
    return np.lexsort([-criterion for criterion in reversed(rows.criteria())])


def _select(rows: Rows, depth: int, ids: Sequence[str]) -> Ints:
    """The indices of the first `depth` rows, in no order and in linear time."""
    chosen, undecided = [], np.arange(len(rows.slots))
    for criterion in rows.criteria():
        values = criterion[undecided]
        cut = np.partition(values, -depth)[-depth]
        chosen.append(undecided[values > cut])
        depth -= len(chosen[-1])
        undecided = undecided[values == cut]
    slots = rows.slots[undecided]
    smallest = heapq.nsmallest(depth, slots.tolist(), key=ids.__getitem__)
    return np.concatenate([*chosen, undecided[np.isin(slots, smallest)]])


def _rounded(merit: Floats) -> Floats:
    return np.rint(merit * 10.0**PLACES)
