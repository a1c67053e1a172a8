"""Letting one posterior stand for many that are nearly alike, so that a large board costs little more than a small one.

Posteriors are kind × level, and a kind stands for `copies` like items.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.posterior import chance_above, moments

# How far the members of a pool may differ. A spread is the standard deviation of an item's true mean.
_ROUGH_LOG_SPREAD = 0.2
_ROUGH_MEAN = 0.25  # in spreads
_LOG_SPREAD = 0.05
_LOG_CHANCE = 0.2
_NO_CHANCE = 1e-12


class Pools(NamedTuple):
    posterior: Floats
    copies: Ints
    pool_of: Ints  # for each kind
    factor: Floats  # each kind's chance of passing the floor, over the mean of its pool's members

    def share_out(self, probability: Floats) -> Floats:
        """Each kind's probability, from each pool's."""
        return probability[self.pool_of] * self.factor


def unpooled(posterior: Floats, copies: Ints) -> Pools:
    return Pools(posterior, copies, np.arange(len(copies)), np.ones(len(copies)))


def pool_roughly(posterior: Floats, copies: Ints) -> tuple[Floats, Ints]:
    """Posteriors and copies of pools by mean and spread. They are only good for finding about where a place lies."""
    mean, spread = moments(posterior)
    spread_class = np.rint(np.log(spread) / _ROUGH_LOG_SPREAD)
    mean_class = np.rint(mean / (_ROUGH_MEAN * np.exp(spread_class * _ROUGH_LOG_SPREAD)))
    return _merged(posterior, copies, _numbered(mean_class, spread_class))


def pool_long_shots(posterior: Floats, copies: Ints, floor: float, most: float) -> Pools:
    """Pool the kinds whose chance of a true mean above `floor` is less than `most`. Each other kind stays alone.

    Kinds with the same chance there and the same spread have nearly the same chance of any mean a little higher.
    """
    chance = np.maximum(chance_above(posterior, np.array([floor]))[0], _NO_CHANCE)
    chance_class = np.rint(np.log(chance) / _LOG_CHANCE)  # at most 0
    is_alone = chance >= most
    chance_class[is_alone] = 1 + np.arange(np.count_nonzero(is_alone))
    pool_of = _numbered(chance_class, np.rint(np.log(moments(posterior)[1]) / _LOG_SPREAD))
    pool_posterior, pool_copies = _merged(posterior, copies, pool_of)
    mean_chance = np.bincount(pool_of, chance * copies) / pool_copies
    return Pools(pool_posterior, pool_copies, pool_of, chance / mean_chance[pool_of])


def _numbered(first: Floats, second: Floats) -> Ints:
    """A number from 0 up for each distinct pair of whole numbers."""
    return np.unique(first * (np.ptp(second) + 1) + second, return_inverse=True)[1]


def _merged(posterior: Floats, copies: Ints, pool_of: Ints) -> tuple[Floats, Ints]:
    """Each pool's posterior and copies. Averaging shares and evidence apart keeps the spread of its members."""
    pool_copies = np.bincount(pool_of, copies).astype(np.int64)
    weights = copies / pool_copies[pool_of]
    evidence = np.einsum("il->i", posterior)
    per_rating = weights / evidence
    shares = np.stack([np.bincount(pool_of, level * per_rating) for level in posterior.T], axis=1)
    pool_evidence = np.bincount(pool_of, evidence * weights)
    return np.asarray(shares * pool_evidence[:, None], np.float64), pool_copies
