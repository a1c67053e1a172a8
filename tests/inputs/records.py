"""Records to decode, made by hand."""

import json
from dataclasses import dataclass

import msgspec

from stream_app.inputs.decoder import Decoder
from stream_app.settings import Settings

STAMP = 1_700_000_000  # each record's own time, in seconds


@dataclass
class Record:
    value: bytes | None
    key: bytes | None = None
    headers: tuple = ()
    timestamp: int | None = STAMP * 1000
    offset: int = 0


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def record(value, key=None, **more):
    return Record(encoded(value), encoded(key), **more)


def settings(scale=None, **source):
    return msgspec.convert({"input": source, "scale": scale or {}}, Settings)


def decode(*events, **source):
    records = [event if isinstance(event, Record) else record(event) for event in events]
    for offset, each in enumerate(records):
        each.offset = offset
    return Decoder(settings(**source), "ratings").decode(records, 0)


def change_of(event, **source):
    """The event's change, or None if it does nothing."""
    decoded = decode(event, **source)
    assert not decoded.rejects, decoded.rejects[0].message
    return next(iter(decoded.changes), None)


def reject_of(event, **source):
    decoded = decode(event, **source)
    assert not decoded.changes
    return decoded.rejects[0]
