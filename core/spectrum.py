"""Leave-one-out counts of successes through the characteristic function, in time linear in the items for any k.

The count lies within about nine standard deviations of its mean, so a discrete Fourier transform of that length holds
it all, and only a few dozen of the frequencies are above rounding. At z = e^iθ an item's factor is 1 + q·(z − 1), and
leaving the item out divides by that. For most items q·(z − 1) is small, so that a short power series serves them all.
"""

import math

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints

Complexes = NDArray[np.complex128]

NEGLIGIBLE = 37.0  # e^−37 is below double precision
_SERIES_RADIUS = 1 / 8


def by_spectrum(chances: Floats, k: int, copies: Ints | None = None) -> Floats:
    """For each item, P(fewer than k of the others succeed). A chance stands for `copies` like items."""
    if copies is None:
        distinct, which, copies = np.unique(chances, return_inverse=True, return_counts=True)
        return _rising(distinct, k, copies.astype(np.float64))[which]
    order = np.argsort(chances)
    result = np.empty_like(chances)
    result[order] = _rising(chances[order], k, copies[order].astype(np.float64))
    return result


def _rising(chances: Floats, k: int, copies: Floats) -> Floats:
    mean, variance = (copies * chances).sum(), (copies * chances * (1 - chances)).sum()
    reach = math.ceil(NEGLIGIBLE / 3 + math.sqrt(NEGLIGIBLE**2 / 9 + 2 * NEGLIGIBLE * variance)) + 2  # Bernstein
    period, wanted = 2 * reach + 1, k - (round(mean) - reach)  # odd, so that no factor is zero
    if not 0 < wanted < period:
        return np.full_like(chances, wanted > 0)
    angles = 2 * np.pi / period * np.arange(1, reach + 1)
    angles = angles[(variance - 0.25) * (1 - np.cos(angles)) < NEGLIGIBLE]
    steps = np.expm1(1j * angles)

    # A likely item counts as one success less an unlikely failure, which keeps every series' argument small.
    split = np.searchsorted(chances, 0.5, side="right")
    successes = _Factors(chances[:split], copies[:split], steps)
    failures = _Factors(1 - chances[split:][::-1], copies[split:][::-1], steps)
    shift = copies[split:].sum() - (k - 1)
    whole = np.exp(successes.log_product() + failures.log_product().conj() + 1j * angles * shift)
    weights = 2 / period * whole * np.expm1(1j * angles * wanted) / steps
    parts = successes.quotients(weights), failures.quotients((weights / (1 + steps)).conj())[::-1]
    return np.asarray(np.clip(wanted / period + np.concatenate(parts), 0, 1))


class _Factors:
    """The factors 1 + q·w, for rising chances q up to a half and steps w = z − 1."""

    def __init__(self, chances: Floats, copies: Floats, steps: Complexes) -> None:
        longest = abs(steps[-1])
        split = np.searchsorted(chances, _SERIES_RADIUS / longest)
        self.small, self.large, self.steps = chances[:split], chances[split:, None], steps
        self.small_copies, self.large_copies = copies[:split], copies[split:, None]
        radius = max(self.small.max(initial=0) * longest, 1e-9)
        self.powers = (-steps) ** np.arange(math.ceil(NEGLIGIBLE / -math.log(radius)) + 2)[:, None]
        self.square_less_one = 2 * self.large * (1 - self.large) * steps.real  # |1 + q·w|² − 1

    def log_product(self) -> Complexes:
        angle = np.arctan2(self.large * self.steps.imag, 1 + self.large * self.steps.real)
        total = (self.large_copies * (np.log1p(self.square_less_one) / 2 + 1j * angle)).sum(axis=0)
        terms = self.small_copies.copy()
        for order in range(1, len(self.powers)):
            terms *= self.small
            total -= self.powers[order] * (terms.sum() / order)
        return np.asarray(total)

    def quotients(self, weights: Complexes) -> Floats:
        """For each item, the real part of Σ weight / factor."""
        series = np.zeros_like(self.small)
        for coefficient in (self.powers * weights).real.sum(axis=1)[::-1]:
            series *= self.small
            series += coefficient
        direct = (weights.real + self.large * (weights * self.steps.conj()).real) / (1 + self.square_less_one)
        return np.concatenate([series, direct.sum(axis=1)])
