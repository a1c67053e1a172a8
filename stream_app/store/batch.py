"""A batch, packed into the calls of lua/apply.lua that carry it to each shard.

A call must be short, yet much of its cost is for each distinct item. So a large batch is cut by item rather than by
offset: a shard's items fall into slices, and each slice has its own offset while such a batch is under way.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from zlib import crc32

from xxhash import xxh3_128_digest

from stream_app.inputs.changes import Change, Decoded
from stream_app.settings import Settings
from stream_app.store.encoding import BUCKET_NAMES, DIGEST_BYTES, PLAIN_BYTES, PLAIN_ENTRY_PACKERS, boards_detail
from stream_app.store.keys import SLICES, slices_a_shard
from stream_app.store.writes import LEVEL_MARKS, Writes

CALL_RATINGS = 1200  # plain ones; about five milliseconds of Redis, and three times that if all are edits


@dataclass(frozen=True)
class Call:
    """Moves some slices of one shard from `start` to `end` of a partition."""

    shard: int
    slices: range
    partition: str
    start: int
    end: int
    payload: tuple[bytes, bytes, bytes]
    marks: tuple[str, str] = ("", "")  # of the call that it must follow, and its own


def call_records(settings: Settings) -> int:
    """How many records make a call of the usual length."""
    source = settings.input
    extras = 2 * len(source.templates) + 3 * (source.repeats == "blend")
    return max(CALL_RATINGS // (max(len(source.fixed_boards), 1) + settings.scale.levels // 20 + extras), 1)


def batch_records(settings: Settings) -> int:
    return SLICES * call_records(settings)


def span_records(settings: Settings) -> int:
    """How many to give a `Packing` at a time. A call may overshoot its usual length by that many."""
    return max(call_records(settings) // 4, 1)


class Route:
    """Neighbouring slices of one shard, which travel together."""

    def __init__(self, settings: Settings, shard: int, slices: range, start: int) -> None:
        self.shard, self.slices, self.start, self.writes = shard, slices, start, Writes(settings, shard)

    def call(self, partition: str, end: int) -> Call:
        """Send off what has been gathered, and start afresh."""
        call = Call(self.shard, self.slices, partition, self.start, end, self.writes.payload())
        self.start, self.writes = end, Writes(self.writes.settings, self.shard)
        return call


class Packing:
    """One batch. It is given a few hundred records at a time, which keeps them in the processor's cache."""

    def __init__(self, settings: Settings, topic: str, partition: int, starts: Sequence[int], end: int) -> None:
        """`starts` has the offset of each slice of each shard."""
        self._name, self._end = f"{topic}:{partition}", end
        self._precedence = partition + (2**15 if topic == settings.kafka.commands_topic else 0)
        self._shards, self._slices = settings.redis.shards, slices_a_shard(settings.redis.shards)
        self._usual, self._blend = call_records(settings), settings.input.repeats == "blend"
        self._routes = list(self._plan(settings, starts))
        self._route_of = [route for route in self._routes for _ in route.slices]
        self._calls: list[Call] = []
        self._tallier = self._routes[0]

    def add(self, decoded: Decoded, end: int) -> None:
        """The batch's next records, which end at that offset."""
        self._add_changes(decoded.changes)
        self._tally(decoded)
        for route in self._routes:
            if route.writes.changes > 1.25 * self._usual and end < self._end:
                self._calls.append(route.call(self._name, end))

    def calls(self) -> Iterator[Call]:
        """In the order in which each shard must get them."""
        yield from self._calls
        yield from (route.call(self._name, self._end) for route in self._routes if route.start < self._end)

    def _plan(self, settings: Settings, starts: Sequence[int]) -> Iterator[Route]:
        """As few routes as keep calls short, and more where slices stand at different offsets."""
        wanted = -((min(starts) - self._end) // (self._usual * self._shards))
        together = [
            (place // self._slices, place % self._slices * wanted // self._slices, at)
            for place, at in enumerate(starts)
        ]
        for (shard, _, start), places in groupby(range(len(starts)), together.__getitem__):
            slices = [place % self._slices for place in places]
            yield Route(settings, shard, range(slices[0], slices[-1] + 1), start)

    def _add_changes(self, changes: list[Change]) -> None:
        precedence, blend, route_of = self._precedence, self._blend, self._route_of
        shards, slices = self._shards, self._slices
        for change in changes:
            user, level = change.user, change.score
            plain = change.action == "rate" and not (change.row or (blend and change.id))
            if not plain or user is None or type(level) is not int:
                self._add_change(change)
                continue
            # What `_add_change` would do, spelled out for nearly every record.
            item = change.item.encode()
            item_hash, size = crc32(item), len(item)
            route = route_of[item_hash % shards * slices + (item_hash >> 16) % slices]
            if change.offset >= route.start:
                writes, rater = route.writes, xxh3_128_digest(user.encode())
                bucket, pack = rater.translate(BUCKET_NAMES), PLAIN_ENTRY_PACKERS[size]
                mark, value_bytes = item + LEVEL_MARKS[level], PLAIN_BYTES
                if change.boards:
                    value_bytes += len(details := boards_detail(change.boards))
                writes.entries += pack(
                    bucket, DIGEST_BYTES + size, rater, item, value_bytes, change.ts, precedence, level
                )
                if change.boards:
                    writes.entries += details
                    for board in change.boards:
                        writes.wholes[board] += mark
                writes.fixed += mark
                writes.changes += 1

    def _add_change(self, change: Change) -> None:
        """All versions of a rating share a slice, so they keep their order. What may concern any shard goes to each."""
        item = change.item.encode()
        item_hash = crc32(item)
        anywhere = not item or (change.row is not None and not change.inserted)
        number = self._slice(change.row, item_hash)
        for shard in range(self._shards) if anywhere else (item_hash % self._shards,):
            route = self._route_of[shard * self._slices + number]
            if change.offset >= route.start:
                route.writes.add(change, item, self._precedence)
                route.writes.changes += 1 if type(change.score) is int else 2

    def _slice(self, row: bytes | None, item_hash: int) -> int:
        return ((item_hash if row is None else crc32(row)) >> 16) % self._slices

    def _tally(self, decoded: Decoded) -> None:
        route, changes = self._tallier, decoded.changes

        def new(offsets: Iterable[int]) -> int:
            return sum(offset >= route.start for offset in offsets)

        accepted = len(changes) if changes and changes[0].offset >= route.start else new(c.offset for c in changes)
        rejected = [f"rejected:{reject.reason}" for reject in decoded.rejects if reject.record.offset >= route.start]
        route.writes.tallies.update(
            rejected, records=accepted + len(rejected), boards_skipped=new(decoded.boards_skipped)
        )
