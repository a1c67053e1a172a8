from itertools import product

import numpy as np
import pytest
from scipy.special import rel_entr
from scipy.stats import binom, multinomial, multivariate_hypergeom

from core.error_model import ErrorCurve, expected_kl, list_errors, subsampled_errors

LAKEVIEW = np.array([0.04, 0.07, 0.22, 0.42, 0.25])  # the paper's Example 1


def histograms_of(m, levels):
    return np.array([z for z in product(range(m + 1), repeat=levels) if sum(z) == m])


@pytest.mark.parametrize("m", [1, 2, 7])
@pytest.mark.parametrize("p", [LAKEVIEW, [0.5, 0, 0.5], [1e-6, 1 - 1e-6]])
def test_equals_equation_5_enumerated(p, m):
    z = histograms_of(m, len(p))
    chances, errors = multinomial.pmf(z, m, p), rel_entr(z / m, p).sum(axis=1)
    assert expected_kl(p, m) == pytest.approx(chances[chances > 0] @ errors[chances > 0], rel=1e-9)


@pytest.mark.parametrize("m", [41, 405, 100_000])
def test_equals_the_sum_over_binomial_marginals(m):
    z = np.arange(m + 1)
    assert expected_kl(LAKEVIEW, m) == pytest.approx(sum(binom.pmf(z, m, p) @ rel_entr(z / m, p) for p in LAKEVIEW))


def test_agrees_with_the_papers_sampling_estimate():
    draws = rel_entr(np.random.default_rng(0).multinomial(43, LAKEVIEW, 200_000) / 43, LAKEVIEW).sum(axis=1)
    assert expected_kl(LAKEVIEW, 43) == pytest.approx(draws.mean(), abs=4 * draws.std() / len(draws) ** 0.5)


def test_limits():
    assert expected_kl([0, 0, 7], 10) == pytest.approx(0, abs=1e-15)
    assert expected_kl(LAKEVIEW, 10**9) * 10**9 == pytest.approx(2, rel=1e-5)  # (levels − 1) / 2


@pytest.mark.parametrize(
    ("p", "m", "named"),
    [
        *((p, 5, "distribution") for p in ([], [0, 0], [-1, 2], [np.nan, 1], [[1, 1]])),
        *(([1, 1], m, "m must") for m in (0, 2.5, np.inf, np.nan)),
    ],
)
def test_bad_arguments_are_named(p, m, named):
    with pytest.raises(ValueError, match=named):
        expected_kl(p, m)


@pytest.mark.parametrize("items", [3, 600])  # 600 are spread onto the table
def test_the_curve_is_the_mean_over_items(items):
    counts = np.random.default_rng(0).multinomial(900, LAKEVIEW, items).astype(float)
    counts[0] = 0, 0, 0, 0, 9
    assert ErrorCurve.of(counts).at(60) == pytest.approx(np.mean([expected_kl(row, 60) for row in counts]), rel=1e-5)


def test_c_is_the_least_squares_fit_and_the_count_is_the_smallest():
    curve, sizes = ErrorCurve.of(LAKEVIEW[None]), np.array([50, 100, 500])
    fitted, *_ = np.linalg.lstsq(1 / sizes[:, None], [expected_kl(LAKEVIEW, m) for m in sizes])
    assert curve.fit_c(sizes) == pytest.approx(fitted[0])
    for epsilon in (2, 1, 0.3, 0.05, 0.005):
        assert curve.ratings_for(epsilon) == next(m for m in range(1, 500) if expected_kl(LAKEVIEW, m) <= epsilon)


def test_subsampling_is_without_replacement():
    pool, z = np.array([3, 5, 12]), histograms_of(6, 3)
    exact = multivariate_hypergeom.pmf(z, pool, 6) @ rel_entr(z / 6, pool / 20).sum(axis=1)
    errors = subsampled_errors(np.array([pool, [1, 0, 5], pool * 1e9]), 6, 100_000, np.random.default_rng(0))
    assert errors == pytest.approx([exact, 0, expected_kl(pool, 6)], abs=0.002)


def test_list_error_of_two_items_is_the_chance_of_a_swap():
    def best(counts):
        return [int(counts[:, 1].argmax())]

    wins = np.arange(6)
    swap = binom.pmf(wins, 5, 0.4) @ binom.cdf(wins - 1, 5, 0.6)
    errors = list_errors(np.array([[4.0, 6], [6, 4]]), 5, best, 5000, np.random.default_rng(0))
    assert errors.mean() == pytest.approx(swap, abs=0.02)
