"""How many ratings are enough: the score distribution error of Liu et al. (2017), section 4."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from core.arrays import Floats
from core.baselines import normalised_footrule

_STEP = 0.25
_NODES = np.exp(np.arange(-18, 6.5, _STEP))  # the trapezoid rule in log s converges to rounding at this step
_TABLE_POINTS = 2048
LARGEST_POOL = 5e8  # NumPy's hypergeometric draws need fewer than 1e9


def expected_kl(distribution: ArrayLike, m: int) -> float:
    """The expected KL divergence, in nats, of m ratings' histogram from the distribution that they are drawn from.

    This is Equation 5 of Liu et al. (2017) without sampling. `distribution` may be probabilities or counts.

    >>> round(expected_kl([0.04, 0.07, 0.22, 0.42, 0.25], m=405), 6)
    0.004964
    """
    weights = np.asarray(distribution, dtype=np.float64)
    if weights.ndim != 1 or not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError("distribution must be one row of finite, non-negative numbers, not all zero")
    if not 1 <= m < math.inf or m != int(m):
        raise ValueError(f"m must be a whole number of ratings, at least 1, not {m}")
    return max(float(_level_errors(weights[weights > 0] / weights.sum(), m).sum()), 0.0)


def _level_errors(p: Floats, m: int) -> Floats:
    """Each level's term of Equation 5: E[(Z/m) ln(Z/mp)] with Z ~ Binomial(m, p).

    That equals p·E[ln(W/mp)] with W = 1 + Binomial(m − 1, p). Frullani's integral, ln w = ∫ (e^−s − e^−sw) ds/s,
    turns it into an integral of the binomial's generating function, whose cost does not grow with m.
    """
    mean = 1 + (m - 1) * p
    t = _NODES / mean[:, None]
    lost = np.maximum(p[:, None] * np.expm1(-t), -1 + 1e-16)
    log_transform = (m - 1) * np.log1p(lost) - t  # ln E[e^−tW], at least −s by Jensen's inequality
    below_log_of_mean = _STEP * (np.exp(log_transform) * -np.expm1(-_NODES - log_transform)).sum(axis=1)
    return np.asarray(p * (np.log1p((1 - p) / (m * p)) - below_log_of_mean))


@dataclass(frozen=True)
class ErrorCurve:
    """The mean of `expected_kl` over many items, as a function of m."""

    shares: Floats
    weights: Floats

    @classmethod
    def of(cls, counts: Floats) -> ErrorCurve:
        """A level's term depends on its share alone, so many shares are spread onto a table: good to five digits."""
        shares = (counts / counts.sum(axis=1, keepdims=True))[counts > 0]
        if len(shares) <= _TABLE_POINTS:
            return cls(shares, np.full(len(shares), 1 / len(counts)))
        table = np.linspace(np.log(shares.min() / 2), 0, _TABLE_POINTS)
        position = (np.log(shares) - table[0]) / (table[1] - table[0])
        cell = np.minimum(position.astype(np.intp), _TABLE_POINTS - 2)
        upper = position - cell
        weights = np.bincount(cell, 1 - upper, _TABLE_POINTS) + np.bincount(cell + 1, upper, _TABLE_POINTS)
        return cls(np.exp(table), weights / len(counts))

    def at(self, m: int) -> float:
        return float(self.weights @ _level_errors(self.shares, m))

    def fit_c(self, sizes: Sequence[int]) -> float:
        """The least-squares c of the law error = c/m over these m, as in section 4.2."""
        inverse = 1 / np.asarray(sizes, dtype=np.float64)
        return float(inverse @ [self.at(m) for m in sizes] / (inverse @ inverse))

    def ratings_for(self, epsilon: float) -> int:
        """The fewest ratings with an error of at most epsilon (Equation 6), found without the law."""
        return fewest(lambda m: self.at(m) <= epsilon)


def fewest(enough: Callable[[int], bool], start: int = 1) -> int:
    """The smallest count from `start` up that is enough. Some count must be, and all above it."""
    most = start
    while not enough(most):
        most *= 2
    return bisect_left(range(most), True, lo=max(start, most // 2), key=enough)


def subsampled_errors(counts: Floats, m: int, repeats: int, rng: np.random.Generator) -> Floats:
    """Each item's mean KL divergence when m of its own ratings are picked, as in section 4.3.

    They are picked without replacement, so each item needs m ratings, and one with few more has a small error.
    """
    pools = np.ceil(counts * np.minimum(1, LARGEST_POOL / counts.sum(axis=1, keepdims=True))).astype(np.int64)
    totals = pools.sum(axis=1)
    others, wanted, errors = totals, np.full((repeats, len(pools)), m), np.zeros(len(pools))
    for pool in pools.T:
        others = others - pool
        picked = rng.hypergeometric(pool, others, wanted)
        wanted -= picked
        ratio = np.maximum(picked, 1) / m * totals / np.maximum(pool, 1)
        errors += (picked / m * np.log(ratio)).mean(axis=0)
    return errors


def list_errors(
    counts: Floats, m: int, best: Callable[[Floats], Sequence[int]], repeats: int, rng: np.random.Generator
) -> Floats:
    """Draws of the normalised F* between the list from m ratings an item and the list from `counts`.

    `best` gives the list for a set of histograms. Liu et al. (2017) leave this error model as future work.
    """
    truth = best(counts)
    shares = counts / counts.sum(axis=1, keepdims=True)
    lists = (best(rng.multinomial(m, shares).astype(np.float64)) for _ in range(repeats))
    return np.array([normalised_footrule(truth, drawn) for drawn in lists])
