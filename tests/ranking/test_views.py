"""Boards as views of a catalogue and of time: the real store and ranker, with no broker."""

import io
import json
import random
from contextlib import redirect_stdout
from datetime import UTC, datetime
from itertools import pairwise

import msgspec
import pytest

from stream_app import limits
from stream_app.cli.main import app
from stream_app.ranking import turns
from stream_app.ranking.debounce import Debounce
from stream_app.settings import environment_for
from stream_app.store import streams, timeline
from stream_app.store.admission import admit_boards
from stream_app.store.backup.audit import audit
from stream_app.store.backup.exporting import export_to
from stream_app.store.backup.importing import import_from
from stream_app.store.layout import demand_restatement
from tests.harness.oracle import EPOCH_MS, WEIGHT, random_history, recount, with_trust
from tests.harness.ranker import SteppedRanker
from tests.harness.shop import CATALOG, SHELVES, aged_counts, random_products, standing_products, through_catalog
from tests.harness.store import RECORD_TIME_MS, Store, quietly

NOW_MS = RECORD_TIME_MS
DAY_MS = 86_400_000
TIMED = {
    "recent": {"window": "10s"},
    "trending": {"half_life": "5s"},
    "both": {"window": "10s", "half_life": "5s"},
    "genre:a": {"window": "10s"},
    "shelf:w": {"half_life": "5s"},
}
SHOP = {
    "catalog": CATALOG | {"topic": "products"},
    "input": {"boards": ["all", SHELVES]},
    "ranking": {"model": "score"},
}


def stretched(events):
    """A tenth of a second for each millisecond, so that a history spans several windows."""
    times = ("ts", "from", "to")
    return [each | {name: EPOCH_MS + (each[name] - EPOCH_MS) * 100 for name in each.keys() & times} for each in events]


def send_products(store, products, first_place=0, partition=0):
    timestamps = [RECORD_TIME_MS + first_place + place for place in range(len(products))]
    keys, records = zip(*products, strict=True)
    store.apply(*records, topic="products", partition=partition, keys=keys, timestamps=timestamps)


def product(sku, shelves="", **more):
    return sku, {"sku": sku, "shelves": shelves, "sold": True} | more


def ratings(item, *stars, ts=NOW_MS, **more):
    return [{"item": item, "user": f"u{number}", "rating": each, "ts": ts} | more for number, each in enumerate(stars)]


def expected_boards(events, products, at_ms, blend):
    def aged(**how):
        return aged_counts(events, at_ms, blend=blend, **how)

    stored, hidden = recount(events, blend)
    own = {
        "all": stored.get("all", {}),
        "recent": aged(window_s=10),
        "trending": aged(half_life_s=5),
        "both": aged(window_s=10, half_life_s=5),
        "genre:a": aged(window_s=10, category="a"),
        "genre:b": stored.get("genre:b", {}),
    }
    if products is None:
        boards = own
    else:
        boards = {name: through_catalog(own[name], products, only_rated=":" in name) for name in own}
        boards["shelf:w"] = through_catalog(own["trending"], products, shelf="w")
        boards |= {f"shelf:{shelf}": through_catalog(own["all"], products, shelf=shelf) for shelf in "xyz"}
    return {name: {item: board[item] for item in board.keys() - hidden} for name, board in boards.items()}


def assert_close(found, expected):
    """A sum of halved weights that lies on the edge may round either way, once for each variant."""
    assert found.keys() == expected.keys()
    assert all(found[item] == pytest.approx(expected[item], abs=0.0011) for item in found), (found, expected)


def random_store(redis_url, seed, **ranking):
    """Six seeds give each model, with and without blending. Four of them have a catalogue."""
    has_catalog = seed % 3 > 0
    boards = ["all", "recent", "trending", "both", "genre:{category}", *[SHELVES] * has_catalog]
    return Store(
        redis_url,
        redis={"shards": 1 + seed % 2},
        catalog=SHOP["catalog"] if has_catalog else {},
        input={"boards": boards, "weight": WEIGHT, "repeats": "blend" if seed % 2 else "latest"},
        ranking={"model": ("pundit", "score", "confidence")[seed // 2], "min_ratings": 1, **ranking},
        boards=TIMED,
    )


@pytest.mark.parametrize("seed", range(6))
def test_views_equal_a_plain_recount_as_events_come_in_any_order_and_time_passes(redis_url, seed):
    chance = random.Random(seed)
    store = random_store(redis_url, seed, depth=3, n=3)
    has_catalog = bool(store.settings.catalog.topic)
    blend = store.settings.input.repeats == "blend"
    events = stretched(with_trust(seed, random_history(seed, 600, items=12)))
    products = list(random_products(seed, 60, items=12))
    unsent_events = chance.sample(range(len(events)), len(events))
    unsent_products = chance.sample(range(len(products)), len(products))
    ranker = SteppedRanker(store, EPOCH_MS / 1000)
    for second in range(8, 41, 8):
        places = [unsent_events.pop() for _ in range(min(150, len(unsent_events)))]
        store.apply_shuffled(chance, [events[place] for place in places], places=places)
        for _ in range(min(15, len(unsent_products)) * has_catalog):
            place = unsent_products.pop()
            send_products(store, [products[place]], place, chance.randrange(3))
        if second == 24:
            ranker.restart(store)
        at_ms = EPOCH_MS + second * 1000
        ranker.now = at_ms / 1000 - 0.001  # a board stands as at the end of its present step
        ranker.settle()

        sent = [event for place, event in enumerate(events) if place not in unsent_events]
        listed = [each for place, each in enumerate(products) if place not in unsent_products] if has_catalog else None
        for board, expected in expected_boards(sent, listed, at_ms, blend).items():
            assert_close(store.reader.histograms(board), expected)
            rows = snapshot.top if (snapshot := store.reader.snapshot(board)) else []
            assert ranker.lists.get(board, []) == [row.item for row in rows]
            assert all(row.title == (standing_products(listed)[row.item]["name"] if listed else None) for row in rows)
    assert audit(store.redis, quietly).differences == []


@pytest.mark.parametrize("seed", range(6))
def test_live_rows_equal_those_of_pundit_rank_at_the_same_instant(redis_url, tmp_path, monkeypatch, seed):
    """The files also hold what has not happened yet."""
    chance = random.Random(seed)
    store = random_store(redis_url, seed, depth=20, n=20)
    events = stretched(with_trust(seed, random_history(seed, 400, items=12)))
    products = list(random_products(seed, 60, items=12))
    for variable, text in environment_for(store.settings).items():
        monkeypatch.setenv(variable, text)
    (tmp_path / "ratings").write_text("\n".join(map(json.dumps, events)))
    arguments = ["rank", str(tmp_path / "ratings"), "--json"]
    if store.settings.catalog.topic:
        send_products(store, products)
        records = [record for item, record in products if record and dict(products)[item]]
        (tmp_path / "products").write_text("\n".join(map(json.dumps, records)))
        arguments += ["--catalog", str(tmp_path / "products")]

    ranker = SteppedRanker(store, EPOCH_MS / 1000)
    known_at = [0 if event.get("action") == "erase_user" else event["ts"] for event in events]
    for since_ms, at_ms in pairwise([-1, EPOCH_MS + 12_000, EPOCH_MS + 22_000]):
        places = [place for place, ts in enumerate(known_at) if since_ms < ts <= at_ms]
        store.apply_shuffled(chance, [events[place] for place in places], places=places)
        ranker.now = at_ms / 1000 - 0.001
        ranker.settle()
        assert len(store.reader.boards()) >= 7
        for board in chance.sample(store.reader.boards(), 5):
            with redirect_stdout(io.StringIO()) as output:
                app([*arguments, "--board", board, "--at", str(at_ms)], standalone_mode=False)
            live = json.loads(msgspec.json.encode(store.reader.snapshot(board)))
            assert json.loads(output.getvalue()) | {"at": 0, "version": 0} == live | {"at": 0, "version": 0}


def test_stored_ratings_are_read_once_though_ingest_changes_them_during_the_scan(redis_url, monkeypatch):
    monkeypatch.setattr(timeline, "ITEMS_A_CALL", 2)
    chance = random.Random(1)
    store = Store(redis_url, input={"boards": ["recent"]}, ranking={"window": "30d"})

    def some(size):
        for _ in range(size):
            event = {"item": f"i{chance.choice([0] * 20 + [1, 2, 3, 4, 5])}", "user": f"u{chance.randrange(12_000)}"}
            event["ts"] = NOW_MS - chance.choice([1, 1, 1, 40]) * DAY_MS + chance.randrange(10**6)
            yield event | ({"action": "retract"} if chance.random() < 0.1 else {"rating": chance.randint(1, 5)})

    events = list(some(16_000))  # so that one item takes several calls
    ranker = SteppedRanker(store.apply(*events))
    steps = 0
    while "recent" not in store.reader.boards():
        events += (batch := list(some(200)))
        store.apply(*batch)
        ranker.term.step(hurry=True)
        steps += 1
    ranker.settle()
    assert steps > 3
    assert store.reader.histograms("recent") == aged_counts(events, NOW_MS, window_s=30 * 86_400)


def test_a_window_is_first_published_with_all_of_the_backlog(redis_url, monkeypatch):
    monkeypatch.setattr(streams, "ENTRIES_A_READ", 1)
    store = Store(redis_url, input={"boards": ["recent"]}, ranking={"window": "30d"})

    def backlog(follower):
        follower.wait()
        for item in "ABCDE":
            store.apply(*ratings(item, 5))

    ranker = SteppedRanker(store, meanwhile=backlog)
    while not (snapshot := store.reader.snapshot("recent")):
        ranker.term.step(hurry=True)
    assert snapshot.ratings == 5


def test_a_quiet_board_ages_and_announces_it(redis_url):
    store = Store(redis_url, input={"boards": ["recent"]}, ranking={"model": "score", "window": "1d"})
    store.apply(*ratings("old", 5, ts=NOW_MS - DAY_MS // 2), *ratings("new", 4))
    ranker = SteppedRanker(store).settle()
    seen = [ranker.lists["recent"]]
    for _ in range(2):
        ranker.now += 0.6 * 86_400
        seen.append(ranker.settle().lists["recent"])
    assert (seen, ranker.latest_requests) == ([["old", "new"], ["new"], []], {})


def keys_naming(store, board):
    with store.redis() as client:
        return client.keys(f"{{{store.settings.namespace}*:{board}") + client.keys(
            f"{{{store.settings.namespace}*:{board}:*"
        )


def test_a_product_moves_with_its_ratings_and_a_board_that_empties_is_gone(redis_url):
    store = Store(redis_url, **SHOP, boards={"shelf:*": {"requests": True}})
    store.apply(*ratings("A", 5, 5), *ratings("A-red", 1), *ratings("stray", 3))
    send_products(store, [product("A", "x", name="Anvil"), product("A-red", "x", of="A"), product("B", "y")])
    ranker = SteppedRanker(store).settle()
    assert store.reader.histograms("shelf:x") == {"A": [1, 0, 0, 0, 2]}
    assert (ranker.asked("shelf:x"), ranker.asked("all"), ranker.term.unlisted) == ({"A"}, {"A", "B"}, 1)
    assert (store.reader.item("shelf:x", "A").title, store.counts("all").keys()) == ("Anvil", {"A", "A-red", "stray"})

    send_products(store, [product("A", "y"), ("A-red", None)], first_place=10)
    ranker.settle()
    assert store.reader.histograms("shelf:y") == {"A": [0, 0, 0, 0, 2], "B": [0] * 5}
    assert (ranker.lists["shelf:x"], ranker.latest_requests["shelf:x", "A"]["reason"]) == ([], "removed")
    assert store.reader.boards() == ["all", "shelf:y"]
    assert (store.reader.titles(["A"]), ranker.term.unlisted) == ([None], 2)
    with store.redis() as client:
        assert all(client.pttl(key) > 0 for key in keys_naming(store, "shelf:x"))


def test_a_change_of_the_catalogue_reaches_each_board_that_the_items_ratings_name(redis_url):
    store = Store(redis_url, **SHOP | {"input": {"boards": ["genre:{category}"]}})
    for genre in "abc":
        store.apply(*ratings("A", 5, category=genre, user=genre), *ratings("B", 4, category=genre, user=genre))
    send_products(store, [product("B", "x")])
    ranker = SteppedRanker(store).settle()
    store.apply({"action": "retire_board", "board": "genre:b"}, *ratings("A", 3, category="d", user="d"))
    assert not ranker.settle().lists.get("genre:d")
    send_products(store, [product("A", "x"), ("B", None)], first_place=10)
    assert ranker.settle().lists == {"genre:a": ["A"], "genre:b": [], "genre:c": ["A"], "genre:d": ["A"]}


def test_boards_are_added_changed_and_removed_by_a_restart(redis_url):
    def configured(names, **tables):
        return Store(redis_url, namespace=first.settings.namespace, **SHOP | {"input": {"boards": names}}, **tables)

    first = Store(redis_url, **SHOP | {"input": {"boards": ["main", "genre:{category}", SHELVES]}})
    first.apply(*ratings("A", 5, category="a"), *ratings("B", 4, 4, ts=NOW_MS - 9 * DAY_MS, category="a"))
    send_products(first, [product("A", "x", brand="Acme"), product("B", "x", brand="Bolt")])
    ranker = SteppedRanker(first).settle()
    both = {"A": [0, 0, 0, 0, 1], "B": [0, 0, 0, 2, 0]}
    assert (first.counts("main"), ranker.asked("main")) == (both, {"A", "B"})

    week = {"genre:*": {"window": "7d"}}
    second = configured(["shop", "genre:{category}", "brand:{catalog.brand}"], boards=week)
    ranker.restart(second).settle()
    assert second.reader.boards() == ["brand:Acme", "brand:Bolt", "genre:a", "shop"]
    assert (ranker.lists["main"], ranker.lists["shelf:x"], ranker.lists["brand:Bolt"]) == ([], [], ["B"])
    assert (ranker.asked("main"), ranker.asked("genre:a"), ranker.asked("shop")) == (set(), set(), {"A", "B"})
    assert (second.counts("shop"), second.counts("main"), second.counts("genre:a")) == (both, {}, {})
    assert second.reader.histograms("genre:a") == {"A": [0, 0, 0, 0, 1]}

    second.offsets = first.offsets
    second.apply(*ratings("A", 1, category="a"))
    third = configured(["shop", "genre:{category}"])
    ranker.restart(third).settle()
    assert third.counts("genre:a") == third.counts("shop") == both | {"A": [1, 0, 0, 0, 0]}
    assert audit(third.redis, quietly).differences == []


def test_after_a_loss_consumers_hear_of_what_moved_meanwhile(redis_url):
    tables = SHOP | {"boards": {"shelf:*": {"requests": True}}}
    old = Store(redis_url, **tables).apply(*ratings("A", 5))
    send_products(old, [product("A", "x")])
    ranker = SteppedRanker(old).settle()
    replayed = Store(redis_url, **tables).apply(*ratings("A", 5))
    send_products(replayed, [product("A", "x"), product("A", "y")])
    demand_restatement(replayed.redis)
    ranker.restart(replayed).settle()
    assert (ranker.lists["shelf:x"], ranker.asked("shelf:x"), ranker.asked("shelf:y")) == ([], set(), {"A"})
    assert replayed.reader.boards() == ["all", "shelf:y"]


def test_after_a_loss_a_former_parent_is_no_longer_asked_for(redis_url):
    tables = SHOP | {"input": {"boards": ["genre:{category}"]}}
    family = [product("A"), product("V", of="A")]
    old = Store(redis_url, **tables).apply(*ratings("V", 5, category="a"))
    send_products(old, family)
    ranker = SteppedRanker(old).settle()
    assert ranker.asked("genre:a") == {"A"}
    replayed = Store(redis_url, **tables).apply(*ratings("V", 5, category="a"))
    send_products(replayed, [*family, product("V")])
    demand_restatement(replayed.redis)
    assert ranker.restart(replayed).settle().asked("genre:a") == {"V"}


def test_a_finished_day_asks_for_nothing_and_retiring_it_frees_its_place(redis_url, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BOARDS", 2)
    tables = {"input": {"boards": ["all", "day:{ts:%Y-%m-%d}"]}, "ranking": {"model": "score"}, "redis": {"shards": 2}}
    today = datetime.fromtimestamp(NOW_MS / 1000, UTC).strftime("day:%Y-%m-%d")
    store = Store(redis_url, **tables).apply(*ratings("A", 5, 4), *ratings("D", 3))
    assert (admit_boards(store.redis, [today]), admit_boards(store.redis, ["next"])) == (set(), {"next"})
    ranker = SteppedRanker(store).settle()
    assert ranker.asked(today) == {"A", "D"}
    ranker.now += 86_400
    assert (ranker.settle().asked(today), ranker.lists[today], ranker.asked("all")) == (set(), ["A", "D"], {"A", "D"})

    store.apply({"action": "retire_board", "board": today})
    store.apply({"action": "retract", "item": "A", "user": "u0", "ts": NOW_MS + 1}, *ratings("late", 1))
    assert (ranker.settle().lists[today], store.reader.boards()) == ([], ["all"])
    assert (admit_boards(store.redis, [today, "next"]), audit(store.redis, quietly).differences) == (set(), [])

    export_to(tmp_path / "backup", store.redis, quietly)
    restored = Store(redis_url, claim=False, **tables)
    import_from(tmp_path / "backup", restored.redis, quietly)
    assert (restored.counts(today), restored.counts("all")) == ({}, store.counts("all"))
    assert keys_naming(restored, today) == []


def test_the_catalogue_survives_an_export_with_its_keys(redis_url, tmp_path):
    store = Store(redis_url, **SHOP).apply(*ratings("A", 5), *ratings("B", 4))
    send_products(store, [("17", product("A", "x")[1]), ("18", product("B", "x")[1])])
    export_to(tmp_path / "backup", store.redis, quietly)
    restored = Store(redis_url, claim=False, redis={"shards": 3}, **SHOP)
    import_from(tmp_path / "backup", restored.redis, quietly)
    restored.offsets = store.offsets
    ranker = SteppedRanker(restored).settle()
    assert ranker.lists["shelf:x"] == ["A", "B"]
    send_products(restored, [("17", None)], first_place=5)
    assert ranker.settle().lists["shelf:x"] == ["B"]


def test_a_tombstone_removes_only_the_item_that_its_key_last_named(redis_url):
    store = Store(redis_url, **SHOP)
    records = [product(sku)[1] for sku in "ABC"]
    send_products(store, [("k", records[0]), ("k", records[1]), ("k", None), ("k", records[2])])
    SteppedRanker(store).settle()
    assert store.reader.histograms("all").keys() == {"A", "C"}


def test_a_row_that_changes_its_item_or_leaves_out_a_large_column(redis_url):
    def change(op, **row):
        return {"id": 1}, {"op": op, "source": {}, "after": {"id": 1, "sold": True} | row if row else None}

    store = Store(redis_url, **SHOP | {"catalog": SHOP["catalog"] | {"format": "debezium"}})
    ranker = SteppedRanker(store)
    seen = []
    left_out = "__debezium_unavailable_value"
    changes = change("c", sku="A", shelves="x"), change("u", sku="A", shelves=left_out, name="Anvil")
    for place, each in enumerate([*changes, change("u", sku="B", shelves="x"), change("d")]):
        send_products(store, [each], place)
        ranker.settle()
        seen.append((list(store.reader.histograms("shelf:x")), *store.reader.titles(["A"])))
    assert seen == [(["A"], None), (["A"], "Anvil"), (["B"], None), ([], None)]


def test_a_parent_that_is_a_word_for_null_is_none(redis_url):
    store = Store(redis_url, **SHOP)
    send_products(store, [product(sku, of=parent) for sku, parent in zip("ABCD", ["NULL", "\\N", 0, "A"], strict=True)])
    SteppedRanker(store).settle()
    assert store.reader.histograms("all").keys() == {"A", "B", "C"}


def test_catalogue_boards_past_the_limit_wait_for_a_place(redis_url, monkeypatch):
    monkeypatch.setattr(limits, "BOARDS", 2)
    store = Store(redis_url, **SHOP)
    send_products(store, [product("B"), product("A", "x|y")])  # so that a restart meets B's boards first
    ranker = SteppedRanker(store).settle()
    send_products(store, [product("B", "a|y"), product("C", "a"), product("D", "d")], first_place=2)
    for settled in ranker.settle, lambda: ranker.restart(store).settle():
        assert settled().term.views.refused == {"shelf:a", "shelf:d"}
        assert store.reader.boards() == ["all", "shelf:x", "shelf:y"]

    send_products(store, [product("A", "y"), product("D")], first_place=5)
    assert ranker.settle().term.views.refused == set()
    assert store.reader.boards() == ["all", "shelf:a", "shelf:y"]
    assert store.reader.histograms("shelf:a").keys() == {"B", "C"}


def test_a_new_board_with_a_window_shows_its_first_ratings(redis_url):
    tables = {"input": {"boards": ["genre:{category}"]}, "ranking": {"model": "score", "window": "7d"}}
    store = Store(redis_url, redis={"shards": 2}, **tables)
    ranker = SteppedRanker(store).settle()
    store.apply(*ratings("A", 5, category="a"), *ratings("D", 4, category="a"))
    assert ranker.settle().lists == {"genre:a": ["A", "D"]}


def test_a_quiet_board_ages_while_another_is_due_at_every_step(redis_url, monkeypatch):
    monkeypatch.setattr(Debounce, "due", lambda *_: True)
    tables = {"input": {"boards": ["all", "recent"]}, "boards": {"recent": {"window": "1d"}}}
    store = Store(redis_url, ranking={"model": "score"}, **tables).apply(*ratings("A", 5))
    ranker = SteppedRanker(store).settle()
    ranker.now += 2 * 86_400
    store.apply(*ratings("B", 4, ts=NOW_MS - 9 * DAY_MS))
    ranker.term.step()
    assert ranker.lists == {"all": ["A", "B"], "recent": []}


def test_the_boards_that_have_waited_longest_go_first_and_rest_during_a_backlog(redis_url, monkeypatch):
    monkeypatch.setattr(turns, "BOARDS_A_TURN", 1)
    monkeypatch.setattr(turns, "BACKLOG_SHARE", 1e-9)
    store = Store(redis_url, input={"boards": ["{shelf}"]}, ranking={"debounce": 0})
    ranker = SteppedRanker(store).settle()
    seen = []
    for shelf, backlog in ("c", 0), ("b", 5), ("a", 5), ("a", 0.5), ("a", 0):
        store.apply(*ratings("A", 5, shelf=shelf, user=shelf))
        ranker.term.step(backlog=backlog)
        seen.append("".join(store.reader.boards()))
    assert seen == ["c", "c", "c", "bc", "abc"]
