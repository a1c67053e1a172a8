import numpy as np
import pytest
from scipy.stats import binom

from core.products import few_others, surely_few, surely_many
from core.spectrum import by_spectrum


def without(chances, item, k):
    """The textbook recurrence over all the other items, in extended precision."""
    pmf = np.zeros(k, np.longdouble)
    pmf[0] = 1
    for q in np.delete(chances, item).astype(np.longdouble):
        pmf[1:] = pmf[1:] * (1 - q) + pmf[:-1] * q
        pmf[0] *= 1 - q
    return float(pmf.sum())


SHAPES = {
    "even": lambda rng, n: rng.random(n),
    "rare": lambda rng, n: rng.random(n) * min(20 / n, 1),
    "common": lambda rng, n: 1 - rng.random(n) * min(20 / n, 1),
    "extreme": lambda rng, n: rng.beta(0.02, 0.02, n),
    "halves": lambda rng, n: rng.choice([0, 0.5, 1], n),
    "certain": lambda rng, n: rng.choice([0.0, 1.0], n),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("items", [2, 3, 17, 130, 2100])
def test_agrees_with_the_recurrence(shape, items):
    rng = np.random.default_rng(items)
    chances = SHAPES[shape](rng, items)
    spread = np.sqrt((chances * (1 - chances)).sum())
    for k in {1, *(max(int(chances.sum() + z * spread), 1) for z in (-5, 0, 2))}:
        checked = [chances.argmin(), chances.argmax(), rng.integers(items)]
        expected = [without(chances, item, k) for item in checked]
        assert few_others(chances[None], k)[0, checked] == pytest.approx(expected, abs=1e-13)
        assert by_spectrum(chances, k)[checked] == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize(("q", "k"), [(1e-5, 10), (3e-7, 1), (0.3, 300_200), (0.5, 500_000), (0.999, 999_010)])
def test_a_million_equal_chances_are_binomial(q, k):
    expected = binom.cdf(k - 1, 999_999, q)
    assert few_others(np.array([[q]]), k, np.array([1_000_000])) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("most", [5, 900])
def test_copies_are_the_same_as_repeated_columns(most):
    rng = np.random.default_rng(most)
    chances, copies = rng.random((3, 12)) / most * 3, rng.integers(1, most, 12)
    repeated = few_others(np.repeat(chances, copies, axis=1), 8)
    assert np.repeat(few_others(chances, 8, copies), copies, axis=1) == pytest.approx(repeated, abs=1e-14)


@pytest.mark.parametrize(("items", "k"), [(100, 30), (300, 100)])
def test_order_and_padding_change_no_bit(items, k):
    rng = np.random.default_rng(0)
    chances, shuffle = rng.integers(0, 8, (2, items)) / 11, rng.permutation(items)
    result = few_others(chances, k)
    assert np.array_equal(few_others(chances[:, shuffle], k), result[:, shuffle])
    assert len(set(result[0])) == len(set(chances[0]))
    if k == 30:
        assert np.array_equal(few_others(np.pad(chances, ((0, 0), (0, 200))), k)[:, :items], result)


@pytest.mark.parametrize("k", [1, 2, 10, 1000])
def test_a_settled_count_is_settled_to_double_precision(k):
    items = 10**6  # many small chances are the worst case
    sums = np.geomspace(1e-20, 1e4, 3000)
    few, many = surely_few(sums, k), surely_many(sums, k)
    assert binom.sf(k - 1, items, sums[few] / items).max() < 2**-53
    assert binom.cdf(k - 1, items, (sums[many] - 1) / items).max() < 2**-53
    assert many[sums > 2 * k + 60].all()
