"""Do re-ratings and confidence ratings tell the same story? The tests of Tables 1 and 2, and of the RMSE."""

import warnings
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from core.arrays import Flags, Floats
from core.uncertainty.rmse import ALPHA, Rmse

TESTS = ("ks", "welch", "levene")  # of the whole distribution, the mean, and the variance


def p_values(firsts: Sequence[Floats], seconds: Sequence[Floats]) -> Floats:
    """One row for each two samples, one column for each of TESTS. NaN where a test has no spread to work with."""
    by_sizes = defaultdict(list)
    for row, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        by_sizes[len(first), len(second)].append(row)
    table = np.full((len(firsts), len(TESTS)), np.nan)
    for sizes, rows in by_sizes.items():
        if min(sizes) > 1:
            table[rows] = _test_rows(np.array([firsts[row] for row in rows]), np.array([seconds[row] for row in rows]))
    return table


def _test_rows(first: Floats, second: Floats) -> Floats:
    from scipy import stats  # slow to import, and most files have one kind of rating

    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # about constant samples, marked below
        results = (
            stats.ks_2samp(first, second, axis=1),
            stats.ttest_ind(first, second, axis=1, equal_var=False),
            stats.levene(first, second, axis=1),
        )
    table = np.stack([result.pvalue for result in results], axis=1)
    table[_constant(first) & _constant(second), 1] = np.nan
    table[_constant(_deviations(first)) & _constant(_deviations(second)), 2] = np.nan
    return table


def _constant(samples: Floats) -> Flags:
    return np.asarray(np.ptp(samples, axis=1) < 1e-9)


def _deviations(samples: Floats) -> Floats:
    return np.asarray(np.abs(samples - np.median(samples, axis=1, keepdims=True)))


def as_samples(counts: Floats, values: Floats) -> list[Floats]:
    """Each histogram as the trials that it stands for."""
    return [np.repeat(values, row) for row in np.rint(counts).astype(np.intp)]


def rejection_rates(
    first: Rmse, second: Rmse, sizes: tuple[int, int], repeats: int, rng: np.random.Generator
) -> Floats:
    """h of section 4.2 for each of TESTS: how often samples of the data's own sizes reject that the RMSEs are one.

    A difference is proven when h > 1 − α. The paper prints that as "h > α − 1".
    """
    samples = first.quantile(rng.random((repeats, sizes[0]))), second.quantile(rng.random((repeats, sizes[1])))
    return np.asarray((_test_rows(*samples) < ALPHA).mean(axis=0))
