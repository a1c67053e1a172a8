import heapq

import numpy as np
import pytest

from core.confidence import confidence
from core.plan import DECAY, allocate


def judged_board(seed, items=40, k=5):
    rng = np.random.default_rng(seed)
    return confidence(rng.multinomial(rng.integers(0, 80, items), rng.dirichlet([1, 1, 3, 5, 5], items)), k)


@pytest.mark.parametrize("budget", [1, 2, 39, 1000, 10**9])
@pytest.mark.parametrize(("items", "k"), [(1, 1), (3, 10), (40, 5)])
def test_the_asks_sum_to_the_budget(budget, items, k):
    asks = allocate(judged_board(budget, items, k), budget)
    assert (asks.sum(), asks.min() >= 0, asks.dtype) == (budget, True, np.int64)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_same_as_giving_each_rating_in_turn_where_it_is_worth_most(seed):
    judged = judged_board(seed)
    given = np.zeros(40, int)

    def next_worth(item):
        evidence = judged.evidence[item]
        return -judged.priority[item] * (evidence / (evidence + given[item] + 0.5)) ** DECAY, item

    queue = sorted(map(next_worth, range(40)))
    for _ in range(600):
        given[queue[0][1]] += 1
        heapq.heapreplace(queue, next_worth(queue[0][1]))
    assert np.abs(allocate(judged, 600) - given).max() <= 1


@pytest.mark.parametrize("k", [1, 3, 5])
def test_a_settled_board_asks_about_the_least_known(k):
    counts = [[0, 0, 0, 2500, 2500], [0, 250, 250, 0, 0], [2500, 2500, 0, 0, 0]]
    assert allocate(confidence(counts, k), 100).tolist() == [0, 100, 0]


def test_nothing_to_plan():
    with pytest.raises(ValueError, match="no items"):
        allocate(confidence(np.zeros((0, 5)), 1), 5)
    with pytest.raises(ValueError, match="budget"):
        allocate(judged_board(0), 0)
