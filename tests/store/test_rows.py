"""Ratings that are database rows."""

import random

import pytest

from stream_app.ingest.decoding import RESENT
from stream_app.store.audit import audit
from stream_app.store.backup import export_to, import_from
from stream_app.store.contents import rating_pages
from stream_app.store.encoding import USER, digest
from stream_app.store.hold import ingest_held
from stream_app.store.writer import Outcome
from tests.harness.store import Store, quietly

ROWS = {"format": "debezium"}


def row_history(chance, size):
    """Debezium's events for a table whose rows change item and user, and the rows that stand at the end."""
    table, events, keys = {}, [], []
    for ts in range(1_700_000_000_000, 1_700_000_000_000 + size):
        key = chance.randrange(60)
        row = {
            "id": key,
            "item": f"i{chance.randrange(9)}",
            "user": f"u{chance.randrange(9)}",
            "rating": chance.randint(1, 5),
        }
        op = chance.choice("uud") if key in table else "c"
        table[key] = row
        after = None if op == "d" and table.pop(key) else row
        events.append({"op": op, "before": None, "after": after, "source": {"ts_ms": ts}})
        keys.append({"id": key})
    return events, keys, table.values()


def counts_of(rows):
    items = {row["item"] for row in rows}
    return {i: [sum(row["item"] == i and row["rating"] == s for row in rows) for s in range(1, 6)] for i in items}


def erase(store, user):
    """Through a commands topic, as Debezium's own topic cannot say it."""
    commands = Store(
        store.settings.redis.url,
        claim=False,
        namespace=store.settings.namespace,
        redis={"shards": store.settings.redis.shards},
    )
    commands.apply({"action": "erase_user", "user": user}, partition=9)


@pytest.mark.parametrize("seed", range(4))
def test_rows_follow_their_key_across_items_users_shards_and_exports(redis_url, tmp_path, seed):
    chance = random.Random(seed)
    events, keys, rows = row_history(chance, 500)
    order = chance.sample(range(500), 500)
    early, late = ([[column[i] for i in part] for column in (events, keys)] for part in (order[:300], order[300:]))
    old = Store(redis_url, input=ROWS, redis={"shards": 3}).apply_shuffled(chance, *early)
    export_to(tmp_path / "backup", old.redis, quietly)
    new = Store(redis_url, claim=False, input=ROWS, redis={"shards": 2})
    import_from(tmp_path / "backup", new.redis, quietly)
    new.offsets = old.offsets.copy()

    for store in (old, new):
        erase(store, "u3")
        store.apply_shuffled(chance, *late)
        assert store.counts() == counts_of([row for row in rows if row["user"] != "u3"])
        assert not audit(store.redis, quietly).differences


def test_a_row_inserted_again_in_the_instant_of_its_deletion_survives_an_export(redis_url, tmp_path):
    old = Store(redis_url, input=ROWS, redis={"shards": 4})
    for key, item in enumerate("ABCDEFGH"):
        row, source = {"id": key, "item": item, "rating": 5}, {"ts_ms": 1_700_000_000_000}
        old.apply(
            {"op": "d", "after": None, "source": source},
            {"op": "c", "after": row, "source": source},
            keys=[{"id": key}] * 2,
        )
    export_to(tmp_path / "backup", old.redis, quietly)
    new = Store(redis_url, claim=False, input=ROWS)
    import_from(tmp_path / "backup", new.redis, quietly)
    assert new.counts() == {item: [0, 0, 0, 0, 1] for item in "ABCDEFGH"}


@pytest.mark.parametrize("shards", [1, 4])
def test_the_log_orders_tombstones_and_flattened_rows(redis_url, shards):
    def insert(ms, item):
        return {"op": "c", "source": {"ts_ms": 1_700_000_000_000 + ms}, "after": {"item": item, "rating": 5}}

    histories = [
        [insert(1, "deleted"), None],  # compaction took the delete itself
        [insert(1, "replaced"), None, insert(2, "inserted again")],
        [{"item": "old", "rating": 1}, None, {"item": "flattened", "rating": 5}],
    ]
    store = Store(redis_url, input=ROWS, redis={"shards": shards})
    for key, events in enumerate(histories):
        store.apply(*events, keys=[{"id": key}] * len(events))
    assert store.counts() == {"inserted again": [0, 0, 0, 0, 1], "flattened": [0, 0, 0, 0, 1]}


def timed(op, ms, stars):
    return {"op": op, "source": {"ts_ms": 1_700_000_000_000 + ms}, "after": {"item": "A", "rating": stars}}


@pytest.mark.parametrize("shards", [1, 3])
@pytest.mark.parametrize(
    ("first", "second", "partition", "stars"),
    [
        (("r", 9), ("u", 5), 0, 2),  # made as the snapshot began, so the snapshot does not show it
        (("r", 9), ("u", 5), 1, 1),
        (("r", 9), ("r", 5), 0, 1),
        (("u", 9), ("r", 5), 0, 1),
        (("u", 9), ("r", 9), 0, 2),
        (("u", 9), ("u", 5), 0, 1),
    ],
)
def test_only_a_snapshots_read_yields_to_an_earlier_time(redis_url, shards, first, second, partition, stars):
    store = Store(redis_url, input=ROWS, redis={"shards": shards}).apply(timed(*first, 1), keys=[{"id": 1}])
    store.apply(timed(*second, 2), partition=partition, keys=[{"id": 1}])
    assert store.counts() == counts_of([{"item": "A", "rating": stars}])


def test_a_resent_change_does_not_undo_a_later_snapshot(redis_url):
    store = Store(redis_url, input=ROWS).apply(timed("r", 9, 1), keys=[{"id": 1}])
    store.apply(timed("u", 5, 2), keys=[{"id": 1}], headers=[(RESENT, b'["ratings",0,0,1700000000005]')])
    assert store.counts() == {"A": [1, 0, 0, 0, 0]}


def log_ordered_history(chance, size):
    """Only the log orders these: many share a time, and tombstones and flattened rows have none."""
    events, keys, rows = row_history(chance, size)
    for place, event in enumerate(events):
        event["source"]["ts_ms"] = 1_700_000_000_000 + place // 200
        if chance.random() < 0.3:
            events[place] = event["after"]
    return events, keys, rows


def calls_between(store, events, keys, start, end):
    store.offsets[0] = start
    starts = [max(part["ratings:0"], start) for part in store.writer.offsets()]
    return store.calls(events[start:end], keys=keys[start:end], starts=starts)


@pytest.mark.parametrize("seed", range(12))
def test_chains_that_are_cut_lose_calls_or_race_a_rival_end_in_the_tables_state(redis_url, monkeypatch, seed):
    monkeypatch.setattr("stream_app.store.batch.CALL_RATINGS", 8)
    chance, store = random.Random(seed), Store(redis_url, input=ROWS, redis={"shards": 1 + seed % 3})
    events, keys, rows = log_ordered_history(chance, 600)
    store.calls([])
    rival = []
    while (reached := store.reader.offsets()["ratings:0"]) < len(events):
        ours = calls_between(store, events, keys, reached, reached + chance.randint(1, 300))
        match chance.randrange(5):
            case 0:
                del ours[chance.randrange(len(ours)) :]
            case 1:
                del ours[chance.randrange(len(ours))]
            case 2:
                rival = calls_between(store, events, keys, reached, reached + chance.randint(1, 300))
        for call in ours:
            for _ in range(chance.choice([1, 1, 1, 2])):
                store.writer.apply(call)
            while rival and chance.random() < 0.4:
                store.writer.apply(rival.pop(0))
    assert store.counts() == counts_of(rows)
    assert store.reader.tallies()["records"] == len(events)
    assert not audit(store.redis, quietly).differences


def test_a_rivals_older_version_cannot_slip_in_before_the_offset_moves(redis_url):
    store, keys = Store(redis_url, input=ROWS), [{"id": 1}] * 2
    events = [{"item": "A", "rating": 1}, {"item": "A", "rating": 5}]
    store.calls([])
    (both, closing), (older, _) = (calls_between(store, events, keys, 0, end) for end in (2, 1))
    assert [store.writer.apply(call) for call in (both, older, closing)][-1] is Outcome.MISPLACED
    assert store.reader.offsets() == {"ratings:0": 0}


def test_a_hold_stops_calls_that_move_no_offset(redis_url):
    store = Store(redis_url, input=ROWS).apply({"item": "A", "rating": 1}, keys=[{"id": 1}])
    later = store.calls([{"item": "A", "rating": 2}], keys=[{"id": 2}])
    with ingest_held(store.redis):
        assert store.writer.apply(later[0]) is Outcome.HELD


def test_a_hold_waits_for_an_open_chain(redis_url, monkeypatch):
    store = Store(redis_url, input=ROWS, redis={"shards": 2})
    first, *rest = store.calls([{"item": "A", "rating": 1}], keys=[{"id": 1}])
    store.writer.apply(first)
    monkeypatch.setattr("stream_app.store.hold.time.sleep", lambda _: store.writer.apply(rest.pop(0)))
    with ingest_held(store.redis) as (offsets, _):
        assert (offsets, rest) == ({"ratings:0": 1}, [])


def test_erasing_a_user_with_many_rows_leaves_no_trace_of_them(redis_url):
    rows = [{"item": f"i{n % 50}", "user": "prolific-rater", "rating": 5} for n in range(9000)]
    rows[5000] = {"item": "i0", "user": "other", "rating": 2}
    store = Store(redis_url, input=ROWS).apply(*rows, keys=[{"id": n} for n in range(9000)])
    store.apply({"item": "i1", "user": "heir", "rating": 1}, keys=[{"id": 1}])
    erase(store, "prolific-rater")
    store.apply(rows[2], rows[2], keys=[{"id": 2}, {"id": 9001}])
    assert store.counts() == {"i0": [0, 1, 0, 0, 0], "i1": [1, 0, 0, 0, 0]}
    assert store.dump().count(digest("prolific-rater", USER)) == 1  # the mark that keeps later events out


def test_updating_a_row_takes_no_more_room(redis_url):
    store = Store(redis_url, input=ROWS)
    for stars in range(1, 6):
        store.apply({"item": "A", "user": "u", "rating": stars}, keys=[{"id": 1}])
    assert store.dump().count(digest("u", USER)) == 2  # in the row, and among the owners


@pytest.mark.parametrize("size", [1, 31, 32, 255, 512])
def test_a_row_is_stored_alike_whichever_way_it_is_packed(redis_url, size):
    """One shard spells the packing of an update out; with two it takes the general way."""
    row, stored = {"item": "x" * size, "user": "u", "rating": 3}, []
    for shards in (1, 2):
        store = Store(redis_url, input=ROWS, redis={"shards": shards}).apply(row, keys=[{"id": 1}])
        stored.append([page for shard in store.redis.shards for page in rating_pages(store.redis, shard) if page])
    assert stored[0] == stored[1] != []
