"""The methods that Liu et al. (2017) measure Pundit against, and their measure, F*.

Each takes one histogram a row, lowest level first, and every row must hold a rating.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.arrays import Flags, Floats

MOST_OUTCOMES = 500_000  # for exhaustive search
_CELLS_AT_ONCE = 2**18  # of Monte Carlo's draws, to stay in the cache


def normalised_footrule(first: Sequence[Hashable], second: Sequence[Hashable]) -> float:
    """F* of two lists of n items, over its maximum n(n + 1). An item missing from a list has rank n + 1 there.

    >>> normalised_footrule("ab", "ab"), normalised_footrule("abc", "bad"), normalised_footrule("ab", "cd")
    (0.0, 0.3333333333333333, 1.0)
    """
    n = len(first)
    left, right = ({item: rank for rank, item in enumerate(items)} for items in (first, second))
    if not 0 < n == len(second) == len(left) == len(right):
        raise ValueError("the lists must be equally long, not empty, and hold no item twice")
    return sum(abs(left.get(item, n) - right.get(item, n)) for item in left.keys() | right.keys()) / (n * (n + 1))


def mean_scores(counts: ArrayLike, values: ArrayLike) -> Floats:
    """What Mean Score Ranking sorts by (section 3.2). `values` is the rating at each level."""
    histograms = np.asarray(counts, dtype=np.float64)
    return np.asarray(histograms @ np.asarray(values, dtype=np.float64) / histograms.sum(axis=1))


def exhaustive(counts: ArrayLike, k: int) -> Floats:
    """Top-k probabilities by Equation 1: a sum over every way to give each item one level.

    >>> exhaustive([[6, 1, 13, 0, 0], [1, 10, 9, 0, 0]], k=1)
    array([0.6925, 0.64  ])
    """
    shares = _shares(counts)
    items, levels = shares.shape
    if not can_enumerate(items, levels):
        raise ValueError(f"{levels}^{items} outcomes are more than the {MOST_OUTCOMES:,} that can be searched")
    outcomes = np.indices((levels,) * items, dtype=np.int8).reshape(items, -1).T
    return np.asarray(shares[np.arange(items), outcomes].prod(axis=1) @ _in_top(outcomes, k))


def can_enumerate(items: int, levels: int) -> bool:
    return bool(items * np.log(levels) <= np.log(MOST_OUTCOMES))


def monte_carlo(counts: ArrayLike, k: int, samples: int, rng: np.random.Generator) -> Floats:
    """Top-k probabilities as the share of sampled outcomes that have each item in the top k (section 3.3)."""
    edges = _shares(counts).cumsum(axis=1)[:, :-1].T.astype(np.float32, order="C")
    items = edges.shape[1]
    hits, at_once = np.zeros(items), max(1, _CELLS_AT_ONCE // items)
    for done in range(0, samples, at_once):
        draws = rng.random((min(at_once, samples - done), items), dtype=np.float32)
        outcomes = np.zeros(draws.shape, np.int16)
        for edge in edges:
            outcomes += draws >= edge
        hits += _in_top(outcomes, k).sum(axis=0)
    return hits / samples


def dac_fft(p: ArrayLike) -> Floats:
    """Algorithm 1: the coefficients of Π (p_j + (1 − p_j) x), lowest first, by FFT products up a binary tree.

    >>> dac_fft([0.5, 0.5, 0.2]).round(12)
    array([0.05, 0.3 , 0.45, 0.2 ])
    """
    constants = np.asarray(p, dtype=np.float64)
    padded = np.ones(1 << (len(constants) - 1).bit_length())  # p = 1 is the factor 1
    padded[: len(constants)] = constants
    factors = np.stack([padded, 1 - padded], axis=1)
    while len(factors) > 1:
        degree = 2 * (factors.shape[1] - 1)
        spectra = np.fft.rfft(factors, 2 * degree)
        factors = np.fft.irfft(spectra[::2] * spectra[1::2])[:, : degree + 1]
    return factors[0, : len(constants) + 1]


def printed_pundit(counts: ArrayLike, k: int) -> Floats:
    """Algorithm 2 as the paper prints it. For comparison only: use `top_k_probabilities`.

    It divides each item's factor out of the whole product, which gives NaN for an item with no low ratings and
    multiplies the FFT's rounding by ((1 − p)/p)^k.
    """
    shares = _shares(counts)
    probabilities = np.zeros(len(shares))
    with np.errstate(all="ignore"):
        for share, p in zip(shares.T, shares.cumsum(axis=1).T, strict=True):
            coefficient = np.zeros(len(shares))
            for whole in dac_fft(p)[: min(k, len(shares))]:
                coefficient = (whole - (1 - p) * coefficient) / p
                probabilities += coefficient * share
    return probabilities


def _shares(counts: ArrayLike) -> Floats:
    histograms = np.asarray(counts, dtype=np.float64)
    return np.asarray(histograms / histograms.sum(axis=1, keepdims=True))


def _in_top(outcomes: NDArray[np.integer], k: int) -> Flags:
    """For each outcome, a row of levels, the items with fewer than k others above them."""
    place = max(outcomes.shape[1] - k, 0)
    return np.asarray(outcomes >= np.partition(outcomes, place, axis=1)[:, place, None])
