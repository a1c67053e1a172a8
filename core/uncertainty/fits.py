"""A Gaussian for each pair, from its trials or its confidence weights, and how well its parameters are known."""

from collections.abc import Callable
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, stdtrit

from core.arrays import Flags, Floats
from core.error_model import fewest
from core.means import Z_95

TAIL = 0.025  # on each side of a 95% interval
FULL_CONFIDENCE = 5  # the top of the paper's confidence scale
POOLED_WEIGHT = 2.0  # how many of a pair's own degrees of freedom the pooled variance counts for


@dataclass(frozen=True)
class Gaussians:
    """One entry a pair. The intervals are at 95%."""

    trials: Floats
    mu: Floats
    mu_low: Floats
    mu_high: Floats
    sigma: Floats  # shrunk towards the pooled value
    sigma_low: Floats
    sigma_high: Floats
    sigma_ml: Floats  # the paper's maximum-likelihood estimate: 0 when all trials agree

    def __len__(self) -> int:
        return len(self.mu)

    def __getitem__(self, pairs: NDArray[np.intp] | Flags) -> Gaussians:
        return Gaussians(*(getattr(self, field.name)[pairs] for field in fields(self)))

    def where(self, keep: Flags, others: Gaussians) -> Gaussians:
        return Gaussians(*(np.where(keep, getattr(self, f.name), getattr(others, f.name)) for f in fields(self)))

    @property
    def pooled_sigma(self) -> float:
        return float(np.sqrt(np.mean(self.sigma**2)))


def tau(weights: Floats) -> Floats:
    """Equation 4: each row of confidence weights as a histogram of trials.

    The paper's weights are whole numbers up to 5. Others, such as shares or percentages, say nothing of a sample's
    size, so they are scaled until the largest is 5.

    >>> tau(np.array([[0, 1, 3], [0, 0.2, 0.8], [0, 20, 80]])).tolist()
    [[0.0, 1.0, 3.0], [0.0, 1.25, 5.0], [0.0, 1.25, 5.0]]
    """
    largest = weights.max(axis=1, keepdims=True)
    as_in_paper = (weights == np.rint(weights)).all(axis=1, keepdims=True) & (largest <= FULL_CONFIDENCE)
    return np.where(as_in_paper, weights, weights / largest * FULL_CONFIDENCE)


def fit_gaussians(counts: Floats, values: Floats, sigma: float | None = None) -> Gaussians:
    """Fit each row, a histogram of one pair's trials. A known `sigma` replaces the estimate.

    A few rounded trials often agree, which would give σ = 0 and an interval of no width. So each variance gets a
    scaled inverse χ² prior whose mean is the variance pooled over all rows; a lone trial gets that prior.
    A row with no trials gets NaN for μ.
    """
    trials = counts.sum(axis=1)
    with np.errstate(invalid="ignore"):
        mu = counts @ values / trials
    squares = np.where(trials > 0, np.einsum("ij,ij->i", counts, (values - mu[:, None]) ** 2), 0)
    at_least_one = np.maximum(trials, 1)
    if sigma is None:
        sigmas, low, high, reach = _shrunk_sigmas(squares, at_least_one - 1, step=values[1] - values[0])
    else:
        sigmas = low = high = np.full(len(counts), float(sigma))
        reach = Z_95 * sigmas
    reach = reach / np.sqrt(at_least_one)
    mu_low, mu_high = np.maximum(mu - reach, values[0]), np.minimum(mu + reach, values[-1])
    return Gaussians(trials, mu, mu_low, mu_high, sigmas, low, high, np.sqrt(squares / at_least_one))


def _shrunk_sigmas(squares: Floats, freedom: Floats, step: float) -> tuple[Floats, Floats, Floats, Floats]:
    """Each σ, the ends of its interval, and how far from μ one trial may lie."""
    # One imagined disagreement by one step keeps a unanimous file from claiming certainty.
    pooled = (squares.sum() + step**2 / 2) / (freedom.sum() + 1)
    variance = (POOLED_WEIGHT * pooled + squares) / (POOLED_WEIGHT + freedom)
    posterior_freedom = POOLED_WEIGHT + 2 + freedom
    scale = np.sqrt(variance * (posterior_freedom - 2) / posterior_freedom)
    # A σ well below one step shows only in rare disagreements, so each trial tells less about it than a Gaussian's.
    kurtosis = np.maximum(3, step**2 / variance)
    low, high = _sigma_factors(POOLED_WEIGHT + 2 + np.rint(freedom * 2 / (kurtosis - 1)))
    return np.sqrt(variance), scale * low, scale * high, scale * _quantiles(stdtrit, posterior_freedom, 1 - TAIL)


def with_trials(fits: Gaussians, trials: int) -> Gaussians:
    """The same estimates with the intervals that they would have from this many trials, at least 2."""
    reach, low, high = _textbook_factors(trials)
    mu, sigma = fits.mu, fits.sigma
    mu_low, mu_high = mu - reach * sigma, mu + reach * sigma
    return Gaussians(np.full(len(mu), trials), mu, mu_low, mu_high, sigma, sigma * low, sigma * high, sigma)


def trials_needed(sigma: float, precision: float) -> tuple[int, int]:
    """The trials that give μ, and σ, a 95% interval no longer than ±precision.

    >>> trials_needed(sigma=1, precision=0.5)
    (18, 12)
    """

    def half_lengths(trials: int) -> tuple[float, float]:
        reach, low, high = _textbook_factors(trials)
        return sigma * reach, sigma * (high - low) / 2

    return (
        fewest(lambda trials: half_lengths(trials)[0] <= precision, start=2),
        fewest(lambda trials: half_lengths(trials)[1] <= precision, start=2),
    )


def _textbook_factors(trials: int) -> tuple[float, float, float]:
    """In units of σ: half the t interval for μ, and the ends of the χ² interval for σ."""
    low, high = _sigma_factors(np.array([trials - 1.0]))
    return float(stdtrit(trials - 1.0, 1 - TAIL) / trials**0.5), float(low[0]), float(high[0])


def _sigma_factors(freedom: Floats) -> tuple[Floats, Floats]:
    low, high = (np.sqrt(freedom / _quantiles(chdtri, freedom, tail)) for tail in (TAIL, 1 - TAIL))
    return low, high


def _quantiles(inverse: Callable[[Floats, float], Floats], freedom: Floats, probability: float) -> Floats:
    distinct = np.unique(freedom)  # quantiles are slow, and most pairs share a few sizes
    return inverse(distinct, probability)[np.searchsorted(distinct, freedom)]
