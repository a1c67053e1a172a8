"""Workers and Redis failing, one fault at a time. `make chaos` mixes them."""

import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from stream_app.embedded.redis_server import RedisServer
from tests.harness.cluster import redis_cluster, slot_moving
from tests.harness.history import random_history
from tests.harness.oracle import BOARDS, recount

SMALL = {"k": 1, "n": 2, "c": 1, "epsilon": 0.5}  # two ratings are enough


def anonymous(item, stars, count):
    """Events that would show if they were counted twice."""
    return [{"item": item, "rating": stars}] * count


def readiness(service):
    try:
        return urllib.request.urlopen(f"{service.url}/readyz").status, ""
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


@pytest.fixture
def fragile(make_service, own_redis):
    return make_service(ranking=SMALL, redis={"url": own_redis.url}).start()


def test_another_worker_takes_over_from_a_killed_ranker(make_service):
    service = make_service(ranking=SMALL).start()
    ranker, other = service.workers[0], service.launch()
    service.wait_until(lambda: [len(w.partitions) for w in service.reader.status().workers] == [2, 2])
    for partition in range(4):
        service.send(*anonymous("A", 4, 500), partition=partition)
    ranker.kill()
    for partition in range(4):
        service.send(*anonymous("B", 5, 500), partition=partition)
    assert service.settle().counts() == {"A": [0, 0, 0, 2000, 0], "B": [0, 0, 0, 0, 2000]}
    assert service.reader.status().ranker.worker.endswith(f":{other.process.pid}")
    assert service.followed() == (["B", "A"], set())
    assert service.ids_and_versions_are_sound()


def test_an_outage_is_reported_and_waited_out(fragile, own_redis):
    fragile.send(*anonymous("A", 4, 3)).settle()
    fragile.wait_until(lambda: readiness(fragile)[0] == 200)
    with fragile.reader.redis() as client:
        client.save()
    own_redis.child.kill()
    fragile.send(*anonymous("B", 5, 3))
    fragile.wait_until(lambda: readiness(fragile)[0] == 503 and "Redis" in readiness(fragile)[1])
    own_redis.start()
    assert fragile.settle().counts() == {"A": [0, 0, 0, 3, 0], "B": [0, 0, 0, 0, 3]}
    fragile.wait_until(lambda: readiness(fragile)[0] == 200)


def test_a_full_redis_is_an_outage_and_not_a_loss(fragile):
    with fragile.reader.redis() as client:
        client.config_set("maxmemory", 1)
        fragile.send(*anonymous("A", 4, 3))
        fragile.wait_until(lambda: "out of memory" in readiness(fragile)[1])
        client.config_set("maxmemory", 0)
    assert fragile.settle().counts() == {"A": [0, 0, 0, 3, 0]}


def test_sigterm_ends_a_worker_cleanly_with_redis_down(fragile, own_redis):
    own_redis.child.kill()
    fragile.send(*anonymous("A", 4, 3)).wait_until(lambda: readiness(fragile)[0] == 503)
    fragile.workers[0].process.terminate()
    assert fragile.workers[0].process.wait(10) == 0


@pytest.mark.parametrize("loss", ["wiped", "rolled back", "wiped while no worker runs"])
def test_lost_writes_are_replayed_and_consumers_end_up_right(fragile, own_redis, loss):
    fragile.send(*anonymous("first", 3, 2), {"item": "leaves", "user": "u", "rating": 1, "ts": 1}, partition=1).settle()
    with fragile.reader.redis() as client:
        client.save()
    fragile.send(*anonymous("second", 4, 2), *anonymous("fills", 1, 1), partition=2).settle()
    fragile.send(*anonymous("third", 5, 2), *anonymous("short", 1, 1), partition=3).settle()
    told = len(fragile.changes())
    assert fragile.followed() == (["third", "second"], {"leaves", "fills", "short"})

    if loss == "wiped while no worker runs":
        fragile.stop()
    own_redis.child.kill()
    if loss != "rolled back":
        (own_redis.folder / "dump.rdb").unlink()
    fragile.send(*anonymous("fills", 1, 1), {"item": "leaves", "user": "u", "action": "retract", "ts": 2})
    own_redis.start()
    fragile.settle() if fragile.running else fragile.start()

    assert {item: sum(counts) for item, counts in fragile.counts().items()} == {
        "first": 2,
        "second": 2,
        "third": 2,
        "fills": 2,
        "short": 1,
    }
    assert fragile.followed() == (["third", "second"], {"short"})
    assert {tuple(row["item"] for row in change["top"]) for change in fragile.changes()[told:]} == {("third", "second")}
    assert fragile.ids_and_versions_are_sound()


def test_a_three_node_cluster(make_service, tmp_path):
    events = list(random_history(3, 3000, items=60, users=80))
    expected, _ = recount(events)
    with redis_cluster(tmp_path) as nodes:
        service = make_service(
            redis={"url": nodes[0].url, "cluster": True, "shards": 6}, input={"boards": BOARDS}
        ).start()
        service.send(*events[:2000]).settle()
        nodes[1].child.kill()  # it comes back with its slots and without its data
        nodes[1].start()
        service.send(*events[2000:], partition=1).settle()
        assert {board: service.counts(board) for board in expected} == expected
        assert service.followed() == ([row["item"] for row in service.snapshot()["top"][:10]], set(service.needs()))
        assert service.json("audit")["differences"] == []
        with service.reader.redis() as client:
            assert all(node.redis_connection.dbsize() for node in client.get_primaries())
        assert "redis.cluster = true" in service.configure(redis={"cluster": False}).pundit("worker").stderr


def test_losing_only_the_rankers_keys_restates_the_whole_board(make_service):
    """As when one node of a cluster comes back empty."""
    service = make_service(ranking=SMALL | {"n": 8}, redis={"shards": 4}).start()
    service.send(*(event for item in "ABCDEFGH" for event in anonymous(item, 3, 2))).settle()
    with service.reader.redis() as client:
        client.delete(*client.keys(f"{{{service.settings.namespace}}}:*"))
    service.wait_until(
        lambda: {request["item"] for request in service.requests() if "reason" in request} == set("ABCDEFGH")
    )
    assert service.settle().followed() == (list("ABCDEFGH"), set())


def test_slots_on_the_move_are_waited_for(make_service, tmp_path):
    with redis_cluster(tmp_path) as nodes:
        service = make_service(ranking=SMALL, redis={"url": nodes[0].url, "cluster": True}).start()
        service.send(*anonymous("A", 4, 2)).settle()
        for tag, item in (service.settings.namespace, "B"), (f"{service.settings.namespace}:0", "C"):
            with slot_moving(nodes, tag):
                service.send(*anonymous(item, 5, 2))
                time.sleep(1.5)  # long enough for the agent and the ranker to try
        assert service.settle().counts() == {"A": [0, 0, 0, 2, 0], "B": [0, 0, 0, 0, 2], "C": [0, 0, 0, 0, 2]}
        assert service.followed() == (["B", "C"], set())


def test_a_backup_taken_under_load_moves_to_more_shards_and_reads_on(make_service, tmp_path):
    service = make_service(ranking=SMALL, redis={"shards": 2}).start()
    service.send(*anonymous("D", 2, 1)).settle()
    with ThreadPoolExecutor() as pool:
        export, sent = pool.submit(service.pundit, "export", "backup"), 0
        while not export.done() and sent < 20_000:
            service.send(*anonymous("A", 4, 5), partition=sent % 4)
            sent += 5
            time.sleep(0.02)  # the embedded broker gives back one batch a fetch, so thousands would take minutes
    assert export.result().returncode == 0
    service.send(*anonymous("B", 5, 10), *anonymous("D", 2, 1)).settle().stop()
    (tmp_path / "new").mkdir()
    with RedisServer(tmp_path / "new") as new:
        service.configure(redis={"url": new.url, "shards": 5})
        assert service.pundit("import", "backup").returncode == 0
        assert service.start().counts() == {"A": [0, 0, 0, sent, 0], "B": [0, 0, 0, 0, 10], "D": [0, 2, 0, 0, 0]}
        assert service.followed() == (["B", "A"], set())
        with service.reader.redis() as client:
            client.hset(f"{{{service.settings.namespace}:0}}:counts:all", "X", "[1,0,0,0,0]")
        result = service.pundit("audit")
        assert (result.returncode, "X" in result.stdout) == (1, True)


def test_a_rebuild_runs_beside_the_live_namespace(make_service):
    live = make_service(ranking=SMALL).start()
    live.send(*({"item": "A", "user": "u", "rating": stars, "ts": stars} for stars in (1, 5))).settle()
    told = live.requests()
    rebuilt = make_service(
        ranking=SMALL, input={"repeats": "blend"}, kafka={"ratings_topic": live.settings.kafka.ratings_topic}
    ).start()
    live.send({"item": "B", "rating": 3}, {"item": "B", "rating": 3})
    assert live.settle().counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 0, 2, 0, 0]}
    assert rebuilt.settle().counts() == {"A": [0.5, 0, 0, 0, 0.5], "B": [0, 0, 2, 0, 0]}
    assert [request for request in live.requests() if request["item"] == "A"] == told
