"""What release 0.1.0 left in Redis, from the files in tests/store/format_1, and what should count of it."""

import gzip
import json
from pathlib import Path

from tests.harness.oracle import recount
from tests.harness.service import merged
from tests.harness.store import Store

FOLDER = Path(__file__).parents[1] / "store" / "format_1"


class Released:
    """One namespace of that release."""

    def __init__(self, name):
        saved = json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))
        self.export = FOLDER / f"{name}.export"
        self.tables = {table: values for table, values in saved["tables"].items() if table != "namespace"}
        self.records = saved["events"]  # each a topic, a partition, a key and a value
        self._keys = saved["keys"]

    def empty_store(self, redis_url, **tables):
        """With the same settings, and the next offsets to send at."""
        store = Store(redis_url, claim=False, **merged(self.tables, tables))
        for topic, partition, _, _ in self.records:
            store.offsets[partition if topic == "ratings" else (topic, partition)] += 1
        return store

    def restored(self, redis_url, **tables):
        store = self.empty_store(redis_url, **tables)
        self.restore(store.redis)
        return store

    def restore(self, redis):
        with redis() as client, client.pipeline(transaction=False) as pipeline:
            for key, kind, contents in self._keys:
                _put(pipeline, key.replace("{old", "{" + redis.settings.namespace, 1), kind, _as_bytes(contents))
            pipeline.execute()

    def expected(self, later=()):
        """Each board's histograms, and the hidden items, once these records have followed its own."""
        source = self.tables.get("input", {})
        if source.get("format") == "debezium":
            return recount(_table_as_events([*self.records, *later]))
        accepted = [event for *_, event in self.records if event.get("rating") != 99]
        events = [*map(_as_it_was_read, accepted), *(event for *_, event in later)]
        return recount(events, blend=source.get("repeats") == "blend")


def _as_it_was_read(event):
    """0.1.0 took a guest for a user, and a review id for an `id` where there was none. Other ids start with e."""
    read = {field: value for field, value in event.items() if field not in ("id", "review_id")}
    id = event.get("id", event.get("review_id"))
    if "user" in event and str(event["user"]).lower() in ("0", "guest", "anonymous", "null"):
        read["user"] = f"the user {event['user']}"
    if id and id.startswith("e"):
        read["id"] = id
    elif id and "user" in event:
        read["id"] = f"once {id}"  # it still names a trial, but no longer a review
    elif id:
        read["review_id"] = id
    return read


def _table_as_events(records):
    """The commands, and a rating for each row that stands."""
    commands = [value for topic, _, _, value in records if topic == "commands"]
    erased = {command["user"] for command in commands if "user" in command}
    table = {key["id"]: value and value.get("after", value) for topic, _, key, value in records if topic == "ratings"}
    rows = [row for row in table.values() if row and row.get("user") not in erased]
    ratings = [row | {"user": None} for row in rows if row.get("rating") or row.get("confidence")]
    return ratings + [command for command in commands if "item" in command]


def _as_bytes(contents):
    return contents.encode("latin-1") if isinstance(contents, str) else list(map(_as_bytes, contents))


def _put(pipeline, key, kind, contents):
    match kind:
        case "string":
            pipeline.set(key, contents)
        case "hash":
            pipeline.hset(key, mapping=dict(contents))
        case "set":
            pipeline.sadd(key, *contents)
        case "zset":
            pipeline.zadd(key, dict(contents))
        case "stream":
            for id, fields in contents:
                pipeline.xadd(key, dict(fields), id)
