"""`pundit.Client`, on a service that `pundit.embedded` runs."""

import json
from urllib.request import urlopen

import msgspec
import pytest
from confluent_kafka import Producer

import pundit
from stream_app.embedded.processes import free_port

ITEMS = 30
SETTINGS = {
    "namespace": "shop",
    "kafka": {"brokers": "never.invalid:1", "ratings_topic": "reviews"},
    "catalog": {"topic": "products"},
    "input": {"boards": ["all", "shelf:{catalog.shelf}"]},
    "ranking": {"min_ratings": 2, "depth": 4, "n": 4, "k": 3, "max_wait": 0.1},
}


@pytest.fixture(scope="module")
def shop():
    """Item n has n ratings of 5 and one of 1, so the best is the last, and item 0 has too few to be ranked."""
    with pundit.embedded(SETTINGS) as service:
        products = [{"item": n, "title": f"Model {n}", "shelf": "odd" if n % 2 else "even"} for n in range(ITEMS)]
        service.send([(str(product["item"]), product) for product in products], "products")
        service.send([{"item": n, "rating": rating} for n in range(ITEMS) for rating in [1, *[5] * n]])
        service.settle()
        yield service


def test_top_reaches_any_depth_and_agrees_with_http(shop):
    rows = shop.client.top("all", n=100)
    assert [(row.rank, row.item, row.title) for row in rows] == [
        (ITEMS - n, str(n), f"Model {n}") for n in reversed(range(1, ITEMS))
    ]
    assert (rows[-1].counts, rows[-1].mean, rows[-1].ratings) == ([1, 0, 0, 0, 1], 3, 2)
    with urlopen(f"{shop.http_url}/api/boards/all?limit=100") as response:
        assert rows == msgspec.convert(json.load(response)["top"], list[pundit.RankedItem])
    for offset, n in (0, 0), (1, 2), (2, 5), (4, 1), (25, 10), (40, 3):
        assert shop.client.top("all", n, offset=offset) == rows[offset : offset + n]


def test_lookup_keeps_the_order_asked(shop):
    deep, absent, best, unranked = shop.client.lookup("all", [3, "nothing", "29", "0"])
    assert (deep.rank, deep.title, absent, best.rank) == (27, "Model 3", None, 1)
    assert (unranked.rank, unranked.ratings) == (None, 1)


def test_boards_item_and_needs(shop):
    assert shop.client.boards() == ["all", "shelf:even", "shelf:odd"]
    found = shop.client.item(28)
    assert found.title == "Model 28"
    assert [(on.board, on.rank, on.ranked) for on in found.boards] == [("all", 2, 29), ("shelf:even", 1, 14)]
    assert shop.client.item("nothing") is None
    assert shop.client.needs("all", 2, offset=1) == [
        pundit.Need("28", 41 - 29, title="Model 28"),
        pundit.Need("27", 41 - 28, title="Model 27"),
    ]


def test_mistakes_are_named(shop):
    for read in shop.client.top, shop.client.needs, lambda board: shop.client.lookup(board, []):
        with pytest.raises(ValueError, match=r"no board 'shelf'\. The boards are 'all', 'shelf:even'"):
            read("shelf")
    with pytest.raises(pundit.BadInput, match="namespace 'pundit' has no board yet"):
        pundit.Client(shop.redis_url).top()
    with pytest.raises(pundit.BadInput, match="offset must be a whole number"):
        shop.client.top(offset=-1)
    with pytest.raises(TypeError, match=r"write \['29'\]"):
        shop.client.lookup("all", "29")
    with pytest.raises(pundit.BadInput, match=r"Unknown setting redis\.clutser"):
        pundit.Client(shop.redis_url, clutser=True)
    with pytest.raises(pundit.BadInput, match="It reads 'reviews', 'products'"):
        shop.send([], "ratings")


def test_an_outage_shows_no_password():
    client = pundit.Client(f"redis://me:secret@127.0.0.1:{free_port()}/0")
    with pytest.raises(pundit.Outage) as raised:
        client.boards()
    assert "secret" not in f"{raised.value} {client!r}"


def test_settle_waits_for_the_users_own_producer(shop):
    producer = Producer({"bootstrap.servers": shop.brokers})
    producer.produce("reviews", b'{"item": "1", "rating": 9}')
    producer.close()
    shop.settle()
    assert shop.status().rejected == {"bad_rating": 1}


def test_the_client_needs_no_core_and_no_kafka(shop, run_in_project):
    script = """
import sys, pundit
client = pundit.Client(sys.argv[1], "shop")
print(client.top(n=100)[-1].item, client.lookup("all", [3])[0].rank, len(client.needs()), client.item(3).title)
print({"core", "confluent_kafka", "aiokafka", "faust", "polars", "scipy"} & sys.modules.keys())
import core
print(core.OWNER)
"""
    assert run_in_project(script, shop.redis_url) == "1 27 30 Model 3\nset()\ntheirs\n"


def test_the_service_runs_beside_a_projects_core_and_ignores_its_settings(run_in_project, tmp_path, monkeypatch):
    (tmp_path / "pundit.toml").write_text("[scale]\nmax = 3\n")
    monkeypatch.setenv("PUNDIT_SCALE__MAX", "3")
    script = """
import core, pundit
with pundit.embedded({"ranking": {"min_ratings": 1}}) as service:
    service.send(["not JSON"])
    service.settle()
    service.send([{"item": "A", "user": "u", "rating": rating} for rating in (1, 2, 3, 4, 5)])
    service.settle()
    print(service.client.top()[0].counts, service.status().rejected, core.OWNER)
"""
    assert run_in_project(script) == "[0, 0, 0, 0, 1] {'malformed': 1} theirs\n"


def test_importing_the_package_loads_no_library(run_in_project):
    script = "import sys, pundit; print({'numpy', 'redis', 'polars', 'click', 'msgspec'} & sys.modules.keys())"
    assert run_in_project(script) == "set()\n"
