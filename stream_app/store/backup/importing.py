"""`pundit import`: fills an empty namespace from an export of any format, counting afresh."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import msgspec

from stream_app.errors import BadInput, PunditError
from stream_app.store.admission import admit_boards, free_places
from stream_app.store.backup import format_1
from stream_app.store.backup.conversion import converted
from stream_app.store.backup.export_file import Chunk, Header, read_chunks, read_header
from stream_app.store.bookmarks import save_bookmarks
from stream_app.store.connection import Connection
from stream_app.store.counts import named_boards, place_all_counts
from stream_app.store.keys import TOTALS, shard_of
from stream_app.store.layout import (
    Layout,
    decode_layout,
    demand_restatement,
    is_unused,
    replace_layout,
    require_same,
    stored_layout,
)
from stream_app.store.letters import note_resent
from stream_app.store.offsets import take_fences
from stream_app.store.ownership import take_for_ratings_topic
from stream_app.store.ratings.encoding import NO_STAMP, RETRACTION, Kind, Version, versions_in
from stream_app.store.ratings.exclusions import Exclusion
from stream_app.store.ratings.packing import Writes
from stream_app.store.ratings.shard_writer import FenceMoved, ShardWriter
from stream_app.store.ratings.versions import Versions

IMPORT = "(import)"  # stands in for a partition, to have a fence
VERSIONS_A_WRITE = 200_000
# An export may hold a rating beside the erasure or the delete that was under way, so those go first and keep it out.
# A row that one shard counts is absent from the others under the same stamp, and the later write wins that tie.
REMOVALS = ("retired", "erased", "exclusions", "dead_reviews", "retracted_reviews", "absent_rows", "deleted")


def import_from(file: Path, redis: Connection, on_progress: Callable[[float], None]) -> tuple[int, dict[str, int]]:
    """Returns how many entries were read, and the offsets."""
    header = read_header(file)
    exported = decode_layout(header.layout, str(file))
    wanted = Layout.of(redis.settings)
    require_same(converted(exported, wanted), wanted, str(file), "or rebuild from Kafka (see docs/operations.md)")
    _begin(redis, msgspec.structs.replace(wanted, importing=header.id))
    importer = Importer(redis, header, exported)
    try:
        for removals in (True, False):
            for chunk in read_chunks(file):
                if (chunk.kind in REMOVALS) == removals:
                    importer.add(chunk)
                    on_progress(importer.entries)
            importer.flush()
        importer.move_offsets(header.offsets)
    except FenceMoved:
        raise PunditError("Redis changed during the import. Run it again.") from None
    _finish(redis, header, exported)
    return importer.entries, header.offsets


class Importer:
    def __init__(self, redis: Connection, header: Header, exported: Layout) -> None:
        self.entries = 0
        self._redis = redis
        self._is_format_1 = exported.format == 1
        self._read_offsets = format_1.offsets_by_partition(header.offsets, redis.settings.kafka.ratings_topic)
        self._fixed_boards = exported.fixed_boards  # for which format 1 kept what the totals now have
        fence = take_fences(redis, [IMPORT])
        self._writers = [ShardWriter(redis, shard, {IMPORT: fence}, "import") for shard in redis.shards]
        self._waiting: list[Version] = []

    def add(self, chunk: Chunk) -> None:
        versions = list(self._versions(chunk))
        self._waiting += versions
        self.entries += len(versions) if chunk.kind == "pages" else len(chunk.pairs)
        if chunk.kind == "erased":
            self._write(Writes(erasures=[user for user, _ in chunk.pairs]))
        elif chunk.kind == "exclusions":
            self._write(Writes(exclusions=[Exclusion(*pair) for pair in chunk.pairs]))
        elif chunk.kind == "visibility":
            convert = format_1.visibility if self._is_format_1 else bytes
            self._write(Writes(visibilities=[(item.decode(), convert(value)) for item, value in chunk.pairs]))
        elif chunk.kind == "announced":
            named = [(item.decode(), self._named(board)) for board, item in chunk.pairs]
            self._write(Writes(announcements=named))
        elif chunk.kind == "gone":
            self._note_gone(chunk)
        elif chunk.kind == "retired":
            boards = [board.decode() for board, _ in chunk.pairs]
            self._write(Writes(retirements=boards))
            free_places(self._redis, boards)
        elif chunk.kind == "catalog_history":
            self._write(Writes(catalog_history=[entry.decode() for entry, _ in chunk.pairs]))
        elif chunk.kind in ("catalog", "catalog_keys"):
            self._writers[0].restore(getattr(self._redis.shards[0], chunk.kind), chunk.pairs)
        if len(self._waiting) >= VERSIONS_A_WRITE:
            self.flush()

    def flush(self) -> None:
        self._write(Writes(Versions.of(self._waiting)))
        self._waiting = []

    def move_offsets(self, offsets: dict[str, int]) -> None:
        """Behind the fence, so that no shard gets them that has lost a write."""
        for writer in self._writers:
            writer.finish(offsets, {})

    def _versions(self, chunk: Chunk) -> Iterable[Version]:
        pairs = chunk.pairs
        match chunk.kind:
            case "pages":
                return (version for item, page in pairs for version in versions_in(item.decode(), page))
            case "absent_rows":
                return (Version("", row, stamp, RETRACTION, Kind.ROW) for row, stamp in pairs)
            case "retracted_reviews":
                return (Version("", review, stamp, RETRACTION, Kind.REVIEW, review) for review, stamp in pairs)
            case "dead_reviews":
                return (Version(item.decode(), id, NO_STAMP, RETRACTION, Kind.DEAD_REVIEW, id) for id, item in pairs)
            case "ratings" | "deleted":
                return format_1.ratings(pairs, self._read_offsets)
            case "anonymous":
                return format_1.anonymous(pairs)
        return ()

    def _write(self, writes: Writes) -> None:
        for writer, its_writes in zip(self._writers, writes.by_shard(len(self._writers)), strict=True):
            writer.write(its_writes)

    def _named(self, board: bytes) -> list[str]:
        """The board, if it is one that ratings name."""
        return [] if board.decode() in (TOTALS, *self._fixed_boards) else [board.decode()]

    def _note_gone(self, chunk: Chunk) -> None:
        shards = self._redis.shards
        with self._redis() as client, client.pipeline(transaction=False) as pipeline:
            for board, item in chunk.pairs:
                shard = shards[shard_of(item, len(shards))]
                named = self._named(board)
                for name in named or [TOTALS]:
                    pipeline.sadd(shard.gone + name, item)
                if named:
                    pipeline.sadd(shard.boards, *named)
            pipeline.execute()


def _begin(redis: Connection, importing: Layout) -> None:
    if (stored := stored_layout(redis)) and not stored.importing and is_unused(redis):
        replace_layout(redis, importing)  # as left by a worker that stopped and asked for this import
    with redis() as client:
        client.set(redis.control.layout, msgspec.json.encode(importing), nx=True)
    if stored_layout(redis) != importing:
        raise BadInput(f"The namespace {redis.settings.namespace} is in use. Import into a new one, or an empty Redis.")


def _finish(redis: Connection, header: Header, exported: Layout) -> None:
    demand_restatement(redis)
    note_resent(redis, header.resent)
    save_bookmarks(redis, header.bookmarks)
    take_for_ratings_topic(redis)
    place_all_counts(redis)
    admit_boards(redis, named_boards(redis))
    tallies = format_1.tallies(header.tallies) if exported.format == 1 else header.tallies
    hashes: list[tuple[str, Any]] = [
        (redis.shards[0].tallies, tallies),
        (redis.control.ledger, {"version": header.version}),
    ]
    for shard in redis.shards:
        hashes.append((shard.bases, _bases(header, redis.settings.kafka.ratings_topic)))
    with redis() as client:
        if header.refused:
            client.sadd(redis.control.refused, *header.refused)
        for key, fields in hashes:
            if fields:
                client.hset(key, mapping=fields)
        for shard in redis.shards if header.has_format_1 else ():
            client.set(shard.format_1, "")
        client.set(redis.control.layout, msgspec.json.encode(Layout.of(redis.settings)))


def _bases(header: Header, topic: str) -> dict[str, int]:
    """A topic that the export has not read is a log that begins anew: its records must follow all stored ones."""
    if f"{topic}:0" in header.offsets:
        return header.bases
    furthest = max(header.offsets.values(), default=0) + max(header.bases.values(), default=0)
    return header.bases | {f"{topic}:{name.rpartition(':')[2]}": furthest for name in header.offsets}
