"""Pages and lookups past the snapshot, with the ranker's parts stepped by hand so that the two can be out of step."""

import json
import random
import time
import zlib

import msgspec
import pytest

from stream_app.ranking.board import snapshot_of
from stream_app.ranking.following import Follower
from stream_app.ranking.live import LiveBoard
from stream_app.ranking.term import Term
from stream_app.ranking.whole import WholeRankings
from stream_app.settings import Ranking
from stream_app.store import publisher
from stream_app.store.listing import read_listing
from stream_app.store.publisher import Draft, Fenced
from stream_app.store.reader import Reader
from stream_app.store.whole_ranking import CopiedRanking, UnpackedRanking
from stream_app.web import api
from tests.harness.boards import put, set_hidden

TWINS = ["plumless", "buckeroo"]  # they have one CRC-32
ODD_NAMES = ['a"\\', "é\n日本", "nul\0", "nul", "x" * 512]


class SteppedBoard:
    def __init__(self, site, name="all", **ranking):
        self.site = site
        self.settings = msgspec.structs.replace(
            site.settings, ranking=Ranking(**{"model": "score", "depth": 20} | ranking)
        )
        self.live = LiveBoard(name, self.settings)
        self.wholes = WholeRankings()
        self.counts = {}

    def refresh(self, counts):
        """An item with the counts None leaves the board."""
        self.counts = {item: row for item, row in (self.counts | counts).items() if row}
        put(self.live, counts)
        snapshot = self.live.board.snapshot(self.live.depth, version=0)
        self._publish(lambda draft, version: self.live.refresh(draft, snapshot, version))
        self.wholes.note_refresh(self.live, 0)
        return self

    def write_a_piece(self):
        while not self.wholes.ready:
            self.wholes.advance(0, hurry=True)
        self._publish(lambda draft, version: self.wholes.write(draft, version, 0))

    def settle(self):
        while not self.wholes.settled:
            self.write_a_piece()
        return self

    def true_rows(self):
        """From a snapshot that is deep enough to hold every row."""
        deep = msgspec.structs.replace(self.settings, ranking=msgspec.structs.replace(self.settings.ranking, n=5000))
        return snapshot_of("all", list(self.counts), list(self.counts.values()), deep).top

    def _publish(self, write):
        self.site.version += 1
        draft = Draft(self.site.redis)
        write(draft, self.site.version)
        self.site.publisher.publish(draft, self.site.version)


def histograms(items, chance):
    return {item: [chance.randrange(3) for _ in range(5)] for item in items}


def numbered(count):
    return [f"i{number}" for number in range(count)]


def ranking_keys(site):
    with site.redis() as client:
        return client.keys("{pundit}:ranking:*") + client.keys("{pundit}:staging")


def figures(row):
    return [row.probability or 0, row.mean, *row.mean_interval, row.next_mean_higher or 0]


@pytest.mark.parametrize("model", ["pundit", "confidence", "score"])
def test_every_row_and_lookup_equals_a_snapshot_of_the_whole_board(site, model):
    counts = histograms(numbered(2200) + TWINS + ODD_NAMES, random.Random(1))
    counts |= {"blended": [0.25, 0, 1.125, 2.625, 0], "huge": [0, 0, 5_000_000, 0, 0], "new": [0] * 5}
    board = SteppedBoard(site, model=model, min_ratings=3).refresh(counts).settle()
    expected = board.true_rows()
    stored = read_listing(site.redis, "all")
    for whole in (stored.whole, CopiedRanking(stored.whole), UnpackedRanking(stored.whole)):
        listing = stored.reading(whole)
        rows = [row for offset in range(0, listing.total + 97, 97) for row in listing.rows(offset, 97)]
        assert [(r.rank, r.item, r.score, r.ratings, r.counts) for r in rows] == [
            (r.rank, r.item, r.score, r.ratings, r.counts) for r in expected
        ]
        assert [x for row in rows for x in figures(row)] == pytest.approx([x for r in expected for x in figures(r)])
        assert {row.probability is None for row in rows} == {model == "score"}

        ranks = {row.item: row.rank for row in expected}
        found = listing.lookup(list(counts))
        assert [(on.item, on.rank, on.counts) for on in found] == [(i, ranks.get(i), c) for i, c in counts.items()]
        assert all(1 <= on.score <= 5 for on in found)
        assert (found[-1].mean, listing.lookup(["absent"]), listing.lookup([])) == (None, [None], [])


def test_an_id_is_not_taken_for_another_with_its_checksum(site):
    assert zlib.crc32(TWINS[0].encode()) == zlib.crc32(TWINS[1].encode())
    SteppedBoard(site, min_ratings=5).refresh({TWINS[0]: [1, 0, 0, 0, 0]}).settle()
    site.serve()
    assert [found and found["item"] for found in site.lookup(TWINS)["items"]] == [TWINS[0], None]
    site.get(f"/api/items/{TWINS[1]}", 404)


def test_no_item_is_repeated_or_missed_while_the_whole_ranking_lags(site):
    chance = random.Random(2)
    board = SteppedBoard(site, min_ratings=3).refresh(histograms(numbered(200), chance)).settle()
    older = [row.item for row in board.true_rows()]
    for _ in range(20):
        board.refresh(histograms(chance.sample(numbered(230), 15) + chance.sample(older[:20], 2), chance))
        fresh = [row.item for row in board.true_rows()[:20]]
        expected = fresh + [item for item in older if item not in fresh]
        listing = read_listing(site.redis, "all")
        rows = [row for offset in range(0, 230, 7) for row in listing.rows(offset, 7)]
        assert [(row.rank, row.item) for row in rows] == list(enumerate(expected, 1))
        assert [found.rank for found in listing.lookup(expected)] == list(range(1, listing.total + 1))


def test_a_hidden_item_leaves_pages_and_lookups_at_once_though_the_whole_ranking_lags(site):
    board = SteppedBoard(site).refresh(histograms(numbered(100), random.Random(3))).settle()
    order = [row.item for row in board.true_rows()]

    def shown():
        listing = read_listing(site.redis, "all")
        looked_up = {found.item for found in listing.lookup(order) if found}
        assert looked_up == {row.item for row in listing.rows(0, 1000)}
        return set(order) - looked_up

    set_hidden(board.live, order[0], True)
    board.refresh({}).wholes.advance(0, hurry=True)  # a ranking is being packed that still has the next one
    set_hidden(board.live, order[50], True)
    board.refresh({})
    assert shown() == {order[0], order[50]}
    board.write_a_piece()
    assert shown() == {order[0], order[50]}
    set_hidden(board.live, order[50], False)
    board.refresh({}).settle()
    assert shown() == {order[0]}
    with site.redis() as client:
        assert not client.exists("{pundit}:withdrawn:all")


def test_a_version_outlives_its_ranking_in_redis(site, monkeypatch):
    monkeypatch.setattr(publisher, "GRACE_MS", 1)
    board = SteppedBoard(site).refresh(histograms(numbered(100), random.Random(3))).settle()
    expected = [row.item for row in board.true_rows()]
    site.serve()
    first = site.get("/api/boards/all?limit=10")

    def reads_from_memory():
        calls = site.calls("hmget")
        site.get("/api/boards/all?offset=90")
        return site.calls("hmget") == calls

    site.until(reads_from_memory)
    lagging = board.refresh(histograms(numbered(100), random.Random(4))).live.published.version
    assert board.settle().live.published.version > lagging
    site.until(lambda: len(ranking_keys(site)) == 1)
    rest = site.get(f"/api/boards/all?offset=10&limit=1000&version={first['version']}")
    assert [row["item"] for row in first["top"] + rest["top"]] == expected
    around = site.get(f"/api/boards/all?around={expected[70]}&limit=3&version={first['version']}")
    assert ([row["item"] for row in around["top"]], around["offset"], around["total"]) == (expected[69:72], 69, 100)


def test_a_version_that_is_being_paged_is_held_longer_than_others(site, monkeypatch):
    monkeypatch.setattr(publisher, "GRACE_MS", 1)
    monkeypatch.setattr(api, "VERSION_SECONDS", 0.5)
    board = SteppedBoard(site).refresh(histograms(numbered(100), random.Random(3))).settle()
    site.serve()
    paged = f"/api/boards/all?offset=90&version={site.get('/api/boards/all')['version']}"
    site.until(lambda: site.calls("hmget") == (site.get(paged) and site.calls("hmget")))
    last_page = site.get(paged)
    glanced = board.refresh(histograms(numbered(100), random.Random(4))).settle().live.published.version
    site.until(lambda: site.get("/api/boards/all")["version"] == glanced)
    board.refresh(histograms(numbered(100), random.Random(5))).settle()
    time.sleep(0.6)
    site.get(f"/api/boards/all?version={glanced}", 409)
    assert site.get(paged) == last_page


def test_each_board_keeps_its_own_latest_changes(site):
    SteppedBoard(site, "quiet").refresh({"a": [0, 0, 1, 0, 0]}).refresh({"b": [0, 0, 0, 0, 9]})
    busy = SteppedBoard(site, "busy")
    for number in range(25):
        busy.refresh({f"i{number % 2}": [0, 0, 0, 0, 1 + number], "poor": [9, 0, 0, 0, 0]})
    site.serve()
    assert [change["changes"] for change in site.get("/api/boards/quiet/changes")["changes"]] == [
        [{"item": "b", "from": None, "to": 1}, {"item": "a", "from": 1, "to": 2}],
        [{"item": "a", "from": None, "to": 1}],
    ]
    assert len(site.get("/api/boards/busy/changes")["changes"]) == 20
    site.get("/api/boards/typo/changes", 404)


def test_unranked_items_change_with_no_new_version(site):
    board = SteppedBoard(site, min_ratings=5).refresh({"7": [0, 0, 0, 0, 1], "a": [9, 0, 0, 0, 0]})
    site.serve()
    assert "Try again" in site.lookup(["7"], expect=503)["error"]
    version = site.get("/api/boards/all")["version"]
    board.settle()
    time.sleep(0.3)
    answer = site.lookup([7, "b", "a", "7"])
    assert [found and found["rank"] for found in answer["items"]] == [None, None, 1, None]
    assert (answer["items"][0]["counts"], answer["version"]) == ([0, 0, 0, 0, 1], version)
    site.get("/api/boards/all?around=7", 404)

    board.refresh({"7": [1, 0, 0, 0, 0]}).settle()
    site.until(lambda: site.lookup(["7"])["items"][0]["mean"] == 1)
    board.refresh({"7": None, "a": None}).settle()
    site.until(lambda: site.lookup(["7", "a"])["items"] == [None, None])


def test_bad_lookups_are_named(site):
    site.publish(["a"])
    site.serve()
    for body, word in [
        ("", "Send"),
        (b'{"items": ["\xff"]}', "Send"),
        ('["a"]', "object"),
        ('{"ids": ["a"]}', "ids"),
        ('{"items": [null]}', "items[0]"),
        (json.dumps({"items": numbered(1001)}), "1000"),
    ]:
        assert word in site.get("/api/boards/all/lookup", 400, method="POST", body=body)["error"]
    assert site.lookup(["é" * 256] * 1000)["items"] == [None] * 1000
    site.lookup(["a"], "other", expect=404)
    site.get("/api/boards/all/lookup", 405)


def test_redis_holds_at_most_two_of_a_large_ranking(site, monkeypatch):
    monkeypatch.setattr(publisher, "BYTES_A_ROW", 1)
    board = SteppedBoard(site)
    for seed in (1, 2, 1, 3):  # a ranking that comes back has its earlier key
        board.refresh(histograms(numbered(600), random.Random(seed)))
        while not board.wholes.settled:
            board.write_a_piece()
            assert len(ranking_keys(site)) <= 2
        assert read_listing(site.redis, "all").rows(500, 1)[0].item == board.true_rows()[500].item


def test_a_deposed_ranker_cannot_finish_and_the_next_frees_what_it_began(site, monkeypatch):
    board = SteppedBoard(site).refresh(histograms(numbered(600), random.Random(5))).settle()
    published = Reader(site.settings).whole_header("all")
    monkeypatch.setattr(publisher, "BYTES_A_ROW", 1)
    board.refresh(histograms(numbered(600), random.Random(6))).write_a_piece()
    assert b"{pundit}:staging" in ranking_keys(site)

    Term(Reader(site.settings), Follower(Reader(site.settings)), publisher.Publisher(site.redis, "token"), lambda: None)
    with pytest.raises(Fenced):
        board.settle()
    assert ranking_keys(site) == [published.key.encode()]
    assert Reader(site.settings).whole_header("all") == published
