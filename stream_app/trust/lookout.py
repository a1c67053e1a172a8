"""Looks for bursts in the service's ratings, in a small share of one thread's time.

1. Every change goes into the screen. So, bit by bit, do the recent ratings that were stored before this ranker began.
2. The screen names suspects, and the most suspicious are read whole and tested like a file.
3. So are, when there is time, items with late ratings: the screen cannot tell how those were spread.

An item here is a whole family: changes must come with the variants' ratings under their parents' names.
"""

import time
from collections.abc import Iterable, Iterator, Set
from typing import NamedTuple

import numpy as np

from core.bursts import DAY, Burst, RunningSums, find_bursts
from core.unusual import LEAST_PAST
from stream_app.store.connection import Connection
from stream_app.store.layout import Layout
from stream_app.store.ratings.timed import TimedRatings
from stream_app.trust.alerts import SECOND
from stream_app.trust.budget import Budget
from stream_app.trust.families import family_histograms, family_ratings, family_sizes
from stream_app.trust.screen import SUSPICIOUS, Screen, suspicion
from stream_app.trust.timelines import Reading

RATINGS_A_STEP = 4000  # about 35 ms, so that the budget can repay a step within its longest rest
SHORT_PAST = 4 * LEAST_PAST
PAST_DELAY = 5.0  # seconds by which an item's past may arrive after its burst, on another partition


class Suspect(NamedTuple):
    suspicion: float
    size: float  # about how many ratings it has


class Finding(NamedTuple):
    item: str
    burst: Burst
    running: RunningSums  # of the timeline that it was found in


class Lookout:
    """Only one thread at a time may use it."""

    def __init__(self, redis: Connection, now: float) -> None:
        self._redis = redis
        self._screen = Screen(now)
        self._reading = Reading(redis)
        self._stored: Iterator[TimedRatings] | None = _stored_recent_ratings(redis, now)
        self._unscreened = False
        self._suspects: dict[str, Suspect] = {}
        self._late: dict[str, float] = {}  # with their sizes
        self._short_of_past: set[str] = set()
        self._second_chance_at = now
        self._budget = Budget(now)

    def is_due(self, now: float) -> bool:
        has_work = self._unscreened or self._stored or self._suspects or self._late or self._second_chance_is_due(now)
        return bool(has_work) and self._budget.allows(now)

    def step(self, heard: Iterable[TimedRatings], alerted: Set[str], now: float) -> list[Finding]:
        """The `alerted` items get a close look at any change, so that their alerts widen."""
        for changes in heard:
            self._unscreened |= self._screen.hear(changes, now)
            self._reading.hear(changes, now)
            self._budget.hear_of_ratings(now)
        if not self.is_due(now):
            return []
        started = time.monotonic()
        self._read_stored(now)
        self._name_suspects(alerted, now)
        findings = list(self._look(self._next_items(), now))
        self._budget.spend(time.monotonic() - started)
        return findings

    def _read_stored(self, now: float) -> None:
        if self._stored and (ratings := next(self._stored, None)) is not None:
            self._screen.restate(ratings, now)
        else:
            self._stored = None

    def _second_chance_is_due(self, now: float) -> bool:
        return bool(self._short_of_past) and now >= self._second_chance_at

    def _name_suspects(self, alerted: Set[str], now: float) -> None:
        second_chances: set[str] = set()
        if self._second_chance_is_due(now):
            second_chances = self._short_of_past
            self._short_of_past = set()
            self._screen.touch(second_chances)
        self._unscreened = False
        touched = self._screen.take_touched()
        if not touched.items:
            return
        histograms = family_histograms(self._redis, touched.items)
        sizes = histograms.sum(axis=1)
        for item, score, size in zip(
            touched.items, suspicion(touched, histograms).tolist(), sizes.tolist(), strict=True
        ):
            if item in alerted:
                self._suspects[item] = Suspect(1, size)  # behind any burst that nobody knows of yet
            elif score > SUSPICIOUS:
                self._suspects[item] = Suspect(score, size)
        self._late.update((touched.items[place], sizes[place]) for place in np.flatnonzero(touched.late))
        short = np.flatnonzero(sizes - touched.recent[0, -1] < SHORT_PAST)
        if not self._short_of_past:
            self._second_chance_at = now + PAST_DELAY
        self._short_of_past |= {touched.items[place] for place in short} - second_chances

    def _next_items(self) -> dict[str, float]:
        """With their sizes."""
        suspects = sorted(self._suspects.items(), key=lambda pair: -pair[1].suspicion)
        chosen = _step_of((item, suspect.size) for item, suspect in suspects) | _step_of(self._late.items())
        for item in chosen:
            self._suspects.pop(item, None)
            self._late.pop(item, None)
        return chosen

    def _look(self, sizes: dict[str, float], now: float) -> Iterator[Finding]:
        for items, timeline in self._reading.timelines(sizes, now):
            if bursts := find_bursts(timeline, since=round(now) - DAY):
                running = RunningSums(timeline)
                yield from (Finding(items[burst.item], burst, running) for burst in bursts)


def _step_of(sizes: Iterable[tuple[str, float]]) -> dict[str, float]:
    """The next items, until they have enough ratings for a step."""
    step = {}
    ratings = 0.0
    for item, size in sizes:
        step[item] = size
        ratings += size + 1
        if ratings >= RATINGS_A_STEP:
            break
    return step


def _stored_recent_ratings(redis: Connection, began: float) -> Iterator[TimedRatings]:
    """Those from a day before `began` on, a step at a time. An item with very few in all can wait for its next."""
    layout = Layout.of(redis.settings)
    least = 0 if redis.settings.input.weight.field else LEAST_PAST
    for page in family_sizes(redis):
        sizes = ((item, size) for item, size in page.items() if size > least)
        while step := _step_of(sizes):
            yield family_ratings(redis, layout, list(step), round((began - DAY) * SECOND))
