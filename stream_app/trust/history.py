"""An item's ratings over time: by day, and since a moment."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from core.bursts import DAY
from stream_app.changes import WHOLE
from stream_app.store.ratings.encoding import NO_TIME
from stream_app.store.ratings.timed import TimedRatings
from stream_app.trust.alerts import SECOND


class Day(Struct):
    day: str  # in UTC, as YYYY-MM-DD
    counts: list[float]


class ItemHistory(Struct):
    """The ratings that count, on the days that have any, oldest first. `untimed` are those with no time."""

    item: str
    title: str | None
    scale: list[float]
    days: list[Day]
    untimed: list[float]


def history_of(item: str, title: str | None, scale: list[float], ratings: TimedRatings) -> ItemHistory:
    timed = ratings.where(ratings.time != NO_TIME)
    numbers, places = np.unique(timed.time // (DAY * SECOND), return_inverse=True)
    dates = numbers.astype("datetime64[D]").astype(str).tolist()
    days = [Day(*day) for day in zip(dates, _counts(timed, places, len(dates)), strict=True) if any(day[1])]
    return ItemHistory(item, title, scale, days, counts_of(ratings.where(ratings.time == NO_TIME)))


def counts_of(ratings: TimedRatings) -> list[float]:
    return _counts(ratings, np.zeros(len(ratings), np.int64), 1)[0]


def _counts(ratings: TimedRatings, groups: NDArray[np.int64], size: int) -> list[list[float]]:
    """A histogram for each group. Whole numbers are written without a decimal point, as in a snapshot."""
    cells = ratings.cells()
    thousandths = np.zeros((size, ratings.shares.shape[1]), np.int64)
    np.add.at(thousandths, (groups[cells.rows], cells.levels), cells.thousandths)
    return [[cell / WHOLE if cell % WHOLE else cell // WHOLE for cell in row] for row in thousandths.tolist()]
