import json
import random
from dataclasses import replace

import pytest

from stream_app.cli.file_options import FileOptions
from stream_app.inputs.files import read_histograms
from stream_app.store.audit import audit
from stream_app.store.backup import export_to, import_from
from stream_app.store.encoding import USER, digest
from stream_app.store.writer import Outcome
from tests.harness.history import BOARDS, random_history, recount
from tests.harness.store import Store, quietly

NAMES = ("all", "genre:a", "genre:b", "genre:c")


def boards_in(store):
    return {name: counts for name in NAMES if (counts := store.counts(name))}


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize("seed", range(8))
def test_any_order_keying_and_batching_gives_one_state_and_rank_agrees(redis_url, tmp_path, seed, repeats):
    chance = random.Random(seed)
    events = list(random_history(seed, 900, items=chance.choice([2, 40]), users=chance.choice([8, 30]), rare=0.015))
    source = {"boards": BOARDS, "repeats": repeats}
    store = Store(redis_url, input=source, redis={"shards": chance.choice([1, 3])})
    retries = [event for event in chance.sample(events, 60) if "user" in event or "id" in event]
    store.apply_shuffled(chance, events + retries)

    expected, hidden = recount(events, blend=repeats == "blend")
    assert boards_in(store) == expected
    assert store.reader.hidden() == hidden
    assert not audit(store.redis, quietly).differences

    chance.shuffle(events)
    (tmp_path / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    for board in expected:
        from_file = read_histograms(tmp_path / "events.jsonl", store.settings, FileOptions(), board)
        assert dict(zip(from_file.items, from_file.counts.round(3).tolist(), strict=True)) == store.reader.histograms(
            board
        )


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize(("before", "after"), [(1, 4), (3, 1)])
def test_an_export_goes_on_under_another_shard_count(redis_url, tmp_path, repeats, before, after):
    chance, source = random.Random(1), {"boards": BOARDS, "repeats": repeats}
    events = list(random_history(5, 2500, items=30, users=60))
    chance.shuffle(events)
    old = Store(redis_url, input=source, redis={"shards": before}).apply_shuffled(chance, events[:1500])
    export_to(tmp_path / "backup", old.redis, quietly)

    new = Store(redis_url, claim=False, input=source, redis={"shards": after})
    import_from(tmp_path / "backup", new.redis, quietly)
    assert (new.reader.offsets(), new.reader.tallies()) == (old.reader.offsets(), old.reader.tallies())
    new.offsets = old.offsets
    new.apply_shuffled(chance, events[1500:])
    assert (boards_in(new), new.reader.hidden()) == recount(events, blend=repeats == "blend")


def test_a_repeated_call_counts_once_and_one_past_a_gap_not_at_all(redis_url):
    store = Store(redis_url)
    (first,), (second,) = (store.calls([{"item": "A", "rating": stars}]) for stars in (1, 2))
    assert store.writer.apply(second) is Outcome.MISPLACED
    assert [store.writer.apply(call) for call in (first, first, second, first)] == [Outcome.APPLIED] * 4
    assert store.writer.apply(replace(second, start=1, end=3)) is Outcome.MISPLACED
    assert store.counts() == {"A": [1, 1, 0, 0, 0]}


def test_on_equal_times_the_higher_partition_wins_in_either_order(redis_url):
    store = Store(redis_url)
    for item, partitions in {"A": (0, 1), "B": (1, 0)}.items():
        for partition in partitions:
            store.apply({"item": item, "user": "u", "rating": 1 + partition, "ts": 1_700_000_000}, partition=partition)
    assert store.counts() == {"A": [0, 1, 0, 0, 0], "B": [0, 1, 0, 0, 0]}


def test_erasing_a_prolific_user_leaves_no_trace_of_their_id_or_ratings(redis_url):
    store = Store(redis_url, input={"repeats": "blend"}, redis={"shards": 2})
    store.apply(*({"item": f"i{n}", "user": "prolific-rater", "rating": 5} for n in range(6000)))
    store.apply({"item": "i0", "user": "other", "rating": 2}, {"action": "erase_user", "user": "prolific-rater"})
    assert store.counts() == {"i0": [0, 1, 0, 0, 0]}
    assert b"prolific-rater" not in store.dump()
    assert store.dump().count(digest("prolific-rater", USER)) == 2  # one mark a shard, to ignore later events


def test_a_user_and_an_event_with_one_id_are_two_raters(redis_url):
    store = Store(redis_url).apply({"item": "A", "user": "7", "rating": 1}, {"item": "A", "id": "7", "rating": 2})
    assert store.counts() == {"A": [1, 1, 0, 0, 0]}


def test_counts_stay_exact_in_the_billions(redis_url):
    store = Store(redis_url)
    with store.redis() as client:
        client.hset(store.redis.shards[0].counts + "all", "A", "[0,0,0,0,98765432109]")
    store.apply({"item": "A", "rating": 5}, {"item": "A", "confidence": [0, 0, 0, 999, 1]})
    assert store.counts() == {"A": [0, 0, 0, 0.999, 98765432110.001]}


def test_the_widest_scale(redis_url):
    store = Store(redis_url, scale={"min": 0, "max": 100})
    store.apply({"item": "A", "user": "u", "rating": 100}, {"item": "A", "rating": 0}, {"item": "A", "rating": 57})
    assert store.counts() == {"A": [int(level in (0, 57, 100)) for level in range(101)]}


@pytest.mark.parametrize("seed", range(6))
def test_batches_cut_short_anywhere_are_finished_by_batches_with_other_bounds(redis_url, monkeypatch, seed):
    monkeypatch.setattr("stream_app.store.batch.CALL_RATINGS", 30)
    chance, events = random.Random(seed), list(random_history(seed, 2000, items=50, users=80, rare=0.005))
    store, reached = Store(redis_url, input={"boards": BOARDS}, redis={"shards": 1 + seed % 3}), 0
    store.calls([])
    while reached < len(events):
        store.offsets[0] = reached
        starts = [max(part["ratings:0"], reached) for part in store.writer.offsets()]
        calls = store.calls(events[reached : reached + chance.randint(1, 400)], starts=starts)
        for call in calls[: chance.choice([None, chance.randint(1, 20)])]:
            assert store.writer.apply(call) is Outcome.APPLIED
        reached = store.reader.offsets()["ratings:0"]
    assert (boards_in(store), store.reader.hidden()) == recount(events)
    assert store.reader.tallies()["records"] == len(events)
