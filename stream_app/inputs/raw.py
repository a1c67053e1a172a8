"""What the mapper is given: events with each field in a column, not yet judged. They come from objects or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from stream_app.inputs.columns import Column, Distinct, Mask, nulls, numbered
from stream_app.inputs.layout import Layouts
from stream_app.inputs.paths import Paths
from stream_app.inputs.problems import Problems

Event = dict[Any, Any]


@dataclass
class RawEvents:
    layouts: Distinct  # each event's `Layout`
    fields: dict[str, Column]  # those that any event has
    others: dict[str, Column]  # by the name that a filter or a template gives
    objects: Sequence[Event] = field(default=(), kw_only=True)  # each event whole, unless they come from a table
    # What a format may add:
    problems: Problems = field(default_factory=dict)
    ignored: Mask | None = None
    default_ids: Column | None = None  # for ratings with no id or review id
    default_times: pl.Series | None = None  # for events with no time, in place of their records' timestamps

    def __len__(self) -> int:
        return len(self.layouts.places)

    def column(self, field: str) -> Column:
        return self.fields[field] if field in self.fields else nulls(len(self))

    def other(self, name: str) -> Column:
        return self.others[name] if name in self.others else nulls(len(self))

    @property
    def found(self) -> dict[str, str]:
        """Where each field was found."""
        return {field: key for layout in self.layouts.values for field, key in layout.fields.items()}


def from_objects(events: Sequence[Event], layouts: Layouts, problems: Problems) -> RawEvents:
    """Each event is read by its own keys, so that its neighbours make no difference."""
    shapes, places = numbered(map(tuple, events))
    layout_of = cache(layouts.of)
    found = [layout_of((*layouts.relevant(keys), *layouts.paths)) for keys in shapes]
    paths = Paths()

    def columns(chosen: Sequence[Mapping[str, str]]) -> dict[str, Column]:
        result: dict[str, Column] = {}
        for name in {name: None for keys in chosen for name in keys}:
            keys = [keys.get(name) for keys in chosen]
            if keys[0] in layouts.paths:  # a key with the dots in its name comes first
                reached = paths.follow(events, str(keys[0]))
                result[name] = list(map(dict.get, events, [keys[0]] * len(events), reached))
            else:
                result[name] = list(map(dict.get, events, np.array(keys, object).take(places).tolist()))
        return result

    fields = columns([layout.fields for layout in found])
    others = columns([layout.others for layout in found])
    return RawEvents(Distinct(found, places), fields, others, paths.problems | problems, objects=events)
