"""The confidence model: the chance that an item's true mean is among the k highest.

It is Pundit's sum with the cells of a grid for levels: Σ_cells P(the mean lies in the cell) · P(fewer than k others lie
above it). The second factor is the average of its values at the cell's edges, which splits ties within the cell, and
the grid is made finer wherever that could matter.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Flags, Floats, Ints, as_histograms, as_positive
from core.pooling import Pools, pool_long_shots, pool_roughly, unpooled
from core.posterior import chance_above, fit_prior, moments
from core.products import few_others, surely_many

ACCURACY = 0.01  # of a probability
TOLERANCE = 0.004  # twice the most that one cell may be off: for any item, and for the sum as a share of k
_FLOOR_EXPONENT = 14  # the k-th place lies below the grid with a chance of e^−14
_FEW = 128  # kinds of item that are not worth thinning out
_MANY = 4096  # kinds of item that are worth pooling
_MOST_PIECES, _MOST_ROUNDS, _FINEST = 6, 20, 1e-15  # 6^−20 is as fine as floats go
_QUANTILES = 15
_LEAST_DOUBT = 1e-9  # so that where all is settled, ratings still go to the least known


@dataclass(frozen=True)
class Confidence:
    probability: Floats  # that the item's true mean is in the top k
    priority: Floats  # what one more rating of it is worth
    evidence: Floats  # its ratings plus the prior's weight
    prior: Floats  # imagined ratings at each level


def confidence(counts: ArrayLike, k: int, *, rivals: Flags | None = None, prior: ArrayLike | None = None) -> Confidence:
    """Judge one histogram a row, lowest level first. A row of zeros is an item with no ratings yet.

    The `rivals`, by default all, compete for the k places, so their probabilities sum to k. Any other item gets about
    the probability that it would have if it alone joined them. The `prior` is by default fitted to the rivals.

    >>> polarised, solid, new = [400, 0, 0, 0, 600], [0, 0, 0, 450, 550], [0, 0, 0, 0, 1]
    >>> confidence([polarised, solid, new], k=1, prior=[1, 1, 1, 1, 1]).probability.round(2)
    array([0.  , 0.99, 0.01])
    """
    table, k = as_histograms(counts), as_positive("k", k)
    kinds, kind = _kinds(table)
    is_rival = np.ones(len(table), bool) if rivals is None else rivals
    copies = np.bincount(kind[is_rival], minlength=len(kinds))
    competing, waiting = copies > 0, np.bincount(kind[~is_rival], minlength=len(kinds)) > 0
    imagined = fit_prior(kinds[competing], copies[competing]) if prior is None else np.asarray(prior, dtype=np.float64)
    if imagined.shape != table.shape[1:] or not (np.isfinite(imagined) & (imagined > 0)).all():
        raise ValueError(f"prior must be {table.shape[1]} positive numbers, one a level")
    posterior = kinds + imagined

    inside, outside = np.ones((2, len(kinds)))
    if copies.sum() >= k:
        pools = _pooled(posterior[competing], copies[competing], k)
        chances, kth_place = _compete(pools.posterior, pools.copies, k)
        inside[competing] = pools.share_out(chances)
        outside[waiting] = _chance_to_pass(posterior[waiting], kth_place)
    # With k rivals or fewer all are in, which their ratings had no part in: no item is more settled than another.
    is_contest = copies.sum() > k
    probability = np.where(is_rival, inside[kind] if is_contest else 1, outside[kind])
    doubt = probability * (1 - probability) + _LEAST_DOUBT if is_contest else 1 / 4
    evidence, spread = posterior.sum(axis=1), moments(posterior)[1]
    priority = doubt * (spread / evidence)[kind]
    return Confidence(probability, priority, evidence[kind], imagined)


def _kinds(table: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, in an order that owes nothing to the table's, and which of them each row is."""
    weights = np.sqrt(np.arange(table.shape[1]) + np.pi)  # no two histograms are likely to weigh the same
    order = np.argsort(sum(level * weight for level, weight in zip(table.T, weights, strict=True)))
    is_new = np.arange(len(table)) == 0
    for level in table.T:
        is_new[1:] |= np.diff(level[order]) != 0
    kind = np.empty_like(order)
    kind[order] = is_new.cumsum() - 1
    return table[order[is_new]], kind


def _pooled(posterior: Floats, copies: Ints, k: int) -> Pools:
    """The rivals, with those of a large board pooled whose probability is surely below the model's accuracy."""
    if len(copies) < _MANY:
        return unpooled(posterior, copies)
    floor, _ = _contenders(*pool_roughly(posterior, copies), k, few=0)
    return pool_long_shots(posterior, copies, floor, ACCURACY)


def _chance_to_pass(posterior: Floats, kth_place: Floats) -> Floats:
    """Each kind's chance of a true mean above the k-th place, given evenly spaced quantiles of that."""
    ones = np.ones(len(posterior), np.int64)
    pools = unpooled(posterior, ones) if len(ones) < _MANY else pool_long_shots(posterior, ones, kth_place[0], ACCURACY)
    return pools.share_out(chance_above(pools.posterior, kth_place).mean(axis=0))


def _compete(posterior: Floats, copies: Ints, k: int) -> tuple[Floats, Floats]:
    """Each kind's probability, and evenly spaced quantiles of the k-th highest true mean."""
    floor, contenders = _contenders(posterior, copies, k, few=_FEW)
    edges, above, room = _grid(posterior[contenders], copies[contenders], k, floor)
    kth_place = np.interp((np.arange(_QUANTILES) + 0.5) / _QUANTILES, room[:, -1], edges)
    probability = np.empty(len(copies))
    probability[contenders] = np.einsum("ci,ci->i", above[:-1] - above[1:], room[:-1, :-1] + room[1:, :-1]) / 2
    # The rest have next to no chance. That of passing the k-th place at its median tells them apart.
    probability[~contenders] = chance_above(posterior[~contenders], kth_place[[_QUANTILES // 2]])[0]
    if np.diff(edges).min() < _FINEST:  # means too close for floats to part share what places there are
        probability /= max((probability * copies).sum() / k, 1)
    return probability.clip(0, 1), kth_place


def _contenders(posterior: Floats, copies: Ints, k: int, *, few: int) -> tuple[float, Flags]:
    """A mean that the k-th place is surely above, and the kinds with a chance of passing it.

    The bisection ends once that mean is about as high as it can be, or no more than `few` kinds are left.
    """
    floor, ceiling, kept = 0.0, 1.0, np.arange(len(copies))
    least = TOLERANCE * math.sqrt(k) / 2 / copies.sum()  # all that are dropped move no probability by TOLERANCE / 2
    at_floor, at_ceiling = float(copies.sum()), 0.0  # how many are expected above each
    if surely_many(np.array(at_floor), k + 1, _FLOOR_EXPONENT):
        for _ in range(50):
            if len(kept) <= few or at_floor < 1.2 * at_ceiling:
                break
            middle = (floor + ceiling) / 2
            above = chance_above(posterior[kept], np.array([middle]))[0]
            expected = (above * copies[kept]).sum()
            if surely_many(expected, k + 1, _FLOOR_EXPONENT):
                floor, at_floor, kept = middle, expected, kept[above > least]
            else:
                ceiling, at_ceiling = middle, expected
    return floor, np.bincount(kept, minlength=len(copies)) > 0


def _grid(posterior: Floats, copies: Ints, k: int, floor: float) -> tuple[Floats, Floats, Floats]:
    """Rising edges, and at each: every kind's chance of lying above it, and that fewer than k others do.

    The last table has one more column, in which no item is left out: the distribution of the k-th place.
    """
    edges, above, room = np.zeros(0), np.zeros((0, len(copies))), np.zeros((0, len(copies) + 1))
    new = np.linspace(floor, 1, _MOST_PIECES + 1)
    for _ in range(_MOST_ROUNDS):
        new_above = chance_above(posterior, new)
        order = np.argsort(np.concatenate([edges, new]))
        edges, above = np.concatenate([edges, new])[order], np.concatenate([above, new_above])[order]
        new_room = few_others(np.pad(new_above, ((0, 0), (0, 1))), k, np.append(copies, 1))
        room = np.concatenate([room, new_room])[order]
        doubt = np.abs(np.diff(above, axis=0) * np.diff(room[:, :-1], axis=0))
        worst = np.maximum(doubt.max(axis=1), np.einsum("ci,i->c", doubt, copies / k))
        pieces = np.minimum(np.ceil(np.sqrt(worst / TOLERANCE)), _MOST_PIECES).astype(int)
        if pieces.max() <= 1:
            break
        new = np.concatenate([np.linspace(edges[c], edges[c + 1], n + 1)[1:-1] for c, n in enumerate(pieces) if n > 1])
    return edges, above, room
