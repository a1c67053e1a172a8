"""Search over what ingest and the ranker really store, against a plain scan."""

import random
import threading
import unicodedata
from urllib.parse import urlencode

import msgspec
import pytest

from stream_app.settings import Http
from stream_app.store.names import Names
from stream_app.web import name_index, search
from stream_app.web.name_index import NameIndex
from stream_app.web.server import serve_in_thread
from tests.harness.ranker import SteppedRanker
from tests.harness.store import Store

TITLES = {"17": "Se7en", "70": "7", "a": "Straße der Größe", "b": "Łódź [.*] ΟΔΟΣ", "c": "Star Trek", "d": "Mustard"}


@pytest.fixture
def store(site):
    store = Store(site.server.url, redis={"shards": 2}, catalog={"topic": "products"})
    products = [{"item": item, "title": title} for item, title in TITLES.items()] + [{"item": "no-title"}]
    store.apply(*products, topic="products")
    store.apply(*[{"item": item, "rating": 4} for item in ["7", "17", "17", "717", "717", "717", "d", " 7"]])
    SteppedRanker(store).settle()
    alone = msgspec.structs.replace(site.settings, namespace=store.settings.namespace, http=Http(port=0))
    site.port = site.stack.enter_context(serve_in_thread(alone))
    return store


def find(site, text, **paging):
    return site.get(f"/api/search?{urlencode({'text': text} | paging)}")


def ids(found):
    return [each["item"] for each in found["items"]]


def test_the_exact_id_comes_first_then_the_closest_and_the_most_rated(site, store):
    site.until(lambda: find(site, "7")["index"] == "complete")
    for text, expected in {
        "7": ["7", "70", "717", " 7", "17"],
        " 7": [" 7", "7", "70", "717", "17"],
        "star": ["c", "d"],
        "GROSSE strasse": ["a"],
        "GROSSE strasse trek": [],
        "lodz οδος": ["b"],
        ".*": ["b"],
        "O-TITLE": ["no-title"],
        " ": [],
        "\u0301": [],
    }.items():
        assert ids(find(site, text)) == expected, text
    page = find(site, "7 ", offset=1, limit=1)
    only = {"item": "70", "title": "7", "hidden": False, "parent": None}
    assert page == {"total": 5, "exact": True, "index": "complete", "items": [only]}
    assert not find(site, "71")["exact"]
    site.get("/api/search", 400)

    store.apply({"item": "latecomer", "rating": 1})
    site.until(lambda: ids(find(site, "atecome")) == ["latecomer"])
    site.server.child.kill()
    site.get("/api/search?text=x", 503)


def test_an_exact_id_is_found_before_the_index_is_there(site, store, monkeypatch):
    may_read = threading.Event()
    site.stack.callback(may_read.set)
    monkeypatch.setattr(search, "all_names", lambda _: may_read.wait() and [])
    monkeypatch.setattr(search, "WAIT_FOR_FIRST_SECONDS", 0)
    found = find(site, "17")
    assert (found["index"], ids(found)) == ("indexing", ["17"])


def test_an_index_in_many_parts_finds_what_a_scan_does_and_keeps_to_its_size(monkeypatch):
    def plain(text):
        return "".join(
            letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter)
        )

    monkeypatch.setattr(name_index, "ROWS_A_STEP", 100)
    monkeypatch.setattr(name_index, "ROWS_A_PART", 150)
    chance = random.Random(1)
    titles = {f"i{number}": "".join(chance.choices("aÁbeÈßs", k=6)) for number in range(500)}
    names = [Names([item.encode()], titles=[title.encode()]) for item, title in titles.items()]
    names += [Names([item.encode()], counts=[b"[0,%d]" % int(item[1:])]) for item in titles]
    index = NameIndex(names)
    for text in ["ab", "SS", "éa", "49"]:
        expected = {item for item, title in titles.items() if plain(text) in plain(f"{item} {title}")}
        total, items, _ = index.find(text, 500)
        assert (total, set(items)) == (len(expected), expected)
        assert index.find(text, 3).items == items[:3]
    assert index.find("i", 2).items == ["i499", "i498"]

    monkeypatch.setattr(name_index, "MOST_BYTES", 20_000)
    partial = NameIndex(names)
    assert (index.complete, partial.complete) == (True, False)
    assert 0 < partial.find("i", 1).total < 500


def test_a_search_for_a_board_puts_that_name_first(site):
    for board in ["a:docudrama", "b:Drama", "Drama", "drama", "noir"]:
        site.publish(["a"], board)
    site.serve()
    assert site.get("/api/boards?search=drama")["boards"] == ["drama", "Drama", "b:Drama", "a:docudrama"]
