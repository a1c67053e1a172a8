"""A recommender's RMSE as a distribution (Equation 5), and the chance that a ranking by it is wrong (Equation 7)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, chndtr, ndtr, ndtri

from core.uncertainty.fits import Floats, Gaussians, with_trials

ALPHA = 0.05
_POINTS = 801
_NEARLY_GAUSSIAN = 0.02  # a skew below which the fourth moment adds nothing, and the non-central χ² is slow


@dataclass(frozen=True)
class Rmse:
    """A distribution, as its cumulative probabilities at evenly spaced points that span it."""

    points: Floats
    cumulative: Floats
    mean: float
    sd: float

    def cdf(self, x: Floats) -> Floats:
        return np.interp(x, self.points, self.cumulative)

    def quantile(self, q: Floats) -> Floats:
        return np.interp(q, self.cumulative, self.points)

    @property
    def density(self) -> Floats:
        return np.asarray(np.gradient(self.cumulative, self.points))


def rmse_distribution(bias: Floats, sigma: Floats) -> Rmse:
    """The RMSE of predictions that lie `bias` from the means of independent Gaussian ratings. Every σ is positive.

    n·RMSE² is a weighted sum of non-central χ², whose cumulants are sums over the pairs. One non-central χ², shifted
    and scaled, is matched to the first four. That is exact when all σ are equal.

    >>> rmse = rmse_distribution(np.zeros(1), np.ones(1))  # |Z|, of mean √(2/π)
    >>> round(rmse.mean, 3), round(rmse.sd, 3)
    (0.798, 0.603)
    """
    n = len(bias)
    total, variance, skew, tails = _moments(bias * bias, sigma * sigma)
    freedom, noncentrality = _matching_chi_square(skew, tails)
    sd = math.sqrt(variance)
    low, high = max(total - 7 * sd, 0), total + (7 + 20 * skew) * sd
    points = np.linspace(math.sqrt(low / n), math.sqrt(high / n), _POINTS)
    standard = (n * points**2 - total) / sd
    x = np.maximum(freedom + noncentrality + standard * math.sqrt(2 * freedom + 4 * noncentrality), 0)
    cumulative = np.maximum.accumulate(chndtr(x, freedom, noncentrality) if noncentrality else chdtr(freedom, x))
    cumulative[0], cumulative[-1] = 0, 1
    middles, masses = (points[:-1] + points[1:]) / 2, np.diff(cumulative)
    mean = float(middles @ masses)
    spread = (middles - mean) ** 2 @ masses - (points[1] - points[0]) ** 2 / 12  # Sheppard's correction
    return Rmse(points, cumulative, mean, math.sqrt(max(spread, 0)))


def _moments(bias2: Floats, sigma2: Floats) -> tuple[float, float, float, float]:
    """The mean and variance of Σ (bias + σZ)², its skewness over √8, and its excess kurtosis over 12."""
    sigma4 = sigma2 * sigma2
    c2, c3, c4 = (
        float((power * (sigma2 + order * bias2)).sum())
        for order, power in ((2, sigma2), (3, sigma4), (4, sigma4 * sigma2))
    )
    return float(sigma2.sum() + bias2.sum()), 2 * c2, c3 / c2**1.5, c4 / c2**2


def _matching_chi_square(skew: float, tails: float) -> tuple[float, float]:
    """The degrees of freedom and non-centrality of the χ² with this skew and, if one has them too, these tails."""
    if skew > _NEARLY_GAUSSIAN and skew**2 > tails:
        a = 1 / (skew - math.sqrt(skew**2 - tails))
        noncentrality = skew * a**3 - a**2
        if (freedom := a**2 - 2 * noncentrality) > 0:
            return freedom, noncentrality
    return 1 / max(skew, 1e-4) ** 2, 0.0


def borderline_cases(predictions: Floats, fits: Gaussians) -> tuple[Rmse, Rmse]:
    """The best and worst RMSE, with every μ and σ at the kindest, or the harshest, point of its interval."""
    below, above = fits.mu_low - predictions, predictions - fits.mu_high
    nearest, farthest = np.maximum(np.maximum(below, above), 0), np.minimum(below, above)
    return rmse_distribution(nearest, fits.sigma_low), rmse_distribution(farthest, fits.sigma_high)


def independent_error(better: Rmse, worse: Rmse) -> float:
    """Equation 7: the chance that `better` scores higher, if each is scored on its own round of ratings."""
    points = np.union1d(better.points, worse.points)
    return float(np.trapezoid(1 - better.cdf(points), worse.cdf(points)))


def paired_error(better_bias: Floats, worse_bias: Floats, sigma: Floats) -> float:
    """The same chance when both are scored on one round. Their squared errors then differ by an exact Gaussian."""
    gap = worse_bias - better_bias
    sd = 2 * math.sqrt(((gap * sigma) ** 2).sum())
    return float(ndtr(-(gap * (worse_bias + better_bias)).sum() / sd)) if sd else 0.5


def trials_to_locate(predictions: Floats, fits: Gaussians, shared_area: float = 0.9) -> int:
    """The trials a pair, to two digits, at which the best and worst cases share this much area (section 4.3)."""
    allowed = -2 * ndtri(shared_area / 2)  # how many sd apart two like Gaussians are when they share that much
    trials = 100 * len(fits)
    for _ in range(3):  # the gap falls as 1/√trials, so each step lands almost on the answer
        best, worst = borderline_cases(predictions, with_trials(fits, trials))
        gap = (worst.mean - best.mean) / ((best.sd + worst.sd) / 2)
        trials = max(2, round(trials * (gap / allowed) ** 2))
    return round(trials, 2 - len(str(trials)))


@dataclass(frozen=True)
class Distortion:
    """The optimal predictor, μ, against a copy drawn uniformly from (1 − p)μ to (1 + p)μ, as in Figure 5.

    The copy's extra squared error has mean `gain`·p² and variance `floor` + `linear`·p² + `quadratic`·p⁴. It is a
    sum over the pairs, and is taken as Gaussian.
    """

    gain: float
    floor: float
    linear: float
    quadratic: float

    @classmethod
    def of(cls, fits: Gaussians, *, paired: bool) -> "Distortion":
        mu2, sigma2 = fits.mu**2, fits.sigma**2
        floor = 0 if paired else 4 * (sigma2 * sigma2).sum()
        return cls(*map(float, (mu2.sum() / 3, floor, 4 / 3 * (sigma2 * mu2).sum(), 4 / 45 * (mu2 * mu2).sum())))

    def error(self, p: Floats) -> Floats:
        """The chance that the copy scores better, for positive p."""
        return np.asarray(ndtr(-self.gain * p**2 / np.sqrt(self.floor + self.linear * p**2 + self.quadratic * p**4)))

    @property
    def needed(self) -> float | None:
        """The p at which the error falls to 5%, or None if the pairs are too few for that."""
        a = (self.gain / ndtri(ALPHA)) ** 2 - self.quadratic
        return math.sqrt((self.linear + math.sqrt(self.linear**2 + 4 * a * self.floor)) / (2 * a)) if a > 0 else None
