"""Decodes a batch, in which a resent dead letter is read as it would have been in its first place."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from stream_app.ingest.fetched import Partition
from stream_app.inputs.changes import OUT_OF_TURN, Decoded, Record, Reject
from stream_app.inputs.decoder import Decoder
from stream_app.kafka.records import Unreadable
from stream_app.settings import Settings

RESENT = "pundit-resent"  # a resent record's last header, which holds its origin


class Origin(msgspec.Struct, frozen=True, array_like=True, order=True):
    """Where and when a record was first written."""

    topic: str
    partition: int
    offset: int
    timestamp: int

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


def explained(reject: Reject) -> Reject:
    """A record that could not be opened knows why better than the decoder does."""
    record = reject.record
    return Reject(record, record.reason, record.message) if isinstance(record, Unreadable) else reject


class Decoding:
    def __init__(self, settings: Settings) -> None:
        self._decoders = {topic: Decoder(settings, topic) for topic in settings.kafka.input_topics}

    def decode(self, source: Partition, records: Sequence[Record]) -> Decoded:
        marked = [record for record in records if record.headers and record.headers[-1][0] == RESENT]
        origins = {record.offset: origin for record in marked if (origin := origin_of(record.headers))}
        ordinary = [record for record in records if record.offset not in origins] if origins else records
        decoded = self._decoders[source.topic].decode(ordinary, source.partition)
        decoded.rejects = list(map(explained, decoded.rejects))
        for record in marked:
            if origin := origins.get(record.offset):
                again = self.decode_as(origin, record, source.topic)
                decoded.changes += again.changes
                decoded.rejects += again.rejects
                decoded.boards_skipped += again.boards_skipped
        if origins:
            decoded.changes.sort(key=attrgetter("offset"))
        return decoded

    def decode_as(self, origin: Origin, record: Record, otherwise: str) -> Decoded:
        copy = Copy(record.offset, origin.timestamp, record.key, record.value, record.headers)
        decoded = self._decoders.get(origin.topic, self._decoders[otherwise]).decode([copy], origin.partition)
        for change in decoded.changes:
            if change.row is not None:
                change.ts |= OUT_OF_TURN
            elif change.action == "rate" and change.user is change.id is None:
                change.id = f"\0{origin}"  # so that it counts once however often it is sent
        return decoded
