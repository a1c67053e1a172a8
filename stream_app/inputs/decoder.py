"""A topic's records, a batch at a time, to changes and rejects."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Protocol

from stream_app.inputs.changes import Change, Decoded, Invalid, Record, Reject
from stream_app.inputs.formats.avro import Avro
from stream_app.inputs.formats.cloudevents import CloudEvents
from stream_app.inputs.formats.debezium import Debezium, for_rows
from stream_app.inputs.formats.documents import json_object
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.shortcut import MISSES, Road, Shortcut
from stream_app.settings import Settings

PATIENCE = 10  # a batch leaves the shortcut once it has missed this many records more than half


class Format(Protocol):
    def change(self, record: Record, stamp: int) -> Change | None: ...
    def shortcut(self, keys: tuple[str, ...]) -> Road: ...


class Bare:
    """A record's value is the event, in JSON or Avro."""

    def __init__(self, mapper: Mapper, avro: Avro | None) -> None:
        self._mapper, self._read = mapper, avro.record if avro else json_object

    def change(self, record: Record, stamp: int) -> Change | None:
        return self._mapper.change(self._read(record.value), record.offset, stamp)

    def shortcut(self, keys: tuple[str, ...]) -> Road:
        return Shortcut(self._mapper, keys).change


FORMATS: dict[str, Callable[[Mapper, Avro | None], Format]] = {
    "json": Bare,
    "avro": Bare,
    "debezium": Debezium,
    "cloudevents": CloudEvents,
}


class Decoder:
    """Understands one topic. A bad record becomes a reject; only an outage of the schema registry raises."""

    def __init__(self, settings: Settings, topic: str) -> None:
        source = settings.input.as_own_json() if topic == settings.kafka.commands_topic else settings.input
        self.mapper = Mapper(for_rows(source) if source.format == "debezium" else source, settings.scale)
        self._avro = Avro(source.registry) if source.registry.url and source.format != "json" else None
        self._format = FORMATS[source.format](self.mapper, self._avro)
        self._shortcut: Road | None = None
        self._keys: tuple[str, ...] = ()  # that the shortcut knows

    def decode(self, records: Sequence[Record], partition: int) -> Decoded:
        mapper, change_of, shortcut = self.mapper, self._format.change, self._shortcut
        mapper.start(time.time_ns() // 1000, partition)
        if self._avro:
            self._avro.unusable.clear()
        changes: list[Change] = []
        rejects: list[Reject] = []
        missed, rating_keys = 0, None
        for record in records:
            stamp = record.timestamp
            stamp = stamp * 1000 if stamp and stamp > 0 else 0
            if shortcut and (value := record.value):
                try:
                    changes.append(shortcut(record, value, stamp))
                    continue
                except MISSES:
                    missed += 1
                    if missed > PATIENCE + (len(changes) + len(rejects)) // 2:
                        shortcut = None
            try:
                if change := change_of(record, stamp):
                    changes.append(change)
                    if change.action == "rate":
                        rating_keys = mapper.layout.keys
            except Invalid as error:
                rejects.append(Reject(record, error.reason, str(error)))
        if rating_keys and not self._avro:
            self._learn(rating_keys, afresh=shortcut is None)
        return Decoded(changes, rejects, mapper.boards_skipped)

    def _learn(self, keys: tuple[str, ...], afresh: bool) -> None:
        """Widen the shortcut to these keys too, or start again from them if it has not served."""
        keys = keys if afresh else tuple(dict.fromkeys(self._keys + keys))
        if keys != self._keys:
            with suppress(*MISSES):
                self._shortcut, self._keys = self._format.shortcut(keys), keys
