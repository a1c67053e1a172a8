import math

import pytest

from core import required_ratings
from core.required import default_c


@pytest.mark.parametrize(
    ("epsilon", "c", "expected"),
    [(0.005, 2.021, 405), (0.05, 2.021, 41), (0.3, 2.1, 7), (0.3, 2.1000001, 8), (1e-9, 2, 2 * 10**9), (50, 2, 1)],
)
def test_required_is_the_ceiling_of_the_numbers_as_written(epsilon, c, expected):
    assert required_ratings(epsilon, c) == expected


@pytest.mark.parametrize("bad", [0, -1, math.nan, math.inf])
def test_bad_arguments_are_named(bad):
    with pytest.raises(ValueError, match=r"^epsilon must"):
        required_ratings(bad)
    with pytest.raises(ValueError, match=r"^c must"):
        required_ratings(0.05, bad)


def test_default_c_has_clean_digits():
    assert [default_c(levels) for levels in (2, 5, 10, 11, 101)] == [0.50525, 2.021, 4.54725, 5.0525, 50.525]
