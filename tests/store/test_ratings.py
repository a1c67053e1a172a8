"""Which rating counts, in Redis."""

import json
import random

import pytest

from stream_app import limits
from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_histograms
from stream_app.store.backup.audit import audit
from stream_app.store.contents import pages
from stream_app.store.ratings.calls import Calls
from stream_app.store.ratings.encoding import USER, digest, entry_count
from tests.harness.oracle import BOARDS, WEIGHT, random_history, recount, with_trust
from tests.harness.store import Store, quietly

NAMES = ("all", "genre:a", "genre:b", "genre:c")


def boards_in(store):
    return {name: counts for name in NAMES if (counts := store.counts(name))}


@pytest.mark.parametrize("repeats", ["latest", "blend"])
@pytest.mark.parametrize("seed", range(8))
def test_any_order_keying_and_batching_gives_one_state_and_rank_agrees(redis_url, tmp_path, seed, repeats):
    """The histories have reviews, guests, and many equal times. Every other one has weights and exclusions."""
    chance = random.Random(seed)
    events = random_history(seed, 700, items=chance.choice([2, 30]), users=chance.choice([8, 60]), rare=0.015)
    source = {"boards": BOARDS, "repeats": repeats}
    if seed % 2:
        events = with_trust(seed, events)
        source["weight"] = WEIGHT
    store = Store(redis_url, input=source, redis={"shards": chance.choice([1, 3])})
    identified = [place for place, event in enumerate(events) if "review_id" in event or "id" in event]
    places = [*range(len(events)), *chance.sample(identified, 40)]  # with a producer's retries
    store.apply_shuffled(chance, [events[place] for place in places], places=places)

    expected, hidden = recount(events, blend=repeats == "blend")
    assert boards_in(store) == expected
    assert store.reader.hidden() == hidden
    assert not audit(store.redis, quietly).differences

    (tmp_path / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    for board in expected:
        found = read_histograms(tmp_path / "events.jsonl", store.settings, FileOptions(), board)
        assert dict(zip(found.items, found.counts.round(3).tolist(), strict=True)) == store.reader.histograms(board)


@pytest.mark.parametrize("seed", range(3))
def test_an_item_that_fills_many_pages(redis_url, seed):
    chance = random.Random(seed)
    events = random_history(seed, 9000, items=2, users=2500, rare=0.003)
    store = Store(redis_url, input={"boards": BOARDS})
    start = 0
    while batch := events[start : start + chance.choice([30, 500, 5000])]:
        store.apply(*batch)
        start += len(batch)
    assert boards_in(store) == recount(events)[0]
    result = audit(store.redis, quietly)
    assert (result.differences, result.ratings) == ([], round(sum(map(sum, store.counts().values()))))
    with store.redis() as client:
        sizes = [client.strlen(key) for key in client.scan_iter(f"{store.redis.shards[0].prefix}ratings:*", 10_000)]
    assert len(sizes) > 100
    assert max(sizes) <= 2048


def test_a_call_that_meets_too_many_pages_is_made_again_in_parts(redis_url, monkeypatch):
    def ratings(users, stars):
        return [{"item": "A", "user": f"u{user}", "rating": stars, "c": "c" * 150} for user in users]

    halved = []
    halves_of = Calls.halves_of
    monkeypatch.setattr(Calls, "halves_of", lambda calls, call: halved.append(call) or halves_of(calls, call))
    store = Store(redis_url, input={"boards": ["all", "{c}"]})  # the long name leaves room for few ratings on a page
    store.apply(*ratings(range(12_000), 1))
    halved.clear()
    store.apply(*ratings(range(11_900, 14_900), 5))
    assert halved
    assert store.counts() == store.counts("c" * 150) == {"A": [11_900, 0, 0, 0, 3000]}
    assert not audit(store.redis, quietly).differences


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        pytest.param((1, 5), (2, 0), id="the later record timestamp"),
        pytest.param((1, 0), (1, 1), id="then the higher partition"),
    ],
)
def test_equal_times_in_either_order(redis_url, loser, winner):
    store = Store(redis_url)
    for item, arrivals in {"A": (loser, winner), "B": (winner, loser)}.items():
        for timestamp, partition in arrivals:
            event = {"item": item, "user": "u", "rating": 5 if (timestamp, partition) == winner else 1, "ts": 1}
            store.apply(event, partition=partition, timestamps=[timestamp])
    assert store.counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 0, 0, 0, 1]}


def test_erasing_a_prolific_user_leaves_no_trace_of_their_id_or_ratings(redis_url):
    store = Store(redis_url, input={"repeats": "blend"}, redis={"shards": 2})
    review_ids = [{"review_id": f"r{n}"} if n % 3 == 0 else {} for n in range(6000)]
    store.apply(*({"item": f"i{n}", "user": "prolific-rater", "rating": 5} | review_ids[n] for n in range(6000)))
    store.apply({"item": "i0", "user": "other", "rating": 2}, {"action": "erase_user", "user": "prolific-rater"})
    store.apply({"item": "i3", "review_id": "r3", "rating": 1}, {"item": "new", "user": "prolific-rater", "rating": 1})
    assert store.counts() == {"i0": [0, 1, 0, 0, 0]}
    assert b"prolific-rater" not in store.dump()
    assert store.dump().count(digest("prolific-rater", USER)[4:8]) == 2  # one mark a shard, to ignore later events


def test_a_retraction_by_review_id_alone_finds_it_on_every_item(redis_url):
    store = Store(redis_url, redis={"shards": 2})
    store.apply(*({"item": f"i{n}", "user": n + 1, "review_id": n % 2, "rating": 5, "ts": 1} for n in range(3000)))
    store.apply({"action": "retract", "review_id": 1, "ts": 2})
    assert store.counts() == {f"i{n}": [0, 0, 0, 0, 1] for n in range(0, 3000, 2)}


def test_one_user_with_endless_reviews_of_one_item_takes_bounded_room(redis_url):
    reviews = [{"item": "A", "user": "u", "review_id": n, "rating": 1 + n % 5, "ts": n + 1} for n in range(304)]
    store = Store(redis_url).apply(*reviews).apply({"action": "retract", "review_id": 303, "ts": 1000})
    assert store.counts() == {"A": [0, 0, 1, 0, 0]}
    (((_, page),),) = filter(None, pages(store.redis, store.redis.shards[0]))
    assert entry_count(page) == limits.VERSIONS


def test_a_digest_inside_a_boards_name_is_not_taken_for_a_rating(redis_url):
    user = next(name for n in range(10**6) if (raw := digest(name := f"u{n}", USER)).isascii() and b"\0" not in raw)
    store = Store(redis_url, input={"boards": BOARDS})
    store.apply({"item": "A", "user": "other", "rating": 1, "category": digest(user, USER).decode()})
    store.apply({"item": "A", "user": user, "rating": 2, "ts": 1}).apply({"item": "A", "user": user, "rating": 3})
    assert store.counts() == {"A": [1, 0, 1, 0, 0]}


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
