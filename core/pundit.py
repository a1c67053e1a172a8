"""Pundit (Liu et al. 2017): the chance that one random rating of an item is in the top k of one rating of each.

P(i in top k) = Σ_l f_i(l) · P(fewer than k others score above l), so ties favour the item. At most levels the second
factor is 0 or 1 to double precision. Only the levels between, the contested ones, need a product.
"""

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats, Ints, as_histograms, as_positive
from core.products import few_others, surely_few, surely_many


def top_k_probabilities(counts: ArrayLike, k: int) -> Floats:
    """Each item's probability of being in the top k, from one histogram a row, lowest level first.

    >>> top_k_probabilities([[6, 1, 13, 0, 0], [1, 10, 9, 0, 0]], k=1)
    array([0.6925, 0.64  ])
    """
    levels, k = np.ascontiguousarray(as_histograms(counts).T), as_positive("k", k)
    totals = levels.sum(axis=0)
    if not totals.all():
        raise ValueError(f"row {totals.argmin()} of counts has no ratings: leave it out")
    if k >= len(totals):
        return np.ones(len(totals))
    shares, ones = (levels / totals)[:, None], np.ones((1, len(totals)))
    return np.asarray(probabilities(shares, ones, k, share_sums(shares, ones))[0])


def probabilities(counts: Floats, totals: Floats, k: int, sums: Floats) -> Floats:
    """The same for several boards at once, given their `share_sums`.

    `counts` is level × board × item. An item of zeros with a total of 1 is padding.
    """
    lowest, safe = contested(sums, k)
    from_level = counts[lowest.min() :][::-1].copy()  # [n] sums the highest n + 1 levels
    for n in range(1, len(from_level)):
        from_level[n] += from_level[n - 1]
    highest = len(counts) - 1
    result = from_level[highest - safe, np.arange(len(totals))]
    result /= totals

    all_levels = np.arange(len(counts))[:, None]
    levels, boards = np.nonzero((lowest <= all_levels) & (all_levels < safe))
    above = np.minimum(from_level[highest - 1 - levels, boards] / totals[boards], 1)
    gains = few_others(above, k) * counts[levels, boards] / totals[boards]
    for level in np.unique(levels):
        result[boards[levels == level]] += gains[levels == level]
    return np.asarray(np.minimum(result, 1, out=result))


def share_sums(counts: Floats, totals: Floats) -> Floats:
    """Each level's shares, summed over the items. The first axis is the level and the last the item."""
    return np.asarray(np.einsum("l...i,...i->l...", counts, 1 / totals))


def contested(sums: Floats, k: int) -> tuple[Ints, Ints]:
    """Two levels, from `share_sums`: a rating below the first is surely out of the top k, from the second on in."""
    expected_above = sums[:0:-1].cumsum(axis=0)
    return surely_many(expected_above, k).sum(axis=0), (~surely_few(expected_above, k)).sum(axis=0)
