"""Debezium's change events, as envelopes or flattened by ExtractNewRecordState. A rating is a row, named by its key."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
import polars as pl

from stream_app.changes import SCHEMA, column
from stream_app.inputs.columns import Distinct, judged, problem_at
from stream_app.inputs.formats import Record
from stream_app.inputs.formats.connect import all_unwrapped, explain, unwrapped
from stream_app.inputs.formats.documents import decoded, json_object, mend, parse, unframed
from stream_app.inputs.formats.registry import Registry, framed_key, framed_value
from stream_app.inputs.layout import Layouts
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.raw import Event, RawEvents, from_objects
from stream_app.inputs.times import FUTURE, LATEST, with_days
from stream_app.inputs.values import quoted
from stream_app.series import only
from stream_app.settings.source import Input

NO_ROW = Problem("malformed", "the change event holds no row in after; check input.format")
NO_KEY = Problem("missing_field", "the record has no key; under Debezium the table needs a primary key")
BAD_TIME = Problem("bad_time", "source.ts_ms is not a time in milliseconds")


class Source(msgspec.Struct, gc=False):
    ts_ms: Any = None


class Envelope(msgspec.Struct, gc=False):
    """What we read of a change event. The rest, which is most, is skipped undecoded."""

    op: Any = msgspec.UNSET
    source: Source | str | None = None  # a flattened row may have a column of that name
    after: Any = None


FLATTENED = Source()
TOMBSTONE = Envelope("d", FLATTENED)
_envelope = msgspec.json.Decoder(Envelope).decode
_canonical = msgspec.json.Encoder(order="deterministic").encode
_decode = msgspec.json.Decoder().decode


@dataclass(kw_only=True)
class Rows(RawEvents):
    """The rows' columns, with what else their records say."""

    keys: list[bytes | None]
    ops: Distinct


def for_rows(source: Input) -> Input:
    """The settings as they apply to a row: the key identifies it, and NULL is no rating."""
    fields = msgspec.structs.replace(source.fields, review_id="", id="", action=source.fields.action or "")
    return msgspec.structs.replace(source, fields=fields, unrated=(*source.unrated, ""))


def read(records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> Rows:
    envelopes, schemas, problems = _envelopes(records, registry)
    ops = judged([envelope.op for envelope in envelopes], _op)
    holds_row = ops.among("c", "u", "r")
    times, bad_times = _source_times([envelope.source.ts_ms for envelope in envelopes])
    keys, bad_keys = _keys(records, registry)
    rows = [envelope.after for envelope in envelopes]
    is_object = np.array([type(row) is dict for row in rows], bool)
    for place in np.flatnonzero(~(holds_row & is_object)).tolist():
        rows[place] = {}
    bad_schemas = {place: problem for place, problem in explain(rows, schemas).items() if holds_row[place]}

    changes_row = ~ops.among("m")  # a logical decoding message does not
    later = bad_schemas | problem_at(holds_row & ~is_object, NO_ROW) | bad_keys | bad_times
    problems = {place: problem for place, problem in later.items() if changes_row[place]} | ops.problems() | problems
    events = from_objects(rows, layouts, problems)
    events.ignored = ~holds_row
    events.default_times = times
    return Rows(**vars(events), keys=keys, ops=ops)


def as_row_changes(changes: pl.DataFrame, rows: Rows, now: int) -> pl.DataFrame:
    """What the mapper made of the rows' columns, as changes to the rows. Whatever is not a rating retracts its row."""
    outcome = pl.col("outcome")
    rated = outcome == "rated"
    changes_row = (outcome != "rejected") & pl.Series(~rows.ops.among("m"))
    inserted = pl.lit(pl.Series(rows.ops.among("c")))
    logged = pl.lit(rows.default_times).fill_null(pl.col("timestamp") * 1000)
    own_time = pl.lit(with_days(changes["ts"])) if "ts" in changes else column(changes, "ts")
    own_time = pl.when(own_time <= now + FUTURE).then(own_time)  # the mapper took days for seconds
    retracted = changes_row & ~outcome.is_in(["rated", "unrated", "filtered"])
    of_rating = pl.exclude("outcome", "action", "reason", "message", "ts", "offset", "timestamp")
    return changes.with_columns(
        pl.when(rated).then(of_rating).name.keep(),
        outcome=pl.when(retracted).then(pl.lit("retracted", SCHEMA["outcome"])).otherwise(outcome),
        action=pl.when(rated).then("action").when(changes_row).then(pl.lit("retract", SCHEMA["action"])),
        ts=pl.when(changes_row).then(own_time.fill_null(pl.when(inserted & (logged > 0)).then(logged))),
        row=pl.when(changes_row).then(pl.Series(rows.keys, dtype=pl.Binary)),
    )


def _envelopes(records: Sequence[Record], registry: Registry | None) -> tuple[list[Any], list[bytes], Problems]:
    """Each value as an envelope, and its schema if it came wrapped."""
    payloads, schemas = all_unwrapped([record.value or b"" for record in records])
    envelopes, unread = decoded(payloads, _envelope)
    flat = [row for row, each in enumerate(envelopes) if each and not _is_envelope(each)]
    rows, bad = decoded([payloads[row] for row in flat])
    for row, columns in zip(flat, rows, strict=True):
        envelopes[row] = _flattened(columns or {})
    unread += [flat[place] for place in bad]

    def reread(row: int) -> Envelope:
        envelope, schemas[row] = _one_envelope(records[row], registry)
        return envelope

    return envelopes, schemas, mend(envelopes, unread, reread, TOMBSTONE)


def _one_envelope(record: Record, registry: Registry | None) -> tuple[Envelope, bytes]:
    """For a value that is not a plain JSON object within the limits."""
    if record.value is None:
        return TOMBSTONE, b""
    if registry and (framed := framed_value(record)):
        return _as_envelope(registry.record(framed)), b""
    payload, schema = unwrapped(record.value)
    if payload.strip() == b"null":
        return TOMBSTONE, schema
    return _as_envelope(json_object(payload)), schema


def _as_envelope(event: Event) -> Envelope:
    if "op" in event and type(source := event.get("source")) is dict:
        return Envelope(event["op"], Source(source.get("ts_ms")), event.get("after"))
    return _flattened(event)


def _is_envelope(message: Envelope) -> bool:
    return type(message.source) is Source and message.op is not msgspec.UNSET


def _flattened(row: Event) -> Envelope:
    op = "d" if row.get("__deleted") in ("true", True) else row.get("__op") or "u"
    return Envelope(op, FLATTENED, row)


def _op(op: object) -> object:
    if op == "t":
        raise Invalid("bad_action", "a truncate names no rows; rebuild in a new namespace")
    if op not in ("c", "u", "r", "d", "m"):
        raise Invalid("bad_action", f"the op is {quoted(op)}")
    return op


def _source_times(given: Sequence[object]) -> tuple[pl.Series, Problems]:
    """When the database made each change, in microseconds."""
    latest = LATEST // 1000
    times = np.array([ms if type(ms) is int and 0 <= ms <= latest else -1 for ms in given], np.int64) * 1000
    problems = {row: BAD_TIME for row in np.flatnonzero(times < 0).tolist() if given[row] is not None}
    return only(pl.Series(times), times >= 0), problems


def _keys(records: Sequence[Record], registry: Registry | None) -> tuple[list[bytes | None], Problems]:
    """The primary keys, each the same text with or without a schema."""
    columns, unread = decoded(all_unwrapped([record.key or b"" for record in records])[0], _decode)
    names: list[bytes | None] = list(map(_canonical, columns))
    # With its schema's id in a header, a binary key may happen to look like JSON.
    rows = range(len(records)) if registry else unread
    return names, mend(names, rows, lambda row: _one_key(records[row], registry), None)


def _one_key(record: Record, registry: Registry | None) -> bytes:
    if registry and (framed := framed_key(record)):
        return _canonical(registry.datum(framed))
    if not record.key:
        raise Invalid(*NO_KEY)
    try:
        return _canonical(parse(unwrapped(unframed(record.key))[0]))
    except Invalid as error:
        if error.problem.reason == "too_large":
            raise
        return record.key  # written by another converter, such as Struct{id=7}
