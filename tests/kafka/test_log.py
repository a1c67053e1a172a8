"""What only a real broker has: transactions, compaction, retention and admin calls."""

import json
import random
import re

from confluent_kafka import ConsumerGroupTopicPartitions, Producer, TopicPartition
from confluent_kafka.admin import NewTopic


def done(futures):
    return [future.result(30) for future in futures.values()]


def committed(admin, service):
    (group,) = done(admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(service.settings.group_id)]))
    return {f"{tp.topic}:{tp.partition}": tp.offset for tp in group.topic_partitions}


def rating(item, stars=5):
    return json.dumps({"item": item, "rating": stars})


def test_only_committed_transactions_count_and_lag_reaches_zero(service, admin):
    topic = service.settings.kafka.ratings_topic
    first, second = (Producer(service.client | {"transactional.id": f"{topic}-{n}"}) for n in range(2))
    for producer in (first, second):
        producer.init_transactions(60)
    for item, commit in [("kept", True), ("aborted", False), ("kept", True), ("aborted", False)]:
        for producer, name in ((first, item), (second, "interleaved")):
            producer.begin_transaction()
            producer.produce(topic, rating(name), partition=0)
            producer.flush()
        first.commit_transaction() if commit else first.abort_transaction()
        second.abort_transaction() if commit else second.commit_transaction()
    service.wait_until(lambda: service.ends()[f"{topic}:0"] == 16)  # each record has its marker
    assert service.settle().counts() == {"kept": [0, 0, 0, 0, 2], "interleaved": [0, 0, 0, 0, 2]}
    service.wait_until(lambda: committed(admin, service) == {f"{topic}:0": 16})


def test_every_compression(service):
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        producer = Producer(service.client | {"compression.type": codec, "linger.ms": 100})
        for _ in range(3000):
            producer.produce(service.settings.kafka.ratings_topic, rating(codec), partition=0)
        assert producer.flush(30) == 0
    assert service.settle().counts() == {codec: [0, 0, 0, 0, 3000] for codec in ("gzip", "snappy", "lz4", "zstd")}


def test_a_compacted_topic(make_service, admin):
    config = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}
    done(admin.create_topics([NewTopic("compacted", 1, 1, config=config)]))
    service = make_service(kafka={"ratings_topic": "compacted"})
    for stars in (1, 2, 3):
        service.send(*({"item": "A", "user": user, "rating": stars} for user in range(1, 51)), keys=range(50))
    make_service().start().wait_until(
        lambda: len(service.send({"item": "B", "user": 1, "rating": 5}, keys=["roll"]).records("compacted")) < 70
    )
    assert service.start().counts() == {"A": [0, 0, 50, 0, 0], "B": [0, 0, 0, 0, 1]}
    assert service.reader.tallies()["records"] < 70


def test_an_expired_beginning_must_be_accepted_once_and_so_must_a_hole(make_service, admin):
    service = make_service().send(*[rating("expired")] * 5, rating("A"))
    topic = service.settings.kafka.ratings_topic
    done(admin.delete_records([TopicPartition(topic, 0, 5)]))
    assert re.search("first 5 offsets .* have expired.*pundit import.*--accept-loss", service.refusal())
    assert service.start("--accept-loss").counts() == {"A": [0, 0, 0, 0, 1]}
    service.stop()
    assert service.wipe().start().counts() == {"A": [0, 0, 0, 0, 1]}

    service.stop()
    service.send(rating("missed"), rating("missed"), rating("B"))
    done(admin.delete_records([TopicPartition(topic, 0, 8)]))
    result = service.pundit("worker")
    assert (result.returncode, "lacks offsets 6 to 7" in result.stderr, "--accept-loss" in result.stderr) == (
        1,
        True,
        True,
    )
    assert service.start("--accept-loss").counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 0, 0, 0, 1]}
    service.stop()
    assert service.start().counts() == {"A": [0, 0, 0, 0, 1], "B": [0, 0, 0, 0, 1]}


def test_a_backup_outlives_retention_and_a_wipe_without_one_is_noticed(make_service, admin, own_redis):
    service = make_service(redis={"url": own_redis.url}).start().send(*[rating("old")] * 5).settle()
    assert service.pundit("export", "backup").returncode == 0
    service.send(rating("new")).settle()
    done(admin.delete_records([TopicPartition(service.settings.kafka.ratings_topic, 0, 5)]))
    with service.reader.redis() as client:
        client.flushall()
        assert service.workers[0].process.wait(60) == 1
        assert "Kafka no longer holds them" in service.workers[0].log.read_text()
    assert service.pundit("import", "backup").returncode == 0
    assert service.start().counts() == {"old": [0, 0, 0, 0, 5], "new": [0, 0, 0, 0, 1]}


def test_a_record_too_large_for_the_dead_letter_topic_leaves_a_pointer(make_service, admin):
    done(admin.create_topics([NewTopic("narrow", 1, 1, config={"max.message.bytes": "2000"})]))
    service = make_service(kafka={"dead_letter_topic": "narrow"}).start()
    service.send(rating("A"), b"small", random.Random(0).randbytes(50_000)).settle()
    assert {letter.value() for letter in service.dead_letters()} == {b"small", None}


def test_missing_topics_are_named_when_they_may_not_be_created(make_service):
    service = make_service(kafka={"create_topics": False})
    result = service.pundit("worker")
    assert (result.returncode, service.settings.kafka.changes_topic in result.stderr) == (1, True)
