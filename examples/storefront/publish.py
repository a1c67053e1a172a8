"""Write one record, as the shop would: python publish.py TOPIC KEY [VALUE]. With no value, it is a tombstone."""

import os
import sys
from collections.abc import Iterable

from confluent_kafka import Producer


def publish(brokers: str, topic: str, records: Iterable[tuple[str, str | None]]) -> None:
    failures = []
    producer = Producer({"bootstrap.servers": brokers, "message.timeout.ms": 10_000})
    for key, value in records:
        producer.produce(topic, value, key, on_delivery=lambda error, _: failures.append(error))
    producer.flush()
    if failure := next(filter(None, failures), None):
        sys.exit(f"Kafka did not take a record: {failure.str()}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4) or "PUNDIT_KAFKA__BROKERS" not in os.environ:
        sys.exit(f"{__doc__}\nRun it in the shell that sandbox.py opens.")
    value = sys.argv[3] if len(sys.argv) == 4 else None
    publish(os.environ["PUNDIT_KAFKA__BROKERS"], sys.argv[1], [(sys.argv[2], value)])
