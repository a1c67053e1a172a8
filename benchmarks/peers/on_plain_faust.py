"""A plain Faust agent: `take()` and a Redis pipeline. It only counts, with no edits and no offsets in Redis."""

import faust
import msgspec
import redis.asyncio
import uvloop

from stream_app.settings import load_settings
from stream_app.store.keys import ShardKeys

settings = load_settings()
keys = ShardKeys(settings.namespace, 0)


async def main():
    client = redis.asyncio.Redis.from_url(settings.redis.url)
    app = faust.App(
        settings.group_id,
        broker=f"kafka://{settings.kafka.brokers}",
        web_enabled=False,
        topic_disable_leader=True,
        stream_buffer_maxsize=20_000,
    )

    @app.agent(app.topic(settings.kafka.ratings_topic, value_serializer="raw"))
    async def count(stream):
        async for values in stream.take(5000, within=0.1):
            async with client.pipeline(transaction=False) as pipeline:
                for event in map(msgspec.json.decode, values):
                    pipeline.hincrby(f"{keys.prefix}plain:{event['item']}", event["rating"])
                await pipeline.hincrby(keys.tallies, "records", len(values)).execute()

    await app.start()
    await app.wait_until_stopped()


uvloop.run(main())
