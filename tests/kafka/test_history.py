"""Retention, compaction and recreated topics, on Apache Kafka."""

import json
import signal
import time

import pytest
from confluent_kafka import Producer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions

from stream_app.kafka.topics import ensure_topics
from stream_app.ranking.lease import Lease
from stream_app.ranking.relay import Relay
from stream_app.store.connection import Connection
from stream_app.store.publisher import Draft, hold_lease
from stream_app.store.status import RankerStatus

SMALL = {"k": 1, "n": 2, "c": 1, "epsilon": 0.5}  # two ratings are enough
COMPACT_SOON = {"segment.ms": 100, "min.cleanable.dirty.ratio": 0.0, "min.compaction.lag.ms": 0}


def done(futures):
    return [future.result(30) for future in futures.values()]


def config_of(admin, topic):
    (entries,) = done(admin.describe_configs([ConfigResource("topic", topic)]))
    return {name: entry.value for name, entry in entries.items()}


def alter(admin, topic, config):
    entries = [ConfigEntry(k, str(v), incremental_operation=AlterConfigOpType.SET) for k, v in config.items()]
    done(admin.incremental_alter_configs([ConfigResource("topic", topic, incremental_configs=entries)]))
    eventually(lambda: all(config_of(admin, topic)[name] == str(value) for name, value in config.items()))


def eventually(check):
    deadline = time.monotonic() + 90
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def ratings(item, count, stars=5):
    return [{"item": item, "rating": stars}] * count


def totals(service):
    return {item: sum(counts) for item, counts in service.counts().items()}


def test_created_topics_keep_their_input_and_others_are_warned_of(make_service, admin):
    service = make_service(kafka={"commands_topic": "kept-commands"}).send(*ratings("A", 1)).start()
    kafka = service.settings.kafka
    kept = {
        topic: tuple(map(config_of(admin, topic).get, ["cleanup.policy", "retention.ms", "min.compaction.lag.ms"]))
        for topic in (*kafka.input_topics, *kafka.output_topics)
    }
    assert kept[kafka.ratings_topic] == kept[kafka.commands_topic] == ("delete", "-1", "0")
    assert kept[kafka.changes_topic][::2] == kept[kafka.requests_topic][::2] == ("compact", "604800000")
    assert kept[kafka.dead_letter_topic] == ("delete", "604800000", "0")
    assert "expire" not in service.pundit("status").stdout + service.pundit("check").stdout

    service.stop()
    alter(admin, kafka.commands_topic, {"retention.ms": 3 * 86_400_000})
    service.start().wait_until(lambda: service.reader.status().expiring)
    for command in ("status", "check"):
        assert "kept-commands expires records after 3 days" in service.pundit(command).stdout


def test_compaction_leaves_the_true_state_after_added_partitions_and_a_deposed_rankers_late_events(make_service, admin):
    service = make_service(ranking=SMALL, kafka={"partitions": 1}).start()
    outputs = {"changes": service.settings.kafka.changes_topic, "requests": service.settings.kafka.requests_topic}
    service.send(*ratings("A", 2, 3), *(event for item in "BCDEFG" for event in ratings(item, 1, 1))).settle()
    stale = {name: [(r.key(), r.value()) for r in service.records(topic)] for name, topic in outputs.items()}
    done(admin.create_partitions([NewPartitions(topic, 3) for topic in outputs.values()]))
    service.stop()
    service.start().send(*ratings("B", 9), *ratings("C", 1, 1), *ratings("D", 1, 1)).settle()
    truth = (["B", "A"], set("EFG"))
    assert service.followed() == truth

    # A ranker that had read those events from the outbox, and was then frozen past its lease, wakes and sends them.
    service.stop()
    redis = Connection(service.settings)
    draft = Draft(redis)
    for name, events in stale.items():
        draft.events(name, events)
    with redis() as client:
        for command in draft.commands:
            client.execute_command(*command)
    status = RankerStatus("deposed", 0, "live", 0, 0)
    assert hold_lease(redis, "another", 1, status, take=True)
    assert Relay(Lease(redis, lambda: status))._deliver("deposed")
    service.start().stop()

    for topic in outputs.values():
        alter(admin, topic, COMPACT_SOON)

    def compacted(topic):
        for partition in range(3):  # only a closed segment is compacted
            service.send("{}", keys=["roll"], topic=topic, partition=partition)
        places = [(r.partition(), r.key()) for r in service.records(topic) if r.key() != b"roll"]
        return len(places) == len(set(places))

    eventually(lambda: all([compacted(topic) for topic in outputs.values()]))  # noqa: C419 (roll both each time)
    events = [json.loads(r.value()) for topic in outputs.values() for r in service.records(topic) if r.key() != b"roll"]
    newest = {event.get("item"): event for event in sorted(events, key=lambda event: event["version"])}
    asked = {item for item, event in newest.items() if event["type"] == "item_needs_more_ratings"}
    assert ([row["item"] for row in newest[None]["top"]], asked) == truth


def test_a_new_namespace_on_an_expired_topic_is_rebuilt_from_an_export(make_service, admin):
    live = make_service().send(*ratings("old", 5)).start()
    topic = live.settings.kafka.ratings_topic
    assert live.pundit("export", "backup").returncode == 0
    done(admin.delete_records([TopicPartition(topic, 0, 5)]))
    rebuilt = make_service(kafka={"ratings_topic": topic}, input={"boards": ["renamed"]}).send(*ratings("new", 1))
    assert "have expired" in rebuilt.refusal()
    assert rebuilt.pundit("import", "backup").returncode == 0
    assert rebuilt.start().counts("renamed") == live.settle().counts() == {"old": [0] * 4 + [5], "new": [0] * 4 + [1]}


def recreate(admin, service, refills):
    topic = service.settings.kafka.ratings_topic
    done(admin.delete_topics([topic]))
    eventually(lambda: topic not in admin.list_topics(timeout=5).topics)
    ensure_topics(service.settings.kafka, [topic])
    service.producer = Producer(service.client)
    for partition, count in enumerate(refills):
        service.send(*ratings("new", count), partition=partition)


@pytest.mark.parametrize("moment", ["running", "running, Redis wiped", "stopped", "stopped, Redis wiped", "imported"])
def test_a_recreated_topic_is_noticed_and_then_read_whole(make_service, admin, moment):
    service = make_service(ranking=SMALL).start()
    service.send(*ratings("old", 600)).send(*ratings("old", 600), partition=1).settle()
    worker = service.workers[0]
    if moment == "imported":
        assert service.pundit("export", "backup").returncode == 0
    if "running" in moment:
        worker.process.send_signal(signal.SIGSTOP)  # so that it never sees the topic missing, or short
    else:
        service.stop()
    recreate(admin, service, [700, 5, 20])
    if "wiped" in moment:
        service.wipe()
    if moment == "imported":
        assert service.configure(namespace=f"{service.settings.namespace}-2").pundit("import", "backup").returncode == 0
    if "running" in moment:
        worker.process.send_signal(signal.SIGCONT)
        assert worker.process.wait(60) == 1
        assert "another id than the one that was read: the topic was recreated" in worker.log.read_text()
    assert "another id than the one that was read: the topic was recreated" in service.refusal()
    expected = {"new": 725} | ({} if "wiped" in moment else {"old": 1200})
    assert totals(service.start("--accept-loss")) == expected
    service.stop()
    assert totals(service.start()) == expected


def test_deletes_that_compaction_removed_unread_stop_the_worker(make_service, admin):
    service = make_service(input={"format": "debezium"}, kafka={"partitions": 1})
    topic = service.settings.kafka.ratings_topic
    alter(admin, topic, COMPACT_SOON | {"cleanup.policy": "compact", "delete.retention.ms": 500})
    service.send(*ratings("A", 2), keys=[{"id": 1}, {"id": 2}]).start().stop()
    service.send(None, keys=[{"id": 1}])

    def delete_is_gone():
        service.send(*ratings("B", 1), keys=[{"id": 3}])
        return all(record.value() for record in service.records(topic))

    eventually(delete_is_gone)
    assert "keeps deletes for 0.5 seconds" in service.refusal()
    assert totals(make_service(input={"format": "debezium"}, kafka={"ratings_topic": topic}).start()) == {
        "A": 1,
        "B": 1,
    }
    assert totals(service.start("--accept-loss")) == {"A": 2, "B": 1}
