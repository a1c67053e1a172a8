"""Kafka Connect's JSON, which by default wraps each key and value: {"schema": ..., "payload": ...}."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Generic, TypeVar

import msgspec

from stream_app.inputs.changes import Invalid
from stream_app.inputs.formats.documents import UNREADABLE, check_json, check_size
from stream_app.inputs.times import EPOCH
from stream_app.inputs.values import connect_decimal
from stream_app.limits import RECORD_BYTES

T = TypeVar("T")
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
    fields: "list[Column] | None" = None


_may_be_wrapped = re.compile(rb'\s*\{\s*"(?:schema|payload)"').match
_wrapper = msgspec.json.Decoder(Wrapper).decode


class Payloads(Generic[T]):
    """Reads a topic's keys, or its values. The schema is most of each and seldom changes, so it is parsed only once."""

    def __init__(self, read: Callable[[bytes], T]) -> None:
        self._read = read
        self._remember(b"", b"")

    def read(self, data: bytes) -> tuple[T, bytes]:
        """The payload, and the schema if there is one."""
        payload = data.removeprefix(self.opening).removesuffix(self.closing)
        if 0 < self.wrapping == len(data) - len(payload) and len(data) <= RECORD_BYTES:
            with suppress(Invalid):  # perhaps more follows the payload
                return self._read(payload), self.schema
        if not (wrapper := _wrapper_of(data)):
            self._remember(b"", b"")
            return self._read(data), b""
        schema, payload = bytes(wrapper.schema), bytes(wrapper.payload)
        check_json(schema)
        opening = data.removesuffix(payload + b"}")
        if opening.rstrip().endswith(b'"payload":'):
            self._remember(schema, opening)
        return self._read(payload), schema

    def _remember(self, schema: bytes, opening: bytes) -> None:
        """Of the latest key or value: its schema, the bytes before and after its payload, and how many those are."""
        self.schema, self.opening, self.closing = schema, opening, b"}" if opening else b""
        self.wrapping = len(opening) + len(self.closing)


def _wrapper_of(data: bytes) -> Wrapper | None:
    if not _may_be_wrapped(data):
        return None
    check_size(data)
    try:
        wrapper = _wrapper(data)
    except (*UNREADABLE, RecursionError):
        return None
    return wrapper if bytes(wrapper.schema).startswith((b"{", b"null")) else None


def explained(value: object, scale: int | None) -> object:
    """The value of one of the `special_columns`, decoded."""
    if scale is not None and type(value) is str and len(value) < 100:
        return _decimal(value, scale)
    if scale is None and type(value) is int and abs(value) < 700_000:
        return (EPOCH + timedelta(days=value)).date().isoformat()
    return value


@lru_cache(maxsize=1024)
def _decimal(text: str, scale: int) -> float | str:
    return text if (number := connect_decimal(text, scale)) is None else number


@lru_cache(maxsize=32)
def special_columns(schema: bytes) -> list[tuple[str, int | None]]:
    """Those that only the schema explains: the decimals with their scales, and the dates with None."""
    try:
        columns = (msgspec.json.decode(schema, type=Column | None) or Column()).fields or []
        columns = next((column.fields for column in columns if column.field == "after" and column.fields), columns)
        decimals = [(c.field, int((c.parameters or {})["scale"])) for c in columns if c.name == DECIMAL]
    except (*UNREADABLE, KeyError, ValueError):
        raise Invalid("malformed", "the schema beside the payload is not a Kafka Connect schema") from None
    return [*decimals, *((column.field, None) for column in columns if column.name in DATES)]
