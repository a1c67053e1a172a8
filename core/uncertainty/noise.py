"""User-specific and item-specific noise: the σ of all the pairs of one user, or of one item."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats
from core.uncertainty.fits import Gaussians

Codes = NDArray[np.intp]

FEWEST_FOR_A_LAW = 5
PERCENTILES = np.arange(5, 100, 5)


@dataclass(frozen=True)
class NoiseLaws:
    """Two maximum-likelihood fits to positive σ: a Gaussian, and a density ∝ σ^−exponent from `minimum` up."""

    gaussian_mean: float
    gaussian_sd: float
    power_law_exponent: float
    power_law_minimum: float
    better: str  # "gaussian" or "power law": both have two parameters, so the likelier wins


def fit_noise_laws(sigmas: Floats) -> NoiseLaws | None:
    """None if the positive σ are too few or all alike. A power law has no room for σ = 0, so both leave it out."""
    positive = sigmas[sigmas > 0]
    if len(positive) < FEWEST_FOR_A_LAW or math.isclose(minimum := positive.min(), positive.max()):
        return None
    sd, mean_log = positive.std(), np.log(positive / minimum).mean()
    gaussian_likelihood = -math.log(sd * math.sqrt(2 * math.pi * math.e))
    power_likelihood = -math.log(mean_log * minimum) - mean_log - 1
    better = "gaussian" if gaussian_likelihood > power_likelihood else "power law"
    return NoiseLaws(float(positive.mean()), float(sd), float(1 + 1 / mean_log), float(minimum), better)


def split_by(owners: Codes, values: Floats) -> dict[int, Floats]:
    """Each user's, or each item's, values."""
    order = np.argsort(owners, kind="stable")
    distinct, starts = np.unique(owners[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(values[order], starts[1:]), strict=True))


def category_shares(counts: Floats, owners: Codes) -> Floats:
    """The shares of owners who use at most one, two, or more levels for one item (Figure 1a).

    >>> category_shares(np.array([[3, 0, 0], [1, 2, 0], [0, 0, 3]]), owners=np.array([0, 0, 1]))
    array([0.5, 0.5, 0. ])
    """
    most = np.zeros(owners.max() + 1, np.intp)
    np.maximum.at(most, owners, np.minimum(np.count_nonzero(counts, axis=1), 3))
    return np.asarray(np.bincount(most, minlength=4)[1:] / np.count_nonzero(most), dtype=np.float64)


def percentile_spread(fits: Gaussians, owners: Codes, resamples: int, rng: np.random.Generator) -> Floats:
    """σ(q) of section 4.2: how much each of PERCENTILES of an owner's noise moves as σ is drawn from its intervals.

    One row an owner, in the order of their codes.
    """
    _, owner, sizes = np.unique(owners, return_inverse=True, return_counts=True)
    places = (sizes.cumsum() - sizes)[:, None] + (sizes - 1)[:, None] * PERCENTILES / 100
    apart = 2 * fits.sigma_high.max()  # lifts each owner above the last, so that one sort orders them all
    lifts = apart * np.arange(len(sizes))
    total, squares = np.zeros((2, *places.shape))
    for _ in range(resamples):
        drawn = np.sort(rng.uniform(fits.sigma_low, fits.sigma_high) + lifts[owner])
        percentiles = np.interp(places, np.arange(len(drawn)), drawn) - lifts[:, None]
        total += percentiles
        squares += percentiles**2
    return np.asarray(np.sqrt(np.maximum(squares - total**2 / resamples, 0) / (resamples - 1)))
