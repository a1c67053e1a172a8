"""Walks what ingest has stored, in short steps."""

from collections.abc import Iterator
from itertools import islice

import msgspec

from stream_app.store.connection import SCAN_STEP, Connection
from stream_app.store.encoding import ELSEWHERE, STAMP_BYTES
from stream_app.store.keys import ShardKeys
from stream_app.store.status import WorkerStatus

BUCKETS_A_STEP = 200


def rating_pages(redis: Connection, shard: ShardKeys) -> Iterator[dict[bytes, bytes]]:
    """Fields and values, each once. Rows that another shard counts are left out."""
    with redis() as client:
        node = {"target_nodes": client.get_node_from_key(shard.offsets)} if redis.settings.redis.cluster else {}
        buckets = iter(set(client.scan_iter(match=f"{shard.bucket}*", count=SCAN_STEP, **node)))
    while step := list(islice(buckets, BUCKETS_A_STEP)):
        with redis() as client, client.pipeline(transaction=False) as pipeline:
            for bucket in step:
                pipeline.hscan(bucket, count=SCAN_STEP // 4)
            replies = pipeline.execute()
        page: dict[bytes, bytes] = {}
        for bucket, (cursor, fields) in zip(step, replies, strict=True):
            page |= whole_hash(redis, bucket) if cursor else fields
        yield {field: value for field, value in page.items() if value[STAMP_BYTES] != ELSEWHERE}


def whole_hash(redis: Connection, key: str | bytes) -> dict[bytes, bytes]:
    return {field: value for page in redis.scan_hash(key) for field, value in page.items()}


def whole_set(redis: Connection, key: str) -> set[bytes]:
    return {member for page in redis.scan_set(key) for member in page}


def board_names(redis: Connection, shard: ShardKeys) -> list[str]:
    return sorted(name.decode() for name in whole_set(redis, shard.boards))


def heartbeats(redis: Connection) -> list[WorkerStatus]:
    return [msgspec.json.decode(beat, type=WorkerStatus) for beat in whole_hash(redis, redis.control.workers).values()]
