"""Avro, read with the schema that it was written with."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from io import BytesIO
from typing import Any

from fastavro import parse_schema, schemaless_reader
from fastavro.read import LOGICAL_READERS

from stream_app.inputs.problems import Invalid
from stream_app.limits import NESTING

LENIENT = "pundit-"  # before a logical type's name


def reader(text: str, references: Mapping[str, str]) -> Callable[[bytes], Any]:
    named: dict[str, Any] = {}
    try:
        for each in (*references.values(), text):
            schema = parse_schema(json.loads(each, object_hook=_lenient), named)
    except Exception:  # fastavro raises whatever its input leads it to
        raise Invalid("malformed", "is not a valid Avro schema") from None
    _check_bounded(schema, named, 0)

    def read(payload: bytes) -> Any:
        try:
            return schemaless_reader(BytesIO(payload), schema, None)
        except Exception:
            raise Invalid("malformed", "the value does not fit its Avro schema") from None

    return read


def _lenient(part: dict[str, Any]) -> dict[str, Any]:
    """A part of a schema, without what could reject a record for a field that nobody reads."""
    part.pop("default", None)  # Java lets one through that does not fit its type, and reading needs none
    if isinstance(part.get("logicalType"), str):
        part["logicalType"] = LENIENT + part["logicalType"]
    return part


def _converted(convert: Callable[..., object], value: object, schema: dict[str, Any], reader_schema: object) -> object:
    """A logical type's value. One that does not fit, such as an empty UUID, is left for whoever reads it to judge."""
    try:
        return convert(value, schema, reader_schema)
    except ValueError, ArithmeticError, LookupError, TypeError:
        # As a bare number, it could pass for a time in another unit.
        return f"{value} as {schema['logicalType'].removeprefix(LENIENT)}" if isinstance(value, int) else value


# fastavro's keys are "<type>-<logical type>". Its own readers stay as they are, for others in this process.
LOGICAL_READERS.update(
    {name.replace("-", f"-{LENIENT}", 1): partial(_converted, convert) for name, convert in LOGICAL_READERS.items()}
)


def _check_bounded(schema: Any, named: dict[str, Any], depth: int) -> bool:
    """Refuse a schema under which a few bytes could mean endless work. Returns whether its values take up bytes."""
    if depth > NESTING:
        raise Invalid("too_large", f"is recursive or nests deeper than {NESTING} levels")
    if isinstance(schema, str):
        return _check_bounded(named[schema], named, depth) if schema in named else schema != "null"
    if isinstance(schema, list):
        for branch in schema:
            _check_bounded(branch, named, depth)
    elif "fields" in schema:
        return any([_check_bounded(field["type"], named, depth + 1) for field in schema["fields"]])  # noqa: C419
    elif "values" in schema:
        _check_bounded(schema["values"], named, depth + 1)
    elif "items" in schema and not _check_bounded(schema["items"], named, depth + 1):
        raise Invalid("too_large", "has an array of values that hold nothing")
    return isinstance(schema, list) or (schema["type"] != "null" and schema.get("size") != 0)
