"""`pundit migrate`: turns a namespace of format 1 into format 2 where it lies.

Ratings move a step at a time, and a step's old keys go as soon as its new ones are written, so Redis never holds both
in full. The histograms stay as they are. Storing a rating twice changes nothing, so after a crash it is run again.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import msgspec

from stream_app.errors import PunditError
from stream_app.store.backup import format_1
from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, whole_hash, whole_set
from stream_app.store.counts import place_all_counts
from stream_app.store.heartbeats import heartbeats
from stream_app.store.keys import ShardKeys
from stream_app.store.layout import FORMAT, Layout, require_same
from stream_app.store.offsets import load_offsets, take_fences
from stream_app.store.ratings.encoding import STAMP_BYTES, Version
from stream_app.store.ratings.packing import Writes
from stream_app.store.ratings.shard_writer import FenceMoved, Purpose, ShardWriter
from stream_app.store.ratings.versions import Versions

MIGRATION = "(migration)"  # stands in for a partition, to have a fence
VERSIONS_A_STEP = 200_000
BUCKETS_A_READ = 200
OWNERS_STRINGS = 64
FINISHED_ERASURE = (b"done", b"")  # in format 1 and in format 2


def migrate(redis: Connection, stored: Layout, on_progress: Callable[[float], None]) -> int:
    """Returns how many versions of ratings it moved."""
    if stored.format == FORMAT and not stored.migrating:
        return 0
    wanted = Layout.of(redis.settings)
    require_same(stored, wanted, f"The namespace {redis.settings.namespace}", "and change it after the migration")
    if not stored.migrating:
        _require_rest(redis, stored)
        _shut_out_format_1(redis)
        with redis() as client:
            client.set(
                redis.control.layout,
                msgspec.json.encode(msgspec.structs.replace(stored, format=FORMAT, migrating=True)),
            )
    fence = take_fences(redis, [MIGRATION])
    moved = 0
    try:
        for shard, offsets in zip(redis.shards, load_offsets(redis), strict=True):
            purpose: Purpose = "migration" if stored.fixed_boards else "migration without totals"
            writer = ShardWriter(redis, shard, {MIGRATION: fence}, purpose)
            writer.adopt_totals(stored.fixed_boards)
            if not stored.fixed_boards:
                writer.write(Writes(announcements=[(item, ()) for item in _announced_items(redis, shard)]))
            for versions in _migrate_shard(redis, shard, offsets, writer):
                moved += versions
                on_progress(moved)
    except FenceMoved:
        raise PunditError("Redis changed during the migration, or another one is running. Run it again.") from None
    place_all_counts(redis)
    with redis() as client:
        client.set(redis.control.layout, msgspec.json.encode(wanted))
    return moved


def _require_rest(redis: Connection, stored: Layout) -> None:
    if stored.importing:
        raise PunditError("The namespace holds an unfinished import. Empty it, and run pundit import with that file.")
    if running := [worker.name for worker in heartbeats(redis) if worker.alive]:
        raise PunditError(f"Stop every worker before migrating. Still running: {', '.join(running)}.")


def _shut_out_format_1(redis: Connection) -> None:
    """Stop for good whatever of 0.1.0 was only frozen, or is exporting; but not in the middle of a batch.

    Before its scripts write a rating or read an offset, they read the hash `ahead`, which exists only while part of
    a shard is ahead of the rest. A string in its place makes them fail.
    """
    keys = [shard.prefix + "ahead" for shard in redis.shards]
    with redis() as client:
        for key in keys:
            client.set(key, "This namespace was migrated. Upgrade pundit-stream.", nx=True)
        shut = [key for key in keys if client.type(key) == b"string"]
        first, *others = load_offsets(redis)
        if shut == keys and all(offsets == first for offsets in others):
            return
        for key in shut:
            client.delete(key)
    # The formats identify guests, trials and ratings with no id differently, so a replay would count some twice.
    raise PunditError(
        "A worker was killed in the middle of a batch, which only 0.1.0 can finish. "
        "Start a worker of 0.1.0, let it catch up, stop it with SIGTERM, and migrate again."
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
    writer.drop([shard.prefix + name for name in ("anonymous", "marks")])


def _announced_items(redis: Connection, shard: ShardKeys) -> set[str]:
    return {item.decode() for board in board_names(redis, shard) for item in whole_set(redis, shard.announced + board)}


def _convert_small_keys(redis: Connection, shard: ShardKeys) -> None:
    """These writes pass no fence, so none may undo what a worker has written since another migration finished."""
    tallies = format_1.tallies(whole_hash(redis, shard.tallies))
    with redis() as client:
        for name, count in tallies.items():
            client.hsetnx(shard.tallies, name, count)
    for page in redis.scan_hash(shard.erased):
        # The offset has not passed an erasure that was under way, so a worker will read it again and finish it.
        unfinished = [(user, state, b"") for user, state in page.items() if state not in FINISHED_ERASURE]
        redis.run("swap_fields", [shard.erased], *chain(*unfinished))
    for page in redis.scan_hash(shard.visibility):
        old = [(item, value) for item, value in page.items() if len(value) < STAMP_BYTES]
        swaps = [(item, value, format_1.visibility(value)) for item, value in old]
        redis.run("swap_fields", [shard.visibility], *chain(*swaps))


def _buckets(redis: Connection, shard: ShardKeys) -> Iterator[tuple[list[bytes], list[tuple[bytes, bytes]]]]:
    """The hashes that format 1 kept ratings in, a few at a time, with their fields and values."""
    names = _bucket_names(redis, shard)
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


def _bucket_names(redis: Connection, shard: ShardKeys) -> list[bytes]:
    """By size. Redis keeps values of one size together, and can use their room for others only once all are gone."""
    sizes: dict[bytes, int] = {}
    for buckets in redis.scan_keys(shard.prefix + "r:"):
        with redis() as client, client.pipeline(transaction=False) as pipeline:
            for bucket in buckets:
                pipeline.hlen(bucket)
            sizes.update(zip(buckets, pipeline.execute(), strict=True))
    return sorted(sizes, key=sizes.__getitem__)


def _move(writer: ShardWriter, versions: Sequence[Version], old_keys: Sequence[str | bytes]) -> int:
    writer.write(Writes(Versions.of(versions)))
    writer.drop(old_keys)
    return len(versions)
