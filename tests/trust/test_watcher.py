"""The watcher on real Redis, with ratings stored by the worker's own code and a clock that the tests move."""

import json
import time

import pytest

from stream_app.store import alerts as stored_alerts
from stream_app.store import outbox
from stream_app.store.alerts import read_alerts
from stream_app.store.publisher import Draft, Publisher, hold_lease
from stream_app.store.status import RankerStatus
from stream_app.store.timeline import Timeline
from stream_app.trust import timelines
from stream_app.trust.watcher import Watcher, watched_since
from tests.harness.store import RECORD_TIME_MS, Store

NOW = RECORD_TIME_MS // 1000
HOUR = 3600
DAY = 24 * HOUR


def ratings(item, stars, count, start, step=1, **fields):
    """From users of their own, `step` seconds apart, from `start` seconds after NOW."""
    times = [NOW + start + n * step for n in range(count)]
    return [
        {"item": item, "user": f"u{ts}", "rating": stars[n % len(stars)], "ts": ts} | fields
        for n, ts in enumerate(times)
    ]


def past(item, count=60, **fields):
    return ratings(item, [5, 4], count, -100 * DAY, 90 * DAY // count, **fields)


class Watched:
    def __init__(self, redis_url, **tables):
        self.store = Store(redis_url, **{"kafka": {"alerts_topic": "alerts"}} | tables)
        self.redis = self.store.redis
        self.now = NOW
        hold_lease(self.redis, "token", 600, RankerStatus("w", 0, "live", 0, 0), take=True)

    def new_ranker(self):
        self.publisher = Publisher(self.redis, "token")
        self.timeline = Timeline(self.redis, watched_since(self.now), stored=False)
        self.watcher = Watcher(self.redis, self.now)
        return self.settle()

    def send(self, *lists):
        self.store.apply(*(event for events in lists for event in events))
        return self.settle()

    def hear(self, seconds=6):
        """By default more time passes than the lookout ever rests."""
        self.now += seconds
        for news in self.timeline.read(self.now):
            self.watcher.hear(news.changes)

    def watch(self):
        while True:
            draft = Draft(self.redis)
            self.watcher.step(draft, self.publisher.version + 1, self.now)
            self.publisher.publish(draft, self.publisher.version + 1)
            if self.watcher.is_settled(self.now):
                return
            self.now += 0.01
            time.sleep(0.001)

    def settle(self, seconds=6):
        """Returns the alerts, with their periods from NOW."""
        for _ in range(2):
            self.hear(seconds)
            self.watch()
        return [(alert.item, alert.start - NOW, alert.end - NOW, alert.ratings) for alert in read_alerts(self.redis)]

    def events(self):
        return [json.loads(event) for entry in outbox.oldest_entries(self.redis) for _, event in entry.events]


@pytest.fixture
def watched(redis_url):
    watched = Watched(redis_url, redis={"shards": 2})
    watched.new_ranker()
    return watched


@pytest.fixture
def scans(monkeypatch):
    """The items that were read whole, each time."""
    read, scanned = timelines.family_ratings, []
    monkeypatch.setattr(timelines, "family_ratings", lambda *given: scanned.extend(given[2]) or read(*given))
    return scanned


def test_a_burst_has_one_alert_that_widens_also_under_the_next_ranker(watched, scans):
    assert watched.send(past("a"), past("b"), ratings("a", [1], 6, -100), ratings("b", [4, 5], 50, -100)) == []
    assert watched.send(ratings("a", [1], 6, -90)) == [("a", -100, -84, 12)]
    assert set(scans) == {"a"}
    assert watched.send(ratings("a", [2], 1, -50)) == [("a", -100, -49, 13)]
    assert watched.new_ranker() == [("a", -100, -49, 13)]
    assert watched.send(ratings("a", [1], 2, -10)) == [("a", -100, -8, 15)]
    events = watched.events()
    assert [event["ratings"] for event in events] == [12, 13, 15]
    assert len({event["alert"] for event in events}) == 1
    assert (events[-1]["mean"], events[-1]["usual_mean"]) == (pytest.approx(16 / 15, abs=1e-4), 4.5)
    assert watched.store.reader.status().alerts_raised == 1


def test_a_burst_that_goes_on_gets_ever_fewer_events_and_the_last_has_all_of_it(watched):
    watched.send(past("a"), ratings("a", [1], 20, -100))
    for second in range(25):
        watched.send(ratings("a", [1], 1, second))
    assert len(watched.events()) <= 6
    watched.new_ranker()
    assert watched.events()[-1]["ratings"] == 45


def test_what_came_with_no_ranker_is_seen(redis_url):
    watched = Watched(redis_url)
    watched.store.apply(
        *past("whole"), *ratings("whole", [1], 15, -5 * HOUR), *past("half"), *ratings("half", [1], 6, -60)
    )
    assert watched.new_ranker() == [("whole", -5 * HOUR, -5 * HOUR + 15, 15)]
    assert watched.send(ratings("half", [1], 6, -30))[0] == ("half", -60, -24, 12)


def test_ratings_over_a_day_old_raise_none(watched):
    old = past("a") + ratings("a", [1], 50, -25 * HOUR)
    assert watched.send(old, ratings("a", [1], 3, -10)) == []
    assert watched.send(ratings("a", [5, 4], 20, 0)) == []
    assert watched.new_ranker() == []


def test_edits_count_and_repeats_do_not(watched):
    assert watched.send(past("a"), *[ratings("a", [1], 3, -50)] * 10) == []
    edits = [event | {"rating": 1, "ts": NOW - 5} for event in past("a")[:12]]
    assert watched.send(edits) == [("a", -50, -4, 15)]


def test_a_burst_is_seen_among_a_day_of_ratings_that_arrive_together(watched):
    day = ratings("a", [5, 4], 2000, -20 * HOUR, 36)
    ((_, start, end, _),) = watched.send(day, ratings("a", [1], 50, -10 * HOUR + 0.5, 10))
    assert -11 * HOUR < start <= -10 * HOUR < -10 * HOUR + 490 < end < -9 * HOUR


def test_the_past_may_arrive_after_the_burst(watched):
    watched.store.apply(*ratings("a", [1], 20, -60))
    assert watched.settle(seconds=1) == []
    assert watched.send(past("a")) == [("a", -60, -40, 20)]


def test_a_bomb_on_a_quiet_item_is_seen_days_into_a_term(watched):
    watched.send(past("a"), past("b"), ratings("b", [5], 12, -60))
    watched.now += 3 * DAY
    watched.store.apply(*ratings("a", [1], 20, 3 * DAY), timestamps=[(NOW + 3 * DAY) * 1000] * 20)
    assert watched.settle() == [("a", 3 * DAY, 3 * DAY + 20, 20)]


def test_ratings_count_whatever_they_weigh_unless_that_is_nothing(redis_url):
    watched = Watched(redis_url, input={"weight": {"field": "w"}})
    watched.new_ranker()
    bombs = ratings("light", [1], 12, -60, w=0.1) + ratings("void", [1], 30, -60, w=0)
    assert watched.send(past("light", w=1), past("void", w=1), bombs) == [("light", -60, -48, 12)]


def test_a_large_item_is_read_once_and_no_rating_counts_twice(watched, scans, monkeypatch):
    monkeypatch.setattr(timelines, "LARGE", 100)
    minute = -NOW % 60 - 120
    watched.store.apply(*past("a", 200), *ratings("a", [1], 20, minute))
    watched.hear()
    watched.store.apply(*ratings("a", [1], 5, minute + 20))  # which the read sees before they are heard
    watched.watch()
    assert watched.settle() == [("a", minute, minute + 60, 25)]
    for more in range(1, 6):
        assert watched.send(ratings("a", [1], 1, minute + 60 + more)) == [("a", minute, minute + 120, 25 + more)]
    assert scans == ["a"]


def test_only_so_many_alerts_are_kept(watched, monkeypatch):
    monkeypatch.setattr(stored_alerts, "KEPT", 3)
    found = watched.send(*(past(str(n)) + ratings(str(n), [1], 12, -100 + n) for n in range(6)))
    assert [item for item, *_ in found] == ["5", "4", "3"]
