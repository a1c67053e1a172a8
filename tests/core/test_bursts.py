"""Made-up items whose bursts are known, since the tests plant them."""

import numpy as np
import pytest
from scipy.stats import chi2_contingency

from core import unusual
from core.bursts import DAY, HOUR, Timeline, find_bursts
from core.unusual import shift, sums_of

NOW = 1_800_000_000
GOOD = [5, 4, 5, 4, 3]
POOR = [1, 2, 2, 3, 4]


def spread(stars, count, start, end):
    """So many ratings, evenly from `start` to just before `end`, that go through `stars` in turn."""
    return [(NOW + start + (end - start) * n // count, stars[n % len(stars)]) for n in range(count)]


def bursts_of(*items, **options):
    rows = sorted((item, *rating) for item, ratings in enumerate(items) for rating in ratings)
    items, seconds, stars = np.array(rows, np.int64).reshape(-1, 3).T
    return find_bursts(Timeline(items, seconds, sums_of((stars - 1) / 4)), **options)


def past(stars=GOOD, count=100):
    return spread(stars, count, -100 * DAY, -2 * DAY)


def test_with_likes_and_dislikes_alone_the_shift_is_the_g_test(monkeypatch):
    monkeypatch.setattr(unusual, "DRIFT", 0)
    monkeypatch.setattr(unusual, "PRIOR_DISPERSION", 1)
    recent, earlier = (sums_of([1] * likes + [0] * dislikes).sum(axis=1) for likes, dislikes in ((4, 16), (70, 30)))
    g = chi2_contingency([[4, 16], [70, 30]], correction=False, lambda_="log-likelihood").statistic
    assert shift(recent, earlier) == pytest.approx(-np.sqrt(g))


@pytest.mark.parametrize(("usual", "stars", "count", "means"), [(GOOD, 1, 15, (0, 0.8)), (POOR, 5, 25, (1, 0.35))])
def test_a_burst_is_found_once_from_its_first_rating_to_its_last(usual, stars, count, means):
    fakes = spread([stars], count, 0, 5 * HOUR)
    (burst,) = bursts_of(past(), past(usual) + fakes + spread(usual, 20, 2 * DAY, 30 * DAY), past(POOR))
    assert burst[:4] == (1, fakes[0][0], fakes[-1][0] + 1, count)
    assert (burst.mean, burst.usual_mean) == pytest.approx(means)


@pytest.mark.parametrize(
    "ratings",
    [
        pytest.param([], id="none"),
        pytest.param(past() + spread(GOOD, 500, 0, HOUR), id="a rush of usual ratings"),
        pytest.param(past() + spread([1], 9, 0, HOUR), id="too few"),
        pytest.param(past() + spread([1], 30, 0, 30 * DAY), id="slow"),
        pytest.param(spread([5], 200, 0, 60) + spread([1], 200, 60, 120), id="a sorted file sent with no times"),
    ],
)
def test_what_is_no_burst(ratings):
    assert bursts_of(ratings) == []


def test_the_same_values_are_unusual_only_in_an_unusual_number():
    mild = spread([3, 4, 3], 40, 0, HOUR)
    assert len(bursts_of(past(count=100) + mild)) == 1
    assert bursts_of(past(count=10_000) + mild) == []


def test_on_a_busy_item_the_period_leaves_out_the_honest_hours_around_it():
    fakes = spread([1, 1, 2], 300, 0, HOUR)
    (burst,) = bursts_of(spread(GOOD, 12_000, -10 * DAY, 2 * DAY) + fakes)
    assert fakes[0][0] - HOUR < burst.start <= fakes[0][0]
    assert fakes[-1][0] < burst.end < fakes[-1][0] + HOUR


def test_a_burst_of_days_is_one_and_the_return_to_usual_ratings_is_none():
    fakes = spread([1], 3000, 0, 3 * DAY)
    (burst,) = bursts_of(past() + fakes + spread(GOOD, 500, 5 * DAY, 10 * DAY))
    assert burst[1:4] == (fakes[0][0], fakes[-1][0] + 1, 3000)


def test_a_second_burst_is_compared_with_the_past_without_the_first():
    first, second = bursts_of(past() + spread([1], 20, 0, 60) + spread([1], 30, 9 * DAY, 9 * DAY + 60))
    assert (first.ratings, second.ratings, second.usual_mean) == (20, 30, pytest.approx(0.8))


def test_ratings_before_since_raise_nothing_but_belong_to_a_burst_that_goes_on():
    earlier = past() + spread([1], 30, -HOUR, 0)
    assert bursts_of(earlier + spread([1], 3, 0, 60), since=NOW) == []
    (burst,) = bursts_of(earlier + spread([1], 20, 0, 60), since=NOW)
    assert (burst.start, burst.ratings) == (NOW - HOUR, 50)
