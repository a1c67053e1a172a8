"""Made the files beside it, with the code and the test harness of release 0.1.0 (commit 8cf7d1b) on PYTHONPATH.

Never write them again: they stand for what that release has stored for its users.

NAME.json.gz   the settings; the events as [topic, partition, key, value], in the order of their ties; and every key
               of the namespace "old" with its type and contents. Bytes are written as Latin-1.
NAME.export    what that release's `pundit export` made of the same namespace
"""

import gzip
import json
import random
import runpy
import tempfile
from pathlib import Path

from stream_app.embedded.broker import embedded_broker
from stream_app.embedded.redis_server import RedisServer
from tests.harness.service import Service, merged
from tests.harness.store import Store

FOLDER = Path(__file__).resolve().parent
BOARDS = ["all", "genre:{category}"]
TOPICS = {"ratings_topic": "ratings", "commands_topic": "commands"}
EPOCH_MS = 1_700_000_000_000


def history(seed, size, **options):
    """Random events of every kind on three partitions, and one that is rejected."""
    random_history = runpy.run_path(FOLDER.parents[1] / "harness" / "oracle.py")["random_history"]
    events = [event for event in random_history(seed, size, **options) if "item" in event or "review_id" not in event]
    events += [{"item": "i0", "rating": 4, "category": "a", "ts": EPOCH_MS}] * 3
    events += [{"item": "i1", "confidence": [0, 1, 1, 1, 0], "ts": EPOCH_MS}] * 2
    events += [{"item": "unrated", "action": "announce", "category": "c", "ts": EPOCH_MS}]
    events += [{"item": "hidden", "action": "hide", "ts": EPOCH_MS}]
    events += [{"item": "hidden", "rating": 5, "user": "loyal", "ts": EPOCH_MS}]
    events += [{"item": "lone", "rating": 2, "user": "guest", "ts": EPOCH_MS}]
    events += [{"item": "lone", "rating": 3, "user": "author", "review_id": "signed", "ts": EPOCH_MS}]
    events += [{"item": "lone", "rating": 4, "review_id": "unsigned", "ts": EPOCH_MS}]
    events += [{"item": "i0", "rating": 99, "ts": EPOCH_MS}]
    return [["ratings", 3 * place // len(events), None, event] for place, event in enumerate(events)]


def table_history(seed, size):
    """Rows that change item and user. Even ones come in envelopes, and odd ones flattened."""
    chance = random.Random(seed)
    standing = set()
    records = []
    for place in range(size):
        key = chance.randrange(80)
        op = chance.choice("uuurd") if key in standing else "c"
        row = {"item": f"i{chance.randrange(9)}", "user": chance.choice([None, 0, *range(1, 9)])}
        row |= chance.choice([{"rating": chance.randint(1, 5)}] * 8 + [{"rating": None}, {"confidence": [1] * 5}])
        row["category"] = chance.choice("ab")
        standing.add(key)
        if op == "d":
            standing.remove(key)
            row = None
        if key % 2 == 0:
            value = {"op": op, "after": row, "source": {"ts_ms": EPOCH_MS + place}}
        else:
            value = row and row | {"__op": op}
        records.append(["ratings", key % 3, {"id": key}, value])
    # The table's topic gained a partition between this row's insert and its update.
    records.append(["ratings", 0, {"id": 99}, {"item": "i0", "rating": 1, "__op": "c"}])
    records.append(["ratings", 3, {"id": 99}, {"item": "i0", "rating": 2, "__op": "u"}])
    records.append(["commands", 0, None, {"action": "erase_user", "user": 1}])
    records.append(["commands", 0, None, {"action": "hide", "item": "i2", "ts": EPOCH_MS}])
    return records


def ratings(count, user):
    return [{"item": f"i{n}", "user": user, "rating": 1 + n % 5, "ts": EPOCH_MS} for n in range(count)]


def killed_in_an_erasure(store):
    (call,) = store.calls([{"action": "erase_user", "user": "prolific"}])
    shard = store.redis.shards[0]
    place = call.partition, 64, 1, 64, call.start, call.end
    assert store.redis.run("apply", [shard.offsets, shard.ahead], shard.prefix, *place, *call.marks, *call.payload) < 0


def killed_in_a_batch(store):
    first, *_ = store.calls([{"item": f"i{n % 9}", "rating": 5} for n in range(2000)])
    store.writer.apply(first)


def contents(client, key):
    kind = client.type(key).decode()
    read = {
        "string": lambda: client.get(key),
        "hash": lambda: sorted(client.hgetall(key).items()),
        "set": lambda: sorted(client.smembers(key)),
        "zset": lambda: [(member, str(score)) for member, score in client.zrange(key, 0, -1, withscores=True)],
        "stream": lambda: [(id, list(fields.items())) for id, fields in client.xrange(key)],
    }
    return [key, kind, read[kind]()]


def write(name, tables, records, last_act=None, exports=True):
    tables = merged({"namespace": "old", "kafka": TOPICS}, tables)
    with (
        tempfile.TemporaryDirectory() as folder,
        RedisServer(Path(folder)) as server,
        embedded_broker() as brokers,
        Service(Path(folder), brokers, server.url, embedded=True, **tables) as service,
    ):
        service.start()
        for topic, partition, key, value in records:
            service.send(value, keys=[key], partition=partition, topic=topic)
            if partition == 3 or key == {"id": 99}:
                service.settle()
        assert service.settle().stop() == [0]
        if last_act:
            store = Store(server.url, **tables)
            store.offsets[0] = service.ends()["ratings:0"]
            last_act(store)
        if exports:
            service.json("export", FOLDER / f"{name}.export")
        with service.reader.redis() as client:
            keys = [contents(client, key) for key in sorted(client.keys("*"))]
    text = json.dumps({"tables": tables, "events": records, "keys": keys}, default=lambda raw: raw.decode("latin-1"))
    (FOLDER / f"{name}.json.gz").write_bytes(gzip.compress(text.encode()))


if __name__ == "__main__":
    write("latest", {"input": {"boards": BOARDS}, "redis": {"shards": 3}}, history(1, 700, users=30, rare=0.06))
    blend = {"input": {"boards": BOARDS, "repeats": "blend"}, "redis": {"shards": 2}}
    write("blend", blend, history(2, 900, items=5, users=8, reviews=0.2, rare=0.01))
    write("rows", {"input": {"boards": BOARDS, "format": "debezium"}, "redis": {"shards": 3}}, table_history(3, 400))
    many = [["ratings", 0, None, event] for event in ratings(700, "prolific") + ratings(5, "other")]
    write("erasing", {}, many, killed_in_an_erasure)
    write("uneven_slices", {}, many[-5:], killed_in_a_batch, exports=False)
    write("uneven_shards", {"redis": {"shards": 2}}, many[-5:], killed_in_a_batch, exports=False)
