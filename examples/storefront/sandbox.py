"""Open a shell with a Kafka broker and a Redis server of its own, and the shop's two topics: python sandbox.py"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from publish import publish

from stream_app.embedded.broker import embedded_broker
from stream_app.embedded.redis_server import RedisServer

TOPICS = {"shop.products": ("products.jsonl", "sku"), "shop.reviews": ("reviews.jsonl", "review_id")}  # with their keys

with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis, embedded_broker() as brokers:
    for topic, (file, key) in TOPICS.items():
        lines = Path(__file__).with_name(file).read_text(encoding="utf-8").splitlines()
        publish(brokers, topic, [(json.loads(line)[key], line) for line in lines])
    # No setting for another cluster may reach the sandbox. Its broker makes topics on first use.
    others = {
        name: value for name, value in os.environ.items() if not name.startswith(("PUNDIT_KAFKA", "PUNDIT_REDIS"))
    }
    own = {"PUNDIT_KAFKA__BROKERS": brokers, "PUNDIT_KAFKA__CREATE_TOPICS": "false", "PUNDIT_REDIS__URL": redis.url}
    print("The shop's topics are ready. Leave this shell to stop its servers.", flush=True)
    subprocess.run(os.environ.get("SHELL", "sh"), env=others | own, check=False)
