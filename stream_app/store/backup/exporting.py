"""`pundit export`, while ingest goes on. It only reads.

It notes the offsets and then walks the store, so it holds all that came before them and some of what came after.
Workers read the rest again after an import, which does no harm: storing a rating twice changes nothing.
"""

import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

from stream_app.errors import Outage
from stream_app.store.backup.export_file import Chunk, Header, write_export
from stream_app.store.bookmarks import load_bookmarks
from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, numbers, pages, whole_set
from stream_app.store.keys import TOTALS, ShardKeys
from stream_app.store.letters import resent_origins
from stream_app.store.offsets import load_bases
from stream_app.store.ratings.encoding import ABSENT_ROW, DEAD_REVIEW, DIGEST_BYTES, entry_count


def export_to(file: Path, redis: Connection, on_progress: Callable[[float], None]) -> tuple[int, dict[str, int]]:
    """Returns how many entries were written, and the offsets."""
    servers = {shard.offsets: redis.server_of(shard.offsets) for shard in redis.shards}
    header = _header(redis)
    entries = 0

    def chunks() -> Iterator[Chunk]:
        nonlocal entries
        for chunk in (chunk for shard in redis.shards for chunk in _contents(redis, shard) if chunk.pairs):
            yield chunk
            entries += sum(entry_count(page) for _, page in chunk.pairs) if chunk.kind == "pages" else len(chunk.pairs)
            on_progress(entries)
        for key, server in servers.items():  # another may have lacked ratings for a while, and caught up since
            redis.require_same_server(key, server)
        offsets, _ = _progress(redis)
        if any(offsets.get(partition, -1) < offset for partition, offset in header.offsets.items()):
            raise Outage("Redis lost writes during the export. Try again once the workers have caught up.")

    write_export(file, header, chunks())
    return entries, header.offsets


def _header(redis: Connection) -> Header:
    offsets, tallies = _progress(redis)
    with redis() as client:
        return Header(
            layout=client.get(redis.control.layout),
            id=secrets.token_hex(8),
            offsets=offsets,
            tallies=tallies,
            version=int(client.hget(redis.control.ledger, "version") or 0),
            resent=resent_origins(redis),
            refused=whole_set(redis, redis.control.refused),
            bookmarks=load_bookmarks(redis),
            bases=load_bases(redis),
            has_format_1=any(client.exists(shard.format_1) for shard in redis.shards),
        )


def _progress(redis: Connection) -> tuple[dict[str, int], dict[bytes, bytes]]:
    """The offsets that every shard has reached, and the tallies. Shard 0 moves last, so they go together."""
    replies = [redis.run("progress", [shard.offsets, shard.tallies]) for shard in redis.shards]
    shards = [numbers(dict(zip(offsets[::2], offsets[1::2], strict=True))) for offsets, _ in replies]
    offsets = {partition: min(shard.get(partition, 0) for shard in shards) for partition in set().union(*shards)}
    _, tallies = replies[0]
    return offsets, dict(zip(tallies[::2], tallies[1::2], strict=True))


def _contents(redis: Connection, shard: ShardKeys) -> Iterator[Chunk]:
    """Pages come first: what leaves a page meanwhile is noted in a hash that is read later."""
    for step in pages(redis, shard):
        yield Chunk("pages", step)
    for rows in redis.scan_hash(shard.rows):
        yield Chunk("absent_rows", [(row, place[1:]) for row, place in rows.items() if place.startswith(ABSENT_ROW)])
    for reviews in redis.scan_hash(shard.reviews):
        dead = [(field, place) for field, place in reviews.items() if place.startswith(DEAD_REVIEW)]
        yield Chunk("dead_reviews", [(field[:DIGEST_BYTES], place[DIGEST_BYTES:]) for field, place in dead])
    yield from (Chunk("retracted_reviews", list(step.items())) for step in redis.scan_hash(shard.retracted))
    yield from (Chunk("erased", list(step.items())) for step in redis.scan_hash(shard.erased))
    yield from (Chunk("exclusions", list(step.items())) for step in redis.scan_hash(shard.exclusions))
    yield from (Chunk("visibility", list(step.items())) for step in redis.scan_hash(shard.visibility))
    for states in redis.scan_hash(shard.board_states):
        yield Chunk("retired", [(board, b"") for board, state in states.items() if state == b"retired"])
    # The keys come first, so that none is ahead of its item: reading a record again would then not mend that.
    yield from (Chunk("catalog_keys", list(step.items())) for step in redis.scan_hash(shard.catalog_keys))
    yield from (Chunk("catalog", list(step.items())) for step in redis.scan_hash(shard.catalog))
    for entries in redis.scan_set(shard.catalog_history):
        yield Chunk("catalog_history", [(entry, b"") for entry in entries])
    for board in (TOTALS, *board_names(redis, shard)):
        for items in redis.scan_set(shard.announced + board):
            yield Chunk("announced", [(board.encode(), item) for item in items])
        for items in redis.scan_set(shard.gone + board):
            yield Chunk("gone", [(board.encode(), item) for item in items])
