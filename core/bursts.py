"""Finds the bursts in items' ratings: the periods in which they were unusual, as `core.unusual` defines it.

1. Each rating ends a window of each length, which is compared with all of the item's ratings before that window.
2. Unusual windows that overlap and lean the same way join into a stretch.
3. The stretch goes on while the ratings stay unlike those before it, though they may soon be most of the item's past.
4. The burst is the part of the stretch that holds the ratings which lean that way.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.unusual import LEAST_RECENT, mean, unusualness

HOUR = 3600
DAY = 24 * HOUR
WINDOWS = (HOUR, 6 * HOUR, DAY)
USUAL_DAYS = 30  # before a window, which tell how many ratings a usual day has
LONGEST_DAYS = 7  # for which step 3 goes on. A change that lasts longer is the item's new normal
ITEM_SECONDS = 2**36  # more than lie between any two ratings
ALWAYS = -ITEM_SECONDS
# A rating belongs to a burst if it lies this share of the way from the usual mean to the burst's.
LEANING = 0.25
MARGIN = 1.0  # by which a burst's edges are widened in doubt, in ratings that lean as far as the burst does


class Timeline(NamedTuple):
    """Ratings in order of item and then of time. An entry may stand for several that are close in time."""

    items: Ints
    seconds: Ints
    sums: Floats  # 3 × entries
    step: int = 1  # an entry's ratings lie within so many seconds from its time on


class Burst(NamedTuple):
    """The item's ratings with `start` <= their time < `end`, in seconds. Means are on a scale of 0 to 1."""

    item: int
    start: int
    end: int
    ratings: int
    mean: float
    usual_mean: float


class Stretch(NamedTuple):
    """Entries `first` to `last` of a timeline, with the sums of the most unusual window among them."""

    first: int
    last: int
    peak: Floats


def find_bursts(timeline: Timeline, since: int = ALWAYS) -> list[Burst]:
    """In order of item and time. Only those that start no earlier than `since`, or have enough ratings from then on."""
    running = RunningSums(timeline)
    by_item = groupby(_stretches(running), key=lambda stretch: int(timeline.items[stretch.first]))
    return [burst for item, stretches in by_item for burst in _bursts_of(item, stretches, running, since)]


class RunningSums:
    """The sums of any run of a timeline's entries."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.keys = timeline.items * ITEM_SECONDS + timeline.seconds  # ascending, and far apart between items
        self._totals = np.zeros((3, len(self.keys) + 1))
        np.cumsum(timeline.sums, axis=1, out=self._totals[:, 1:])

    def between(self, first: Ints | int, stop: Ints | int) -> Floats:
        return self._totals[:, stop] - self._totals[:, first]

    def oldest(self, entry: Ints | int) -> Ints:
        """The first entry of the same item."""
        return np.searchsorted(self.timeline.items, self.timeline.items[entry])

    def before(self, entry: Ints | int) -> Floats:
        return self.between(self.oldest(entry), entry)

    def first_from(self, item: int, second: int) -> int:
        return int(np.searchsorted(self.keys, item * ITEM_SECONDS + second))

    def widened(self, burst: Burst, start: int, end: int) -> Burst:
        """The burst with another period joined to its own."""
        start = min(start, burst.start)
        end = max(end, burst.end)
        sums = self.between(self.first_from(burst.item, start), self.first_from(burst.item, end))
        return burst._replace(start=start, end=end, ratings=round(sums[0]), mean=float(mean(sums)))

    def first_within(self, seconds: int, entry: Ints) -> Ints:
        """The item's first entry that is less than so many seconds older than this one."""
        return np.searchsorted(self.keys, self.keys[entry] - seconds, side="right")


def _stretches(running: RunningSums) -> Iterator[Stretch]:
    lasts = np.flatnonzero(np.diff(running.keys, append=np.iinfo(np.int64).max))  # of each second
    lasts = lasts[running.between(running.first_within(DAY, lasts), lasts + 1)[0] >= LEAST_RECENT]
    found = [_unusual_windows(running, lasts, length) for length in WINDOWS]
    firsts, lasts, scores = np.concatenate(found, axis=1)
    if not len(scores):
        return
    order = np.lexsort((firsts, lasts))
    firsts = firsts[order].astype(np.int64)
    lasts = lasts[order].astype(np.int64)
    scores = scores[order]
    earliest_to_come = np.minimum.accumulate(firsts[::-1])[::-1]
    apart = (earliest_to_come[1:] > lasts[:-1]) | (np.sign(scores[1:]) != np.sign(scores[:-1]))
    for windows in np.split(np.arange(len(scores)), np.flatnonzero(apart) + 1):
        peak = windows[np.abs(scores[windows]).argmax()]
        yield Stretch(
            int(firsts[windows].min()), int(lasts[windows[-1]]), running.between(firsts[peak], lasts[peak] + 1)
        )


def _unusual_windows(running: RunningSums, lasts: Ints, length: int) -> Floats:
    """Of the windows that end with these entries, the unusual ones: their first and last entries, and their scores."""
    seconds = running.timeline.seconds
    firsts = running.first_within(length, lasts)
    oldest = running.oldest(firsts)
    days = np.clip((seconds[firsts] - seconds[oldest]) / DAY, 1, USUAL_DAYS)
    usual_day = running.between(running.first_within(USUAL_DAYS * DAY, firsts), firsts)[0] / days
    scores = unusualness(running.between(firsts, lasts + 1), running.between(oldest, firsts), usual_day)
    unusual = np.abs(scores) > 1
    return np.stack([firsts[unusual], lasts[unusual], scores[unusual]])


def _bursts_of(item: int, stretches: Iterable[Stretch], running: RunningSums, since: int) -> Iterator[Burst]:
    timeline = running.timeline
    in_bursts = np.zeros(3)
    free = 0  # the first entry after the last burst
    for stretch in stretches:
        if stretch.last < free:
            continue
        if stretch.first < free:
            stretch = Stretch(free, stretch.last, running.between(free, stretch.last + 1))
        first = stretch.first
        usual = running.before(first) - in_bursts
        # After a large burst, a return to the item's usual ratings is unlike its past too.
        if free and abs(unusualness(stretch.peak, usual, 0)) < 1:
            continue
        last = _last_unlike(usual, item, stretch, running)
        part = _leaning_part(timeline.sums[:, first : last + 1], mean(usual), mean(stretch.peak))
        start = int(timeline.seconds[first + part.start])
        end = int(timeline.seconds[first + part.stop - 1]) + timeline.step
        first = running.first_from(item, start)
        free = running.first_from(item, end)
        sums = running.between(first, free)
        if start >= since or running.between(running.first_from(item, since), free)[0] >= LEAST_RECENT:
            usual_mean = mean(running.before(first) - in_bursts)
            yield Burst(item, start, end, round(sums[0]), float(mean(sums)), float(usual_mean))
        in_bursts += sums


def _last_unlike(usual: Floats, item: int, stretch: Stretch, running: RunningSums) -> int:
    """The last entry, from the stretch's end on, up to which each day's window leans its way from the usual ratings."""
    limit = int(running.timeline.seconds[stretch.first]) + LONGEST_DAYS * DAY
    later = np.arange(stretch.last + 1, running.first_from(item, limit))
    scores = unusualness(running.between(running.first_within(DAY, later), later + 1), usual[:, None], 0)
    goes_on = scores * np.sign(mean(stretch.peak) - mean(usual)) > 1
    return stretch.last + int(np.logical_and.accumulate(goes_on).sum())


def _leaning_part(sums: Floats, usual_mean: Floats, burst_mean: Floats) -> slice:
    """The run of entries that leans furthest towards the burst's mean in all, widened where that costs little.

    A rating that is left out of a burst does more harm than an honest one that is taken in.
    """
    distance = burst_mean - usual_mean
    gains = (sums[1] - usual_mean * sums[0]) * np.sign(distance) - LEANING * abs(distance) * sums[0]
    totals = np.concatenate([[0], np.cumsum(gains)])
    stop = int((totals - np.minimum.accumulate(totals))[1:].argmax()) + 1
    start = int(totals[:stop].argmin())
    margin = MARGIN * abs(distance)
    starts = np.flatnonzero((gains[:start] > 0) & (totals[:start] < totals[start] + margin))
    stops = stop + 1 + np.flatnonzero((gains[stop:] > 0) & (totals[stop + 1 :] > totals[stop] - margin))
    return slice(starts.min(initial=start), stops.max(initial=stop))
