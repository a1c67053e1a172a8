"""Export and import. An export holds ratings and offsets but no histograms, and fits any number of shards.

The file is gzip around frames, each a 4-byte length and MessagePack: a `Header`, then `Chunk`s, then an empty frame.
"""

import gzip
import os
import secrets
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, Literal

import msgspec

from stream_app.errors import BadInput, PunditError
from stream_app.settings import Settings
from stream_app.store.batch import Call
from stream_app.store.bookmarks import Bookmarks, load_bookmarks, save_bookmarks
from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, rating_pages, whole_hash, whole_set
from stream_app.store.conversion import board_successors, converted
from stream_app.store.encoding import DIGEST_BYTES, RETRACTED, STAMP_BYTES, decode_anonymous, decode_rating
from stream_app.store.hold import ingest_held
from stream_app.store.keys import ShardKeys, shard_of, slices_a_shard
from stream_app.store.layout import (
    Layout,
    decode_layout,
    demand_restatement,
    is_unused,
    replace_layout,
    require_same,
    stored_layout,
)
from stream_app.store.ownership import take_for_ratings_topic
from stream_app.store.writer import Outcome, Writer
from stream_app.store.writes import Writes

MAGIC = b"pundit-stream export\n"
CHUNK_PAIRS = 500
PROGRESS = "(import)"  # stands in for a partition, so that an import that is cut short can go on where it was

Kind = Literal["ratings", "deleted", "anonymous", "erased", "visibility", "announced", "gone"]
Pairs = list[tuple[bytes, bytes]]


class Header(msgspec.Struct):
    layout: bytes  # as JSON; its format is the export's too
    id: str
    offsets: dict[str, int]
    tallies: dict[bytes, bytes]
    version: int
    resent: set[str] = set()
    refused: set[bytes] = set()  # boards past the limit
    bookmarks: Bookmarks = msgspec.field(default_factory=Bookmarks)


class Chunk(msgspec.Struct, array_like=True):
    kind: Kind
    pairs: Pairs  # field and value, or board and item


def export_to(file: Path, redis: Connection, on_progress: Callable[[float], None]) -> tuple[int, dict[str, int]]:
    """Returns how many entries were written, and the offsets. The file appears only once it is whole."""
    partial, entries = file.with_name(f"{file.name}.{secrets.token_hex(4)}.partial"), 0
    try:
        with (
            open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as raw,
            ingest_held(redis) as (offsets, keep_hold),
        ):
            with gzip.GzipFile("", "wb", 1, raw) as output:
                output.write(MAGIC + _frame(_header(redis, offsets)))
                for kind, pairs in (part for shard in redis.shards for part in _contents(redis, shard)):
                    output.writelines(_frame(Chunk(kind, chunk)) for chunk in _chunks(pairs))
                    keep_hold()
                    on_progress(entries := entries + len(pairs))
                output.write(bytes(4))
            raw.flush()
            os.fsync(raw.fileno())
        partial.replace(file)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)
    return entries, offsets


def import_from(file: Path, redis: Connection, on_progress: Callable[[float], None]) -> tuple[int, dict[str, int]]:
    """Fill an empty namespace. Returns how many entries were read, and the offsets."""
    for _ in _frames(file):  # a damaged file is refused before anything is written
        pass
    header, entries = msgspec.msgpack.decode(next(_frames(file)), type=Header), 0
    wanted = Layout.of(redis.settings)
    exported = decode_layout(header.layout, str(file))
    require_same(converted(exported, wanted), wanted, str(file), "or rebuild from Kafka (see docs/operations.md)")
    successors = cache(lambda board: board_successors(exported, wanted, board))
    importing = msgspec.structs.replace(wanted, importing=header.id)
    _begin(redis, importing)
    writer, slices = Writer(redis), range(slices_a_shard(wanted.shards))
    # Deleted rows go first: one that was inserted again in the same instant must end up standing.
    chunks = (chunk for first in (True, False) for chunk in _read_chunks(file) if (chunk.kind == "deleted") == first)
    for position, chunk in enumerate(chunks):
        for shard, writes in enumerate(_routed(chunk, redis.settings, successors)):
            if writer.apply(Call(shard, slices, PROGRESS, position, position + 1, writes.payload())) != Outcome.APPLIED:
                raise PunditError("Redis changed during the import. Run it again.")
        on_progress(entries := entries + len(chunk.pairs))
    _finish(redis, header, wanted)
    return entries, header.offsets


def _header(redis: Connection, offsets: dict[str, int]) -> Header:
    with redis() as client:
        layout, version = client.get(redis.control.layout), client.hget(redis.control.ledger, "version")
    tallies = whole_hash(redis, redis.shards[0].tallies)
    resent = Writer(redis).resent()
    refused = whole_set(redis, redis.control.refused)
    return Header(
        layout, secrets.token_hex(8), offsets, tallies, int(version or 0), resent, refused, load_bookmarks(redis)
    )


def _contents(redis: Connection, shard: ShardKeys) -> Iterator[tuple[Kind, Pairs]]:
    for page in rating_pages(redis, shard):
        deleted = {field: value for field, value in page.items() if value[STAMP_BYTES] == RETRACTED}
        yield "deleted", list(deleted.items())
        yield "ratings", [pair for pair in page.items() if pair[0] not in deleted]
    yield "anonymous", list(whole_hash(redis, shard.anonymous).items())
    yield "erased", list(whole_hash(redis, shard.erased).items())
    yield "visibility", list(whole_hash(redis, shard.visibility).items())
    for board in board_names(redis, shard):
        yield "announced", [(board.encode(), item) for item in whole_set(redis, shard.announced + board)]
        yield "gone", [(board.encode(), item) for item in whole_set(redis, shard.gone + board)]


def _chunks(pairs: Iterable[tuple[bytes, bytes]]) -> Iterator[Pairs]:
    remaining = iter(pairs)
    return iter(lambda: list(islice(remaining, CHUNK_PAIRS)), [])


def _frame(content: object) -> bytes:
    packed = msgspec.msgpack.encode(content)
    return len(packed).to_bytes(4) + packed


def _frames(file: Path) -> Iterator[bytes]:
    try:
        with gzip.open(file) as source:
            if source.read(len(MAGIC)) != MAGIC:
                raise gzip.BadGzipFile("another kind of file")
            while size := int.from_bytes(source.read(4)):
                yield source.read(size)
            source.read()  # checks the checksum
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{file} is not a whole file from pundit export ({error}).") from None
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None


def _read_chunks(file: Path) -> Iterator[Chunk]:
    return map(msgspec.msgpack.Decoder(Chunk).decode, islice(_frames(file), 1, None))


def _routed(chunk: Chunk, settings: Settings, successors: Callable[[str], set[str]]) -> Sequence[Writes]:
    shards = [Writes(settings, shard) for shard in range(settings.redis.shards)]

    def home(item: bytes) -> Writes:
        return shards[shard_of(item, len(shards))]

    for first, second in chunk.pairs:
        match chunk.kind:
            case "ratings" | "deleted":
                item, vote = decode_rating(first, second)
                if len(first) > DIGEST_BYTES:
                    home(item).add_rating(first, second, item, vote)
                    continue
                for writes in shards:  # a row concerns every shard
                    writes.add_row(first, second, item, vote)
            case "anonymous":
                item, vote = decode_anonymous(first)
                if vote:
                    home(item).add_anonymous(first, item, vote, int(second))
            case "erased":
                for writes in shards:
                    writes.erasures.append(first)
            case "visibility":
                home(first).visibility.append((first, second))
            case "announced":
                for board in successors(first.decode()):
                    home(second).add_announcement(board, second)
            case "gone":
                for board in successors(first.decode()):
                    home(second).mention(board, second)
    return shards


def _begin(redis: Connection, importing: Layout) -> None:
    if (stored := stored_layout(redis)) and not stored.importing and is_unused(redis):
        replace_layout(redis, importing)  # as left by a worker that stopped and asked for this import
    with redis() as client:
        client.set(redis.control.layout, msgspec.json.encode(importing), nx=True)
        if stored_layout(redis) != importing:
            raise BadInput(
                f"The namespace {redis.settings.namespace} is in use. Import into a new one, or an empty Redis."
            )
        for shard in redis.shards:
            client.hsetnx(shard.offsets, PROGRESS, 0)


def _finish(redis: Connection, header: Header, layout: Layout) -> None:
    writer = Writer(redis)
    demand_restatement(redis)
    writer.note_resent(header.resent)
    save_bookmarks(redis, header.bookmarks)
    take_for_ratings_topic(redis)
    fixed = set(redis.settings.input.fixed_boards)
    writer.admit({board for shard in redis.shards for board in board_names(redis, shard)} - fixed)
    hashes: list[tuple[str, Any]] = [(shard.offsets, header.offsets) for shard in redis.shards]
    hashes += [(redis.shards[0].tallies, header.tallies), (redis.control.ledger, {"version": header.version})]
    with redis() as client:
        if header.refused:
            client.sadd(redis.control.refused, *header.refused)
        for key, fields in hashes:
            if fields:
                client.hset(key, mapping=fields)
        client.set(redis.control.layout, msgspec.json.encode(layout))
        for shard in redis.shards:
            client.hdel(shard.offsets, PROGRESS)
            client.delete(shard.feed)
