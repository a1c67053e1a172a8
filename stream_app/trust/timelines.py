"""The whole timelines of the items that get a close look.

A small item is read from Redis each time. A large one is read once, and is then kept up to date from the changes.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from cachetools import TTLCache

from core.bursts import DAY, HOUR, LONGEST_DAYS, Timeline
from core.unusual import sums_of
from stream_app.store.connection import Connection
from stream_app.store.layout import Layout
from stream_app.store.ratings.timed import TimedRatings
from stream_app.trust.alerts import SECOND
from stream_app.trust.families import family_ratings
from stream_app.trust.screen import values_of_votes

LARGE = 10_000  # ratings
LARGE_ITEMS = 200  # that are kept at a time
LARGE_STEP = 60  # seconds that one entry of a large item's timeline stands for
KEPT_SECONDS = HOUR  # then it is read again, since changes to its old ratings are not heard of
OVERLAP_SECONDS = 30  # after a read, for which changes may still come that the read has seen
LOOSE_RATINGS = 50_000


class Timelines(NamedTuple):
    items: list[str]  # by their numbers in the timeline
    timeline: Timeline


class LargeItem:
    """Its ratings summed by the minute, and older ones by the day."""

    def __init__(self, stored: TimedRatings, now: float) -> None:
        ratings = _table(stored)
        may_be_heard = pl.col("time") >= (now - DAY - HOUR) * SECOND
        self._summed = _summed([_entries(ratings.filter(~may_be_heard))], now)
        self._loose = [ratings.filter(may_be_heard)]
        self._overlap_ends: float | None = now + OVERLAP_SECONDS

    def hear(self, changes: TimedRatings, now: float) -> None:
        self._loose.append(_table(changes))
        if now > (self._overlap_ends or 0) and (len(self._loose) > 100 or sum(map(len, self._loose)) > LOOSE_RATINGS):
            self.timeline(now)

    def timeline(self, now: float) -> Timeline:
        summed = self._summed
        if self._loose:
            loose = pl.concat(self._loose)
            if self._overlap_ends:  # a rating counts once or not at all, however often it was both read and heard
                loose = loose.group_by("time", "position", "value").agg(pl.sum("sign").clip(0, 1))
            summed = _summed([summed, _entries(loose)], now)
        if now > (self._overlap_ends or 0):
            self._summed = summed
            self._loose = []
            self._overlap_ends = None
        sums = summed.select("count", "sum", "squares").to_numpy().T
        return Timeline(np.zeros(summed.height, np.int64), summed["second"].to_numpy(), sums, LARGE_STEP)


class Reading:
    def __init__(self, redis: Connection) -> None:
        self._redis = redis
        self._layout = Layout.of(redis.settings)
        self._large: TTLCache[str, LargeItem] = TTLCache(LARGE_ITEMS, KEPT_SECONDS)

    def hear(self, changes: TimedRatings, now: float) -> None:
        if self._large and (heard := self._large.keys() & changes.items):
            items = np.array(changes.items, object)
            changes = changes.where(changes.time >= (now - DAY) * SECOND)
            for item in heard:
                if large := self._large.get(item):
                    large.hear(changes.where((items == item)[changes.item]), now)

    def timelines(self, sizes: Mapping[str, float], now: float) -> Iterator[Timelines]:
        """Of these items, which have about so many ratings."""
        if small := [item for item, size in sizes.items() if size < LARGE]:
            yield Timelines(small, _timeline(family_ratings(self._redis, self._layout, small), small))
        for item in sizes.keys() - small:
            if not (large := self._large.get(item)):
                large = self._large[item] = LargeItem(family_ratings(self._redis, self._layout, [item]), now)
            yield Timelines([item], large.timeline(now))


def _timeline(ratings: TimedRatings, items: list[str]) -> Timeline:
    values, weights = values_of_votes(ratings)
    ratings = ratings.where(weights[ratings.vote] > 0)
    numbers = {item: number for number, item in enumerate(items)}
    item = np.array([numbers[item] for item in ratings.items], np.int64)[ratings.item]
    order = np.lexsort((ratings.time, item))
    return Timeline(item[order], ratings.time[order] // SECOND, sums_of(values[ratings.vote[order]]))


def _table(ratings: TimedRatings) -> pl.DataFrame:
    values, weights = values_of_votes(ratings)
    columns = {"time": ratings.time, "position": ratings.position, "value": values[ratings.vote], "sign": ratings.sign}
    return pl.DataFrame(columns).filter(weights[ratings.vote] > 0)


def _entries(table: pl.DataFrame) -> pl.DataFrame:
    sign = pl.col("sign").cast(pl.Float64)
    value = pl.col("value")
    return table.select(second=pl.col("time") // SECOND, count=sign, sum=sign * value, squares=sign * value**2)


def _summed(entries: list[pl.DataFrame], now: float) -> pl.DataFrame:
    second = pl.col("second")
    step = pl.when(second < now - (LONGEST_DAYS + 2) * DAY).then(DAY).otherwise(LARGE_STEP)
    summed = pl.concat(entries).group_by(second // step * step).sum()
    return summed.filter(pl.col("count") > 0).sort("second")
