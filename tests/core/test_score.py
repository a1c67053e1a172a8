from fractions import Fraction

import numpy as np
import pytest

from core import Board
from core.confidence import confidence

STARS = (1, 2, 3, 4, 5)


def board_of(counts, values=STARS, **settings):
    board = Board(values, **{"k": 10, "min_ratings": 1, "model": "score", **settings})
    board.update(np.arange(len(counts)), counts)
    return board


def histograms(rng, items, levels=5):
    return rng.multinomial(rng.lognormal(1, 1.5, items).astype(int), rng.dirichlet(np.arange(levels) + 1, items))


def exact_mean(row, values, imagined=0, at=0):
    points = sum(count * Fraction(str(value)) for count, value in zip(row, values, strict=True))
    return (points + imagined * at) / (sum(row) + imagined)


def exact_scores(counts, values, places):
    """The documented formula, in fractions."""
    board_mean = round(exact_mean(counts.sum(axis=0).tolist(), values), places)
    return [exact_mean(row, values, 10, board_mean) for row in counts.tolist()]


@pytest.mark.parametrize(
    ("values", "places"), [(STARS, 2), ((0, 1), 2), ((-1, -0.5, 0, 0.5, 1), 2), (range(11), 1), (range(0, 101, 25), 0)]
)
def test_scores_and_their_order_follow_the_formula_through_edits(values, places):
    rng = np.random.default_rng(len(values))
    counts = histograms(rng, 300, len(values))
    ids = [f"i{number}" for number in rng.permutation(300)]
    board = board_of(counts, values)
    for _ in range(5):
        expected = exact_scores(counts, values, places)
        assert board.scores() == pytest.approx(np.array(expected, float), abs=10.0 ** -(places + 4))
        rated = {slot: row for slot, row in enumerate(counts.tolist()) if any(row)}
        keys = {slot: (-expected[slot], -exact_mean(row, values), -sum(row), ids[slot]) for slot, row in rated.items()}
        top = board.top(100, ids)
        assert top.slots.tolist() == sorted(rated, key=keys.get)[:100]
        assert top.probability is None
        counts[top.slots[:30]] = histograms(rng, 30, len(values))
        board.update(top.slots[:30], counts[top.slots[:30]])


def test_a_large_board_with_many_ties_follows_edits_whether_or_not_its_mean_moves():
    rng = np.random.default_rng(4)
    counts = rng.multinomial(rng.integers(0, 3, 5000), [0.2] * 5)
    ids = [f"i{number}" for number in rng.permutation(5000)]
    board = board_of(counts)
    means = []
    for step in range(12):
        points = (counts @ STARS).tolist()
        sizes = counts.sum(axis=1).tolist()
        means.append(round(sum(points) / sum(sizes), 2))
        keys = {
            slot: (-round((points[slot] + 10 * means[-1]) / (size + 10), 6), -points[slot] / size, -size, ids[slot])
            for slot, size in enumerate(sizes)
            if size
        }
        leaders = board.top(300, ids).slots
        assert leaders.tolist() == sorted(keys, key=keys.get)[:300]
        changed = np.union1d(leaders[:8], rng.choice(5000, 30))
        counts[changed] = counts[rng.permutation(changed)]
        if step % 3 == 2:
            counts[changed[0]] = [0, 0, 0, 0, 4000] if step % 2 else [12_000, 0, 0, 0, 0]
        board.update(changed, counts[changed])
    assert len(set(means)) == 4


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
def test_an_unranked_item_moves_the_scores_of_the_ranked(model):
    board = board_of([[0, 0, 0, 0, 10], [0] * 5], min_ratings=10, model=model)
    assert board.scores(board.top(1, "ab").slots).tolist() == [5]
    board.update([1], [[0, 0, 6, 0, 0]])  # the board's mean is now 68 / 16
    assert board.scores(board.top(1, "ab").slots).tolist() == [(50 + 42.5) / 20]


def test_with_no_ratings_the_score_is_the_boards_mean_or_the_middle_of_the_scale():
    board = board_of([[0] * 5, [0, 0, 0, 0.7, 0.7]])
    assert board.scores().tolist() == [4.5, 4.5]
    board.update([1], [[0] * 5])
    assert (board.scores().tolist(), len(board.top(5, "ab").slots)) == ([3, 3], 0)


def test_a_fraction_of_a_rating_counts_for_that_much():
    board = board_of([[0, 0, 0, 0, 1.4], [1.4, 0, 0, 0, 0]])
    assert board.scores() == pytest.approx([(7 + 30) / 11.4, (1.4 + 30) / 11.4], abs=1e-6)


def test_rounding_takes_no_score_off_the_scale():
    assert board_of([[0, 1]], (0, 1.006)).scores().tolist() == [1.006]


def test_a_rating_seldom_changes_another_items_score():
    rng = np.random.default_rng(0)
    counts = histograms(rng, 2000)
    board = board_of(counts)
    spread_to_others = 0
    for slot, level in zip(rng.integers(2000, size=1000), rng.integers(5, size=1000), strict=True):
        before = board.scores()
        counts[slot, level] += 1
        board.update([slot], counts[[slot]])
        spread_to_others += np.delete(board.scores() != before, slot).any()
    assert 0 < spread_to_others < 30  # these ratings are worse than the board's, so its mean does move


def test_the_confidence_models_tail_is_in_order_of_score():
    rng = np.random.default_rng(1)
    counts = histograms(rng, 400) + np.eye(5, dtype=int)[rng.integers(5, size=400)]
    top = board_of(counts, k=3, model="confidence").top(400, [str(slot) for slot in range(400)])
    assert np.array_equal(top.probability, confidence(counts, 3).probability[top.slots])
    head = np.count_nonzero(top.probability >= 0.01)
    assert 3 < head < 200
    assert top.probability[:head].tolist() == sorted(top.probability, reverse=True)[:head]
    scores = exact_scores(counts, STARS, 2)
    tail = [scores[slot] for slot in top.slots[head:]]
    assert tail == sorted(tail, reverse=True)
    assert (np.diff(top.probability[head:]) > 1e-4).any()  # which is not the order of probability
