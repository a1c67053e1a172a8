"""Whether an item's recent ratings are unlike its own past, in their values and their number.

Ratings are on a scale of 0 to 1 here. *Sums* describe a set of them: along the first axis are their number, their sum
and the sum of their squares. So the sums of two sets add up to those of both.
"""

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats

LEAST_RECENT = 10  # ratings
LEAST_PAST = 5
DRIFT = 0.03  # by which an item's true mean differs from day to day for no reason
# The dispersion of a short past is drawn towards this one, about as strongly as by five ratings.
PRIOR_DISPERSION = 0.6
PRIOR_WEIGHT = 1.0
# The shift that is unusual, in standard errors. It falls as the ratings come to outnumber those of a usual day.
SURGES = (1, 20)
SHIFTS = (5.0, 2.5)


def sums_of(values: ArrayLike) -> Floats:
    """The sums of each rating alone."""
    values = np.asarray(values, np.float64)
    return np.stack([np.ones_like(values), values, values**2])


def mean(sums: Floats) -> Floats:
    return np.asarray(sums[1] / sums[0])


def shift(recent: Floats, past: Floats) -> Floats:
    """How far the recent mean lies above the past one, in standard errors.

    It is the signed root of a quasi-binomial deviance, in which a mean m has a variance in proportion to m(1 - m). So
    two one-star ratings on a five-star item weigh less than a plain z would say, and a run of nothing but fives more.
    """
    both = recent + past
    dispersion = np.maximum(_dispersion(past), _dispersion(past, recent))  # a bomb's sameness must not lower it
    deviance = 2 * (_log_likelihood(recent) + _log_likelihood(past) - _log_likelihood(both))
    # The variance of the difference, if nothing drifts
    chance = dispersion * _widest_variance(both) * (1 / recent[0] + 1 / past[0])
    squared = np.maximum(deviance, 0) / dispersion * chance / (chance + DRIFT**2)
    return np.asarray(np.copysign(np.sqrt(squared), mean(recent) - mean(past)))


def _dispersion(*sets: Floats) -> Floats:
    """The variance within the sets, as a share of the widest that their means allow."""
    squares = sum(sums[2] - sums[1] * mean(sums) for sums in sets)
    widest = sum(sums[0] * _widest_variance(sums) for sums in sets)
    return np.asarray((squares + PRIOR_DISPERSION * PRIOR_WEIGHT) / (widest + PRIOR_WEIGHT))


def _widest_variance(sums: Floats) -> Floats:
    """That of ratings with this mean which are all 0 or 1."""
    return mean(sums) * (1 - mean(sums))


def _log_likelihood(sums: Floats) -> Floats:
    share = np.clip(mean(sums), 1e-9, 1 - 1e-9)
    return np.asarray(sums[0] * (share * np.log(share) + (1 - share) * np.log1p(-share)))


def unusualness(recent: Floats, past: Floats, usual_day: ArrayLike) -> Floats:
    """Past 1 the recent ratings are unusually high, and below -1 unusually low. It is 0 with too few on either side.

    `usual_day` is the number of ratings that the item gets in a day.

    >>> past = sums_of([0.75, 1] * 50).sum(axis=1, keepdims=True)
    >>> recent = sums_of([0] * 15).sum(axis=1, keepdims=True)
    >>> bool(unusualness(recent, past, usual_day=2)[0] < -1)
    True
    """
    enough = (recent[0] >= LEAST_RECENT) & (past[0] >= LEAST_PAST)
    with np.errstate(divide="ignore", invalid="ignore"):
        surge = recent[0] / np.add(usual_day, 1)
        needed = np.interp(np.log(surge), np.log(SURGES), SHIFTS)
        return np.asarray(np.where(enough, shift(recent, past) / needed, 0))
