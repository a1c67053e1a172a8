"""Reads what is excluded."""

from collections.abc import Sequence

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.keys import ShardKeys, shard_of
from stream_app.store.layout import Layout
from stream_app.store.ratings.exclusions import Exclusion, Period, bounds_in


def exclusions_in_force(redis: Connection, layout: Layout) -> list[Exclusion]:
    """Oldest first. Every shard has those of users, and each is listed once."""
    states: dict[bytes, bytes] = {}
    for shard in range(layout.shards):
        states |= whole_hash(redis, ShardKeys(redis.settings.namespace, shard).exclusions)
    stored = (Exclusion(target, state) for target, state in states.items())
    return sorted((each for each in stored if each.is_in_force), key=lambda each: (each.time, each.target))


def are_excluded(redis: Connection, layout: Layout, periods: Sequence[Period]) -> list[bool]:
    """For each, whether an exclusion in force covers all of it."""
    shards = [ShardKeys(redis.settings.namespace, shard) for shard in range(layout.shards)]
    with redis() as client, client.pipeline(transaction=False) as pipeline:
        for item, _, _ in periods:
            pipeline.hget(shards[shard_of(item.encode(), len(shards))].excluded_periods, item)
        stored = pipeline.execute()
    return [
        any(start <= period.start and period.end <= end for start, end in bounds_in(own or b""))
        for period, own in zip(periods, stored, strict=True)
    ]
