"""Kafka clients for everything but the Faust consumer: topics, offsets and delivery."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import Consumer, NewTopic

from stream_app.errors import BadInput, Outage, PunditError
from stream_app.settings import Kafka

TIMEOUT = 5.0
# What a partition answers for a moment after it is made, or when its leader moves
BETWEEN_LEADERS = KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.LEADER_NOT_AVAILABLE, KafkaError.UNKNOWN_TOPIC_OR_PART
log = logging.getLogger(__name__)
client_log = logging.getLogger("librdkafka")
client_log.addHandler(logging.NullHandler())
client_log.propagate = False  # its failures reach the user through our own messages


class TooLarge(Outage):
    """A record, or a batch of them, is past what the topic takes."""


def client_config(kafka: Kafka) -> dict[str, Any]:
    config = {
        "bootstrap.servers": kafka.brokers,
        "client.id": "pundit",
        "logger": client_log,
        "reconnect.backoff.max.ms": 1000,
        "security.protocol": kafka.security_protocol,
        "sasl.mechanism": kafka.sasl_mechanism if kafka.sasl_username else None,
        "sasl.username": kafka.sasl_username,
        "sasl.password": kafka.sasl_password,
        "ssl.ca.location": kafka.ssl_ca_file,
        "ssl.certificate.location": kafka.ssl_cert_file,
        "ssl.key.location": kafka.ssl_key_file,
        "ssl.key.password": kafka.ssl_key_password,
    }
    return {key: value for key, value in config.items() if value is not None}


class Sender:
    """An idempotent producer. `send` queues a record; `flush` returns once the broker has them all."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self._failure: tuple[KafkaError, str | None] | None = None
        self._connection_error = "no answer"
        options = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",  # where Java clients put the same key
            "compression.type": "lz4",
            "message.max.bytes": 16 * 2**20,  # leave it to the broker, which judges the compressed size
            "message.timeout.ms": 30_000,
            "delivery.report.only.error": True,
            "on_delivery": self._undelivered,
            "error_cb": self._disconnected,
        }
        try:
            self.producer = Producer(client_config(kafka) | options)
        except KafkaException as error:
            raise BadInput(f"Bad Kafka settings: {error.args[0].str()}. Check the [kafka] table.") from None

    def send(self, topic: str, key: bytes | str | None, value: bytes | None, **extras: Any) -> None:
        """Queue one record. `extras` are the producer's `headers`, `timestamp` and `partition`."""
        try:
            self.producer.produce(topic, value, key, **extras)
        except BufferError:
            self.flush()
            self.send(topic, key, value, **extras)
        except KafkaException as error:
            self._failure = (error.args[0], topic)

    def send_all(self, topic: str, records: Iterable[tuple[bytes | str | None, bytes | None]]) -> None:
        for key, value in records:
            self.send(topic, key, value)

    def flush(self) -> None:
        self.producer.flush()
        if self._failure:
            (error, topic), self._failure = self._failure, None
            kind = TooLarge if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else Outage
            raise kind(f"Kafka did not take a record for the topic {topic}: {error.str()}. {self._hint(error)}")

    def reach(self) -> None:
        """Fail now, with the reason, if no broker answers."""
        for _ in range(int(TIMEOUT)):
            try:
                self.producer.list_topics(timeout=1)
                return
            except KafkaException:
                self.producer.poll(0)
        raise Outage(
            f"Cannot reach Kafka at {self.kafka.brokers}: {self._connection_error}. "
            "Start it, or check kafka.brokers and the security settings."
        )

    def _undelivered(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._failure = (error, message.topic())

    def _disconnected(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_error = error.str()

    def _hint(self, error: KafkaError) -> str:
        if error.code() == KafkaError._MSG_TIMED_OUT:
            return f"Check that {self.kafka.brokers} is up."
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            return "Raise the topic's max.message.bytes."
        return "Check that the topic exists and may be written to."


def ensure_topics(kafka: Kafka, topics: Sequence[str]) -> None:
    """Create the topics that are missing, or name them if `create_topics` is off."""
    sender = Sender(kafka)
    sender.reach()
    known = sender.producer.list_topics(timeout=TIMEOUT).topics
    missing = [topic for topic in topics if topic not in known]
    if missing and not kafka.create_topics:
        # A broker may create a topic when first asked about it.
        if missing := [t for t in missing if sender.producer.list_topics(t, timeout=TIMEOUT).topics[t].error]:
            raise PunditError(
                f"Kafka has no topic {', '.join(missing)} that this user may see. "
                "Create it, grant access, or set kafka.create_topics = true."
            )
    elif missing:
        _create(kafka, missing)
        for _ in range(50):  # brokers hear of a new topic a moment after it is made
            if sender.producer.list_topics(timeout=TIMEOUT).topics.keys() >= set(missing):
                break
            time.sleep(0.1)


def _create(kafka: Kafka, topics: Sequence[str]) -> None:
    admin = AdminClient(client_config(kafka))
    wanted = [NewTopic(topic, kafka.partitions, replication_factor=-1) for topic in topics]
    for topic, created in admin.create_topics(wanted, request_timeout=2 * TIMEOUT).items():
        try:
            created.result()
            log.info("Created the topic %s", topic)
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise PunditError(
                    f"Cannot create the topic {topic}: {error.args[0].str()}. "
                    "Create it yourself and set kafka.create_topics = false."
                ) from None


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
        raise Outage(f"Cannot look up the Kafka topic {topic}: {error.args[0].str()}") from None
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
                raise Outage(f"Cannot read the offsets of the Kafka topic {topic}: {error.args[0].str()}") from None
            time.sleep(0.05)


def read_ranges(consumer: Consumer, topic: str, ranges: Mapping[int, tuple[int, int]]) -> Iterator[Message]:
    """The records that each partition still holds from its first offset up to its second.

    The consumer must have `enable_partition_eof` and `auto_offset_reset="earliest"`.
    """
    unread = {partition: end for partition, (start, end) in ranges.items() if start < end}
    consumer.assign([TopicPartition(topic, partition, ranges[partition][0]) for partition in unread])
    while unread:
        if (message := consumer.poll(4 * TIMEOUT)) is None:
            raise Outage(f"Kafka stopped sending the topic {topic}. Check that kafka.brokers is up.")
        error, partition, offset = message.error(), message.partition() or 0, message.offset() or 0
        if error and error.code() != KafkaError._PARTITION_EOF:
            raise PunditError(f"Cannot read the Kafka topic {topic}: {error.str()}")
        if not error and offset < unread.get(partition, 0):
            yield message
        if error or offset + 1 >= unread.get(partition, 0):
            unread.pop(partition, None)
