"""A record's value is the event itself, in JSON, Avro or Protobuf."""

from collections.abc import Sequence

from stream_app.inputs.formats import Record
from stream_app.inputs.formats.documents import NO_VALUE, json_objects, mend, unframed
from stream_app.inputs.formats.registry import Registry, framed_value
from stream_app.inputs.layout import EARLIER_TS, Layouts
from stream_app.inputs.problems import Invalid
from stream_app.inputs.raw import Event, RawEvents, from_objects


def read_json(records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> RawEvents:
    values = [record.value for record in records]
    if values and framed_value(records[0]):  # then most are, and would otherwise be read one by one
        values = [value and unframed(value) for value in values]
    objects, problems = json_objects(values)
    return from_objects(objects, layouts, problems)


def read_avro(records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> RawEvents:
    return _read_framed("avro", records, layouts, registry)


def read_protobuf(records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> RawEvents:
    events = _read_framed("protobuf", records, layouts, registry)
    # A number that was never set reads as 0, which would put such ratings in 1970, or make them all one.
    for columns, names in ((events.fields, {"ts", "id", "review_id"}), (events.others, {EARLIER_TS})):
        for name in columns.keys() & names:
            columns[name] = [value or None for value in columns[name]]
    return events


def _read_framed(format: str, records: Sequence[Record], layouts: Layouts, registry: Registry | None) -> RawEvents:
    def read(row: int) -> Event:
        if registry and (framed := framed_value(records[row])):
            return registry.record(framed, format)
        if records[row].value is None:
            raise Invalid(*NO_VALUE)
        raise Invalid("malformed", "neither the value nor a header holds a schema registry's id")

    objects: list[Event] = [{}] * len(records)
    problems = mend(objects, range(len(records)), read, {})
    return from_objects(objects, layouts, problems)
