"""A topic's records, a batch at a time, to the table of changes."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from msgspec import structs

from stream_app.changes import column
from stream_app.inputs.formats import Record, cloudevents, debezium, plain
from stream_app.inputs.formats.recognition import with_advice
from stream_app.inputs.formats.registry import Registry
from stream_app.inputs.layout import Layouts
from stream_app.inputs.mapper import Mapper
from stream_app.inputs.problems import Problem
from stream_app.inputs.raw import RawEvents
from stream_app.inputs.times import LATEST
from stream_app.series import integers
from stream_app.settings import Input, Settings

__all__ = ["Decoder", "Record", "Unwrapper", "places_of"]

FORMATS = {
    "json": plain.read_json,
    "avro": plain.read_avro,
    "protobuf": plain.read_protobuf,
    "cloudevents": cloudevents.read,
    "debezium": debezium.read,
}


class Decoder:
    """Understands one topic. A bad record gets its reason in the table; only an outage of the registry raises."""

    def __init__(self, settings: Settings, topic: str) -> None:
        source = settings.input
        if topic == settings.kafka.commands_topic:
            source = structs.replace(source.as_own_json(), registry=Input().registry)
        self._source = source
        if source.format == "debezium":
            # The log orders rows, so only a template can need a row's time.
            needs_time = any("{ts:" in template for template in source.templates)
            self._mapper = Mapper(debezium.for_rows(source), settings.scale, optional_time=not needs_time)
        else:
            self._mapper = Mapper(source, settings.scale)
        self.events = Unwrapper(source, self._mapper.layouts).events

    def decode(self, records: Sequence[Record], partition: int | pl.Series, now: int) -> pl.DataFrame:
        """A row for each record, in order. `partition` is that of all or of each. `now` is in microseconds."""
        places = places_of(records)
        events = self.events(records)
        stamps = places["timestamp"] * 1000
        changes = self._mapper.changes(events, stamps.to_numpy(), now).hstack(places)
        if isinstance(events, debezium.Rows):
            return debezium.as_row_changes(changes, events, now)
        if self._source.repeats == "blend":
            changes = changes.with_columns(_trial_ids(changes, partition))
        ts = column(changes, "ts").fill_null(stamps)
        return changes.with_columns(ts=pl.when(pl.col("action").is_not_null()).then(ts))


class Unwrapper:
    """Takes records out of their format."""

    def __init__(self, source: Input, layouts: Layouts) -> None:
        self._format = source.format
        self._layouts = layouts
        self._registry = Registry(source.registry) if source.registry.url else None

    def events(self, records: Sequence[Record]) -> RawEvents:
        """The records' fields, not yet judged."""
        if self._registry:
            self._registry.unusable.clear()
        events = FORMATS[self._format](records, self._layouts, self._registry)
        for row, problem in events.problems.items():
            record: Any = records[row]
            if hasattr(record, "reason"):  # it stands in for one that could not be opened, and knows why
                events.problems[row] = Problem(record.reason, record.message)
            elif problem.reason == "malformed" or problem == debezium.NO_KEY:
                events.problems[row] = with_advice(problem, record, self._format, self._registry)
        return events


def places_of(records: Sequence[Record]) -> pl.DataFrame:
    offsets = pl.Series("offset", [record.offset for record in records], pl.Int64)
    timestamps = integers(pl.Series([record.timestamp for record in records], dtype=pl.Int64), 0)
    return pl.DataFrame([offsets, pl.Series("timestamp", timestamps.clip(0, LATEST // 1000))])


def _trial_ids(changes: pl.DataFrame, partition: int | pl.Series) -> pl.Expr:
    """A user's rating with nothing to name its trial is a trial of its own, and the same one in a replay."""
    unnamed = pl.all_horizontal(column(changes, name).is_null() for name in ("review_id", "id", "ts"))
    alone = (pl.col("action") == "rate") & column(changes, "user").is_not_null() & unnamed
    place = pl.format("\0{}:{}", pl.lit(partition), "offset")
    return column(changes, "id").fill_null(pl.when(alone).then(place))
