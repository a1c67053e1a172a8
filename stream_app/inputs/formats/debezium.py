"""Debezium's change events. A rating is a row, named by the record's key."""

from typing import Annotated, Any, Literal

import msgspec

from stream_app.inputs.changes import OUT_OF_TURN, UNTIMED, Change, Invalid, Record
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.connect import Payloads, explained, special_columns
from stream_app.inputs.formats.documents import UNREADABLE, check_json, json_object, parse
from stream_app.inputs.layout import Event
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.shortcut import Miss, Road, Shortcut
from stream_app.inputs.times import MILLISECONDS_BELOW, SECONDS_BELOW, event_time
from stream_app.inputs.values import quoted
from stream_app.limits import RECORD_BYTES
from stream_app.settings.source import Input


class Source(msgspec.Struct, gc=False):
    ts_ms: Any = None


class TimedSource(msgspec.Struct, gc=False):
    """With a time whose size shows it to be in milliseconds."""

    ts_ms: Annotated[int, msgspec.Meta(ge=SECONDS_BELOW, lt=MILLISECONDS_BELOW)]


class Envelope(msgspec.Struct, gc=False):
    """What we read of a change event. The rest, which is most, is skipped undecoded."""

    op: Any = msgspec.UNSET
    source: Source | None = None
    after: Any = None


_envelope = msgspec.json.Decoder(Envelope | None).decode
_simple_key = msgspec.json.Decoder(dict[str, int | str] | int | str).decode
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
        self._values, self._keys = Payloads(_json_message), Payloads(parse)
        self._flattened = False  # whether the latest row was

    def change(self, record: Record, stamp: int) -> Change | None:
        message, schema = self._message(record.value)
        if isinstance(message, Envelope):
            row, op, source_ms = message.after, message.op, message.source and message.source.ts_ms
        else:
            # A flattened topic's deletes tell no time by default, so only the log can order it.
            row, source_ms = message, None
            op = "d" if row is None or row.get("__deleted") in ("true", True) else row.get("__op") or "u"

        if op == "m":  # a logical decoding message, which changes no row
            return None
        if op not in ("c", "u", "r", "d"):
            what = "a truncate names no rows; rebuild in a new namespace" if op == "t" else f"the op is {quoted(op)}"
            raise Invalid("bad_action", what)
        if source_ms is None:
            ts = UNTIMED
        elif type(source_ms) is int and source_ms >= 0:
            now = self._mapper.now
            ts = event_time(None, source_ms * 1000, min(stamp or now, now)) | (OUT_OF_TURN if op == "r" else 0)
        else:
            raise Invalid("bad_time", "source.ts_ms is not a time in milliseconds")
        key, change = self._key(record.key), None

        if op != "d":
            if type(row) is not dict:
                raise Invalid("malformed", "the change event holds no row in after; check input.format")
            self._flattened = row is message
            for name, scale in special_columns(schema) if schema else ():
                if name in row:
                    row[name] = explained(row[name], scale)
            change = self._mapper.change(row, record.offset, stamp, source_ms)
        if change is None or change.action != "rate":
            return Change(record.offset, "retract", "", None, None, ts, row=key)
        change.ts, change.row, change.inserted = ts, key, op == "c"
        return change

    def shortcut(self, names: tuple[str, ...]) -> Road:
        """All in one function, as its calls would add a fifth to the time."""
        if "op" in names and "source" in names:  # flattened, such a row could pass for an envelope
            raise Miss
        shortcut, mapper, values, keys = Shortcut(self._mapper, names), self._mapper, self._values, self._keys
        parts = [("op", Literal["c", "u", "r"]), ("source", TimedSource), ("after", shortcut.event_type)]
        envelope: Any = msgspec.json.Decoder(msgspec.defstruct("RatedEnvelope", parts, gc=False)).decode
        deleted, flat_op, level_of = shortcut.getter("__deleted"), shortcut.getter("__op"), shortcut.level_of
        templated = bool(mapper.templates.slots)

        def road(record: Record, value: bytes, stamp: int) -> Change:
            key = record.key or b""
            payload = value.removeprefix(values.opening).removesuffix(values.closing)
            columns = key.removeprefix(keys.opening).removesuffix(keys.closing)
            size = len(value) + len(key)
            if size > RECORD_BYTES or size - len(payload) - len(columns) != values.wrapping + keys.wrapping:
                raise Miss
            check_json(payload)
            if self._flattened:
                row = shortcut.decode(payload)
                op, ts = flat_op(row) or "u", UNTIMED
                if deleted(row) in ("true", True) or op not in ("c", "u", "r"):
                    raise Miss
            else:
                message = envelope(payload)
                row, op, ts = message.after, message.op, message.source.ts_ms * 1000
            if ts > stamp or stamp > mapper.now:  # only then can it be too far ahead, which this raises for
                event_time(None, max(ts, stamp), min(stamp or mapper.now, mapper.now))
            if values.wrapping and (special := special_columns(values.schema)):
                _explain(row, special, shortcut)
            name, logged = _canonical(_simple_key(columns)), ts | OUT_OF_TURN if op == "r" else ts
            if templated:
                change = shortcut.change(record, value, stamp, row, None if ts == UNTIMED else ts // 1000)
                change.ts, change.row, change.inserted = logged, name, op == "c"
                return change
            if shortcut.checks:
                shortcut.check(row)
            user = row.user if row.user is None else f"{row.user}"
            return Change(
                record.offset, "rate", f"{row.item}", user, None, logged, level_of(row.rating), (), name, op == "c"
            )

        return road

    def _message(self, value: bytes | None) -> tuple[Envelope | Event | None, bytes]:
        """The envelope or flattened row, None for a tombstone, and the schema if it came wrapped."""
        if value is None:
            return None, b""
        if not self._avro or value[:1] != b"\0":
            return self._values.read(value)
        event = self._avro.record(value)
        if "op" in event and type(source := event.get("source")) is dict:
            return Envelope(event["op"], Source(source.get("ts_ms")), event.get("after")), b""
        return event, b""

    def _key(self, key: bytes | None) -> bytes:
        """The primary key, the same text with or without a schema."""
        if not key:
            raise Invalid("missing_field", "the record has no key; under Debezium the table needs a primary key")
        if self._avro and key[0] == 0:
            return _canonical(self._avro.datum(key))
        try:
            return _canonical(self._keys.read(key)[0])
        except Invalid as error:
            if error.reason == "too_large":
                raise
            return key  # written by another converter, such as Struct{id=7}


def _json_message(data: bytes) -> Envelope | Event | None:
    check_json(data)
    try:
        message: Envelope | None = _envelope(data)
        if message is None or (message.source and message.op is not msgspec.UNSET):
            return message
    except UNREADABLE:
        pass
    return json_object(data)


def _explain(row: object, columns: list[tuple[str, int | None]], shortcut: Shortcut) -> None:
    for name, scale in columns:
        if attribute := shortcut.attributes.get(name):
            if attribute in ("item", "user"):  # as numbers, they need the mapper's care
                raise Miss
            setattr(row, attribute, explained(getattr(row, attribute), scale))
