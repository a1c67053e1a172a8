"""librdkafka's in-process broker. It speaks the Kafka protocol on loopback.

It makes topics of four partitions on first use, keeps 5 MiB a partition and drops older records silently, and has no
admin calls, logins or aborted transactions.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer

from stream_app.kafka.connection import client_log


@contextmanager
def embedded_broker() -> Iterator[str]:
    """Yields the broker's address."""
    host = Producer({"test.mock.num.brokers": 1, "logger": client_log})
    try:
        (broker,) = host.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        host.close()
