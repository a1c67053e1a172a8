"""How many ratings are enough: the score distribution error of Liu et al. (2017), section 4."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

SERIES_FROM = 2000.0  # expected ratings at a level from which the series is exact to rounding


def expected_kl(distribution: ArrayLike, m: int) -> float:
    """The expected KL divergence, in nats, of m ratings' histogram from the distribution that they are drawn from.

    This is Equation 5 of Liu et al. (2017) without sampling: the sum splits by level, and each level's count is
    binomial. `distribution` may be probabilities or counts.

    >>> round(expected_kl([0.04, 0.07, 0.22, 0.42, 0.25], m=405), 6)
    0.004964
    """
    weights = np.asarray(distribution, dtype=np.float64)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError("distribution must be one row of finite, non-negative numbers, not all zero")
    if not 1 <= m < math.inf or m != int(m):
        raise ValueError(f"m must be a whole number of ratings, at least 1, not {m}")
    return float(expected_kls(weights[None] / weights.sum(), int(m))[0])


def expected_kls(distributions: NDArray[np.float64], m: int) -> NDArray[np.float64]:
    """`expected_kl` of each row, which must sum to 1."""
    from scipy.special import xlogy
    from scipy.stats import binom

    z = np.arange(m + 1)
    p = np.where(distributions > 0, distributions, 1.0)[..., None]
    return np.asarray((binom.pmf(z, m, p) * xlogy(z / m, z / m / p)).sum(axis=(1, 2)))
