"""Read a board straight from Redis, and look up any items: python examples/redis_reader.py [BOARD [ITEM...]]"""

import json
import os
import struct
import sys
import zlib

import redis

URL = os.environ.get("PUNDIT_REDIS__URL", "redis://localhost:6379/0")
CLUSTER = os.environ.get("PUNDIT_REDIS__CLUSTER", "").lower() in ("true", "1")
PREFIX = "{" + os.environ.get("PUNDIT_NAMESPACE", "pundit") + "}"


def rank_and_score(client, board, item):
    """The rank is None for an item with too few ratings. The whole result is None for one that is not on the board."""
    whole = json.loads(client.get(f"{PREFIX}:whole:{board}") or "null")
    if not whole or not whole["items"] or item in json.loads(client.get(f"{PREFIX}:withdrawn:{board}") or "[]"):
        return None
    checksum = zlib.crc32(item.encode())
    bucket = client.hget(whole["key"], f"index:{checksum * whole['buckets'] // 2**32}")
    for entry_checksum, place in struct.iter_unpack(">II", bucket):
        if entry_checksum == checksum:
            number, row = divmod(place, whole["page_size"])
            page = json.loads(zlib.decompress(client.hget(whole["key"], f"page:{number}")))
            if page["items"][row] == item:  # another id may have the same checksum
                return place + 1 if place < whole["ranked"] else None, page["scores"][row]
    return None


board = sys.argv[1] if len(sys.argv) > 1 else "all"
client = (redis.RedisCluster if CLUSTER else redis.Redis).from_url(URL)

stored = client.get(f"{PREFIX}:top:{board}")  # one key, so one consistent version
if stored is None:
    sys.exit(f"No board {board!r}. There are: {sorted(name.decode() for name in client.smembers(f'{PREFIX}:boards'))}")
for row in json.loads(stored)["top"][:10]:
    chance = "" if row["probability"] is None else f"{row['probability']:.1%}, "
    print(f"{row['rank']}. {row['item']!r}: {chance}mean {row['mean']:.2f} from {row['ratings']} ratings")

for item, missing in client.zrange(f"{PREFIX}:needs:{board}", 0, 4, withscores=True):
    print(f"{item.decode()!r} needs {missing:.0f} more")

for item in sys.argv[2:]:
    if found := rank_and_score(client, board, item):
        rank, score = found
        print(f"{item!r}: rank {rank}, score {score}")
    else:
        print(f"{item!r} is not on the board")
