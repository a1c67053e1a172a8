from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from core.uncertainty.agreement import as_samples, p_values, rejection_rates
from core.uncertainty.fits import fit_gaussians
from core.uncertainty.noise import PERCENTILES, fit_noise_laws, percentile_spread
from core.uncertainty.rmse import rmse_distribution

STARS = np.arange(1.0, 6)


@pytest.mark.parametrize(
    ("law", "name"), [(stats.pareto(3, scale=0.4), "power law"), (stats.norm(1.3, 0.2), "gaussian")]
)
def test_noise_laws_are_scipys_fits_and_the_true_one_wins(law, name):
    sigmas = law.rvs(300, random_state=0)
    laws = fit_noise_laws(np.append(sigmas, [0, 0]))
    shape, _, minimum = stats.pareto.fit(sigmas, floc=0)
    assert (laws.power_law_exponent, laws.power_law_minimum) == pytest.approx((shape + 1, minimum))
    assert (laws.gaussian_mean, laws.gaussian_sd) == pytest.approx(stats.norm.fit(sigmas))
    assert laws.better == name


@pytest.mark.parametrize("sigmas", [[0.0] * 9, [0.5] * 9, [0.4, 0.9]])
def test_no_law_is_fitted_to_too_little(sigmas):
    assert fit_noise_laws(np.array(sigmas)) is None


def test_percentile_spread_matches_a_plain_resampling():
    rng, owners = np.random.default_rng(0), np.array([7, 2, 7, 7, 9, 2, 7])
    low = rng.random(7)
    fits = replace(fit_gaussians(np.ones((7, 5)), STARS), sigma_low=low, sigma_high=low + rng.random(7))
    draws = rng.uniform(fits.sigma_low, fits.sigma_high, (5000, 7))
    plain = [np.percentile(draws[:, owners == owner], PERCENTILES, axis=1).std(axis=1) for owner in (2, 7, 9)]
    assert percentile_spread(fits, owners, 5000, rng) == pytest.approx(np.array(plain), rel=0.06)


@pytest.mark.filterwarnings("ignore:ks_2samp")
def test_tests_run_together_equal_scipys_one_by_one():
    rng = np.random.default_rng(0)
    firsts, seconds = (as_samples(rng.integers(1, 3, (30, 5)), STARS) for _ in range(2))
    expected = [
        [stats.ks_2samp(a, b).pvalue, stats.ttest_ind(a, b, equal_var=False).pvalue, stats.levene(a, b).pvalue]
        for a, b in zip(firsts, seconds, strict=True)
    ]
    assert p_values(firsts, seconds) == pytest.approx(np.array(expected))


def test_samples_with_no_spread_are_not_tested():
    table = p_values([np.full(3, 4.0), np.array([4.0])], [np.full(3, 5.0), STARS])
    assert np.isnan(table).tolist() == [[False, True, True], [True, True, True]]


def test_the_resampled_test_finds_a_shift_and_nothing_else():
    rng, sigma = np.random.default_rng(0), np.ones(300)
    rmse, shifted = rmse_distribution(0 * sigma, sigma), rmse_distribution(sigma, sigma)
    assert rejection_rates(rmse, rmse, (5, 12), 2000, rng).max() < 0.075
    assert (rejection_rates(rmse, shifted, (5, 12), 2000, rng) > 0.95).tolist() == [True, True, False]
