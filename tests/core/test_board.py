import tracemalloc

import numpy as np
import pytest

from core import Board, top_k_probabilities
from core.board import refresh_all

STARS = (1, 2, 3, 4, 5)


def board_of(counts, values=STARS, **settings):
    board = Board(values, **{"k": 10, "min_ratings": 1, **settings})
    board.update(np.arange(len(counts)), counts)
    return board


def names(rng, items):
    return [f"i{number}" for number in rng.permutation(items)]


def histograms(rng, items, most, levels=5):
    return rng.multinomial(rng.integers(0, most, items), rng.dirichlet(np.ones(levels), items)).astype(float)


def sorted_afresh(counts, ids, k, min_ratings, depth):
    """The contract's order, by Python's sort."""
    totals = counts.sum(axis=1)
    slots = np.flatnonzero(totals >= min_ratings)
    probability = top_k_probabilities(counts[slots], k)
    means = counts[slots] @ np.arange(1, counts.shape[1] + 1) / totals[slots]
    keys = zip(-probability.round(12), -means, -totals[slots], [ids[slot] for slot in slots], strict=True)
    order = [index for _, index in sorted(zip(keys, range(len(slots)), strict=True))][:depth]
    return slots[order], probability[order], means[order], totals[slots][order]


@pytest.mark.parametrize(
    ("items", "most", "k", "depth"),
    [
        (30, 12, 3, 50),
        (400, 60, 10, 20),
        (4000, 60, 10, 20),
        (6000, 8, 3, 30),
        (4000, 60, 770, 20),
        (4000, 60, 1100, 5),
    ],
)
def test_random_edits_end_where_a_fresh_computation_does(items, most, k, depth):
    rng = np.random.default_rng(items + k)
    ids, counts = names(rng, items), histograms(rng, items, most)
    board = board_of(counts, k=k, min_ratings=3)
    for step in range(30):
        top = board.top(depth, ids)
        slots, probability, means, totals = sorted_afresh(counts, ids, k, 3, depth)
        assert top.slots.tolist() == slots.tolist()
        assert top.probability == pytest.approx(probability, abs=1e-13)
        assert top.mean == pytest.approx(means, abs=1e-13)
        assert top.ratings.tolist() == totals.tolist()
        assert (board.ranked, board.ratings) == ((counts.sum(axis=1) >= 3).sum(), counts.sum())
        for changed in (top.slots[: rng.integers(depth + 1)], rng.choice(items, items // 20, replace=False)):
            counts[changed] = histograms(rng, len(changed), most)
            board.update(changed, counts[changed])
        ids[changed[0]] = f"{rng.choice(['a', 'z'])}{step}"  # the slot passes to another item
    assert np.array_equal(board.counts, counts)


def test_a_large_board_follows_its_top_level_into_and_out_of_contest():
    rng = np.random.default_rng(1)
    ids, counts = names(rng, 3000), histograms(rng, 3000, 50) + 1
    board, fives = board_of(counts), counts[:, -1].copy()
    for holders in (3000, 400, 40, 0, 0, 40, 3000):
        counts[:, -1] = fives * (np.arange(3000) < holders)
        changed = np.flatnonzero((counts != board.counts).any(axis=1))
        board.update(changed, counts[changed])
        for depth in (10, 700):
            slots, probability, *_ = sorted_afresh(counts, ids, 10, 1, depth)
            assert board.top(depth, ids).slots.tolist() == slots.tolist()
            assert board.top(depth, ids).probability == pytest.approx(probability, abs=1e-13)


def test_a_refresh_reads_few_ids_even_when_all_items_tie():
    class Counted(list):
        reads = 0

        def __getitem__(self, slot):
            self.reads += 1
            return super().__getitem__(slot)

    ids = Counted(names(np.random.default_rng(2), 50_000))
    board = board_of(np.tile([0, 0, 0, 0, 7], (50_000, 1)))
    first = board.top(10, ids).slots
    board.update(first[:5], np.zeros((5, 5)))
    ids.reads = 0
    after = board.top(10, ids).slots
    assert ids.reads < 500
    assert [ids[slot] for slot in after] == sorted(ids)[5:15]


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
@pytest.mark.parametrize(("items", "k"), [(150, 10), (3000, 600)])
def test_slots_and_gaps_change_no_bit(model, items, k):
    rng = np.random.default_rng(items)
    ids, counts = names(rng, items), histograms(rng, items, 9)
    slots = rng.permutation(2 * items)[:items]
    scattered, scattered_ids = Board(STARS, k=k, min_ratings=2, model=model), dict(zip(slots, ids, strict=True))
    scattered.update(slots, counts)
    one, other = board_of(counts, k=k, min_ratings=2, model=model).top(100, ids), scattered.top(100, scattered_ids)
    assert np.array_equal(slots[one.slots], other.slots)
    assert np.array_equal(one.probability, other.probability)


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
@pytest.mark.parametrize(("items", "k"), [(0, 1), (8, 10), (400, 10), (4000, 10), (4000, 770)])
def test_the_whole_ranking_is_the_top_carried_to_the_end(model, items, k):
    rng = np.random.default_rng(items + k)
    ids = names(rng, items)
    by_id = np.argsort(ids)
    board = board_of(histograms(rng, items, 7), k=k, min_ratings=2, model=model)  # few ratings, so many ties
    for _ in range(3):
        whole = board.whole_ranking(by_id).tolist()
        assert sorted(whole) == np.flatnonzero(board.counts.sum(axis=1) >= 2).tolist()
        for depth in (items + 1, 20):
            assert board.top(depth, ids).slots.tolist() == whole[:depth]
            assert board.whole_ranking(by_id).tolist() == whole
        expected = np.full(items, np.nan)
        if model != "score":
            expected[whole] = board.top(items + 1, ids).probability
        assert board.probabilities() == pytest.approx(expected, abs=1e-13, nan_ok=True)
        board.update(whole[:5], histograms(rng, len(whole[:5]), 7))


def test_boards_refreshed_together_equal_boards_alone():
    rng = np.random.default_rng(3)
    shapes = [(items, levels, k) for items in (0, 1, 5, 7, 70, 120, 2500) for levels in (2, 11) for k in (1, 6, 80)]
    tables = [histograms(rng, items, 30, levels) for items, levels, _ in shapes]
    together, alone = (
        [board_of(table, range(levels), k=k) for table, (_, levels, k) in zip(tables, shapes, strict=True)]
        for _ in range(2)
    )
    refresh_all(together)
    ids = names(rng, 2500)
    for one, other in zip(together, alone, strict=True):
        assert np.array_equal(one.top(50, ids).slots, other.top(50, ids).slots)
        assert one.top(50, ids).probability == pytest.approx(other.top(50, ids).probability, abs=1e-15)


def test_an_update_after_a_joint_refresh_counts():
    board = board_of([[0, 0, 0, 1, 0], [0, 0, 1, 0, 0]], k=1)
    refresh_all([board])
    board.update([1], [[0, 0, 0, 0, 1]])
    assert board.top(2, "ab").slots.tolist() == [1, 0]


def test_ties_go_to_the_mean_then_the_ratings_then_the_code_point():
    counts = [[0, 0, 1, 0, 0], [0, 0, 1, 0, 0], [0, 0, 1, 0, 0], [0, 1, 0, 1, 0], [0, 0, 0, 1, 0]]
    assert board_of(counts).top(5, ["é", "a", "Z", "y", "z"]).slots.tolist() == [4, 3, 2, 1, 0]


def test_equal_means_are_equal_on_any_scale():
    counts = [[0.1, 0.8, 0.1], [0.7, 1.6, 0.7], [0, 2, 0], [1.001, 1.998, 1.001]]
    top = board_of(counts, (0.1, 0.2, 0.3)).top(4, "abcd")
    assert (top.slots.tolist(), top.mean.tolist()) == ([3, 1, 2, 0], [0.2] * 4)


def test_fractions_that_sum_just_short_still_count():
    assert 0.7 + 0.2 + 0.1 < 1
    board = board_of([[0.7, 0.2, 0.1, 0, 0]])
    assert (board.ranked, board.ratings, board.top(1, "a").probability.tolist()) == (1, 1, [1.0])


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
def test_ratings_are_the_rounded_sum_and_means_use_the_exact_one(model):
    board = board_of([[0, 0, 0, 0, 1.4], [0.6, 0, 0, 0, 0], [0, 0, 0, 0.4, 0], [0, 0, 0.4, 0, 0]], k=1, model=model)
    top = board.top(4, "abcd")
    assert (top.slots.tolist(), top.mean.tolist(), top.ratings.tolist()) == ([0, 1], [5, 1], [1, 1])
    assert (board.totals.tolist(), board.ranked, board.ratings) == ([1, 1, 0, 0], 2, 3)
    assert board.scores()[0] == pytest.approx((1.4 * 5 + 10 * 3.71) / 11.4)  # the board's mean is 10.4 / 2.8


@pytest.mark.parametrize(("items", "k"), [(40, 3), (4000, 10), (4000, 900)])
def test_any_fractions_rank_by_their_shares(items, k):
    rng = np.random.default_rng(items + k)
    ids, counts = names(rng, items), rng.random((items, 5)) ** 3
    board = board_of(counts, k=k)
    for _ in range(4):
        ranked = np.flatnonzero(counts.sum(axis=1) > 0.5)
        shares = counts[ranked] / counts[ranked].sum(axis=1, keepdims=True)
        probability = top_k_probabilities(shares, k)
        best = np.argsort(-probability)[:10]
        top = board.top(10, ids)
        assert top.slots.tolist() == ranked[best].tolist()
        assert top.probability == pytest.approx(probability[best], abs=1e-8)
        assert top.mean == pytest.approx(shares[best] @ STARS, abs=1e-8)
        counts[top.slots] = rng.random((10, 5)) ** 3
        board.update(top.slots, counts[top.slots])


@pytest.mark.parametrize("model", ["pundit", "confidence"])
def test_empty_and_emptied_boards(model):
    board = Board(STARS, k=10**9, min_ratings=1, model=model)
    board.update([], [])
    assert (board.counts.shape, len(board.top(5, []).slots), len(board.priorities())) == ((0, 5), 0, 0)
    board.update([2], [[1, 0, 0, 0, 0]])
    assert board.top(5, "abc").probability.tolist() == [1]
    board.update([2], [[0] * 5])
    assert (board.ranked, board.ratings, len(board.top(5, "abc").slots)) == (0, 0, 0)


def test_priorities_favour_the_doubtful_and_cover_empty_slots():
    sure, close, rival, hopeless = [0, 0, 0, 20, 980], [1, 1, 2, 6, 10], [1, 1, 2, 7, 9], [500, 300, 100, 50, 50]
    board = board_of([sure, close, rival, hopeless, [0] * 5], k=2, model="confidence")
    worth = board.priorities()
    assert min(worth[[1, 2, 4]]) > 1000 * max(worth[[0, 3]]) > 0
    board.update([1], [np.multiply(close, 1000)])
    assert board.priorities()[1] < worth[1] / 1000


def test_a_tiny_board_stays_small():
    rng = np.random.default_rng(4)
    tracemalloc.start()
    boards = [board_of(histograms(rng, 5, 30), k=2) for _ in range(300)]
    refresh_all(boards)
    assert all(len(board.top(500, "abcde").slots) == board.ranked for board in boards)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(boards) < 4000


@pytest.mark.parametrize(
    ("slots", "counts"), [([0], [[1, 2]]), ([0, 1], [[1] * 5]), ([-1], [[1] * 5]), ([0], [[-1] * 5])]
)
def test_a_bad_update_changes_nothing(slots, counts):
    board = board_of([[1] * 5])
    with pytest.raises(ValueError, match="counts"):
        board.update(slots, counts)
    assert board.counts.tolist() == [[1] * 5]
