"""Any item's rank and score from a real worker: over HTTP, from the commands, and from Redis Cluster alone."""

import json
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest

from stream_app.settings import environment_for
from tests.harness.cluster import redis_cluster

EXAMPLE = Path(__file__).parents[2] / "examples" / "redis_reader.py"
RANKING = {"model": "score", "n": 2, "depth": 3, "min_ratings": 2}
# Each has eight ratings, so the order is that of their means.
ITEMS = [f"i{number}" for number in range(9)]
EVENTS = [
    *(
        {"item": item, "rating": rating, "genre": "odd" if number % 2 else "even"}
        for number, item in enumerate(ITEMS)
        for rating in [1] * number + [5] * (8 - number)
    ),
    {"item": "few", "rating": 3, "genre": "odd"},
]


def fetch(service, path, body=None):
    with urlopen(service.url + path, body and json.dumps(body).encode()) as response:
        return json.load(response)


def items_of(page):
    return [row["item"] for row in page["top"]]


def test_every_way_to_read_agrees_on_a_cluster(make_service, tmp_path):
    with redis_cluster(tmp_path) as nodes:
        redis = {"url": nodes[0].url, "cluster": True, "shards": 3}
        service = make_service(ranking=RANKING, redis=redis, input={"boards": ["all", "{genre}"]})
        service.send(*EVENTS).start()
        low = pytest.approx((7 * 1 + 1 * 5 + 10 * 3) / 18, abs=1e-5)  # i7's ratings, and ten at the board's mean

        assert items_of(fetch(service, "/api/boards/all?offset=2")) == ITEMS[2:]
        assert items_of(service.json("top", "-n", 100)) == ITEMS
        assert items_of(service.json("top", "--offset", 7)) == ITEMS[7:]
        assert items_of(service.json("top", "--around", "i5")) == ITEMS[4:7]
        table = service.pundit("top", "--offset", 2).stdout
        assert ("Score" in table, "Probability" in table, "i3" in table) == (True, False, True)

        lookup = fetch(service, "/api/boards/all/lookup", {"items": ["i7", "absent", "few"]})
        assert lookup == service.json("item", "i7", "absent", "few")
        assert lookup["items"] == [
            {"item": "i7", "rank": 8, "score": low, "mean": 1.5, "ratings": 8, "counts": [7, 0, 0, 0, 1]},
            None,
            {"item": "few", "rank": None, "score": 3, "mean": 3, "ratings": 1, "counts": [0, 0, 1, 0, 0]},
        ]
        standings = fetch(service, "/api/items/i7")
        assert (standings["item"], standings["title"]) == ("i7", None)
        assert standings["boards"] == [
            {"board": "all", "rank": 8, "ranked": 9, "score": low},
            {"board": "odd", "rank": 4, "ranked": 4, "score": low},
        ]
        item = fetch(service, "/api/boards/all/items/i7")
        assert (item["rank"], item["score"], item["row"]) == (8, low, None)
        assert service.json("item", "i7") == item | standings

        environment = environment_for(service.settings)
        environment |= {"PUNDIT_REDIS__URL": nodes[0].url, "PUNDIT_REDIS__CLUSTER": "true"}
        printed = subprocess.check_output([sys.executable, EXAMPLE, "all", "i7", "few", "x"], env=environment)
        assert printed.decode().splitlines()[-3:] == [
            f"'i7': rank 8, score {item['score']}",
            "'few': rank None, score 3.0",
            "'x' is not on the board",
        ]

        service.send({"item": "i0", "action": "hide"}).settle()
        assert items_of(service.json("top", "-n", 100)) == ITEMS[1:]
        assert service.json("item", "i0", "i8")["items"][0] is None


def test_a_quiet_board_is_not_written_again_even_after_a_restart(make_service, own_redis):
    service = make_service(ranking=RANKING, redis={"url": own_redis.url}).send(*EVENTS[::-1]).start()
    version = service.snapshot()["version"]
    with service.reader.redis() as client:
        client.config_resetstat()
        service.stop()
        service.start().settle()
        assert "cmdstat_rename" not in client.info("commandstats")
    assert service.snapshot()["version"] == version
