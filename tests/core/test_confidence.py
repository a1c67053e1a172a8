import numpy as np
import pytest
from scipy.stats import beta, poisson_binom

from core.confidence import confidence
from core.posterior import chance_above, fit_prior

DRAWS = 150_000  # the simulation's own standard error is at most 0.0013
PRIORS = {
    "even": [1, 1, 1, 1, 1],
    "a shop's": [0.1, 0.3, 1.1, 1.7, 1.8],
    "nearly all top": [0.2, 0.2, 0.2, 0.2, 4.2],
}
BOARDS = {
    "one rating each": np.eye(5),
    "skewed": [[0, 0, 0, 0, 1], [0, 0, 0, 0, 30], [1, 0, 0, 0, 60], [0, 0, 0, 9, 80], [0, 0, 0, 0, 4], [0, 0, 0, 0, 0]],
    "unanimous fours": [[0, 0, 0, 100, 0], [0, 0, 0, 10, 0], [0, 0, 0, 1000, 0], [0, 0, 0, 1, 0], [9, 0, 0, 0, 28]],
    "narrow and wide": np.array([[1e5, 0, 0, 2e5, 4e5], [1e5, 0, 0, 2e5, 4.01e5], [0, 0, 0, 0, 1], [1, 0, 2, 3, 9]]),
}


def simulated(posterior, k, seed=0):
    rng = np.random.default_rng(seed)
    means = np.array([rng.dirichlet(row, DRAWS) @ np.arange(len(row)) for row in posterior])
    return (means >= np.sort(means, axis=0)[-k]).mean(axis=1)


@pytest.mark.parametrize("k", [1, 3])
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("board", BOARDS)
def test_agrees_with_a_dirichlet_simulation(board, prior, k):
    probability = confidence(BOARDS[board], k, prior=PRIORS[prior]).probability
    assert probability == pytest.approx(simulated(np.add(BOARDS[board], PRIORS[prior]), k), abs=0.006)
    assert probability.sum() == pytest.approx(k, rel=0.005)


@pytest.mark.parametrize(("items", "levels", "k"), [(12, 2, 4), (20, 11, 5), (4, 101, 1)])
def test_other_scales_under_their_fitted_prior(items, levels, k):
    rng = np.random.default_rng(levels)
    counts = rng.multinomial(rng.integers(1, 30, items), rng.dirichlet(np.linspace(1, 9, levels) / levels, items))
    judged = confidence(counts, k)
    assert judged.probability == pytest.approx(simulated(counts + judged.prior, k), abs=0.006)


@pytest.mark.parametrize(("low", "high"), [(4, 1), (0.5, 4.5), (5, 10), (200, 300), (3e8, 1e9)])
def test_two_levels_give_a_beta_distribution_far_into_the_tail(low, high):
    tails = np.array([0.999, 0.9, 0.5, 0.1, 1e-3, 1e-6])
    result = chance_above(np.array([[low, high]]), beta.isf(tails, high, low))[:, 0]
    assert result == pytest.approx(tails, rel=0.02)
    assert result == pytest.approx(tails, abs=0.003)


@pytest.mark.parametrize(("items", "k"), [(300, 1), (300, 299), (5000, 10), (5000, 400)])
def test_a_larger_board_sums_to_k(items, k):
    rng = np.random.default_rng(k)
    counts = rng.multinomial(rng.lognormal(2, 2, items).astype(int), rng.dirichlet([1, 1, 3, 5, 5], items))
    assert confidence(counts, k).probability.sum() == pytest.approx(k, rel=0.005)


def test_dropping_the_hopeless_leaves_the_leaders_right():
    rng = np.random.default_rng(5)
    counts = rng.multinomial(rng.lognormal(3, 1.3, 600).astype(int), rng.dirichlet([1, 1], 600))
    judged = confidence(counts, 5)
    means = rng.beta(*(counts + judged.prior).T[::-1], size=(20_000, 600))
    expected = (means >= np.partition(means, -5)[:, [-5]]).mean(axis=0)
    assert judged.probability == pytest.approx(expected, abs=0.012)  # 3.4 standard errors


def test_a_crowd_of_long_shots_still_takes_its_share_of_the_places():
    rng = np.random.default_rng(6)
    crowd = np.unique(rng.multinomial(rng.integers(300, 900, 12_000), [0.4, 0.6]), axis=0)
    known = [[1e6 * (1 - mean), 1e6 * mean] for mean in (0.698, 0.702, 0.706)]
    counts = np.vstack([known, crowd])
    probability = confidence(counts, 5, prior=[5, 5]).probability
    assert len(crowd) > 8000
    assert probability[probability < 0.01].sum() > 1
    assert probability.sum() == pytest.approx(5, rel=0.005)

    # A well-known item is in the top 5 when fewer than five others pass its mean, which SciPy can tell exactly.
    for index, (_, high) in enumerate(known):
        low_counts, high_counts = np.delete(counts, index, axis=0).T + 5
        expected = poisson_binom.cdf(4, beta.sf(high / 1e6, high_counts, low_counts))
        assert 0.01 < expected < 0.99
        assert probability[index] == pytest.approx(expected, abs=0.004)


@pytest.mark.parametrize(("weights", "k"), [([3, 3, 5, 10, 20], 10), ([0.2, 0.2, 0.4, 1, 2, 3, 5, 6, 4, 1], 100)])
def test_pooling_moves_no_probability_far(monkeypatch, weights, k):
    rng = np.random.default_rng(k)
    counts = rng.multinomial(20 + rng.lognormal(3, 1.3, 12_000).astype(int), rng.dirichlet(weights, 12_000))
    rivals = counts.sum(axis=1) >= 40
    pooled = confidence(counts, k, rivals=rivals).probability
    monkeypatch.setattr("core.confidence._MANY", len(counts))
    alone = confidence(counts, k, rivals=rivals).probability
    for group in (rivals, ~rivals):
        assert 0 < np.abs(pooled - alone)[group].max() < 0.002
    small = (alone > 1e-4) & (alone < 0.01)  # a plan compares these with each other
    assert np.median(np.abs(pooled[small] / alone[small] - 1)) < 0.03


@pytest.mark.parametrize("row", [[0, 0, 0, 0, 0], [0, 0, 0, 0, 1], [0, 0, 7, 0, 0], [9, 0, 0, 0, 0], [0, 0, 0, 0, 4e9]])
@pytest.mark.parametrize("items", [2, 40, 100_000])
def test_like_items_share_the_places_evenly(row, items):
    probability = confidence(np.tile(row, (items, 1)), 1).probability
    assert np.ptp(probability) == 0
    assert probability.sum() == pytest.approx(1, rel=0.01)


def test_where_all_ratings_agree_more_of_them_count_for_more():
    probability = confidence([[0, 0, 0, 0, n] for n in (1, 10, 100, 1000)], 1).probability
    assert (np.diff(probability) > 0).all()


def test_evidence_sharpens_the_answer():
    pair = np.array([[1, 1, 2, 3, 4], [1, 1, 2, 4, 3]])
    first = [confidence(pair * times, 1).probability[0] for times in (1, 10, 100, 10_000)]
    assert 0.5 < first[0] < first[1] < first[2] < 0.99 < first[3]


def test_an_outsider_gets_the_chance_it_would_have_and_takes_none():
    counts, prior = np.array([[1, 1, 2, 3, 4], [0, 1, 2, 9, 9], [2, 2, 2, 2, 2], [0, 0, 0, 0, 2]]), PRIORS["even"]
    probability = confidence(counts, 1, rivals=np.arange(4) < 3, prior=prior).probability
    assert np.array_equal(probability[:3], confidence(counts[:3], 1, prior=prior).probability)
    assert probability[3] == pytest.approx(simulated(counts + prior, 1)[3], abs=0.02)


@pytest.mark.parametrize("weight", [4, 15, 60])
def test_the_prior_that_made_a_board_is_found_again(weight):
    rng, shape = np.random.default_rng(weight), np.array([0.05, 0.1, 0.2, 0.3, 0.35])
    counts = rng.multinomial(rng.integers(1, 200, 5000), rng.dirichlet(weight * shape, 5000))
    prior = fit_prior(counts, np.ones(5000, int))
    assert prior.sum() == pytest.approx(weight, rel=0.1)
    assert (prior - 0.2) / (prior.sum() - 1) == pytest.approx(shape, abs=0.01)


@pytest.mark.parametrize("counts", [[[0] * 5], [[0, 0, 0, 0, 1]], np.eye(5)])
def test_single_ratings_say_nothing_of_the_weight(counts):
    assert confidence(counts, 1).prior.sum() == pytest.approx(5)


@pytest.mark.parametrize("prior", [[1, 1], [1, 0, 1], [1, np.nan, 1]])
def test_a_bad_prior_is_named(prior):
    with pytest.raises(ValueError, match="prior must be 3 positive"):
        confidence([[1, 2, 3]], 1, prior=prior)
