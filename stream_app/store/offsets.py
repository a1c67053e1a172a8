"""Where each shard stands in each "topic:partition". Only a batch's last call moves an offset forward."""

from collections.abc import Collection, Sequence

from stream_app.store.connection import Connection
from stream_app.store.contents import numbers
from stream_app.store.ratings.shard_writer import new_fence


def load_offsets(redis: Connection) -> list[dict[str, int]]:
    with redis() as client:
        return [numbers(client.hgetall(shard.offsets)) for shard in redis.shards]


def take_fences(redis: Connection, partitions: Collection[str]) -> str:
    """Shut out whoever was writing these partitions. Returns the fence that they now have on every shard."""
    fence = new_fence()
    with redis() as client:
        for shard in redis.shards:
            client.hset(shard.fences, mapping=dict.fromkeys(partitions, fence))
    return fence


def place_offsets(redis: Connection, partition: str, stored: Sequence[int | None], starts: Sequence[int]) -> None:
    """Set the offsets of shards that have none, or whose own Kafka cannot serve."""
    with redis() as client:
        for shard, offset, start in zip(redis.shards, stored, starts, strict=True):
            if offset is None:
                client.hsetnx(shard.offsets, partition, start)
            elif offset != start:
                client.hset(shard.offsets, partition, start)


def load_bases(redis: Connection) -> dict[str, int]:
    """What is added to the offsets in stamps, for the partitions whose log began anew."""
    with redis() as client:
        shards = [numbers(client.hgetall(shard.bases)) for shard in redis.shards]
    return {partition: max(bases.get(partition, 0) for bases in shards) for partition in set().union(*shards)}


def raise_base(redis: Connection, partition: str, base: int) -> None:
    with redis() as client:
        for shard in redis.shards:  # so that it lasts as long as any stamp that it is in
            client.hset(shard.bases, partition, base)
