"""Reads what is excluded."""

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.keys import ShardKeys
from stream_app.store.layout import Layout
from stream_app.store.ratings.exclusions import Exclusion


def exclusions_in_force(redis: Connection, layout: Layout) -> list[Exclusion]:
    """Oldest first. Every shard has those of users, and each is listed once."""
    states: dict[bytes, bytes] = {}
    for shard in range(layout.shards):
        states |= whole_hash(redis, ShardKeys(redis.settings.namespace, shard).exclusions)
    stored = (Exclusion(target, state) for target, state in states.items())
    return sorted((each for each in stored if each.is_in_force), key=lambda each: (each.time, each.target))
