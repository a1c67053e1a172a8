"""Protobuf, read with the schema that it was written with, into plain objects.

Protobuf's own `MessageToDict` would fail on a field that nobody reads, such as an `Any` of an unknown type.
"""

from base64 import b64decode
from collections.abc import Callable, Mapping
from datetime import date, timedelta
from functools import cache
from io import BytesIO
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401 (loads the files that a registry has built in)
from confluent_kafka.schema_registry.serde import SchemaId
from google.protobuf import descriptor_pool
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from stream_app.inputs.formats.documents import FRAME_BYTES
from stream_app.inputs.problems import Invalid
from stream_app.inputs.time_spellings import EPOCH
from stream_app.inputs.values import connect_decimal

Convert = Callable[[Any], Any]
ROOT = "pundit-root.proto"  # a name that no reference has


def reader(compiled: str, references: Mapping[str, str]) -> Callable[[bytes], Any]:
    """The schemas are file descriptors in base64."""
    try:
        file = _file(compiled, references)
    except Exception:  # the pool raises whatever its input leads it to
        raise Invalid("malformed", "is not compiled Protobuf; the registry must know format=serialized") from None
    converters = Converters()

    @cache
    def message_at(first: int, *nested: int) -> tuple[Any, Convert]:
        descriptor = list(file.message_types_by_name.values())[first]
        for index in nested:
            descriptor = descriptor.nested_types[index]
        return GetMessageClass(descriptor).FromString, converters.of_message(descriptor)

    def read(payload: bytes) -> Any:
        """The payload starts with which of the file's messages it is."""
        stream = BytesIO(bytes(FRAME_BYTES) + payload)
        named = SchemaId("PROTOBUF")
        try:
            named.from_bytes(stream)
            parse, convert = message_at(*named.message_indexes or ())
            return convert(parse(stream.read()))
        except Exception:
            raise Invalid("malformed", "the value does not fit its Protobuf schema") from None

    return read


def _file(compiled: str, references: Mapping[str, str]) -> Any:
    pool = descriptor_pool.DescriptorPool()
    given = {**references, ROOT: compiled}

    @cache
    def add(name: str) -> None:
        if name in given:
            file = FileDescriptorProto.FromString(b64decode(given[name], validate=True))
        else:
            file = FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb)
        file.name = name
        for dependency in file.dependency:
            add(dependency)
        pool.Add(file)

    add(ROOT)
    return pool.FindFileByName(ROOT)


class Converters:
    """Makes, once for each type of message, the function that turns one into a plain value."""

    def __init__(self) -> None:
        self._made: dict[str, Convert] = {}

    def of_message(self, descriptor: Any) -> Convert:
        name = descriptor.full_name
        if name in self._made:
            return self._made[name]
        fields: list[tuple[str, bool, Convert | None]] = []

        def as_object(message: Any) -> dict[str, Any]:
            """A field that cannot be absent has its zero, which Protobuf does not write."""
            values: dict[str, Any] = {}
            for key, may_be_absent, convert in fields:
                if may_be_absent and not message.HasField(key):
                    values[key] = None
                else:
                    values[key] = convert(getattr(message, key)) if convert else getattr(message, key)
            return values

        def as_meant(message: Any) -> object:
            values = as_object(message)
            try:
                return MEANINGS[name](**values)
            except ValueError, OverflowError:  # left for whoever reads it to judge
                return values

        # It is known before its fields are, since they may lead back to it.
        self._made[name] = as_meant if name in MEANINGS else as_object
        fields += [(field.name, field.has_presence, self._of_field(field)) for field in descriptor.fields]
        return self._made[name]

    def _of_field(self, field: Any) -> Convert | None:
        if field.message_type and field.message_type.GetOptions().map_entry:
            member = self._of_member(field.message_type.fields_by_name["value"]) or _itself
            return lambda entries: {str(key): member(entries[key]) for key in sorted(entries)} or None
        if field.is_repeated:
            member = self._of_member(field) or _itself
            return lambda members: list(map(member, members)) or None
        return self._of_member(field)

    def _of_member(self, field: Any) -> Convert | None:
        if field.enum_type:
            names = {value.number: value.name for value in reversed(field.enum_type.values)}
            return lambda number: names.get(number, number)
        return self.of_message(field.message_type) if field.message_type else None


def _itself(value: object) -> object:
    return value


def _kind_that_is_set(null_value: object, **kinds: object) -> object:
    return next((value for value in kinds.values() if value is not None), None)


WRAPPED = ("Double", "Float", "Int64", "UInt64", "Int32", "UInt32", "Bool", "String", "Bytes")
# Messages that stand for one value, which a function of their fields gives
MEANINGS: dict[str, Callable[..., object]] = {
    **{f"google.protobuf.{kind}Value": _itself for kind in WRAPPED},
    "google.protobuf.Timestamp": lambda seconds, nanos: EPOCH + timedelta(0, seconds, nanos // 1000),
    "google.protobuf.Struct": lambda fields: fields or {},
    "google.protobuf.ListValue": lambda values: values or [],
    "google.protobuf.Value": _kind_that_is_set,
    "google.type.Date": date,
    "google.type.Decimal": _itself,
    "confluent.type.Decimal": lambda value, precision, scale: connect_decimal(value, scale),
}
