"""Creating topics."""

import logging
import time
from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from stream_app.errors import PunditError
from stream_app.kafka.connection import TIMEOUT, client_config
from stream_app.kafka.sending import Sender
from stream_app.settings import Kafka

WEEK_MS = 7 * 24 * 3600 * 1000
# A rebuild, or a replay after Redis is lost, needs every input record.
INPUT_CONFIG = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
# A consumer finds every event of the last week, and the last event of each key however old.
OUTPUT_CONFIG = {"cleanup.policy": "compact", "min.compaction.lag.ms": str(WEEK_MS)}
log = logging.getLogger(__name__)


def ensure_topics(kafka: Kafka, topics: Sequence[str]) -> Sender:
    """Create the topics that are missing, or name them if `create_topics` is off.

    Returns the sender that asked. It can send at once, while a new one would wait half a second for its producer id.
    """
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
    return sender


def _config(kafka: Kafka, topic: str) -> dict[str, str]:
    if topic in (kafka.changes_topic, kafka.requests_topic, kafka.alerts_topic):
        return OUTPUT_CONFIG
    return {} if topic in kafka.output_topics else INPUT_CONFIG  # dead letters keep the broker's retention


def _create(kafka: Kafka, topics: Sequence[str]) -> None:
    admin = AdminClient(client_config(kafka))
    wanted = [
        NewTopic(topic, kafka.partitions, replication_factor=-1, config=_config(kafka, topic)) for topic in topics
    ]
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
