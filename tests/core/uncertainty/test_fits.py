import numpy as np
import pytest
from scipy import stats

from core.uncertainty.fits import fit_gaussians, tau, trials_needed

STARS = np.arange(1.0, 6)
NOISES = {
    "quiet": lambda rng, n: np.full(n, 0.3),
    "alike": lambda rng, n: np.full(n, 0.7),
    "mixed": lambda rng, n: rng.uniform(0.3, 1.2, n),
    "a few wild": lambda rng, n: 0.5 * rng.lognormal(0, 0.35, n),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
@pytest.mark.parametrize("trials", [2, 3, 5, 10, 25])
@pytest.mark.parametrize("pairs_a_file", [20, 4000])
def test_intervals_cover_the_mean_and_sd_of_rounded_ratings(noise, trials, pairs_a_file):
    rng = np.random.default_rng(trials + 100)
    hidden = stats.norm(rng.uniform(1, 5, (4000, 1)), noise(rng, 4000)[:, None])
    shares = np.diff(hidden.cdf([-np.inf, 1.5, 2.5, 3.5, 4.5, np.inf]))
    mean = shares @ STARS
    truth = {"mu": mean, "sigma": np.sqrt(shares @ STARS**2 - mean**2)}
    counts = rng.multinomial(trials, shares).astype(float)
    files = [fit_gaussians(file, STARS) for file in np.split(counts, 4000 // pairs_a_file)]
    for name, true in truth.items():
        low, high = (np.concatenate([getattr(fits, f"{name}_{end}") for fits in files]) for end in ("low", "high"))
        assert 0.90 <= np.mean((low <= true) & (true <= high)) <= (0.97 if name == "mu" else 1), name


def test_the_estimates_are_scipys_maximum_likelihood():
    fits = fit_gaussians(tau(np.array([[0.0, 0, 1, 3, 1]])), STARS)
    assert (fits.mu[0], fits.sigma_ml[0]) == pytest.approx(stats.norm.fit([3, 4, 4, 4, 5]))


def test_many_trials_give_the_textbook_intervals():
    counts = np.array([[100.0, 200, 400, 200, 100]])
    sample, fits = np.repeat(STARS, counts[0].astype(int)), fit_gaussians(counts, STARS)
    mean, _, sd = stats.bayes_mvs(sample, 0.95)
    assert (fits.mu_low[0], fits.mu_high[0]) == pytest.approx(mean.minmax, abs=1e-3)
    assert (fits.sigma_low[0], fits.sigma_high[0]) == pytest.approx(sd.minmax, abs=2e-3)


def test_unanimous_and_lone_trials_borrow_the_pooled_noise():
    fits = fit_gaussians(np.array([[0.0, 0, 3, 0, 0], [0, 0, 1, 0, 0], [1, 0, 1, 0, 1]]), STARS)
    assert 0 == fits.sigma_ml[0] < fits.sigma[0] < fits.sigma[1] < fits.sigma[2]


def test_a_unanimous_file_claims_no_certainty():
    fits = fit_gaussians(np.array([[0.0, 0, 3, 0, 0]] * 4), STARS)
    assert np.all((fits.sigma_low > 0) & (fits.mu_low < 3) & (fits.mu_high > 3))


def test_a_known_sigma_gives_a_z_interval():
    fits = fit_gaussians(np.array([[0.0, 0, 1, 0, 0]]), STARS, sigma=0.5)
    assert (fits.mu_low[0], fits.mu_high[0]) == pytest.approx(stats.norm.interval(0.95, 3, 0.5))


def test_trials_needed_are_the_fewest():
    n = np.arange(2, 500)
    mu_reach = stats.t.ppf(0.975, n - 1) * 0.8 / np.sqrt(n)
    low, high = (0.8 * np.sqrt((n - 1) / stats.chi2.ppf(q, n - 1)) for q in (0.975, 0.025))
    assert trials_needed(0.8, 0.1) == (n[mu_reach <= 0.1][0], n[(high - low) / 2 <= 0.1][0])
    assert trials_needed(0.01, 5) == (2, 2)
