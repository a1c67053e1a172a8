"""Read a board straight from Redis: python examples/redis_reader.py [BOARD]"""

import json
import os
import sys

import redis

URL = os.environ.get("PUNDIT_REDIS__URL", "redis://localhost:6379/0")
PREFIX = "{" + os.environ.get("PUNDIT_NAMESPACE", "pundit") + "}"

board = sys.argv[1] if len(sys.argv) > 1 else "all"
client = redis.Redis.from_url(URL, decode_responses=True)

stored = client.get(f"{PREFIX}:top:{board}")  # one key, so one consistent version
if stored is None:
    sys.exit(f"No board {board!r}. There are: {sorted(client.smembers(f'{PREFIX}:boards'))}")
for row in json.loads(stored)["top"][:10]:
    print(f"{row['rank']}. {row['item']!r}: {row['probability']:.1%}, mean {row['mean']:.2f} of {row['ratings']}")

for item, missing in client.zrange(f"{PREFIX}:needs:{board}", 0, 4, withscores=True):
    print(f"{item!r} needs {missing:.0f} more")
