"""The ranking engine against the paper's Algorithm 2 and against fast-poibin, and how it scales."""

import argparse
import tracemalloc
from collections import deque
from functools import partial

import numpy as np
from fast_poibin import PoiBin

from benchmarks.timing import duration, race, report
from core import Board, top_k_probabilities
from core.baselines import printed_pundit
from core.board import refresh_all
from core.confidence import confidence
from stream_app.ranking.board import ItemBoard
from stream_app.settings import Ranking, Scale, Settings

DEPTH = 500
SHOP = np.array([0.6, 0.5, 1.0, 2.0, 4.0])  # Dirichlet weights of an item's true shares: mostly good ratings
FEW_TOP = np.array([1, 2, 4, 3, 0.7])
HALF_STARS = np.array([0.2, 0.2, 0.4, 0.8, 1.5, 3, 5, 6, 4, 1])
RARE_TOP = np.array([0.2, 0.2, 0.4, 0.8, 1.5, 3, 5, 6, 4, 1, 0.006])
rng = np.random.default_rng(8)


def histograms(items, weights=SHOP, fewest=100):
    return rng.multinomial(fewest + rng.lognormal(3, 1.3, items).astype(int), rng.dirichlet(weights, items)) * 1.0


def ids_of(items):
    return [f"{number:08d}" for number in rng.permutation(items)]


def board_of(counts, k, model="pundit"):
    board = Board(range(counts.shape[1]), k=k, min_ratings=1, model=model)
    board.update(np.arange(len(counts)), counts)
    return board


def from_scratch(counts, k, ids, model="pundit"):
    return board_of(counts, k, model).top(DEPTH, ids).probability


def highest(probabilities):
    return probabilities[np.argsort(-probabilities)[:DEPTH]]


def dac_fft(p):
    """The paper's Algorithm 1, line for line."""
    if len(p) == 1:
        return np.array([p[0], 1 - p[0]])
    halves, size = (dac_fft(p[: len(p) // 2]), dac_fft(p[len(p) // 2 :])), 1 << len(p).bit_length()
    return np.fft.irfft(np.fft.rfft(halves[0], size) * np.fft.rfft(halves[1], size))[: len(p) + 1]


def algorithm_2(counts, k):
    """The paper's Algorithm 2, line for line."""
    shares = counts / counts.sum(axis=1, keepdims=True)
    at_most = shares.cumsum(axis=1)
    products = [dac_fft(p)[:k].tolist() for p in at_most.T]
    result = []
    for its_shares, its_at_most in zip(shares.tolist(), at_most.tolist(), strict=True):
        probability = 0.0
        for share, p, product in zip(its_shares, its_at_most, products, strict=True):
            coefficient = 0.0
            for whole in product:
                coefficient = (whole - (1 - p) * coefficient) / p if p else np.nan
                probability += coefficient * share
        result.append(probability)
    return np.array(result)


def poibin_products(counts):
    """For each level but the highest: every item's chance of scoring above it, and fast-poibin's product."""
    levels = counts.T[::-1].cumsum(axis=0)[::-1]
    return [(q, PoiBin(q)) for q in levels[1:] / levels[0]]


def poibin_pundit(counts, k):
    """fast-poibin's products, divided in the stable direction and only over the coefficients above rounding."""
    shares = counts.T / counts.sum(axis=1)
    result = shares[-1].copy()
    for share, (q, product) in zip(shares, poibin_products(counts), strict=False):
        first, last = np.flatnonzero(product.pmf > 1e-15)[[0, -1]]
        if k > last:
            result += share
        elif k >= first:
            low = q <= 0.5
            result[low] += share[low] * divided(product.pmf[first:k].cumsum(), q[low])
            result[~low] += share[~low] * (1 - divided(product.pmf[last:k:-1].cumsum(), 1 - q[~low]))
    return result


def divided(cumulative, q):
    ratio, quotient = -q / (1 - q), np.zeros_like(q)
    for term in cumulative if len(q) else ():
        quotient *= ratio
        quotient += term
    return quotient / (1 - q)


def compare(work, ours, peers, runs=5):
    """Time ours beside each named peer."""
    ours_time, *times = race(ours, *peers.values(), runs=runs)
    for name, time in zip(peers, times, strict=True):
        report(work, name, duration(ours_time), duration(time), f"{time / ours_time:,.1f}x")


def check(ours, theirs, tolerance=1e-12):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def the_papers_board():
    counts, ids = histograms(28_897), ids_of(28_897)
    counts[:, 0] += 1  # Algorithm 2 divides by zero for an item with no lowest rating
    ours = partial(from_scratch, counts, 3, ids)
    printed, vectorised = (lambda: highest(algorithm_2(counts, 3))), (lambda: highest(printed_pundit(counts, 3)))
    check(ours(), printed(), 1e-9)  # its division amplifies rounding
    peers = {"Algorithm 2 as printed": printed, "Algorithm 2, vectorised": vectorised}
    compare("Top 500 of 28,897 items from scratch, k = 3", ours, peers)


def refresher(items, changes=1000):
    """A board, and a function that changes some of its items and reads the top."""
    board, ids = board_of(histograms(items), 10), ids_of(items)
    board.top(DEPTH, ids)
    edits = [(rng.choice(items, changes, replace=False), histograms(changes)) for _ in range(20)]

    def refresh():
        board.update(*edits.pop())
        return board.top(DEPTH, ids).probability

    return board, refresh


def a_million_items():
    board, refresh = refresher(1_000_000)
    check(refresh(), highest(poibin_pundit(board.counts, 10)))
    peers = {"fast-poibin, products alone": lambda: poibin_products(board.counts)}
    compare("Refresh a million items after 1,000 change", refresh, peers, runs=3)


def where_products_matter():
    shop, rare = histograms(30_000), histograms(30_000, RARE_TOP)
    near = round((shop[:, -1] / shop.sum(axis=1)).sum())
    for work, counts, k in (f"30,000 items, k = {near:,} near Σq", shop, near), ("11 levels, rare top", rare, 10):
        ours, theirs = partial(top_k_probabilities, counts, k), partial(poibin_pundit, counts, k)
        assert np.abs(ours() - counts[:, -1] / counts.sum(axis=1)).max() > 0.01, "the products must matter here"
        check(ours(), theirs())
        compare(work, ours, {"fast-poibin and vectorised division": theirs})


def refreshed(boards, ids):
    refresh_all(boards)
    return [board.top(DEPTH, ids).probability for board in boards]


def boards_from_scratch(tables, ids):
    return refreshed([board_of(counts, 10) for counts in tables], ids)


def small_boards(weights, work, runs=7):
    """Both sides start from stored histograms. A further row charges us alone for storing them."""
    tables, ids = [histograms(200, weights) for _ in range(1000)], ids_of(200)
    changed = [[board_of(counts, 10) for counts in tables] for _ in range(runs)]
    peers = {
        "fast-poibin and vectorised division": lambda: [highest(poibin_pundit(counts, 10)) for counts in tables],
        "fast-poibin, products alone": lambda: deque(map(poibin_products, tables), maxlen=1),
    }
    name, whole_peer = next(iter(peers.items()))
    check(boards_from_scratch(tables, ids), whole_peer())
    compare(work, lambda: refreshed(changed.pop(), ids), peers, runs)
    compare("The same, storing the histograms too", partial(boards_from_scratch, tables, ids), {name: whole_peer})


def a_thousand_boards():
    small_boards(SHOP, "1,000 boards of 200 items, all changed")
    small_boards(FEW_TOP, "1,000 such boards that each need a product")


def a_confidence_refresh():
    counts, smaller = histograms(100_000, fewest=1), histograms(10_000)
    board, ids = board_of(counts, 10, "confidence"), ids_of(100_000)

    def refresh():
        board.update(np.arange(1000), counts[:1000])
        return board.top(DEPTH, ids).probability

    check(refresh()[:10], highest(confidence(counts, 10).probability)[:10])  # far down, the order is by score
    compare("Confidence, 100,000 items", refresh, {"Algorithm 2 as printed, 10,000": lambda: algorithm_2(smaller, 10)})


def distinct_histograms(items, weights, fewest=100):
    distinct = np.unique(histograms(2 * items, weights, fewest), axis=0)
    return rng.choice(distinct, items, replace=False)


def large_board(work, counts, ranking, goal, flood=0):
    """Time a snapshot after 1,000 items gain a rating, and then the order of all items.

    Each time, the first item also gains `flood` of the lowest rating.
    """
    items, levels = counts.shape
    board = ItemBoard("all", Settings(scale=Scale(1, levels), ranking=ranking))
    board.fill(ids_of(items), counts)

    def refresh():
        slots = rng.choice(items, 1000, replace=False)
        board.put(slots, counts[slots] + np.eye(levels)[rng.integers(levels, size=len(slots))])
        if flood:
            board.put(np.array([0]), board.engine.counts[0] + flood * np.eye(levels)[0])
        return board.snapshot(DEPTH, version=1)

    first = board.whole_ranking()[:DEPTH]
    assert [board.ids[slot] for slot in first] == [row.item for row in board.snapshot(DEPTH, version=1).top]
    report(work, goal, *map(duration, race(refresh, board.whole_ranking)))


def large_boards():
    print("\n| Board | Goal for a refresh | Refresh | Order of all items |\n|---|---|---|---|")
    by_score = Ranking(model="score")
    large_board("Score, a million items", histograms(1_000_000, fewest=1), by_score, "100 ms")
    large_board("The same on ten levels", histograms(1_000_000, HALF_STARS, fewest=1), by_score, "100 ms")
    one_each = rng.multinomial(1, SHOP / SHOP.sum(), 1_000_000)
    large_board("The same with one rating each, so that half tie", one_each, by_score, "100 ms")
    large_board("The same while a flood keeps moving the board's mean", one_each, by_score, "100 ms", flood=20_000)
    by_confidence = Ranking(model="confidence")
    max_wait = duration(by_confidence.max_wait)
    large_board("Confidence, 300,000 distinct histograms", distinct_histograms(300_000, SHOP), by_confidence, max_wait)
    close = distinct_histograms(300_000, HALF_STARS, fewest=3)
    large_board("The same on ten levels, with fewer ratings", close, by_confidence, max_wait)
    large_board("The same with k = 500", close, Ranking(model="confidence", k=500), max_wait)


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def scaling():
    def scratch(items, k=10, model="pundit", fewest=100):
        return partial(from_scratch, histograms(items, fewest=fewest), k, ids_of(items), model)

    def contested(items):
        return scratch(items, round(items * SHOP[-1] / SHOP.sum()))

    def many_boards(boards):
        return partial(boards_from_scratch, [histograms(200) for _ in range(boards)], ids_of(200))

    cases = {
        "Pundit from scratch, items": (scratch, 100_000),
        "The same with k near Σq": (contested, 100_000),
        "Refresh after 1,000 change, items": (lambda items: refresher(items)[1], 100_000),
        "Confidence from scratch, items": (partial(scratch, model="confidence", fewest=1), 100_000),
        "Boards of 200 items": (many_boards, 1000),
    }
    print("\n| Work | Size | Time | Ten times the size | Time grows | Peak memory grows |\n|---|---|---|---|---|---|")
    for work, (make, size) in cases.items():
        small, large = make(size), make(10 * size)
        times, memory = race(small, large, runs=3), peak_bytes(large) / peak_bytes(small)
        report(work, f"{size:,}", *map(duration, times), f"{times[1] / times[0]:.1f}x", f"{memory:.1f}x")


def against_peers():
    print("| Work | Against | Ours | Theirs | Ratio |\n|---|---|---|---|---|")
    the_papers_board()
    a_million_items()
    where_products_matter()
    a_thousand_boards()
    a_confidence_refresh()


if __name__ == "__main__":
    tables = {"peers": against_peers, "large": large_boards, "scaling": scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=tables, help="print this table alone")
    only = parser.parse_args().only
    for name in [only] if only else tables:
        tables[name]()
