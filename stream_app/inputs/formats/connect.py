"""Kafka Connect's JSON, which by default wraps each key and value: {"schema": ..., "payload": ...}."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache

import msgspec
import numpy as np

from stream_app.inputs.columns import Distinct, numbered
from stream_app.inputs.formats.documents import UNREADABLE, check_json
from stream_app.inputs.problems import Invalid, Problems
from stream_app.inputs.raw import Event
from stream_app.inputs.time_spellings import EPOCH
from stream_app.inputs.values import connect_decimal
from stream_app.limits import RECORD_BYTES

DECIMAL = "org.apache.kafka.connect.data.Decimal"
DATES = ("io.debezium.time.Date", "org.apache.kafka.connect.data.Date")  # days since 1970


class Wrapper(msgspec.Struct, forbid_unknown_fields=True):
    schema: msgspec.Raw
    payload: msgspec.Raw


class Column(msgspec.Struct):
    """A part of a schema."""

    field: str = ""
    name: str | None = None
    parameters: dict[str, str] | None = None
    fields: list[Column] | None = None


_may_be_wrapped = re.compile(rb'\s*\{\s*"(?:schema|payload)"').match
_CLOSING = ord("}")
_wrapper = msgspec.json.Decoder(Wrapper).decode


def unwrapped(data: bytes) -> tuple[bytes, bytes]:
    """The payload, and the schema if there is one."""
    if _may_be_wrapped(data) and len(data) <= RECORD_BYTES:
        with suppress(*UNREADABLE, RecursionError):
            wrapper = _wrapper(data)
            if bytes(wrapper.schema).startswith((b"{", b"null")):
                return bytes(wrapper.payload), bytes(wrapper.schema)
    return data, b""


def all_unwrapped(values: Sequence[bytes]) -> tuple[list[bytes], list[bytes]]:
    """The payloads and the schemas. A schema is most of its value and seldom changes, so it is parsed only then.

    If more follows a payload in its wrapper, what is returned for it may not be JSON; `unwrapped` then knows better.
    """
    payloads = list(values)
    schemas = [b""] * len(values)
    if not any(map(_may_be_wrapped, values)):
        return payloads, schemas
    opening = schema = b""  # of the latest wrapper: all that precedes its payload, and its schema
    for row, value in enumerate(values):
        if opening and value.startswith(opening) and value[-1] == _CLOSING and len(value) <= RECORD_BYTES:
            payloads[row] = value[len(opening) : -1]
            schemas[row] = schema
        elif _may_be_wrapped(value):
            payloads[row], schema = unwrapped(value)
            schemas[row] = schema
            opening = value.removesuffix(payloads[row] + b"}")
            if not (schema and opening.rstrip().endswith(b'"payload":')):
                opening = b""
    return payloads, schemas


def explain(rows: Sequence[Event], schemas: Sequence[bytes]) -> Problems:
    """Decode in place the columns that only a row's schema explains."""
    if not any(schemas):
        return {}
    distinct = Distinct(*numbered(schemas)).judged(_special_columns)
    problems = distinct.problems()
    for place in np.flatnonzero(distinct.where(bool)).tolist():
        row = rows[place]
        for name, scale in () if place in problems else _special_columns(schemas[place]):
            if name in row:
                row[name] = _explained(row[name], scale)
    return problems


def _explained(value: object, scale: int | None) -> object:
    if scale is not None and type(value) is str and len(value) < 100:
        return _decimal(value, scale)
    if scale is None and type(value) is int and abs(value) < 700_000:
        return (EPOCH + timedelta(days=value)).date().isoformat()
    return value


@lru_cache(maxsize=1024)
def _decimal(text: str, scale: int) -> int | float | str:
    return text if (number := connect_decimal(text, scale)) is None else number


@lru_cache(maxsize=32)
def _special_columns(schema: bytes) -> list[tuple[str, int | None]]:
    """Those that only the schema explains: the decimals with their scales, and the dates with None."""
    if not schema:
        return []
    check_json(schema)
    try:
        columns = (msgspec.json.decode(schema, type=Column | None) or Column()).fields or []
        columns = next((column.fields for column in columns if column.field == "after" and column.fields), columns)
        decimals = [(c.field, int((c.parameters or {})["scale"])) for c in columns if c.name == DECIMAL]
    except (*UNREADABLE, KeyError, ValueError):
        raise Invalid("malformed", "the schema beside the payload is not a Kafka Connect schema") from None
    return [*decimals, *((column.field, None) for column in columns if column.name in DATES)]
