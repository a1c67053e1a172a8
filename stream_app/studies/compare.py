"""Pundit against its baselines on a user's histograms: Table 1 and Figure 1 of Liu et al. (2017)."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from core import Board, baselines, required_ratings, top_k_probabilities
from core.arrays import Floats, Ints, ratings_in
from core.required import default_c
from stream_app.errors import BadInput
from stream_app.settings.sections import Ranking

PAPER_LENGTHS = (10, 30, 50, 70, 90)
MOST_DRAWS = 10**7  # samples × items in one Monte Carlo run, unless the user asks for more
MOST_DIVISIONS = 10**8  # items × k × levels in Algorithm 2


@dataclass(frozen=True)
class Method:
    name: str
    seconds: float
    footrule: dict[int, float]  # by list length: the normalised F* from Pundit's list
    largest_error: float | None  # in a probability. None if the method estimates none, or gave only NaN
    undefined: int  # items given NaN or infinity


@dataclass(frozen=True)
class Sampling:
    """Monte Carlo at one number of samples, averaged over the runs."""

    samples: int
    seconds: float
    footrule: float  # of the first n
    largest_error: float


@dataclass(frozen=True)
class Comparison:
    items: int
    min_ratings: int
    k: int
    n: int
    methods: list[Method]  # Pundit first, then mean score
    monte_carlo: list[Sampling]


def compare(
    items: Sequence[str],
    histograms: Floats,
    values: Sequence[float],
    ranking: Ranking,
    *,
    samples: int | None,
    runs: int,
    seed: int,
) -> Comparison:
    min_ratings = ranking.min_ratings or required_ratings(ranking.epsilon, ranking.c or default_c(len(values)))
    ranked = _ranked_in_tie_order(items, histograms, values, min_ratings)
    counts = histograms[ranked]
    n, k = min(ranking.n, len(counts)), ranking.k
    judge = _Judge(top_k_probabilities(counts, k), sorted({n, *(m for m in PAPER_LENGTHS if m <= len(counts))}))
    methods = [
        judge.fastest("Pundit", partial(top_k_probabilities, counts, k)),
        judge.fastest("Mean score", partial(baselines.mean_scores, counts, values), estimates=False),
    ]
    if counts.size * min(k, len(counts)) <= MOST_DIVISIONS:
        methods.append(judge.fastest("Algorithm 2 as printed", partial(baselines.printed_pundit, counts, k)))
    if baselines.can_enumerate(*counts.shape):
        methods.append(judge.fastest("Exhaustive search", partial(baselines.exhaustive, counts, k)))
    if ranking.model != "pundit":
        # Its board holds the unranked items too, since their ratings count towards the board's mean.
        rules = Ranking(model=ranking.model, k=k, n=judge.lengths[-1], min_ratings=min_ratings)
        name = f"{ranking.model.capitalize()} model"
        methods.append(judge.fastest(name, lambda: _places(items, histograms, values, rules)[ranked], estimates=False))
    rng, curve = np.random.default_rng(seed), []
    for size in _sample_sizes(samples or max(100, min(10_000, MOST_DRAWS // len(counts)))):
        tries = [judge.measure("", partial(baselines.monte_carlo, counts, k, size, rng)) for _ in range(runs)]
        figures = zip(*((one.seconds, one.footrule[n], one.largest_error or 0) for one in tries), strict=True)
        curve.append(Sampling(size, *map(fmean, figures)))
    return Comparison(len(counts), min_ratings, k, n, methods, curve)


def _ranked_in_tie_order(items: Sequence[str], counts: Floats, values: Sequence[float], min_ratings: int) -> Ints:
    """The rows with enough ratings, in a board's order for ties, so that a stable sort by score finishes it."""
    totals = ratings_in(counts)
    rows = np.array(sorted(np.flatnonzero(totals >= min_ratings).tolist(), key=items.__getitem__))
    if not len(rows):
        most = int(totals.max(initial=0))
        raise BadInput(f"No item has {min_ratings:,} ratings; the most is {most:,}. Lower --min-ratings.")
    return rows[np.lexsort((-totals[rows], -baselines.mean_scores(counts[rows], values)))]


def _places(items: Sequence[str], counts: Floats, values: Sequence[float], ranking: Ranking) -> Floats:
    """A number for each item that sorts a board's first n rows into their order."""
    best = best_rows(counts, values, ranking, items)
    places = np.zeros(len(counts))
    places[best] = np.arange(len(best), 0, -1)
    return places


def best_rows(counts: Floats, values: Sequence[float], ranking: Ranking, items: Sequence[str] = ()) -> list[int]:
    """The first n rows of a board with these histograms. With no `min_ratings`, one rating is enough."""
    board = Board(values, k=ranking.k, min_ratings=ranking.min_ratings or 1, model=ranking.model)
    board.update(np.arange(len(counts)), counts)
    return list(board.top(ranking.n, items or [""] * len(counts)).slots.tolist())


def _sample_sizes(most: int) -> list[int]:
    return [*(size for power in range(1, 10) for size in (10**power, 3 * 10**power) if size < most), most]


@dataclass(frozen=True)
class _Judge:
    """Measures a method against the exact probabilities."""

    exact: Floats
    lengths: list[int]

    def fastest(self, name: str, method: Callable[[], Floats], *, estimates: bool = True) -> Method:
        """Of three runs, so that no method pays for a cold start."""
        return min((self.measure(name, method, estimates=estimates) for _ in range(3)), key=lambda run: run.seconds)

    def measure(self, name: str, method: Callable[[], Floats], *, estimates: bool = True) -> Method:
        started = time.perf_counter()
        scores = method()
        order = _order(scores)
        seconds = time.perf_counter() - started
        truth, defined = _order(self.exact), np.isfinite(scores)
        footrule = {n: baselines.normalised_footrule(truth[:n].tolist(), order[:n].tolist()) for n in self.lengths}
        error = float(np.abs(scores - self.exact)[defined].max()) if estimates and defined.any() else None
        return Method(name, seconds, footrule, error, int((~defined).sum()))


def _order(scores: Floats) -> NDArray[np.intp]:
    with np.errstate(over="ignore"):  # Algorithm 2's errors reach the largest floats
        return np.argsort(-scores.round(12), kind="stable")
