"""A file's rows whole, each as one JSON object, for a topic that keeps every column."""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec
import polars as pl

from stream_app.inputs.files.tables import Block, Table, UnreadBlock
from stream_app.inputs.raw import RawEvents

RECORD = "\0record"  # the name of the column that holds them

_encode = msgspec.json.Encoder(enc_hook=str).encode


class WithRecords:
    """A table with that further column."""

    def __init__(self, table: Table) -> None:
        self.name = table.name
        self.columns = [*table.columns, RECORD]
        self._table = table
        self._named = list(filter(None, table.columns))

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]:
        return (partial(self._with_records, read) for read in self._table.blocks(self._named))

    def _with_records(self, read: UnreadBlock) -> Block:
        frame, place = read()
        rows = frame.select(pl.selectors.by_name(self._named)).iter_rows(named=True)
        is_filled = pl.any_horizontal(pl.all().is_not_null())
        records = pl.Series(list(map(_encode, rows)), dtype=pl.Binary)
        return Block(frame.with_columns(pl.when(is_filled).then(records).alias(RECORD)), place)


def records_of(events: RawEvents) -> pl.Series:
    """Of a table `WithRecords`, or of JSON documents."""
    records = events.others[RECORD] if RECORD in events.others else list(map(_encode, events.objects))
    return pl.Series("record", records, pl.Binary)
