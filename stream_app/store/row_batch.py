"""A batch of database rows, packed into a chain of calls for each shard.

A row's versions must keep their order, yet a delete names no item and an update may change it. So a row travels with
the item that it first has in the batch. That depends on where the batch starts, and a slice's offset could not say
which rows it has had. But a row's changes can be applied again with the same result. So only a chain's last call
moves the offset, and each call takes effect only straight after the one before it. A broken chain is read again whole.
"""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from zlib import crc32

from xxhash import xxh3_128_digest

from stream_app import limits
from stream_app.inputs.changes import Change
from stream_app.settings import Settings
from stream_app.store.batch import Call, Packing, Route, batch_records
from stream_app.store.encoding import ROW, plain_row_packer
from stream_app.store.writes import LEVEL_MARKS

PLAIN_ROW_PACKERS = [plain_row_packer(size) for size in range(limits.ID_BYTES + 1)]


def packing_for(settings: Settings, topic: str, partition: int, starts: Sequence[int], end: int) -> Packing:
    rows = settings.input.format == "debezium" and topic != settings.kafka.commands_topic
    return (RowPacking if rows else Packing)(settings, topic, partition, starts, end)


class RowPacking(Packing):
    def __init__(self, settings: Settings, topic: str, partition: int, starts: Sequence[int], end: int) -> None:
        super().__init__(settings, topic, partition, starts, end)
        # Each row's slice, from 1. Rows that collide here travel together, which is harmless; a dict misses the cache.
        self._slice_of = bytearray(8 * min(max(end - min(starts), 1), batch_records(settings)))
        whole = range(self._slices)
        self._closing = [Route(settings, shard, whole, starts[shard * self._slices]) for shard in range(self._shards)]
        self._tallier = self._closing[0]

    def calls(self) -> Iterator[Call]:
        """A mark starts with where its chain will end, which a hold must let it reach."""
        chain, latest = f"{self._end}:{secrets.token_hex(8)}", [""] * self._shards
        for number, call in enumerate(super().calls()):
            closing, marks = self._closing[call.shard], (latest[call.shard], f"{chain}:{number}")
            yield replace(call, slices=closing.slices, start=closing.start, end=closing.start, marks=marks)
            latest[call.shard] = marks[1]
        for closing, mark in zip(self._closing, latest, strict=True):
            if closing.start < self._end:
                yield replace(closing.call(self._name, self._end), marks=(mark, ""))

    def _add_changes(self, changes: list[Change]) -> None:
        precedence, route_of, shards, slices = self._precedence, self._route_of, self._shards, self._slices
        slice_of, places = self._slice_of, len(self._slice_of)
        for change in changes:
            row, user, level = change.row, change.user, change.score
            plain = not change.boards and (shards == 1 or change.inserted)
            if not plain or row is None or user is None or type(level) is not int:
                self._add_change(change)
                continue
            # What `_add_change` would do, spelled out for nearly every row.
            item = change.item.encode()
            item_hash = crc32(item)
            place = hash(row) % places
            if not (number := slice_of[place]):
                number = slice_of[place] = (item_hash >> 16) % slices + 1
            route = route_of[number - 1 if shards == 1 else item_hash % shards * slices + number - 1]
            if change.offset >= route.start:
                writes, field, owner = route.writes, xxh3_128_digest(row, ROW), xxh3_128_digest(user.encode())
                writes.rows += PLAIN_ROW_PACKERS[len(item)](field, change.ts, precedence, level, item, owner)
                writes.fixed += item + LEVEL_MARKS[level]
                writes.changes += 1

    def _slice(self, row: bytes | None, item_hash: int) -> int:
        slice_of = self._slice_of
        place = (item_hash if row is None else hash(row)) % len(slice_of)
        if not slice_of[place]:
            slice_of[place] = (item_hash >> 16) % self._slices + 1
        return slice_of[place] - 1
