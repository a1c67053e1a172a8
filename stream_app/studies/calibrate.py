"""Fit c to a user's histograms and check it: sections 4.2 and 4.3 of Liu et al. (2017)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from core import required_ratings
from core.arrays import Floats, ratings_in
from core.error_model import LARGEST_POOL, ErrorCurve, list_errors, subsampled_errors
from stream_app.errors import BadInput
from stream_app.settings.sections import Ranking
from stream_app.studies.compare import best_rows

EPSILONS = (0.1, 0.05, 0.02, 0.01, 0.005)
PAPER_MIN_RATINGS = 501
FEWEST_ITEMS, FEWEST_RATINGS = 10, 20  # how far a file without such items lowers the bar
FIT_POINTS = 10
CHECKED_ITEMS, CHECK_REPEATS = 100, 1000


@dataclass(frozen=True)
class Point:
    ratings: int
    error: float


@dataclass(frozen=True)
class Target:
    """What it takes to reach one ε."""

    epsilon: float
    required: int  # by the law
    exact: int  # by Equation 6
    predicted_error: float  # c / required
    subsampled_error: float | None  # the mean over `subsamples`; None if no item has that many ratings
    list_error: float  # the expected normalised F* of the first n, with `required` ratings an item
    list_error_se: float  # its standard error
    subsamples: list[Point]  # each checked item's total, and its error from `required` of its ratings


@dataclass(frozen=True)
class Calibration:
    c: float
    items: int
    min_ratings: int  # that an item needed to stand for a true distribution
    epsilon: float
    required: int
    n: int
    targets: list[Target]
    curve: list[Point]


def calibrate(
    counts: Floats,
    values: Sequence[float],
    ranking: Ranking,
    *,
    min_ratings: int | None,
    span: tuple[int, int],
    seed: int,
) -> Calibration:
    oracles, min_ratings = _oracles(counts, min_ratings)
    curve = ErrorCurve.of(oracles)
    sizes = np.unique(np.linspace(*span, FIT_POINTS).round().astype(int)).tolist()
    c = round(curve.fit_c(sizes), 3)  # as it will be pasted
    if not c:
        raise BadInput("Each item's ratings all agree, so there is no error to fit c to. Keep the default c.")
    rng = np.random.default_rng(seed)
    best = partial(best_rows, values=values, ranking=Ranking(model=ranking.model, k=ranking.k, n=ranking.n))
    targets = [_target(e, c, curve, oracles, best, rng) for e in sorted({*EPSILONS, ranking.epsilon}, reverse=True)]
    return Calibration(
        c=c,
        items=len(oracles),
        min_ratings=min_ratings,
        epsilon=ranking.epsilon,
        required=required_ratings(ranking.epsilon, c),
        n=min(ranking.n, len(oracles)),
        targets=targets,
        curve=[Point(m, curve.at(m)) for m in sizes],
    )


def _oracles(counts: Floats, min_ratings: int | None) -> tuple[Floats, int]:
    """The histograms full enough to stand for true distributions, fullest first, and the bar that they passed."""
    totals = ratings_in(counts)
    order = np.argsort(-totals, kind="stable")
    fullest = [int(total) for total in totals[order[:FEWEST_ITEMS]]] or [0]
    bar = min_ratings or min(PAPER_MIN_RATINGS, max(fullest[-1], FEWEST_RATINGS))
    if fullest[0] < bar:
        raise BadInput(
            f"No item has the {bar:,} ratings needed to fit c; the most is {fullest[0]:,}. "
            "Keep the default c, or lower --min-ratings."
        )
    return counts[order[totals[order] >= bar]], bar


def _target(
    epsilon: float,
    c: float,
    curve: ErrorCurve,
    oracles: Floats,
    best: Callable[[Floats], Sequence[int]],
    rng: np.random.Generator,
) -> Target:
    m = required_ratings(epsilon, c)
    subsamples = _subsample(oracles, m, rng)
    lists = list_errors(oracles, m, best, repeats=min(100, max(4, 150_000 // len(oracles))), rng=rng)
    return Target(
        epsilon=epsilon,
        required=m,
        exact=curve.ratings_for(epsilon),
        predicted_error=c / m,
        subsampled_error=float(np.mean([point.error for point in subsamples])) if subsamples else None,
        list_error=float(lists.mean()),
        list_error_se=float(lists.std(ddof=1) / np.sqrt(len(lists))),
        subsamples=subsamples,
    )


def _subsample(oracles: Floats, m: int, rng: np.random.Generator) -> list[Point]:
    """The check, on items spread evenly from the fullest to the last that has m ratings."""
    enough = oracles[np.minimum(oracles.sum(axis=1), LARGEST_POOL) >= m]
    checked = enough[np.linspace(0, len(enough) - 1, min(len(enough), CHECKED_ITEMS)).round().astype(int)]
    errors = subsampled_errors(checked, m, CHECK_REPEATS, rng)
    return [
        Point(round(total), error) for total, error in zip(checked.sum(axis=1).tolist(), errors.tolist(), strict=True)
    ]
