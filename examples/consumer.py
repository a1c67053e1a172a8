"""Print each piece of news once, though Kafka may deliver it again: python examples/consumer.py"""

import json
import os
from contextlib import closing, suppress

from confluent_kafka import Consumer, KafkaException

BROKERS = os.environ.get("PUNDIT_KAFKA__BROKERS", "localhost:9092")
TOPICS = [
    os.environ.get("PUNDIT_KAFKA__CHANGES_TOPIC", "ranking-changes"),
    os.environ.get("PUNDIT_KAFKA__REQUESTS_TOPIC", "rating-requests"),
]

# The highest version seen for each key. That drops repeats and outdated events alike, and unlike a set of ids it does
# not grow with time. A consumer that commits offsets must store it with the effects of the event.
versions = {}


def is_news(event):
    key = event["namespace"], event["board"], event.get("item")
    if event["version"] <= versions.get(key, 0):
        return False
    versions[key] = event["version"]
    return True


config = {
    "bootstrap.servers": BROKERS,
    "group.id": "pundit-example",
    "auto.offset.reset": "earliest",
    "enable.auto.commit": False,
}
with closing(Consumer(config)) as consumer, suppress(KeyboardInterrupt):
    consumer.subscribe(TOPICS)
    while True:
        if (record := consumer.poll(0.5)) is None:
            continue
        if record.error():
            raise KafkaException(record.error())
        if is_news(event := json.loads(record.value())):
            subject = event.get("item") or [row["item"] for row in event["top"]]
            print(event["type"], repr(event["board"]), repr(subject), flush=True)
