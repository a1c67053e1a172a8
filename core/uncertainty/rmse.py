"""A recommender's RMSE as a distribution (Equation 5), and the chance that a ranking by it is wrong (Equation 7)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtr, ndtr, ndtri

from core.arrays import Floats
from core.uncertainty.fits import Gaussians, with_trials

ALPHA = 0.05
_POINTS = 801
_CELLS = 2**19  # shared among the pairs that are convolved
_FEW_PAIRS = 100  # from here on, three moments give the distribution to about 0.001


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

    n·RMSE² is a weighted sum of non-central χ². A few are convolved. Many are matched, by their first three moments,
    to one shifted and scaled χ².

    >>> rmse = rmse_distribution(np.zeros(1), np.ones(1))  # |Z|, of mean √(2/π)
    >>> round(rmse.mean, 3), round(rmse.sd, 3)
    (0.798, 0.603)
    """
    n, bias2, sigma2 = len(bias), bias * bias, sigma * sigma
    total, sd = float(bias2.sum() + sigma2.sum()), math.sqrt(2 * (sigma2 * (sigma2 + 2 * bias2)).sum())
    skew = max(8 * float((sigma2 * sigma2 * (sigma2 + 3 * bias2)).sum()) / sd**3, 1e-4)
    low, high = max(total - 7 * sd, 0), total + (7 + 7 * skew) * sd
    points = np.linspace(math.sqrt(low / n), math.sqrt(high / n), _POINTS)
    if n < _FEW_PAIRS:
        sums, chances = _convolved(np.abs(bias), sigma, low, high, total)
        cumulative = np.interp(points, np.sqrt(np.maximum(sums, 0) / n), chances)
    else:
        freedom = 8 / skew**2
        cumulative = chdtr(freedom, np.maximum(freedom + (n * points**2 - total) / sd * math.sqrt(2 * freedom), 0))
    cumulative[0], cumulative[-1] = 0, 1
    middles, masses = (points[:-1] + points[1:]) / 2, np.diff(cumulative)
    mean = float(middles @ masses)
    spread = (middles - mean) ** 2 @ masses - (points[1] - points[0]) ** 2 / 12  # Sheppard's correction
    return Rmse(points, cumulative, mean, math.sqrt(max(spread, 0)))


def _convolved(bias: Floats, sigma: Floats, low: float, high: float, mean: float) -> tuple[Floats, Floats]:
    """Values of Σ (bias + σZ)² from `low` to `high`, and their cumulative probabilities."""
    cells = _CELLS >> len(bias).bit_length()
    width = (high - low) / cells
    steps, starts = width * np.arange(cells + 1), np.maximum(bias - 7 * sigma, 0) ** 2
    roots = np.sqrt(starts + steps[:, None])
    terms = np.diff(ndtr((roots - bias) / sigma) - ndtr((-roots - bias) / sigma), axis=0)
    wrapped = np.maximum(np.fft.irfft(np.fft.rfft(terms, axis=0).prod(axis=1)), 0)  # the convolution is circular
    masses = np.roll(wrapped / wrapped.sum(), len(bias) // 2 + math.ceil((starts.sum() - low) / width))
    # Rounding each term to a cell shifts the sum a little, which its known mean undoes.
    return steps + mean - (steps[1:] - width / 2) @ masses, np.append(0, masses.cumsum())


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
    def of(cls, fits: Gaussians, *, paired: bool) -> Distortion:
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
