"""Send one rating: python examples/producer.py ITEM USER RATING"""

import json
import os
import sys
from datetime import UTC, datetime

from confluent_kafka import Producer

BROKERS = os.environ.get("PUNDIT_KAFKA__BROKERS", "localhost:9092")
TOPIC = os.environ.get("PUNDIT_KAFKA__RATINGS_TOPIC", "ratings")

if len(sys.argv) != 4:
    sys.exit(__doc__)
item, user, rating = sys.argv[1:]

# With `user` and `ts`, sending it twice or out of order does no harm: each user's newest rating of an item counts.
event = {"item": item, "user": user, "rating": float(rating), "ts": datetime.now(UTC).isoformat()}

errors = []
producer = Producer({"bootstrap.servers": BROKERS, "enable.idempotence": True, "message.timeout.ms": 10_000})
producer.produce(TOPIC, json.dumps(event), key=item, on_delivery=lambda error, _: errors.append(error))
producer.flush()
if errors[0]:
    sys.exit(f"Not sent: {errors[0].str()}")
