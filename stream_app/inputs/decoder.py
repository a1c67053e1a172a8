"""A topic's records, a batch at a time, to changes and rejects."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Annotated

import msgspec

from stream_app.inputs.changes import Change, Decoded, Invalid, Record, Reject
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.cloudevents import CloudEvents
from stream_app.inputs.formats.debezium import Debezium, for_rows
from stream_app.inputs.formats.documents import UNREADABLE, json_object
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.times import event_time
from stream_app.inputs.values import SAFE_LENGTH, UNRATED
from stream_app.limits import RECORD_BYTES
from stream_app.settings import Settings

Id = Annotated[str, msgspec.Meta(min_length=1, max_length=SAFE_LENGTH)] | Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class PlainRating(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    """The commonest event, so narrowly typed that the mapper would have nothing to look for or object to."""

    item: Id
    rating: float
    user: Id | None = None
    ts: int | str | None = None
    id: Id | None = None


_plain_rating = msgspec.json.Decoder(PlainRating).decode


class Decoder:
    """Understands one topic. A bad record becomes a reject; only an outage of the schema registry raises."""

    def __init__(self, settings: Settings, topic: str) -> None:
        source = settings.input.as_own_json() if topic == settings.kafka.commands_topic else settings.input
        self.mapper = mapper = Mapper(for_rows(source) if source.format == "debezium" else source, settings.scale)
        self._avro = Avro(source.registry) if source.registry.url and source.format != "json" else None
        self._change: Callable[[Record, int], Change | None]
        if source.format == "debezium":
            self._change = Debezium(mapper, self._avro).change
        elif source.format == "cloudevents":
            self._change = CloudEvents(mapper, self._avro).change
        else:
            read = self._avro.record if self._avro else json_object
            self._change = lambda record, stamp: mapper.change(read(record.value), record.offset, stamp)

        self._may_be_plain = source.is_own_json and not source.templates and source.repeats == "latest"
        self._date_order = source.date_order
        levels = {rating: mapper.scores.level(rating) for rating in settings.scale.values}
        self._levels = {rating: level for rating, level in levels.items() if level != UNRATED}

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        mapper, change_of, may_be_plain = self.mapper, self._change, self._may_be_plain
        mapper.start(time.time_ns() // 1000, partition)
        if self._avro:
            self._avro.unusable.clear()
        changes: list[Change] = []
        rejects: list[Reject] = []
        remaining = iter(records)
        for record in remaining:
            # The last event's keys only pick the faster of two roads to the same result.
            if may_be_plain and mapper.layout.is_plain:
                if (other := self._take_plain(record, remaining, changes)) is None:
                    break
                record = other
            try:
                if change := change_of(record, max(record.timestamp or 0, 0) * 1000):
                    changes.append(change)
            except Invalid as error:
                rejects.append(Reject(record, error.reason, str(error)))
        return Decoded(changes, rejects, mapper.boards_skipped)

    def _take_plain(self, first: Record, remaining: Iterator[Record], changes: list[Change]) -> Record | None:
        """Take records for as long as they are plain ratings, and return the first that is not."""
        levels, now, date_order, add = self._levels, self.mapper.now, self._date_order, changes.append
        record = first
        try:
            for record in chain((first,), remaining):
                value, stamp = record.value, record.timestamp
                if not value or len(value) > RECORD_BYTES or not stamp or stamp < 0:
                    return record
                event = _plain_rating(value)
                user, id = event.user, event.id
                add(
                    Change(
                        record.offset,
                        "rate",
                        f"{event.item}",
                        user if user is None else f"{user}",
                        id if id is None else f"{id}",
                        event_time(event.ts, stamp * 1000, now, date_order),
                        levels[event.rating],
                    )
                )
        except (*UNREADABLE, KeyError, Invalid):
            return record
        return None
