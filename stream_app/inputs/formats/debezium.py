"""Debezium's change events. A rating is a row, named by the record's key."""

from datetime import timedelta
from functools import lru_cache
from typing import Any, TypedDict

import msgspec

from stream_app.inputs.changes import UNTIMED, Change, Invalid, Record
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.documents import SHALLOW, UNREADABLE, check_json, json_object, parse
from stream_app.inputs.layout import Event
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.times import EPOCH, event_time
from stream_app.inputs.values import connect_decimal, quoted
from stream_app.settings.source import Input

DECIMAL = "org.apache.kafka.connect.data.Decimal"
DATES = ("io.debezium.time.Date", "org.apache.kafka.connect.data.Date")  # days since 1970


class Source(TypedDict, total=False):
    ts_ms: Any


class Envelope(TypedDict, total=False):
    """What we read of an envelope or its schema wrapper. The rest, which is most, is skipped undecoded."""

    op: Any
    after: Any
    source: Source
    schema: msgspec.Raw
    payload: msgspec.Raw


class Column(msgspec.Struct):
    """A part of a Kafka Connect schema."""

    field: str = ""
    name: str | None = None
    parameters: dict[str, str] | None = None
    fields: "list[Column] | None" = None


_envelope = msgspec.json.Decoder(Envelope).decode
_canonical = msgspec.json.Encoder(order="deterministic").encode


def for_rows(source: Input) -> Input:
    """The settings as they apply to a row: the key identifies it, the log times it, and NULL is no rating."""
    timed = any("{ts:" in template for template in source.templates)
    fields = source.fields
    fields = msgspec.structs.replace(fields, id="", action=fields.action or "", ts=fields.ts if timed else "")
    return msgspec.structs.replace(source, fields=fields, unrated=(*source.unrated, ""))


class Debezium:
    """Envelopes, with or without the schema wrapper, and rows flattened by ExtractNewRecordState."""

    def __init__(self, mapper: Mapper, avro: Avro | None) -> None:
        self._mapper, self._avro = mapper, avro

    def change(self, record: Record, stamp: int) -> Change | None:
        message, schema = self._message(record.value)
        if message is not None and _is_envelope(message):
            row, op, source_ms = message.get("after"), message["op"], message["source"].get("ts_ms")
        else:
            # A flattened topic's deletes are tombstones by default, so only the log can order it.
            row, source_ms = message, None
            op = "d" if row is None or row.get("__deleted") in ("true", True) else row.get("__op") or "u"

        if op == "m":  # a logical decoding message, which changes no row
            return None
        if op not in ("c", "u", "r", "d"):
            what = "a truncate names no rows; rebuild in a new namespace" if op == "t" else f"the op is {quoted(op)}"
            raise Invalid("bad_action", what)
        if source_ms is not None and (type(source_ms) is not int or source_ms < 0):
            raise Invalid("bad_time", "source.ts_ms is not a time in milliseconds")
        now = self._mapper.now
        ts = UNTIMED if source_ms is None else event_time(None, source_ms * 1000, min(stamp or now, now))
        key, offset = self._key(record.key), record.offset

        change = None
        if op != "d":
            if type(row) is not dict:
                raise Invalid("malformed", "the change event holds no row in after; check input.format")
            if schema:
                _apply_schema(row, schema)
            change = self._mapper.change(row, offset, stamp, source_ms)
        if change is None or change.action != "rate":
            return Change(offset, "retract", "", None, None, ts, row=key)
        change.ts, change.row, change.inserted = ts, key, op == "c"
        return change

    def _message(self, value: bytes | None) -> tuple[Event | None, bytes | None]:
        """The envelope or flattened row, None for a tombstone, and the schema if it came wrapped."""
        if value is None:
            return None, None
        if self._avro and value[:1] == b"\0":
            return self._avro.record(value), None
        if len(value) > SHALLOW:
            check_json(value)
        message, schema = _trimmed(value), None
        if len(message) == 2 and "payload" in message and "schema" in message:
            value, schema = bytes(message["payload"]), bytes(message["schema"])
            message = _trimmed(value)
        if _is_envelope(message):
            return message, schema
        return None if value == b"null" else json_object(value), schema

    def _key(self, key: bytes | None) -> str:
        """The primary key, the same text with or without a schema."""
        if not key:
            raise Invalid("missing_field", "the record has no key; under Debezium the table needs a primary key")
        if self._avro and key[0] == 0:
            return _canonical(self._avro.datum(key)).decode()
        if len(key) > SHALLOW:
            check_json(key)
        try:
            columns = parse(key)
        except Invalid:  # written by another converter, such as Struct{id=7}
            return key.decode("latin-1")
        if type(columns) is dict and len(columns) == 2 and "payload" in columns and "schema" in columns:
            columns = columns["payload"]
        return _canonical(columns).decode()


def _trimmed(value: bytes) -> Any:
    try:
        return _envelope(value)
    except UNREADABLE:
        return {}


def _is_envelope(message: Event) -> bool:
    return "op" in message and type(message.get("source")) is dict


def _apply_schema(row: Event, schema: bytes) -> None:
    """Decode the columns that only the schema explains."""
    for name, scale in _special_columns(schema):
        value = row.get(name)
        if scale is not None and isinstance(value, str):
            row[name] = value if (number := connect_decimal(value, scale)) is None else number
        elif scale is None and type(value) is int and abs(value) < 700_000:
            row[name] = (EPOCH + timedelta(days=value)).date().isoformat()


@lru_cache(maxsize=32)
def _special_columns(schema: bytes) -> list[tuple[str, int | None]]:
    """The decimals with their scales, and the dates with None."""
    try:
        columns = (msgspec.json.decode(schema, type=Column | None) or Column()).fields or []
        columns = next((column.fields for column in columns if column.field == "after" and column.fields), columns)
        decimals = [(c.field, int((c.parameters or {})["scale"])) for c in columns if c.name == DECIMAL]
    except (*UNREADABLE, KeyError, ValueError):
        raise Invalid("malformed", "the schema beside the payload is not a Kafka Connect schema") from None
    return [*decimals, *((column.field, None) for column in columns if column.name in DATES)]
