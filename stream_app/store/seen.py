"""Whether the service has heard of an item, so that a command can point out a mistyped id."""

from collections.abc import Sequence

from stream_app.store.connection import Connection
from stream_app.store.keys import TOTALS, ShardKeys, shard_of
from stream_app.store.layout import Layout


def unseen_items(redis: Connection, layout: Layout, items: Sequence[str]) -> list[str]:
    """Those that no rating, announcement or catalogue has named."""
    shards = [ShardKeys(redis.settings.namespace, shard) for shard in range(layout.shards)]
    with redis() as client, client.pipeline(transaction=False) as pipeline:
        for item in items:
            shard = shards[shard_of(item.encode(), len(shards))]
            pipeline.hexists(shard.totals, item)
            pipeline.sismember(shard.gone + TOTALS, item)
            pipeline.hexists(shards[0].catalog, item)
        found = pipeline.execute()
    return [item for place, item in enumerate(items) if not any(found[3 * place : 3 * place + 3])]
