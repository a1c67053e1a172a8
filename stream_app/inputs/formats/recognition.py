"""Which input.format a record that could not be read is really in."""

import re
from contextlib import suppress

from stream_app.inputs.formats import Record
from stream_app.inputs.formats.documents import json_object, unframed
from stream_app.inputs.formats.registry import Registry, framed_value
from stream_app.inputs.problems import Invalid, Problem
from stream_app.inputs.raw import Event

NAMES = {
    "json": "plain JSON",
    "avro": "Avro",
    "protobuf": "Protobuf",
    "debezium": "a Debezium change",
    "cloudevents": "a CloudEvent",
}
NEEDS_REGISTRY = "the value looks like Avro or Protobuf; set input.registry.url"
_may_be_known = re.compile(rb"\0|\s*\{").match


def with_advice(problem: Problem, record: Record, format: str, registry: Registry | None) -> Problem:
    """What a malformed record is told, where `format` is the one that is set."""
    if not record.headers and not _may_be_known(record.value or b""):
        return problem
    right = _format_of(record, registry)
    if format == "debezium" and right in ("json", "avro", "protobuf"):  # which a flattened row also looks like
        return Problem(problem.reason, f'{problem.message}; if it is no table\'s row, set input.format = "{right}"')
    if right and right != format:
        return Problem("malformed", f'the record is {NAMES[right]}; set input.format = "{right}"')
    if not registry and framed_value(record) and not _is_json(record):
        also = ', and input.format = "avro" or "protobuf"' if format == "json" else ""
        return Problem("malformed", NEEDS_REGISTRY + also)
    return problem


def _format_of(record: Record, registry: Registry | None) -> str | None:
    if record.headers and "ce_specversion" in dict(record.headers):
        return "cloudevents"
    with suppress(Invalid):
        if registry and (framed := framed_value(record)):
            return _wrapper(registry.record(framed)) or registry.format_of(framed)
        if _is_json(record):
            return _wrapper(json_object(record.value)) or "json"
    return None


def _is_json(record: Record) -> bool:
    return unframed(record.value or b"").lstrip()[:1] == b"{"


def _wrapper(document: Event) -> str | None:
    if "specversion" in document:
        return "cloudevents"
    marks = ({"op", "source"}, {"schema", "payload"}, {"__deleted"}, {"__op"})
    return "debezium" if any(mark <= document.keys() for mark in marks) else None
