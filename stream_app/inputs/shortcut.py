"""A faster road for ordinary ratings, once the mapper has shown which keys a topic's events have.

The events are decoded into a type made for those keys, so narrow that the mapper would have nothing to look for or
object to. Whatever else comes raises one of MISSES and goes to the mapper, so the result never depends on the road.
"""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Annotated, Any

import msgspec

from stream_app.inputs.changes import Change, Invalid, Record
from stream_app.inputs.formats.documents import SHALLOW, UNREADABLE, check_json
from stream_app.inputs.layout import Layout
from stream_app.inputs.mapping import Mapper
from stream_app.inputs.times import event_time
from stream_app.inputs.values import SAFE_LENGTH, UNRATED

MOST_KEYS = 200
Text = Annotated[str, msgspec.Meta(min_length=1, max_length=SAFE_LENGTH)]
Id = Text | Annotated[int, msgspec.Meta(ge=0, le=2**62)]
TYPES: dict[str, Any] = {
    "item": Id,
    "user": Id | None,
    "rating": int | float | Text,
    "ts": int | float | Text | None,
    "id": Id | None,
    "action": str | None,
    "confidence": None,
}

Road = Callable[[Record, bytes, int], Change]  # given a record, its value and its time


class Miss(Exception):
    """This is no ordinary rating."""


MISSES = (Miss, Invalid, *UNREADABLE)


class Shortcut:
    """For events with no other keys than these. `supplied` are those that a format sets on the event, as `Text`."""

    def __init__(self, mapper: Mapper, keys: tuple[str, ...], supplied: Collection[str] = ()) -> None:
        if mapper.paths or len(keys) > MOST_KEYS:
            raise Miss
        layout = mapper.layouts[keys]
        roles = {key: field for field, key in layout.fields.items() if key is not None}
        shared = len(roles) < sum(key is not None for key in layout.fields.values())
        if shared or not {"item", "rating"} <= set(roles.values()) or layout.fields["confidence"] in supplied:
            raise Miss
        self.attributes = {key: roles.get(key, f"other{place}") for place, key in enumerate(keys)}
        required = {key for key in layout.chosen if key is not None and not _may_be_absent(key, layout, mapper)}
        self.event_type = _event_type(self.attributes, required.difference(supplied))
        self.decode: Callable[[bytes], Any] = msgspec.json.Decoder(self.event_type).decode  # after `check_json`
        self._mapper, self.level_of = mapper, lru_cache(maxsize=1024)(self._level)
        self._blend, self._date_order = mapper.source.repeats == "blend", mapper.source.date_order
        self._slots = [self.getter(layout.others.get(field)) for field, _ in mapper.templates.slots]

        self.checks = [(self.getter(layout.others[name]), holds) for name, holds in mapper.conditions.items()]
        if layout.fields["action"] is not None:
            self.checks.append((attrgetter("action"), lambda word: not word or mapper.action_of(word) == "rate"))

    def getter(self, key: str | None) -> Callable[[Any], Any]:
        """What gives a decoded event's value for that key."""
        return attrgetter("absent" if key is None else self.attributes.get(key, "absent"))

    def check(self, event: Any) -> None:
        """That it passes the filter, and its action is to rate."""
        for value_in, holds in self.checks:
            if not holds(value_in(event)):
                raise Miss

    def change(
        self, record: Record, value: bytes, stamp: int, event: Any = None, time: object = None, id: str | None = None
    ) -> Change:
        """What `Mapper.change` would return. The event is the value, unless a format has unwrapped it."""
        if event is None:
            if len(value) > SHALLOW:
                check_json(value)
            event = self.decode(value)
        if self.checks:
            self.check(event)
        user, own_id, ts = event.user, event.id, time if event.ts is None else event.ts
        if ts is None and self._blend:
            raise Miss
        change = Change(
            record.offset,
            "rate",
            f"{event.item}",
            user if user is None else f"{user}",
            id if own_id is None else f"{own_id}",
            event_time(ts, stamp, self._mapper.now, self._date_order),
            self.level_of(event.rating),
        )
        return self._mapper.place(change, [slot(event) for slot in self._slots]) if self._slots else change

    def _level(self, rating: float | str) -> int:
        if (level := self._mapper.scores.level(rating)) == UNRATED:
            raise Miss
        return level


def _may_be_absent(key: str, layout: Layout, mapper: Mapper) -> bool:
    """Whether the mapper would then take its field to be null, and not look under another name."""
    try:
        rest = mapper.layouts[tuple(other for other in layout.keys if other != key)]
    except Invalid:
        return False
    expected = tuple(None if chosen == key else chosen for chosen in layout.chosen)
    return key not in (layout.fields["item"], layout.fields["rating"]) and rest.chosen == expected


def _event_type(attributes: Mapping[str, str], required: Collection[str]) -> type:
    """Keys of no use to us are still decoded, so that a fault in them is found on either road."""
    fields = [
        (name, TYPES.get(name, Any), msgspec.NODEFAULT if key in required else None) for key, name in attributes.items()
    ]
    try:
        return msgspec.defstruct(
            "Event",
            fields,
            rename={name: key for key, name in attributes.items()},
            namespace=dict.fromkeys({*TYPES, "absent"}.difference(attributes.values())),
            kw_only=True,
            forbid_unknown_fields=True,
            gc=False,
        )
    except ValueError:  # a key holds a quote or a control character
        raise Miss from None
