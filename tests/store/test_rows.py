"""Ratings that are database rows."""

import random

import pytest

from stream_app.ingest.decoding import RESENT
from stream_app.store.backup.audit import audit
from stream_app.store.backup.exporting import export_to
from stream_app.store.backup.importing import import_from
from stream_app.store.contents import pages
from stream_app.store.offsets import raise_base
from stream_app.store.ratings.encoding import NO_TIME, USER, digest, versions_in
from tests.harness.store import RECORD_TIME_MS, Store, quietly

ROWS = {"input": {"format": "debezium"}, "kafka": {"commands_topic": "commands"}}
KEY = [{"id": 1}]
SOURCE_MS = 1_700_000_000_000


def row_history(chance, size):
    """Debezium's events for a table whose rows change item and user, and the rows that stand at the end."""
    table, events, keys = {}, [], []
    for _ in range(size):
        key = chance.randrange(60)
        row = {
            "id": key,
            "item": f"i{chance.randrange(9)}",
            "user": f"u{chance.randrange(9)}",
            "rating": chance.randint(1, 5),
        }
        op = chance.choice("uurd") if key in table else "c"
        table[key] = row
        after = None if op == "d" and table.pop(key) else row
        envelope = {"op": op, "before": None, "after": after, "source": {"ts_ms": SOURCE_MS + chance.randrange(99)}}
        events.append(after if chance.random() < 0.2 else envelope)  # flattened, or a tombstone
        keys.append({"id": key})
    return events, keys, table.values()


def counts_of(rows):
    items = {row["item"] for row in rows}
    return {i: [sum(row["item"] == i and row["rating"] == s for row in rows) for s in range(1, 6)] for i in items}


def erase(store, user):
    store.apply({"action": "erase_user", "user": user}, topic="commands")


def change(op, stars, item="A", ms=0):
    return {"op": op, "source": {"ts_ms": SOURCE_MS + ms}, "after": {"item": item, "rating": stars}}


@pytest.mark.parametrize("seed", range(4))
def test_the_log_orders_a_rows_changes_across_items_users_shards_and_exports(redis_url, tmp_path, seed):
    chance = random.Random(seed)
    events, keys, rows = row_history(chance, 500)
    timestamps = [RECORD_TIME_MS + chance.randrange(99) for _ in events]  # from a clock that jumps about

    def send(store, start, end):
        store.offsets[0] = start
        for first in range(start, end, 50):
            batch = slice(first, first + 50)
            store.apply(*events[batch], keys=keys[batch], timestamps=timestamps[batch])

    old = Store(redis_url, **ROWS, redis={"shards": 3})
    send(old, 0, 300)
    export_to(tmp_path / "backup", old.redis, quietly)
    new = Store(redis_url, claim=False, **ROWS, redis={"shards": 1 + seed % 2})
    import_from(tmp_path / "backup", new.redis, quietly)
    assert new.counts() == old.counts()

    for store in (old, new):
        erase(store, "u3")
        send(store, 300, 500)
        send(store, 100, 200)  # a replay
        assert store.counts() == counts_of([row for row in rows if row["user"] != "u3"])
        assert not audit(store.redis, quietly).differences


@pytest.mark.parametrize("seed", range(4))
def test_across_partitions_the_records_timestamps_order_them(redis_url, seed):
    chance = random.Random(seed)
    events, keys, rows = row_history(chance, 300)
    store = Store(redis_url, **ROWS, redis={"shards": 1 + seed % 3})
    for partition in chance.sample(range(3), 3):
        part = slice(100 * partition, 100 * partition + 100)
        timestamps = [RECORD_TIME_MS + place for place in range(300)][part]
        store.apply(*events[part], keys=keys[part], timestamps=timestamps, partition=2 - partition)
    assert store.counts() == counts_of(rows)


@pytest.mark.parametrize(("first_place", "stars"), [(0, 2), (2, 3)])
def test_a_resent_change_keeps_its_first_place(redis_url, first_place, stars):
    store = Store(redis_url, **ROWS)
    store.offsets[0] = 1
    store.apply(change("u", 2), keys=KEY)
    origin = f'["ratings",0,{first_place},{RECORD_TIME_MS}]'.encode()
    store.apply(change("u", 3), keys=KEY, topic="commands", headers=[(RESENT, origin)])
    assert store.counts() == counts_of([{"item": "A", "rating": stars}])


def test_an_insert_replaces_a_row_on_another_shard_whose_delete_was_compacted_away(redis_url):
    store = Store(redis_url, **ROWS, redis={"shards": 2}).apply(change("c", 1), keys=KEY)
    assert store.apply(change("c", 2, "D"), keys=KEY).counts() == {"D": [0, 1, 0, 0, 0]}


def test_a_log_that_began_anew_follows_the_old_one(redis_url):
    store = Store(redis_url, **ROWS).apply(change("c", 1), change("u", 2), keys=KEY * 2)
    raise_base(store.redis, "ratings:0", 2)
    store.offsets[0] = 0
    assert store.apply(change("u", 3), keys=KEY).counts() == {"A": [0, 0, 1, 0, 0]}


def test_so_does_another_topic_after_an_import(redis_url, tmp_path):
    old = Store(redis_url, **ROWS).apply(change("c", 1), change("u", 2), keys=KEY * 2)
    export_to(tmp_path / "backup", old.redis, quietly)
    new = Store(redis_url, claim=False, input=ROWS["input"], kafka={"ratings_topic": "reviews"})
    import_from(tmp_path / "backup", new.redis, quietly)
    assert new.apply(change("u", 3), keys=KEY).counts() == {"A": [0, 0, 1, 0, 0]}


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize(("first", "time"), [("c", SOURCE_MS * 1000), ("r", NO_TIME)])
def test_a_row_with_no_time_column_keeps_the_time_of_its_insert(redis_url, first, time, shards):
    store = Store(redis_url, **ROWS, redis={"shards": shards})
    store.apply(change(first, 1), change("u", None, ms=5), keys=KEY * 2)
    store.apply(change("u", 2, "D", ms=9), keys=KEY)
    (((_, page),),) = [step for shard in store.redis.shards for step in pages(store.redis, shard)]
    assert [int.from_bytes(version.stamp[:7], signed=True) for version in versions_in("D", page)] == [time]


@pytest.mark.parametrize("items", ["AD", "DA"])
def test_a_row_that_is_inserted_again_and_moves_within_a_batch_has_the_time_of_the_new_insert(redis_url, items):
    inserted, moved = items  # whichever of them Redis meets first
    store = Store(redis_url, **ROWS).apply(change("c", 1), keys=KEY)
    store.apply(change("d", None, ms=3), change("c", 2, inserted, ms=5), change("u", 3, moved, ms=9), keys=KEY * 3)
    (((_, page),),) = pages(store.redis, store.redis.shards[0])
    (version,) = versions_in(moved, page)
    assert int.from_bytes(version.stamp[:7]) == (SOURCE_MS + 5) * 1000


def test_erasing_a_user_with_many_rows_leaves_no_trace_of_them(redis_url):
    rows = [{"item": f"i{n % 50}", "user": "prolific-rater", "rating": 5} for n in range(9000)]
    rows[5000] = {"item": "i0", "user": "other", "rating": 2}
    store = Store(redis_url, **ROWS).apply(*rows, keys=[{"id": n} for n in range(9000)])
    store.apply({"item": "i1", "user": "heir", "rating": 1}, keys=KEY)
    erase(store, "prolific-rater")
    store.apply(rows[2], rows[2], keys=[{"id": 2}, {"id": 9001}])
    assert store.counts() == {"i0": [0, 1, 0, 0, 0], "i1": [1, 0, 0, 0, 0]}
    assert store.dump().count(digest("prolific-rater", USER)[4:8]) == 1  # the mark that keeps later events out


def test_updating_a_row_takes_no_more_room(redis_url):
    store = Store(redis_url, **ROWS)
    for stars in range(1, 6):
        store.apply({"item": "A", "user": "u", "rating": stars}, keys=KEY)
    assert store.dump().count(digest("u", USER)[4:8]) == 2  # in the row, and in the index
