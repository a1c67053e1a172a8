"""Array types, the check on histograms that come from a caller, and their sums."""

import operator
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

PLACES = 9  # that sums of counts are rounded to, so that 0.7 + 0.2 + 0.1 is 1 in any order
PARTS = 10.0**PLACES  # of a rating


def as_histograms(counts: ArrayLike) -> Floats:
    """`counts` as a table of floats, one row an item and one column a level."""
    try:
        table = np.asarray(counts, dtype=np.float64)
    except TypeError, ValueError, OverflowError:
        raise ValueError("counts must be rows of numbers, all of one length") from None
    if table.shape == (0,):
        return np.zeros((0, 1))
    if table.ndim != 2 or not table.shape[1]:
        raise ValueError(f"counts must have one row an item and one column a level, not the shape {table.shape}")
    if table.size and not 0 <= table.min() <= table.max() < 1e300:
        raise ValueError("counts must be finite and not negative")
    return table


def exact_sums(table: Floats) -> Floats:
    """The sum of each histogram, which means and shares divide by. The last axis is the level."""
    sums = np.asarray(np.einsum("...l->...", table))
    return sums.round(PLACES, out=sums)


def rounded(sums: Floats) -> Ints:
    """Sums as numbers of ratings, which decide what is ranked and what is asked for. A half goes to the even number."""
    return np.rint(sums).astype(np.int64)


def ratings_in(counts: ArrayLike) -> Ints:
    """The number of ratings in each histogram.

    >>> ratings_in([[0, 0.25, 0], [0.7, 0.2, 0.6], [0, 0, 1.4]])
    array([0, 2, 1])
    """
    return rounded(exact_sums(np.asarray(counts, np.float64)))


def widened[Scalar: np.generic](array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    """With at least this size on its last axis, and room to grow. What is new is zero."""
    if size <= array.shape[-1]:
        return array
    wider = np.zeros((*array.shape[:-1], max(size, array.shape[-1] * 5 // 4)), array.dtype)
    wider[..., : array.shape[-1]] = array
    return wider


def distinct(numbers: Ints) -> Ints:
    """Each once, in order. `np.unique` takes many times as long.

    >>> distinct(np.array([5, 2, 5]))
    array([2, 5])
    """
    ordered = np.sort(numbers)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def groups_of(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key, which is 0 or more, with the places that have it.

    >>> list(groups_of(np.array([5, 2, 5])))
    [(2, array([1])), (5, array([0, 2]))]
    """
    if len(keys):
        order = np.argsort(keys.astype(np.min_scalar_type(keys.max())), kind="stable")  # small types sort fastest
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1)).tolist()
        for key, start, end in zip(keys[order[starts]].tolist(), starts, [*starts[1:], len(keys)], strict=True):
            yield key, order[start:end]


def as_positive(name: str, number: int) -> int:
    if not hasattr(number, "__index__") or number < 1:
        raise ValueError(f"{name} must be a whole number, 1 or more, not {number!r}")
    return operator.index(number)
