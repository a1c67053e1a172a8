"""Producing records, and knowing that the broker has them."""

from collections.abc import Iterable
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from stream_app.errors import BadInput, KafkaOutage
from stream_app.kafka.connection import TIMEOUT, client_config
from stream_app.kafka.tokens import tokens_for
from stream_app.settings import Kafka

# Event Hubs answers the first
CODEC_REFUSALS = KafkaError.UNSUPPORTED_FOR_MESSAGE_FORMAT, KafkaError.UNSUPPORTED_COMPRESSION_TYPE


class TooLarge(KafkaOutage):
    """A record, or a batch of them, is past what the topic takes."""


class Sender:
    """An idempotent producer. `send` queues a record; `flush` returns once the broker has them all."""

    def __init__(self, kafka: Kafka) -> None:
        self.kafka = kafka
        self._failure: tuple[KafkaError, str | None] | None = None
        self._connection_error: KafkaError | None = None
        options = {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",  # where Java clients put the same key
            "compression.type": kafka.compression,
            "message.max.bytes": 16 * 2**20,  # leave it to the broker, which judges the compressed size
            "request.timeout.ms": 1000 * kafka.request_timeout,
            "message.timeout.ms": 2000 * kafka.request_timeout,  # time for a second try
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
            kind = TooLarge if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else KafkaOutage
            raise kind(f"Kafka did not take a record for the topic {topic}: {error.str()}. {self._hint(error)}")
        self._connection_error = None

    def reach(self) -> None:
        """Fail now, with the reason, if no broker answers."""
        for _ in range(int(TIMEOUT)):
            try:
                self.producer.list_topics(timeout=1)
                return
            except KafkaException:
                self.producer.poll(0)
        raise KafkaOutage(self._why_unreachable())

    def _undelivered(self, error: KafkaError | None, message: Message) -> None:
        if error:
            self._failure = (error, message.topic())

    def _disconnected(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._connection_error = error

    def _why_unreachable(self) -> str:
        if self.kafka.logs_in_by_token and (problem := tokens_for(self.kafka).problem):
            return problem
        cause = self._connection_error.str() if self._connection_error else "no answer"
        return (
            f"Cannot reach Kafka at {self.kafka.brokers}: {cause}. "
            "Start it, or check kafka.brokers and the security settings."
        )

    def _hint(self, error: KafkaError) -> str:
        if error.code() == KafkaError._MSG_TIMED_OUT:
            return self._why_unreachable()
        if error.code() in CODEC_REFUSALS:
            return 'The broker may not take this compression: set kafka.compression = "none".'
        if error.code() == KafkaError.MSG_SIZE_TOO_LARGE:
            return "Raise the topic's max.message.bytes."
        return "Check that the topic exists and may be written to."
