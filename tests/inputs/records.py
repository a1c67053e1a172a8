"""Records to decode, made by hand."""

import json
import time
from dataclasses import dataclass
from types import SimpleNamespace

import msgspec

from stream_app.changes import SCHEMA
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


def rows_of(decoder, records, partition=0):
    """The table's rows, each without its nulls."""
    changes = decoder.decode(records, partition, time.time_ns() // 1000)
    assert changes.schema == {name: SCHEMA[name] for name in changes.columns}
    assert changes["offset"].to_list() == [record.offset for record in records]
    rows = changes.drop("offset", "timestamp").rows(named=True)
    return [{name: value for name, value in row.items() if value is not None} for row in rows]


def decode(*events, **source):
    records = [event if isinstance(event, Record) else record(event) for event in events]
    for offset, each in enumerate(records):
        each.offset = offset
    return rows_of(Decoder(settings(**source), "ratings"), records)


def change_of(event, **source):
    (change,) = decode(event, **source)
    assert change["outcome"] != "rejected", change["message"]
    return change


def reject_of(event, **source):
    (change,) = decode(event, **source)
    assert change.keys() == {"outcome", "reason", "message"}
    return SimpleNamespace(**change)


def rated(item, level, **more):
    return {"outcome": "rated", "action": "rate", "item": item, "level": level, **more}
