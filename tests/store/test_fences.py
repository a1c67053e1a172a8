"""Batches that are cut short, repeated, lost in part, or written by a worker that has lost its partition."""

import random
from contextlib import suppress

import pytest
from redis import ResponseError

from stream_app.errors import Outage
from stream_app.ingest.decoding import RESENT
from stream_app.store.backup.audit import audit
from stream_app.store.ratings.shard_writer import FenceMoved
from tests.harness.oracle import BOARDS, random_history, recount
from tests.harness.store import RECORD_TIME_MS, Store, quietly

ANONYMOUS = {"item": "A", "rating": 5}


class Crash(Exception):
    pass


def interfere(monkeypatch, store, act):
    """`act` is given each script call that the store is about to make, as a function, and makes it or not."""
    run = store.redis.run
    monkeypatch.setattr(store.redis, "run", lambda *arguments: act(lambda: run(*arguments)))


@pytest.mark.parametrize("seed", range(6))
def test_batches_that_crash_or_lose_a_reply_are_finished_by_batches_with_other_bounds(redis_url, monkeypatch, seed):
    monkeypatch.setattr("stream_app.store.ratings.shard_writer.CALL_COST", 90)
    monkeypatch.setattr("stream_app.ingest.health.time.sleep", quietly)
    chance = random.Random(seed)
    events = random_history(seed, 1200, items=30, users=50, rare=0.005)
    store = Store(redis_url, input={"boards": BOARDS}, redis={"shards": 1 + seed % 3})

    def unreliably(call):
        reply = call()
        if chance.random() < 0.1:
            raise chance.choice([Crash, Outage])
        return reply

    interfere(monkeypatch, store, unreliably)
    while (start := (claim := store.claim()).applied) < len(events):
        with suppress(Crash, FenceMoved):
            store.write(store.part(claim, events[start : start + chance.randint(1, 300)], start))
    monkeypatch.undo()

    expected, hidden = recount(events)
    assert ({board: store.counts(board) for board in expected}, store.reader.hidden()) == (expected, hidden)
    assert store.reader.tallies()["records"] == len(events)
    assert not audit(store.redis, quietly).differences


def test_a_worker_that_lost_its_partition_writes_nothing(redis_url):
    store = Store(redis_url, redis={"shards": 2})
    deposed = store.claim()
    store.apply(ANONYMOUS)
    with pytest.raises(FenceMoved):
        store.write(store.part(deposed, [ANONYMOUS, ANONYMOUS], 0))
    assert (store.counts(), store.reader.offsets()) == ({"A": [0, 0, 0, 0, 1]}, {"ratings:0": 1})
    assert store.reader.tallies() == {"records": 1, "rated": 1}


def test_no_offset_moves_past_calls_that_redis_lost_in_the_middle_of_a_batch(own_redis, monkeypatch):
    store = Store(own_redis.url)
    part = store.part(store.claim(), [ANONYMOUS], 0)
    with store.redis() as client:
        before = {key: client.dump(key) for key in client.scan_iter()}

    def then_roll_back(call):
        reply = call()
        with store.redis() as client:
            client.flushall()
            for key, value in before.items():
                client.restore(key, 0, value)
        monkeypatch.undo()
        return reply

    interfere(monkeypatch, store, then_roll_back)
    with pytest.raises(FenceMoved):
        store.write(part)
    assert store.reader.offsets() == {"ratings:0": 0}


def test_a_shard_that_went_back_catches_up_without_counting_or_tallying_twice(redis_url):
    events = [{"item": item, "rating": 5} for item in "ABCDEFGH"]
    store = Store(redis_url, redis={"shards": 2}).apply(*events)
    with store.redis() as client:
        client.delete(*client.keys(store.redis.shards[1].prefix + "*"))
    store.write(store.part(store.claim(), [*events, ANONYMOUS], 0))
    assert store.counts() == {item: [0, 0, 0, 0, 1 + (item == "A")] for item in "ABCDEFGH"}
    assert store.reader.tallies()["records"] == 9


def test_an_anonymous_rating_that_was_resent_counts_once_when_a_replay_reads_the_original(redis_url):
    origin = f'["ratings",2,0,{RECORD_TIME_MS}]'.encode()
    store = Store(redis_url).apply(ANONYMOUS, ANONYMOUS, headers=[(RESENT, origin)]).apply(ANONYMOUS, partition=2)
    assert store.counts() == {"A": [0, 0, 0, 0, 1]}


def test_a_batch_with_no_records_moves_the_offset(redis_url):
    store = Store(redis_url)
    store.write(store.part(store.claim(), [], 3))
    assert (store.reader.offsets(), store.reader.tallies()) == ({"ratings:0": 3}, {})


def test_a_damaged_histogram_stops_a_batch_before_any_of_it_is_stored(redis_url):
    store = Store(redis_url)
    events = [{"item": item, "user": "u", "rating": 5} for item in "AB"]
    with store.redis() as client:
        client.hset(store.redis.shards[0].counts + "all", "B", "oops")
        with pytest.raises(ResponseError):
            store.apply(*events)
        client.hdel(store.redis.shards[0].counts + "all", "B")
    assert store.apply(*events).counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 0, 0, 0, 1]}
