"""Records to the table of changes. A resent dead letter is read as it would have been in its first place."""

import time
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Annotated, NamedTuple

import msgspec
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

    def decode(self, source: Partition, records: Sequence[Record], base: int = 0) -> Decoded:
        """`base` is the claim's."""
        with_headers = filter(attrgetter("headers"), records)
        if any(record.headers[-1][0] == RESENT for record in with_headers):
            changes = self._with_resent(source, records, base)
        else:
            changes = self._changes(source, records, base)
        if "reason" not in changes:
            return Decoded(changes, [])
        rejected = changes.select("outcome", "reason", "message").with_row_index().filter(outcome="rejected")
        return Decoded(changes, [Reject(records[row], reason, message) for row, _, reason, message in rejected.rows()])

    def _changes(self, source: Partition, records: Sequence[Record], base: int) -> pl.DataFrame:
        if records:
            changes = self._decoders[source.topic].decode(records, source.partition, time.time_ns() // 1000)
        else:  # as where a log holds only a transaction's marker
            changes = pl.DataFrame(schema={name: SCHEMA[name] for name in ("outcome", "action", "offset", "timestamp")})
        partition = source.partition + (COMMANDS_TOPIC if source.topic == self._commands_topic else 0)
        offsets = changes["offset"]
        return changes.hstack(
            [
                pl.Series("partition", [partition], pl.UInt16).new_from_index(0, changes.height),
                offsets.alias("first_offset"),
                (offsets + base).alias("position"),
            ]
        )

    def _with_resent(self, source: Partition, records: Sequence[Record], base: int) -> pl.DataFrame:
        by_origin = defaultdict[tuple[Partition, int], dict[int, Record]](dict)
        for row, record in enumerate(records):
            origin = origin_of(record.headers)
            if origin:
                topic = origin.topic if origin.topic in self._decoders else source.topic
                copy = Copy(origin.offset, origin.timestamp, record.key, record.value, record.headers)
                # With no base: if the log began anew since, the letter must not pass for one of the new log.
                by_origin[Partition(topic, origin.partition), 0][row] = copy
            else:
                by_origin[source, base][row] = record
        parts = [
            self._changes(partition, list(rows.values()), its_base).with_columns(pl.Series("place", list(rows)))
            for (partition, its_base), rows in by_origin.items()
        ]
        offsets = pl.Series("offset", [record.offset for record in records], pl.Int64)
        return pl.concat(parts, how="diagonal").sort("place").drop("place").with_columns(offsets)
