"""A record's value is the event itself, in JSON or Avro."""

from collections.abc import Sequence

from stream_app.inputs.formats import Record
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.documents import json_objects, mend
from stream_app.inputs.layout import Layouts
from stream_app.inputs.raw import Event, RawEvents, from_objects


def read(records: Sequence[Record], layouts: Layouts, avro: Avro | None) -> RawEvents:
    values = [record.value for record in records]
    if avro:
        events: list[Event] = [{}] * len(values)
        problems = mend(events, range(len(values)), lambda row: avro.record(values[row]), {})
    else:
        events, problems = json_objects(values)
    return from_objects(events, layouts, problems)
