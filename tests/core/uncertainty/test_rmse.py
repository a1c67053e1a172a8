"""Each closed form against the paper's Monte Carlo, to four standard errors."""

import numpy as np
import pytest
from scipy import stats

from core.uncertainty.fits import fit_gaussians, with_trials
from core.uncertainty.rmse import (
    Distortion,
    borderline_cases,
    independent_error,
    paired_error,
    rmse_distribution,
    trials_to_locate,
)

ROUNDS = 10_000


@pytest.fixture
def rng():
    return np.random.default_rng(6)


def some_fits(rng, pairs):
    return fit_gaussians(rng.multinomial(4, rng.dirichlet([0.4] * 5, pairs)).astype(float), np.arange(1.0, 6))


def simulate(bias, noise):
    return np.sqrt(np.mean((bias - noise) ** 2, axis=1))


def share(p):
    return pytest.approx(p, abs=4 * np.sqrt(p * (1 - p) / ROUNDS))


@pytest.mark.parametrize("pairs", [1, 2, 5, 30, 99, 100, 1000])
@pytest.mark.parametrize("skill", [0, 0.5, 3])
def test_the_distribution(rng, pairs, skill):
    bias, sigma = rng.normal(0, skill, pairs), rng.uniform(0.4, 1.2, pairs)
    rmse, draws = rmse_distribution(bias, sigma), simulate(bias, rng.normal(0, sigma, (ROUNDS, pairs)))
    assert rmse.mean == pytest.approx(draws.mean(), abs=4 * draws.std() / ROUNDS**0.5)
    assert rmse.sd == pytest.approx(draws.std(), rel=4 / (2 * ROUNDS) ** 0.5)
    assert np.mean(draws > rmse.quantile(0.975)) == share(0.025)
    assert stats.kstest(draws, rmse.cdf).pvalue > 1e-4


@pytest.mark.parametrize("pairs", [1, 10, 100_000])
def test_equal_sigmas_give_a_non_central_chi_square(rng, pairs):
    bias = rng.normal(0, 1, pairs)
    rmse = rmse_distribution(bias, np.full(pairs, 0.5))
    exact = stats.ncx2.cdf(pairs * rmse.points**2 / 0.25, pairs, bias @ bias / 0.25)
    assert rmse.cumulative == pytest.approx(exact, abs=1e-6)


def test_almost_no_noise_leaves_the_plain_rmse():
    rmse = rmse_distribution(np.array([3.0, 4.0]), np.full(2, 1e-6))
    assert (rmse.mean, rmse.sd) == pytest.approx((12.5**0.5, 1e-6 / 2**0.5), rel=1e-4)


@pytest.mark.parametrize("pairs", [5, 200])
def test_both_ranking_errors(rng, pairs):
    sigma, first = rng.uniform(0.4, 1.2, pairs), rng.normal(0, 0.4, pairs)
    second = first + rng.normal(0, 0.2, pairs)
    noise, other_noise = rng.normal(0, sigma, (2, ROUNDS, pairs))
    error = independent_error(rmse_distribution(first, sigma), rmse_distribution(second, sigma))
    assert np.mean(simulate(first, noise) > simulate(second, other_noise)) == share(error)
    assert np.mean(simulate(first, noise) > simulate(second, noise)) == share(paired_error(first, second, sigma))


def test_a_system_ties_with_itself():
    bias = sigma = np.ones(3)
    rmse = rmse_distribution(bias, sigma)
    assert paired_error(bias, bias, sigma) == 0.5 == pytest.approx(independent_error(rmse, rmse))


def test_the_borderline_cases_bound_every_choice_from_the_intervals(rng):
    fits, predictions = some_fits(rng, 3), np.array([1.0, 3.0, 5.0])
    best, worst = borderline_cases(predictions, fits)
    ends = np.linspace(fits.mu_low, fits.mu_high, 2001)
    distances = np.abs(ends - predictions)
    assert best.mean == pytest.approx(rmse_distribution(distances.min(axis=0), fits.sigma_low).mean, rel=1e-4)
    assert worst.mean == pytest.approx(rmse_distribution(distances.max(axis=0), fits.sigma_high).mean)


@pytest.mark.parametrize("pairs", [10, 300])
def test_enough_trials_make_the_cases_overlap(rng, pairs):
    fits = some_fits(rng, pairs)
    predictions = fits.mu + rng.normal(0, 0.5, pairs)
    best, worst = borderline_cases(predictions, with_trials(fits, trials_to_locate(predictions, fits)))
    x = np.linspace(0, 4, 20_000)
    assert np.minimum(np.diff(best.cdf(x)), np.diff(worst.cdf(x))).sum() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("paired", [True, False])
def test_the_needed_distortion_gives_a_five_percent_error(rng, paired):
    fits = some_fits(rng, 300)
    distortion = Distortion.of(fits, paired=paired)
    noise, other_noise = rng.normal(0, fits.sigma, (2, ROUNDS, 300))
    copies = fits.mu * distortion.needed * rng.uniform(-1, 1, noise.shape)
    assert np.mean(simulate(0, noise) > simulate(copies, noise if paired else other_noise)) == share(0.05)
    assert distortion.error(np.array(distortion.needed)) == pytest.approx(0.05)


def test_one_pair_cannot_tell_any_copy_apart(rng):
    assert Distortion.of(some_fits(rng, 1), paired=True).needed is None
