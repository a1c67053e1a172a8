"""The rack, compression and timeouts, as brokers see them in their logs of requests, and quotas."""

import json
import re
import secrets
import subprocess
import tomllib
from pathlib import Path

import pytest
from confluent_kafka.admin import AdminClient, NewTopic

from deploy.kafka.launcher import ApacheKafka, java
from tests.harness.service import Service

LOG_REQUESTS = ["-Dorg.slf4j.simpleLogger.log.kafka.request.logger=debug"]
RECIPES = (Path(__file__).parents[2] / "docs/kafka.md").read_text()
EVENT_HUBS_REQUEST_BYTES = 1_046_528  # from Microsoft's "Recommended configurations for Apache Kafka clients"
TAILS_WAIT_MS = 100  # what tells its fetches from a worker's
BOTH = {
    "replica.selector.class": "org.apache.kafka.common.replica.RackAwareReplicaSelector",
    "socket.request.max.bytes": EVENT_HUBS_REQUEST_BYTES,
}


@pytest.fixture(scope="module")
def far(tmp_path_factory):
    properties = BOTH | {"broker.rack": "far"}
    with ApacheKafka(tmp_path_factory.mktemp("far"), properties=properties, java_options=LOG_REQUESTS) as broker:
        yield broker


def requests(broker, kind):
    """Those of one kind that our clients made."""
    entries = re.findall(r"Completed request: ?(\{.*\})\n", broker.child.log.read_text())
    ours = (json.loads(entry) for entry in entries if '"clientId":"pundit"' in entry)
    return [entry["request"] for entry in ours if entry["requestHeader"]["requestApiKeyName"] == kind]


def codecs(broker, topic):
    """Of each partition's first batch: the low bits of its attributes, where 0 is none and 3 is LZ4."""
    segments = (file.read_bytes() for file in broker.folder.glob(f"data/{topic}-*/*.log"))
    return {segment[22] & 7 for segment in segments if segment}


def test_the_recipe_for_event_hubs_keeps_to_its_limits(far, redis_url, tmp_path):
    recipe = tomllib.loads(re.search(r"### Azure Event Hubs.*?```toml(.*?)```", RECIPES, re.DOTALL)[1])["kafka"]
    tuning = {name: recipe[name] for name in ("compression", "request_timeout", "session_timeout")}
    with Service(tmp_path, far.brokers, redis_url, kafka=tuning) as service:
        rows = "".join(f"item {n % 50},5,{secrets.token_hex(200)}\n" for n in range(20_000))  # eight requests' worth
        (tmp_path / "ratings.csv").write_text("item,rating,user\n" + rows)
        assert service.pundit("send", "ratings.csv").returncode == 0
        service.send(*["x" * 400_000] * 10).start()
        assert sum(counts[4] for counts in service.counts().values()) == 20_000
        assert [len(letter.value()) for letter in service.dead_letters()] == [400_000] * 10
        kafka = service.settings.kafka
    assert "InvalidReceiveException" not in far.child.log.read_text()  # what a request past the limit causes
    assert codecs(far, kafka.ratings_topic) | codecs(far, kafka.dead_letter_topic) == {0}
    assert {request["timeoutMs"] for request in requests(far, "PRODUCE")} == {60_000}
    joins = [request for request in requests(far, "JOIN_GROUP") if request["groupId"] == service.settings.group_id]
    assert {request["sessionTimeoutMs"] for request in joins} == {30_000}
    assert all(30_000 < request["rebalanceTimeoutMs"] < 60_000 for request in joins)


def test_a_worker_and_tail_read_from_the_replica_in_their_rack(far, redis_url, tmp_path):
    (tmp_path / "near").mkdir()
    properties = BOTH | {"broker.rack": "near", "replica.fetch.wait.max.ms": 4000}
    with ApacheKafka(tmp_path / "near", properties=properties, java_options=LOG_REQUESTS, joining=far) as near:
        admin = AdminClient({"bootstrap.servers": far.brokers})
        for created in admin.create_topics([NewTopic(t, 1, replica_assignment=[[1, 2]]) for t in "ab"]).values():
            created.result(30)
        kafka = {"client_rack": "near", "ratings_topic": "a", "changes_topic": "b", "partitions": 1}
        with Service(tmp_path, far.brokers, redis_url, kafka=kafka, ranking={"min_ratings": 1}) as service:
            service.send({"item": "A", "rating": 5}).start()
            assert service.counts() == {"A": [0, 0, 0, 0, 1]}
            assert {request["rackId"] for request in requests(near, "FETCH")} == {"near"}
            # The follower hears that the event is committed only when its own fetch has waited long enough.
            assert "ranking  A" in service.pundit("tail", "--changes", "--from-start", "--no-follow").stdout
            assert TAILS_WAIT_MS in {request["maxWaitMs"] for request in requests(near, "FETCH")}


def test_a_quota_only_slows_a_worker_and_check(redis_url, tmp_path):
    """A broker answers a fetch that is past the quota with no partitions at all."""
    with ApacheKafka(tmp_path, properties={"quota.window.num": 2}) as broker:
        quota = ["--alter", "--client", "pundit", "--add-config", "consumer_byte_rate=100000"]
        command = "org.apache.kafka.tools.ConfigCommand"
        subprocess.run([*java(), command, "--bootstrap-server", broker.brokers, *quota], check=True)
        with Service(tmp_path, broker.brokers, redis_url) as service:
            service.start()
            for total in (1, 2, 3):
                service.send({"item": "A", "rating": 5, "text": secrets.token_hex(40_000)})
                assert service.settle().counts() == {"A": [0, 0, 0, 0, total]}
                service.stop()
                service.start()  # it reads that record again, to compare it with its fingerprint
            assert "rate 3" in service.pundit("check").stdout
