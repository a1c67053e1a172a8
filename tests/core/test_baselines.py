import numpy as np
import pytest
from scipy.stats import poisson_binom

from core import top_k_probabilities
from core.baselines import dac_fft, exhaustive, mean_scores, monte_carlo, normalised_footrule, printed_pundit

EXAMPLE_3 = [[6, 1, 13, 0, 0], [1, 10, 9, 0, 0]]


def test_the_higher_mean_loses_in_the_papers_example():
    assert mean_scores(EXAMPLE_3, [1, 2, 3, 4, 5]) == pytest.approx([2.35, 2.4])
    assert exhaustive(EXAMPLE_3, k=1) == pytest.approx([0.6925, 0.64])


@pytest.mark.parametrize(
    ("counts", "k", "expected"),
    [  # worked out in exact fractions
        ([[3, 7], [5, 5], [9, 1], [1, 9]], 2, [0.85, 0.668, 0.28, 0.96]),
        ([[0, 0, 0, 1, 1]] * 3, 1, [0.625] * 3),
        ([[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]], 5, [1, 1]),
        ([[0, 0, 0, 0, 9], [0, 0, 0, 0, 4], [0, 0, 3, 3, 3], [5, 1, 1, 1, 1]], 3, [1, 1, 8 / 9, 2 / 9]),
    ],
)
def test_search_and_sampling_find_the_exact_probabilities(counts, k, expected):
    assert exhaustive(counts, k) == pytest.approx(expected)
    assert monte_carlo(counts, k, 200_000, np.random.default_rng(0)) == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize("seed", range(10))
def test_search_agrees_with_pundit(seed):
    rng = np.random.default_rng(seed)
    counts, k = rng.integers(1, 9, (rng.integers(1, 7), rng.integers(2, 6))), int(rng.integers(1, 4))
    assert exhaustive(counts, k) == pytest.approx(top_k_probabilities(counts, k), abs=1e-12)
    assert printed_pundit(counts, k) == pytest.approx(exhaustive(counts, k), abs=1e-9)


def test_search_refuses_too_many_outcomes():
    with pytest.raises(ValueError, match=r"5\^40 outcomes"):
        exhaustive(np.ones((40, 5)), k=1)


@pytest.mark.parametrize("items", [1, 2, 7, 64, 300])
def test_dac_fft_is_the_poisson_binomial(items):
    p = np.random.default_rng(items).random(items)
    assert dac_fft(p) == pytest.approx(poisson_binom.pmf(np.arange(items + 1), 1 - p), abs=1e-13)


def test_algorithm_2_as_printed_fails_on_an_item_with_no_low_ratings():
    assert np.isnan(printed_pundit([[0, 0, 9], [1, 1, 1]], k=1)[0])


def test_footrule_ranks_a_missing_item_just_past_the_end():
    assert normalised_footrule("abc", "cad") == (1 + 2 + 2 + 1) / 12


@pytest.mark.parametrize(("first", "second"), [("", ""), ("ab", "a"), ("aa", "ab")])
def test_footrule_refuses_lists_that_cannot_be_compared(first, second):
    with pytest.raises(ValueError, match="equally long"):
        normalised_footrule(first, second)
