"""Reading offsets outside the consumer group."""

import time
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicPartition
from confluent_kafka.cimpl import Consumer

from stream_app.errors import KafkaOutage
from stream_app.kafka.connection import TIMEOUT, client_config
from stream_app.settings import Kafka

# What a partition answers for a moment after it is made, or when its leader moves
BETWEEN_LEADERS = KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.LEADER_NOT_AVAILABLE, KafkaError.UNKNOWN_TOPIC_OR_PART


def open_consumer(kafka: Kafka, group_id: str, **options: Any) -> Consumer:
    """A consumer of committed records that commits nothing by itself. Assign it partitions; close it after."""
    fixed = {"group.id": group_id, "enable.auto.commit": False, "isolation.level": "read_committed"}
    return Consumer(client_config(kafka) | fixed | {key.replace("_", "."): value for key, value in options.items()})


def partitions_of(consumer: Consumer, topic: str) -> list[int]:
    try:
        found = consumer.list_topics(topic, timeout=TIMEOUT).topics[topic]
        if found.error:
            raise KafkaException(found.error)
    except KafkaException as error:
        raise KafkaOutage(f"Cannot look up the Kafka topic {topic}: {error.args[0].str()}") from None
    return sorted(found.partitions)


def offset_ranges(consumer: Consumer, topic: str) -> dict[int, tuple[int, int]]:
    """Each partition's first offset, and the offset after its last committed record."""
    return {partition: _offset_range(consumer, topic, partition) for partition in partitions_of(consumer, topic)}


def _offset_range(consumer: Consumer, topic: str, partition: int) -> tuple[int, int]:
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return consumer.get_watermark_offsets(TopicPartition(topic, partition), timeout=TIMEOUT)
        except KafkaException as error:
            if error.args[0].code() not in BETWEEN_LEADERS or time.monotonic() > deadline:
                raise KafkaOutage(
                    f"Cannot read the offsets of the Kafka topic {topic}: {error.args[0].str()}"
                ) from None
            time.sleep(0.05)
