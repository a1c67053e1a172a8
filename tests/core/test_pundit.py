import itertools
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import poisson_binom

from core import top_k_probabilities

CASES = json.loads(Path(__file__).with_name("pundit_cases.json").read_text())  # worked out in exact fractions


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_exact_cases(case):
    assert top_k_probabilities(case["counts"], case["k"]) == pytest.approx(case["probabilities"], abs=1e-12)


def brute_force(counts, k):
    shares = counts / counts.sum(axis=1, keepdims=True)
    result = np.zeros(len(counts))
    for scores in itertools.product(range(counts.shape[1]), repeat=len(counts)):
        chance = math.prod(shares[item, score] for item, score in enumerate(scores))
        result += [chance * (sum(other > score for other in scores) < k) for score in scores]
    return result


@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_every_outcome_counted(seed):
    rng = np.random.default_rng(seed)
    items, levels = rng.integers(1, 6), rng.integers(1, 5)
    counts = rng.integers(0, 9, (items, levels)) * (rng.random((items, levels)) < 0.6)
    counts[np.arange(items), rng.integers(levels, size=items)] += 1
    k = rng.integers(1, items + 2)
    assert top_k_probabilities(counts, k) == pytest.approx(brute_force(counts, k), abs=1e-14)


@pytest.mark.parametrize(
    ("items", "levels", "k"), [(200, 5, 10), (200, 5, 50), (300, 11, 150), (60, 101, 7), (90, 5, 89)]
)
def test_agrees_with_scipy_where_division_would_fail(items, levels, k):
    rng = np.random.default_rng(k)
    counts = rng.multinomial(45, rng.dirichlet(np.linspace(0.2, 2, levels), items))
    shares = counts / 45
    above = (45 - counts.cumsum(axis=1)) / 45
    checked = [0, 1, above[:, -2].argmax(), above[:, 0].argmin()]
    expected = [shares[i] @ poisson_binom.cdf(k - 1, np.delete(above, i, axis=0).T) for i in checked]
    assert top_k_probabilities(counts, k)[checked] == pytest.approx(expected, abs=1e-12)


def test_on_a_large_board_it_is_the_share_of_top_ratings():
    counts = np.random.default_rng(0).integers(1, 100, (5000, 5))
    assert np.array_equal(top_k_probabilities(counts, 10), counts[:, -1] / counts.sum(axis=1))


@pytest.mark.parametrize("empty", [[], np.zeros((0, 5))])
def test_no_items(empty):
    assert top_k_probabilities(empty, 3).shape == (0,)


@pytest.mark.parametrize(
    ("counts", "k", "message"),
    [
        ([1, 2, 3], 1, "one row an item"),
        ([[]], 1, "one row an item"),
        ([[1, 2], [3]], 1, "all of one length"),
        ([["a", "b"]], 1, "rows of numbers"),
        ([[1, -1], [1, 1]], 1, "not negative"),
        ([[1, math.nan]], 1, "finite"),
        ([[1, math.inf]], 1, "finite"),
        ([[1, 1], [0, 0]], 1, "row 1 of counts has no ratings"),
        ([[1, 1]], 0, "k must be"),
        ([[1, 1]], 1.5, "k must be"),
    ],
)
def test_bad_input_is_named(counts, k, message):
    with pytest.raises(ValueError, match=message):
        top_k_probabilities(counts, k)


def test_pundit_does_not_load_scipy():
    script = "import core, sys; core.top_k_probabilities([[1, 1]] * 200, 100); sys.exit('scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
