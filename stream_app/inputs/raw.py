"""What the mapper is given: events with each field in a column, not yet judged. They come from objects or a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.inputs.columns import Column, Distinct, numbered
from stream_app.inputs.layout import Layouts
from stream_app.inputs.paths import Paths
from stream_app.inputs.problems import Problems
from stream_app.series import Mask, nulls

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
    shapes, places = _shapes(events)
    layout_of = cache(layouts.of)
    found = [layout_of((*layouts.relevant(keys), *layouts.paths)) for keys in shapes]
    paths = Paths()

    def columns(chosen: Sequence[Mapping[str, str]]) -> dict[str, Column]:
        result: dict[str, Column] = {}
        for name in {name: None for keys in chosen for name in keys}:
            keys = [keys.get(name) for keys in chosen]
            key_of_each = repeat(keys[0]) if len(set(keys)) == 1 else np.array(keys, object).take(places).tolist()
            # A key with the dots in its name comes before a path.
            reached = paths.follow(events, str(keys[0])) if keys[0] in layouts.paths else repeat(None)
            result[name] = list(map(dict.get, events, key_of_each, reached))
        return result

    fields = columns([layout.fields for layout in found])
    others = columns([layout.others for layout in found])
    return RawEvents(Distinct(found, places), fields, others, paths.problems | problems, objects=events)


def _shapes(events: Sequence[Event]) -> tuple[list[Iterable[Any]], NDArray[np.uint32]]:
    """The distinct sets of keys, and each event's place among them. Mostly there is one, which is quickly seen."""
    if len(sizes := set(map(len, events))) == 1 and len(set().union(*events)) in sizes:
        return [events[0]], np.zeros(len(events), np.uint32)
    return numbered(map(tuple, events))
