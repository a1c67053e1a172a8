"""Pausing ingest with every shard at the same offsets, for a consistent view."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from stream_app.errors import PunditError
from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.writer import Writer

HOLD_SECONDS = 30  # so that ingest goes on by itself if the holder dies
ALIGN_SECONDS = 20


@contextmanager
def ingest_held(redis: Connection) -> Iterator[tuple[dict[str, int], Callable[[], None]]]:
    """Yields the offsets, and a function to call every few seconds to keep the hold."""

    def hold(limits: dict[str, int]) -> None:
        for shard in redis.shards:
            redis.run("hold", [shard.hold], HOLD_SECONDS * 1000, *(x for pair in limits.items() for x in pair))

    try:
        hold({})
        offsets = _furthest(redis)
        hold(offsets)  # lets the shards that are behind catch up
        deadline = time.monotonic() + ALIGN_SECONDS
        while not _all_at(redis, offsets):
            if time.monotonic() > deadline:
                raise PunditError("The shards stand at different offsets. Try again while a worker is running.")
            time.sleep(0.05)
        yield offsets, lambda: hold(offsets)
        if not _all_at(redis, offsets):
            raise PunditError("Ingest moved while it should have been paused. Run one export or audit at a time.")
    finally:
        with redis() as client:
            for shard in redis.shards:
                client.delete(shard.hold)


def _furthest(redis: Connection) -> dict[str, int]:
    """Where each partition stands once the batches under way are finished."""
    marks = [whole_hash(redis, shard.marks) for shard in redis.shards]
    ends = [{name.decode(): int(mark.split(b":")[0]) for name, mark in shard.items()} for shard in marks]
    parts = Writer(redis).offsets() + ends
    return {partition: max(part.get(partition, 0) for part in parts) for partition in set().union(*parts)}


def _all_at(redis: Connection, offsets: dict[str, int]) -> bool:
    return all(part == offsets for part in Writer(redis).offsets())
