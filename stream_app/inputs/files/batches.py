"""A file's rows or documents, a batch at a time, with their fields in columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_app.inputs.columns import Column, Distinct, problem_at
from stream_app.inputs.files.json_files import Documents
from stream_app.inputs.files.sources import Source
from stream_app.inputs.files.tables import OVERFLOW, Table, UnreadBlock
from stream_app.inputs.formats.documents import json_objects
from stream_app.inputs.layout import Layout, Layouts
from stream_app.inputs.paths import Paths
from stream_app.inputs.problems import Problem, Problems
from stream_app.inputs.raw import Event, RawEvents, from_objects
from stream_app.series import present

TOO_WIDE = Problem("malformed", "the row has more values than there are columns; quote any that hold the separator")


class Batch(NamedTuple):
    events: RawEvents
    place: Callable[[int], str]  # where an event stands in the file, such as "line 7"


Unread = Callable[[], Batch]  # the work is left to the caller, who may do it on another thread
Format = Callable[[Sequence[Event], Layouts, Problems], RawEvents]


def batches_of(source: Source, layouts: Layouts, read: Format = from_objects) -> Iterator[Unread]:
    """What the layouts seek, from any source. `read` is for JSON documents."""
    if isinstance(source, Documents):
        return (partial(_of_documents, source.unit, *block, layouts, read) for block in source.blocks())
    layout = table_layout(source, layouts)
    routes = {key: _route(key, source.columns) for key in [*layout.fields.values(), *layout.others.values()]}
    wanted = list(dict.fromkeys(column for column, _ in routes.values()))
    return (partial(_of_rows, block, layout, routes) for block in source.blocks(wanted))


def table_layout(table: Table, layouts: Layouts) -> Layout:
    """A path that leads into a column, such as tags.0, counts as a column."""
    return layouts.of([*table.columns, *(path for path in layouts.paths if _route(path, table.columns)[1])])


def _route(key: str, columns: Sequence[str]) -> tuple[str, str]:
    """The column that holds a key, and the rest of the path inside it."""
    holders = [] if key in columns else [column for column in columns if key.startswith(f"{column}.")]
    holder = max(holders, key=len, default=key)
    return holder, key[len(holder) + 1 :]


def _of_documents(unit: str, texts: list[bytes], numbers: Sequence[int], layouts: Layouts, read: Format) -> Batch:
    objects, problems = json_objects(texts)
    return Batch(read(objects, layouts, problems), lambda row: f"{unit} {numbers[row]}")


def _of_rows(read: UnreadBlock, layout: Layout, routes: dict[str, tuple[str, str]]) -> Batch:
    """Empty rows are left out."""
    frame, place = read()
    rows: Sequence[int] = range(frame.height)
    if all(column.has_nulls() for column in frame):
        filled = np.logical_or.reduce([present(column) for column in frame])
        frame = frame.filter(pl.Series(filled))
        rows = np.flatnonzero(filled).tolist()
    paths = Paths()
    values: dict[str, Column] = {
        key: list(paths.follow(frame[column].to_list(), path)) if path else frame[column]
        for key, (column, path) in routes.items()
    }
    events = RawEvents(
        Distinct([layout], np.zeros(frame.height, np.uint8)),
        {field: values[key] for field, key in layout.fields.items()},
        {name: values[key] for name, key in layout.others.items()},
        paths.problems | (problem_at(present(frame[OVERFLOW]), TOO_WIDE) if OVERFLOW in frame else {}),
    )
    return Batch(events, lambda row: place(rows[row]))
