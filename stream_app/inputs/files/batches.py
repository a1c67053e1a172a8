"""A file's rows or documents, a batch at a time, with their fields in columns."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from stream_app.inputs.columns import present, problem_at
from stream_app.inputs.files.delimited import OVERFLOW
from stream_app.inputs.files.sources import Block, Documents, Table
from stream_app.inputs.formats.documents import json_objects
from stream_app.inputs.layout import Layout, Layouts
from stream_app.inputs.problems import Problem, Problems
from stream_app.inputs.raw import Event, RawEvents, from_objects, from_table

TOO_WIDE = Problem("malformed", "the row has more values than there are columns; quote any that hold the separator")


class Batch(NamedTuple):
    events: RawEvents
    place: Callable[[int], str]  # where an event stands in the file, such as "line 7"


Unread = Callable[[], Batch]  # the work is left to the caller, who may do it on another thread
Format = Callable[[Sequence[Event], Layouts, Problems], RawEvents]


def table_batches(table: Table, layout: Layout) -> Iterator[Unread]:
    wanted = list(dict.fromkeys([*layout.fields.values(), *layout.others.values()]))
    return (partial(_of_rows, block, layout) for block in table.blocks(wanted))


def document_batches(documents: Documents, layouts: Layouts, read: Format = from_objects) -> Iterator[Unread]:
    def of_documents(texts: list[bytes], numbers: Sequence[int]) -> Batch:
        objects, problems = json_objects(texts)
        return Batch(read(objects, layouts, problems), lambda row: f"{documents.unit} {numbers[row]}")

    return (partial(of_documents, *block) for block in documents.blocks())


def _of_rows(block: Block, layout: Layout) -> Batch:
    """Empty rows are left out."""
    frame = block.frame
    rows: Sequence[int] = range(frame.height)
    if all(column.has_nulls() for column in frame):
        filled = np.logical_or.reduce([present(column) for column in frame])
        frame = frame.filter(pl.Series(filled))
        rows = np.flatnonzero(filled).tolist()
    events = from_table(frame, layout)
    if OVERFLOW in frame:
        events.problems = problem_at(present(frame[OVERFLOW]), TOO_WIDE)
    return Batch(events, lambda row: block.place(rows[row]))
