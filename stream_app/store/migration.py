"""`pundit migrate`: turns a namespace of format 1 into format 2 where it lies.

Ratings move a step at a time, and a step's old keys go as soon as its new ones are written, so Redis never holds both
in full. The histograms stay as they are. Storing a rating twice changes nothing, so after a crash it is run again.
"""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from stream_app.errors import PunditError
from stream_app.store import format_1
from stream_app.store.connection import Connection
from stream_app.store.contents import whole_hash
from stream_app.store.encoding import STAMP_BYTES, Version
from stream_app.store.heartbeats import heartbeats
from stream_app.store.keys import ShardKeys
from stream_app.store.layout import FORMAT, Layout, require_same
from stream_app.store.offsets import load_offsets, take_fences
from stream_app.store.packing import Writes
from stream_app.store.shard_writer import FenceMoved, ShardWriter
from stream_app.store.versions import Versions

MIGRATION = "(migration)"  # stands in for a partition, to have a fence
VERSIONS_A_STEP = 200_000
BUCKETS_A_READ = 200
OWNERS_STRINGS = 64


def migrate(redis: Connection, stored: Layout, on_progress: Callable[[float], None]) -> int:
    """Returns how many versions of ratings it moved."""
    if stored.format == FORMAT and not stored.migrating:
        return 0
    wanted = Layout.of(redis.settings)
    require_same(stored, wanted, f"The namespace {redis.settings.namespace}", "and change it after the migration")
    if not stored.migrating:
        _require_rest(redis, stored)
    with redis() as client:
        for shard in redis.shards:  # for good: a worker of format 1 that was only frozen takes this for a pause
            client.hset(shard.prefix + "hold", "", "")
            client.persist(shard.prefix + "hold")
        client.set(redis.control.layout, msgspec.json.encode(msgspec.structs.replace(wanted, migrating=True)))
    fence = take_fences(redis, [MIGRATION])
    moved = 0
    try:
        for shard, offsets in zip(redis.shards, load_offsets(redis), strict=True):
            for versions in _migrate_shard(
                redis, shard, offsets, ShardWriter(redis, shard, {MIGRATION: fence}, "migration")
            ):
                moved += versions
                on_progress(moved)
    except FenceMoved:
        raise PunditError("Redis changed during the migration, or another one is running. Run it again.") from None
    with redis() as client:
        client.set(redis.control.layout, msgspec.json.encode(wanted))
    return moved


def _require_rest(redis: Connection, stored: Layout) -> None:
    if stored.importing:
        raise PunditError("The namespace holds an unfinished import. Empty it, and run pundit import with that file.")
    if running := [worker.name for worker in heartbeats(redis) if worker.alive]:
        raise PunditError(f"Stop every worker before migrating. Still running: {', '.join(running)}.")
    with redis() as client:
        has_anonymous = any(client.exists(shard.prefix + "anonymous") for shard in redis.shards)
        is_uneven = any(client.exists(shard.prefix + "ahead") for shard in redis.shards)
    first, *others = load_offsets(redis)
    if has_anonymous and (is_uneven or any(offsets != first for offsets in others)):
        raise PunditError(
            "A worker was killed in the middle of a batch, and format 1 cannot tell which of its anonymous ratings "
            "were counted. Start a worker of 0.1.0, let it catch up, stop it with SIGTERM, and migrate again."
        )


def _migrate_shard(redis: Connection, shard: ShardKeys, offsets: dict[str, int], writer: ShardWriter) -> Iterator[int]:
    """Yields the size of each step."""
    writer.drop([f"{shard.prefix}owners:{number}" for number in range(OWNERS_STRINGS)])  # the index takes their place
    _convert_small_keys(redis, shard)
    read_offsets = format_1.offsets_by_partition(offsets, redis.settings.kafka.ratings_topic)
    versions: list[Version] = []
    emptied: list[str | bytes] = []
    for buckets, pairs in _buckets(redis, shard):
        versions += format_1.ratings(pairs, read_offsets)
        emptied += buckets
        if len(versions) >= VERSIONS_A_STEP:
            yield _move(writer, versions, emptied)
            versions = []
            emptied = []
    yield _move(writer, versions, emptied)
    for page in redis.scan_hash(shard.prefix + "anonymous"):
        yield _move(writer, list(format_1.anonymous(page.items())), [])
    writer.drop([shard.prefix + name for name in ("anonymous", "ahead", "marks")])


def _convert_small_keys(redis: Connection, shard: ShardKeys) -> None:
    # The offset has not passed an erasure that was under way, so it will be read again.
    unfinished = [user for user, state in whole_hash(redis, shard.erased).items() if state != b"done"]
    tallies = format_1.tallies(whole_hash(redis, shard.tallies))
    with redis() as client:
        client.set(shard.format_1, "")
        if unfinished:
            client.hdel(shard.erased, *unfinished)
        if tallies:
            client.hset(shard.tallies, mapping=tallies)
    for page in redis.scan_hash(shard.visibility):
        if old := [format_1.visibility(item, value) for item, value in page.items() if len(value) < STAMP_BYTES]:
            with redis() as client:
                client.hset(shard.visibility, mapping=dict(old))


def _buckets(redis: Connection, shard: ShardKeys) -> Iterator[tuple[list[bytes], list[tuple[bytes, bytes]]]]:
    """The hashes that format 1 kept ratings in, a few at a time, with their fields and values."""
    names = list({key for keys in redis.scan_keys(shard.prefix + "r:") for key in keys})
    for start in range(0, len(names), BUCKETS_A_READ):
        buckets = names[start : start + BUCKETS_A_READ]
        with redis() as client, client.pipeline(transaction=False) as pipeline:
            for bucket in buckets:
                pipeline.hscan(bucket, count=500)
            replies = pipeline.execute()
        pairs: list[tuple[bytes, bytes]] = []
        for bucket, (cursor, fields) in zip(buckets, replies, strict=True):
            pairs += (whole_hash(redis, bucket) if cursor else fields).items()
        yield buckets, pairs


def _move(writer: ShardWriter, versions: Sequence[Version], old_keys: Sequence[str | bytes]) -> int:
    writer.write(Writes(Versions.of(versions)))
    writer.drop(old_keys)
    return len(versions)
