"""What the commands that hide and exclude need to know. Nothing here writes."""

from collections.abc import Sequence

from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.keys import TOTALS, ShardKeys, shard_of
from stream_app.store.layout import Layout
from stream_app.store.ratings.exclusions import Exclusion


def exclusions_in_force(redis: Connection, layout: Layout) -> list[Exclusion]:
    """Oldest first. Every shard has those of users."""
    states: dict[bytes, bytes] = {}
    for shard in reversed(_shards(redis, layout)):
        states |= whole_hash(redis, shard.exclusions)
    stored = (Exclusion(target, state) for target, state in states.items())
    return sorted((each for each in stored if each.is_in_force), key=lambda each: (each.time, each.target))


def unseen_items(redis: Connection, layout: Layout, items: Sequence[str]) -> list[str]:
    """Those that no rating, announcement or catalogue has named."""
    shards = _shards(redis, layout)
    with redis() as client, client.pipeline(transaction=False) as pipeline:
        for item in items:
            shard = shards[shard_of(item.encode(), len(shards))]
            pipeline.hexists(shard.totals, item)
            pipeline.sismember(shard.gone + TOTALS, item)
            pipeline.hexists(shards[0].catalog, item)
        found = pipeline.execute()
    return [item for place, item in enumerate(items) if not any(found[3 * place : 3 * place + 3])]


def _shards(redis: Connection, layout: Layout) -> list[ShardKeys]:
    return [ShardKeys(redis.settings.namespace, shard) for shard in range(layout.shards)]
