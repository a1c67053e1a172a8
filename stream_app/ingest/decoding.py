"""Records to the table of changes. A resent dead letter is read as it would have been in its first place."""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, chain
from operator import attrgetter
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import polars as pl

from stream_app.changes import SCHEMA
from stream_app.ingest.fetched import Partition
from stream_app.inputs.catalog_decoder import CatalogDecoder
from stream_app.inputs.decoder import Decoder
from stream_app.inputs.formats import Record
from stream_app.outcomes import Reason
from stream_app.settings import Settings
from stream_app.store.ratings.encoding import COMMANDS_TOPIC

RESENT = "pundit-resent"  # a resent record's last header, which holds its origin


class Origin(msgspec.Struct, frozen=True, array_like=True, order=True):
    """Where and when a record was first written."""

    topic: str
    partition: Annotated[int, msgspec.Meta(ge=0, lt=COMMANDS_TOPIC)]
    offset: Annotated[int, msgspec.Meta(ge=0, lt=2**62)]
    timestamp: Annotated[int, msgspec.Meta(ge=-1, lt=2**62)]

    def __str__(self) -> str:
        return msgspec.json.encode(self).decode()


class Copy(NamedTuple):
    offset: int
    timestamp: int | None
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


def origin_of(headers: Sequence[tuple[str, bytes | None]]) -> Origin | None:
    try:
        return msgspec.json.decode(headers[-1][1] or b"", type=Origin) if headers and headers[-1][0] == RESENT else None
    except ValueError:
        return None


class PartitionRecords(NamedTuple):
    """`base` is that of the partition's claim."""

    source: Partition
    records: Sequence[Record]
    base: int = 0


class Reject(NamedTuple):
    """A record for the dead-letter topic."""

    record: Record
    reason: Reason
    message: str


class Decoded(NamedTuple):
    changes: pl.DataFrame  # with the columns that store/ratings/packing.py adds to those of changes.py
    rejects: list[Reject]


class Decoding:
    def __init__(self, settings: Settings) -> None:
        self._decoders: dict[str, Decoder | CatalogDecoder] = {
            topic: CatalogDecoder(settings) if topic == settings.catalog.topic else Decoder(settings, topic)
            for topic in settings.input_topics
        }
        self._commands_topic = settings.kafka.commands_topic

    def decode(self, partitions: Sequence[PartitionRecords]) -> list[Decoded]:
        """A result for each of these partitions, in order. They must be of one topic."""
        with_headers = filter(attrgetter("headers"), _records_of(partitions))
        if any(record.headers[-1][0] == RESENT for record in with_headers):
            tables = [self._with_resent(*each) for each in partitions]
        else:
            tables = self._changes(partitions)
        return [
            Decoded(changes, _rejects(changes, each.records)) for changes, each in zip(tables, partitions, strict=True)
        ]

    def _changes(self, partitions: Sequence[PartitionRecords]) -> list[pl.DataFrame]:
        topic = partitions[0].source.topic
        lengths = [len(each.records) for each in partitions]
        numbers = pl.Series(np.repeat([each.source.partition for each in partitions], lengths))
        bases = pl.Series(np.repeat([each.base for each in partitions], lengths))
        if records := _records_of(partitions):
            changes = self._decoders[topic].decode(records, numbers, time.time_ns() // 1000)
        else:  # as where a log holds only a transaction's marker
            changes = pl.DataFrame(schema={name: SCHEMA[name] for name in ("outcome", "action", "offset", "timestamp")})
        stamped_numbers = numbers + (COMMANDS_TOPIC if topic == self._commands_topic else 0)
        offsets = changes["offset"]
        changes = changes.hstack(
            [
                stamped_numbers.cast(pl.UInt16).alias("partition"),
                offsets.alias("first_offset"),
                (offsets + bases).alias("position"),
            ]
        )
        return list(map(changes.slice, accumulate(lengths, initial=0), lengths))

    def _with_resent(self, source: Partition, records: Sequence[Record], base: int) -> pl.DataFrame:
        by_origin = defaultdict[tuple[Partition, int], dict[int, Record]](dict)
        by_origin[source, base] = {}  # so that there is a table even if there is no record
        for row, record in enumerate(records):
            origin = origin_of(record.headers)
            if origin:
                topic = origin.topic if origin.topic in self._decoders else source.topic
                copy = Copy(origin.offset, origin.timestamp, record.key, record.value, record.headers)
                # With no base: if the log began anew since, the letter must not pass for one of the new log.
                by_origin[Partition(topic, origin.partition), 0][row] = copy
            else:
                by_origin[source, base][row] = record
        parts = []
        for (partition, its_base), rows in by_origin.items():
            (changes,) = self._changes([PartitionRecords(partition, list(rows.values()), its_base)])
            parts.append(changes.with_columns(pl.Series("place", list(rows), pl.Int64)))
        offsets = pl.Series("offset", [record.offset for record in records], pl.Int64)
        return pl.concat(parts, how="diagonal").sort("place").drop("place").with_columns(offsets)


def _records_of(partitions: Sequence[PartitionRecords]) -> list[Record]:
    return list(chain.from_iterable(each.records for each in partitions))


def _rejects(changes: pl.DataFrame, records: Sequence[Record]) -> list[Reject]:
    if "reason" not in changes:
        return []
    rejected = changes.select("outcome", "reason", "message").with_row_index().filter(outcome="rejected")
    return [Reject(records[row], reason, message) for row, _, reason, message in rejected.rows()]
