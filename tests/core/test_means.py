import numpy as np
import pytest
from scipy import stats

from core.means import mean_uncertainty

STARS = np.arange(1.0, 6)
SHAPES = {
    "typical": [0.04, 0.07, 0.22, 0.42, 0.25],
    "J-shaped": [0.08, 0.03, 0.05, 0.14, 0.7],
    "polarised": [0.4, 0, 0, 0, 0.6],
    "solid": [0, 0, 0, 0.45, 0.55],
    "rarely hated": [0.03, 0, 0, 0, 0.97],
    "uniform": [0.2] * 5,
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("ratings", [1, 2, 3, 5, 10, 41, 1000])
def test_intervals_cover_the_true_mean(shape, ratings):
    counts = np.random.default_rng(ratings).multinomial(ratings, shape, 10_000)
    rows, truth, mean = mean_uncertainty(counts, STARS), STARS @ shape, counts @ STARS / ratings
    coverage = np.mean((rows.low <= truth) & (truth <= rows.high))
    assert 0.93 <= coverage <= (0.96 if ratings == 1000 else 1)
    assert np.all((rows.low >= 1) & (rows.low <= mean) & (mean <= rows.high) & (rows.high <= 5))


def test_large_samples_give_the_textbook_answers():
    counts = np.array([[400, 700, 2200, 4200, 2500], [420, 700, 2230, 4200, 2450]])
    first, second = (np.repeat(STARS, row) for row in counts)
    rows = mean_uncertainty(counts, STARS)
    assert (rows.low[0], rows.high[0]) == pytest.approx(stats.ttest_1samp(first, 0).confidence_interval(), abs=1e-3)
    welch = stats.ttest_ind(first, second, equal_var=False, alternative="greater")
    assert rows.next_higher == pytest.approx([welch.pvalue], abs=1e-3)


def test_next_higher_is_calibrated():
    rng = np.random.default_rng(0)
    shapes = rng.dirichlet([1, 1, 1.5, 2, 2.5], 60_000)
    claimed = mean_uncertainty(rng.multinomial(41, shapes), STARS).next_higher
    higher = np.diff(shapes @ STARS) > 0
    for low in (0, 0.2, 0.4, 0.6, 0.8):
        band = (low <= claimed) & (claimed < low + 0.2)
        assert higher[band].mean() == pytest.approx(claimed[band].mean(), abs=0.05)


def test_small_and_unanimous_samples_claim_no_certainty():
    rows = mean_uncertainty([[0, 0, 0, 0, 2], [0, 0, 0, 2, 0], [0, 0, 0, 2, 0], [0, 0, 0, 0, 0]], STARS)
    assert np.all(rows.high - rows.low > 2)
    assert 0.2 < rows.next_higher[0] < rows.next_higher[1] == 0.5


@pytest.mark.parametrize("rows", [0, 1])
def test_boards_with_no_neighbours(rows):
    result = mean_uncertainty(np.ones((rows, 5)), STARS)
    assert (len(result.low), len(result.high), len(result.next_higher)) == (rows, rows, 0)
