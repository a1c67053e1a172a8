"""A board's history stays small however busy the board is, and still reaches far back."""

import random
import time
from bisect import bisect_right

from stream_app.events import Row, Snapshot
from stream_app.store import rank_history
from stream_app.store.publisher import Draft
from stream_app.store.rank_history import MOST_ENTRIES, RankHistory, moments_of, ranking_at, thinned
from tests.harness.ranker import SteppedRanker
from tests.harness.store import Store

DAY_MS = 86_400_000


def test_after_a_busy_month_each_age_has_an_entry_near_it():
    chance = random.Random(0)
    moments = [0]
    while moments[-1] < 30 * DAY_MS:
        moments.append(moments[-1] + chance.randrange(1, 60_000))
        if len(moments) > MOST_ENTRIES:
            moments = thinned(moments)
    for age in (DAY_MS // 24, DAY_MS, 7 * DAY_MS, 29 * DAY_MS):
        wanted = moments[-1] - age
        assert wanted - moments[bisect_right(moments, wanted) - 1] < 0.2 * age


def test_an_entry_says_whether_it_still_stood_at_the_time(redis_url, monkeypatch):
    monkeypatch.setattr(rank_history, "MOST_ENTRIES", 8)
    monkeypatch.setattr(rank_history, "THINNED_ENTRIES", 6)
    redis = Store(redis_url).redis

    def record(history, first, now):
        rows = [Row(1, f"{first}-{n}", 0.5, 4, 50, [], (3, 5), None) for n in range(30)]
        draft = Draft(redis)
        history.record(draft, Snapshot("g:x", 1, "", "pundit", 2, 2, [1, 5], 41, 41, 30, 30, 1500, rows, []), now)
        with redis() as client:
            for command in draft.commands:
                client.execute_command(*command)
            return client.hlen(redis.control.history + "g:x")

    history = RankHistory(redis.settings, "g:x")
    assert [record(history, "quiet", now) for now in (1000, 2000)] == [1, 1]
    for term in range(3):
        history = RankHistory(redis.settings, "g:x")
        history.moments = moments_of(redis, "g:x")
        assert max(record(history, now, now) for now in range(9000 + 10 * term, 9010 + 10 * term)) <= 8

    def first_at(when):
        past = ranking_at(redis, "g:x", when, "9029-0")
        return past.rows[0].item, past.exact, len(past.rows), past.more

    assert first_at(5000) == ("quiet-0", True, 20, True)
    assert first_at(9999)[:2] == ("9029-0", True)
    assert first_at(500)[:2] == ("9029-0", False)
    answers = {now: first_at(now + 0.5)[:2] for now in range(9000, 9030)}
    assert {exact for _, exact in answers.values()} == {True, False}
    assert all(item == f"{now}-0" for now, (item, exact) in answers.items() if exact)


def test_a_new_ranker_goes_on_from_the_last_ones_entries(redis_url):
    store = Store(redis_url, ranking={"min_ratings": 1}).apply({"item": "early", "rating": 4})
    ranker = SteppedRanker(store).settle()
    first = moments_of(store.redis, "all")[-1]
    time.sleep(0.002)  # moments are whole milliseconds
    store.apply({"item": "late", "rating": 5})
    ranker.restart(store).settle()
    past = ranking_at(store.redis, "all", (first + 0.5) / 1000, "early")
    assert ([row.item for row in past.rows], past.exact) == (["early"], True)
    assert moments_of(store.redis, "all")[-1] > first
