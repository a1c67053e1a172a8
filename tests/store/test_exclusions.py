"""Exclusions in Redis. test_ratings.py has them in any order among all other events."""

import random
from collections import Counter
from contextlib import suppress

import numpy as np
import pytest

from stream_app.store.backup.audit import audit
from stream_app.store.backup.exporting import export_to
from stream_app.store.backup.importing import import_from
from stream_app.store.excluded import exclusions_in_force
from stream_app.store.layout import Layout
from stream_app.store.ratings.encoding import USER, digest
from stream_app.store.seen import unseen_items
from stream_app.store.timeline import ALL_TIME, Timeline, ratings_of_items
from tests.harness.history import random_row_history, rows_as_events
from tests.harness.oracle import EPOCH_MS, WEIGHT, exclusions, random_history, recount, with_trust
from tests.harness.store import Store, quietly
from tests.store.test_fences import Crash, interfere


def period(action, start, end, ts, item="A"):
    return {"action": action, "item": item, "from": EPOCH_MS + start, "to": EPOCH_MS + end, "ts": EPOCH_MS + ts}


def ratings(count, item="A"):
    return [{"item": item, "user": f"u{n}", "rating": 1 + n % 5, "ts": EPOCH_MS + n} for n in range(count)]


def listed(store):
    in_force = exclusions_in_force(store.redis, Layout.of(store.settings))
    return {each.user or (each.period.item, each.period.start // 1000, each.period.end // 1000) for each in in_force}


def test_an_include_undoes_its_own_period_and_no_other(redis_url):
    store = Store(redis_url).apply(*ratings(5))
    for event, counts in [
        (period("exclude", 0, 3, ts=10), [0, 0, 0, 1, 1]),
        (period("exclude", 2, 4, ts=11), [0, 0, 0, 0, 1]),
        (period("include", 1, 2, ts=12), [0, 0, 0, 0, 1]),
        (period("include", 0, 3, ts=14), [1, 1, 0, 0, 1]),
        (period("exclude", 0, 3, ts=13), [1, 1, 0, 0, 1]),
        (period("include", 2, 4, ts=15), [1, 1, 1, 1, 1]),
    ]:
        assert store.apply(event).counts() == {"A": counts}
    with store.redis() as client:
        assert not client.keys(store.redis.shards[0].prefix + "excluded-*")  # so ratings pay nothing again


def test_a_period_covers_the_review_that_counts_though_a_later_one_was_retracted(redis_url):
    review = {"item": "A", "user": "u", "rating": 1}
    store = Store(redis_url).apply(
        review | {"review_id": "first", "ts": EPOCH_MS + 1},
        review | {"review_id": "second", "ts": EPOCH_MS + 5},
        review | {"review_id": "second", "ts": EPOCH_MS + 6, "action": "retract"},
    )
    assert store.counts() == {"A": [1, 0, 0, 0, 0]}
    assert store.apply(period("exclude", 0, 2, ts=9)).counts() == {}


def test_many_exclusions_hold_for_ratings_before_and_after(redis_url):
    users = [{"action": "exclude", "user": f"u{n}"} for n in range(0, 900, 3)]
    periods = [period("exclude", n, n + 1, ts=0, item=f"i{n}") for n in range(0, 900, 2)]
    given = [event | {"item": f"i{n}"} for n, event in enumerate(ratings(900))]
    store = Store(redis_url).apply(*given[:450]).apply(*users, *periods).apply(*given[450:])
    assert store.counts().keys() == {f"i{n}" for n in range(900) if n % 2 and n % 3}


def test_a_large_item_is_rechecked_in_steps_that_survive_crashes_and_other_writers(redis_url, monkeypatch):
    chance = random.Random(1)
    events = ratings(12_000)
    store = Store(redis_url).apply(*events)
    other = Store(redis_url, namespace=store.settings.namespace)
    commands = [period("exclude", 1000, 11_000, ts=1), {"action": "exclude", "user": "u5", "ts": EPOCH_MS}]
    calls = Counter()

    def with_edits_and_a_crash(call):
        reply = call()
        calls["all"] += 1
        if calls["all"] % 4 == 0:
            user = f"u{chance.randrange(12_000)}"
            edit = {"item": "A", "user": user, "rating": 1, "ts": EPOCH_MS + chance.randrange(14_000)}
            events.append(edit)
            other.apply(edit, partition=1)
        if calls["all"] == 12:
            calls["counted at the crash"] = sum(other.counts()["A"])
            assert not audit(other.redis, quietly).differences
            raise Crash
        return reply

    interfere(monkeypatch, store, with_edits_and_a_crash)
    for _ in range(2):
        with suppress(Crash):
            store.apply(*commands)
    assert 3000 < calls["counted at the crash"] < 11_000
    assert store.counts() == recount(events + commands)[0]["all"]
    assert not audit(other.redis, quietly).differences


@pytest.mark.parametrize("repeats", ["latest", "blend"])
def test_the_timeline_and_an_export_have_what_the_histograms_have(redis_url, tmp_path, repeats):
    source = {"repeats": repeats, "weight": WEIGHT}
    events = with_trust(3, random_history(3, 900, items=4, users=60, rare=0), share=0.05)
    store = Store(redis_url, input=source, redis={"shards": 2})
    timeline = Timeline(store.redis, ALL_TIME, stored=True)
    for start in range(0, 600, 50):
        store.apply(*events[start : start + 50])
    expected = recount(events[:600], repeats == "blend")[0]["all"]
    assert store.counts() == expected

    followed = [news.additions for now in range(10, 100, 10) for news in timeline.read(now)]
    scanned = [ratings_of_items(store.redis, Layout.of(store.settings), [item]) for item in expected]
    assert summed(followed) == summed(scanned) == expected

    export_to(tmp_path / "backup", store.redis, quietly)
    new = Store(redis_url, claim=False, input=source, redis={"shards": 3})
    import_from(tmp_path / "backup", new.redis, quietly)
    users, periods = exclusions(events[:600])
    assert min(len(users), len(periods)) > 0
    assert (new.counts(), listed(new)) == (expected, periods | {digest(user, USER) for user in users})
    new.offsets[0] = 600
    assert new.apply(*events[600:]).counts() == recount(events, repeats == "blend")[0]["all"]


def summed(tables):
    sums = {}
    for table in tables:
        for item, shares, sign in zip(table.item, table.shares[table.vote], table.sign, strict=True):
            sums[table.items[item]] = sums.get(table.items[item], 0) + sign * shares
    return {item: (total / 1000).tolist() for item, total in sums.items() if np.any(total)}


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_change_item_and_user_are_excluded_by_their_user_and_the_time_of_their_insert(redis_url, seed):
    chance = random.Random(seed)
    changes = list(random_row_history(seed, 600, items=3, users=6))
    targets = [{"user": f"u{n}"} for n in range(3)]
    targets += [{"item": f"i{n % 3}", "from": EPOCH_MS + 90 * n, "to": EPOCH_MS + 90 * n + 300} for n in range(5)]
    store = Store(redis_url, input={"format": "debezium"}, kafka={"commands_topic": "commands"}, redis={"shards": 2})
    commands = []
    for start in range(0, len(changes), 30):
        keys, events = zip(*changes[start : start + 30], strict=True)
        store.apply(*events, keys=[{"id": key} for key in keys])
        action = chance.choice(["exclude", "exclude", "include"])
        commands.append({"action": action, "ts": EPOCH_MS + chance.randrange(999)} | chance.choice(targets))
        store.apply(commands[-1], topic="commands")
        assert store.counts() == recount(rows_as_events(changes[: start + 30], commands))[0].get("all", {})


def test_an_excluded_users_id_is_not_stored(redis_url):
    store = Store(redis_url).apply({"item": "A", "user": "bought-account", "rating": 5})
    assert store.apply({"action": "exclude", "user": "bought-account"}).counts() == {}
    assert b"bought-account" not in store.dump()


def test_an_item_has_been_seen_once_it_was_rated_or_announced(redis_url):
    store = Store(redis_url, redis={"shards": 2}).apply(*ratings(1), *ratings(1, "excluded"))
    store.apply({"action": "announce", "item": "new"}, {"action": "hide", "item": "typo"})
    store.apply(period("exclude", 0, 9, ts=0, item="excluded"), period("exclude", 0, 9, ts=0, item="typo"))
    items = ["A", "typo", "new", "excluded", "a"]
    assert unseen_items(store.redis, Layout.of(store.settings), items) == ["typo", "a"]
