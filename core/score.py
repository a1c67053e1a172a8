"""The score: an item's mean rating, with ten imagined ratings at the board's mean added to its own.

Counts here are level × item, and may be fractions. `values` are the ratings at each level.
"""

import math
from collections.abc import Sequence

import numpy as np

from core.arrays import Floats

IMAGINED_RATINGS = 10  # benchmarks/shelf.py tries fewer and more
_FURTHER_PLACES = 4  # that a score has beyond those of the board's mean


def board_mean(level_totals: Floats, values: Sequence[float]) -> float:
    """The mean of all of a board's ratings, or with none the middle of the scale.

    It is rounded, so that a rating seldom changes any score but its own item's.

    >>> board_mean(np.array([0, 0, 1, 1, 1]), [1, 2, 3, 4, 5]), board_mean(np.array([1, 2]), [0, 1])
    (4.0, 0.67)
    """
    weights = level_totals.tolist()  # too few for NumPy to pay
    if not any(weights):
        weights = [1] * len(values)
    mean = math.sumprod(values, weights) / sum(weights)
    rounded = round(mean, _places(values))
    return min(max(rounded, values[0]), values[-1])


def scores(counts: Floats, values: Sequence[float], mean: float | Floats) -> Floats:
    """Each item's score, given its board's mean. An item's result does not depend on its place in the table.

    >>> one_rating, forty_ratings = [0, 0, 0, 0, 1], [0, 0, 0, 20, 20]
    >>> scores(np.transpose([one_rating, forty_ratings]), [1, 2, 3, 4, 5], mean=3.9)
    array([4.  , 4.38])
    """
    points = np.full(counts.shape[1], IMAGINED_RATINGS * mean, np.float64)
    ratings = np.full(counts.shape[1], IMAGINED_RATINGS, np.float64)
    for level, value in zip(counts, values, strict=True):
        points += value * level
        ratings += level
    points /= ratings
    return points.round(_places(values) + _FURTHER_PLACES, out=points)


def _places(values: Sequence[float]) -> int:
    """The fewest decimal places that tell a hundredth of the scale: two for five stars, one for 0 to 10."""
    return 2 - math.floor(math.log10(values[-1] - values[0]))
