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
CACHED = 1 << 15  # chances worked on together, so that they stay in the processor's cache
_SERIES_RADIUS = 1 / 8


def by_spectrum(chances: Floats, k: int, copies: Ints | None = None) -> Floats:
    """For each item, P(fewer than k of the others succeed). A chance stands for `copies` like items."""
    if copies is None:
        return _evaluate(chances, k, *np.unique(chances, return_counts=True))
    order = np.argsort(chances)
    return _evaluate(chances, k, chances[order], copies[order])


def _evaluate(asked: Floats, k: int, chances: Floats, copies: Ints) -> Floats:
    """The result for each of `asked`, where the items have these rising `chances`."""
    mean, variance = (copies * chances).sum(), (copies * chances * (1 - chances)).sum()
    reach = math.ceil(NEGLIGIBLE / 3 + math.sqrt(NEGLIGIBLE**2 / 9 + 2 * NEGLIGIBLE * variance)) + 2  # Bernstein
    period, wanted = 2 * reach + 1, k - (round(mean) - reach)  # odd, so that no factor is zero
    if not 0 < wanted < period:
        return np.full_like(asked, wanted > 0)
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
    result, likely = np.empty_like(asked), asked > 0.5
    low, high = np.flatnonzero(~likely), np.flatnonzero(likely)
    result[low] = successes.quotients(weights, asked[low])
    result[high] = failures.quotients((weights / (1 + steps)).conj(), 1 - asked[high])
    return np.asarray(np.clip(wanted / period + result, 0, 1))


class _Factors:
    """The factors 1 + q·w, for rising chances q up to a half and steps w = z − 1."""

    def __init__(self, chances: Floats, copies: Ints, steps: Complexes) -> None:
        self.chances, self.copies, self.steps = chances, copies, steps
        self.limit = _SERIES_RADIUS / abs(steps[-1])  # the series serves the chances below it
        self.small = np.searchsorted(chances, self.limit)
        radius = max(chances[: self.small].max(initial=0) * abs(steps[-1]), 1e-9)
        self.powers = (-steps) ** np.arange(math.ceil(NEGLIGIBLE / -math.log(radius)) + 2)[:, None]

    def log_product(self) -> Complexes:
        large, copies = self.chances[self.small :, None], self.copies[self.small :, None]
        angle = np.arctan2(large * self.steps.imag, 1 + large * self.steps.real)
        total = (copies * (np.log1p(self._square_less_one(large)) / 2 + 1j * angle)).sum(axis=0)
        small, terms = self.chances[: self.small], self.copies[: self.small].astype(np.float64)
        for order in range(1, len(self.powers)):
            terms *= small
            total -= self.powers[order] * (terms.sum() / order)
        return np.asarray(total)

    def quotients(self, weights: Complexes, chances: Floats) -> Floats:
        """For each of these chances, the real part of Σ weight / factor."""
        result, coefficients = np.zeros_like(chances), (self.powers * weights).real.sum(axis=1)[::-1]
        for start in range(0, len(chances), CACHED):
            series, part = result[start : start + CACHED], chances[start : start + CACHED]
            for coefficient in coefficients:
                series *= part
                series += coefficient
        is_large = chances >= self.limit
        large = chances[is_large, None]
        numerators = weights.real + large * (weights * self.steps.conj()).real
        result[is_large] = (numerators / (1 + self._square_less_one(large))).sum(axis=1)
        return result

    def _square_less_one(self, chances: Floats) -> Floats:
        """|1 + q·w|² − 1."""
        return 2 * chances * (1 - chances) * self.steps.real
