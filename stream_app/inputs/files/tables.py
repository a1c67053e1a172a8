"""What every kind of table offers, and the two kinds that are not text: a frame or Parquet file, and a survey."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple, Protocol, runtime_checkable

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.reading import SURVEY_ITEM, SURVEY_RATING

BLOCK_ROWS = 200_000  # of a frame
OVERFLOW = "\0overflow"  # a further column, with what a row has beyond the header's
PYTHON_DAYS = (-719_162, 2_932_896)  # the first and last that a `date` can hold, from 1970


class Block(NamedTuple):
    """Some rows of a table. An empty value is null."""

    frame: pl.DataFrame
    place: Callable[[int], str]  # where a row stands in the file, such as "line 7"


UnreadBlock = Callable[[], Block]  # the work is left to the caller, who may do it on another thread


@runtime_checkable
class Table(Protocol):
    name: str
    columns: list[str]

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]: ...


class Frame:
    """A table with typed columns. The fields of a struct are columns with dotted names."""

    first_row = 1

    def __init__(self, name: str, rows: pl.LazyFrame) -> None:
        while structs := [column for column, kind in rows.collect_schema().items() if kind == pl.Struct]:
            rows = rows.unnest(structs, separator=".")
        self.name = name
        self.types = rows.collect_schema()
        self.columns = self.types.names()
        self._rows = rows

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]:
        frame = self._rows.select(pl.nth([self.columns.index(column) for column in wanted])).collect()
        return blocks_of(frame, self.name, self.first_row)


def blocks_of(frame: pl.DataFrame, name: str, first_row: int) -> Iterator[UnreadBlock]:
    """`first_row` is the number by which a message names the first."""
    for times in (column for column in frame if column.dtype in (pl.Datetime, pl.Date)):
        if not (times.dt.epoch("s") // 86_400).is_between(*PYTHON_DAYS).all():
            raise BadInput(f"In {name}, the column {times.name} has times outside the years 1 to 9999.")
    for start in range(0, frame.height, BLOCK_ROWS):
        yield partial(_block, frame.slice(start, BLOCK_ROWS), first_row + start)


def _block(frame: pl.DataFrame, first_row: int) -> Block:
    coded_text = pl.selectors.categorical() | pl.selectors.enum()
    rows = frame.lazy().with_columns(pl.selectors.float().fill_nan(None), coded_text.cast(pl.String))
    rows = rows.with_columns(pl.selectors.string().replace("", None))
    return Block(rows.collect(), lambda row: f"row {first_row + row}")


class Survey:
    """A table with a row for each person and a column for each item, as one with a row for each answer."""

    def __init__(self, table: Table, pattern: str, items: Sequence[str]) -> None:
        if not items:
            raise BadInput(f"No column of {table.name} matches --wide {pattern}; it has: {', '.join(table.columns)}.")
        self.name = table.name
        self.columns = [*(column for column in table.columns if column not in items), SURVEY_ITEM, SURVEY_RATING]
        self._table = table
        self._items = items

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]:
        of_person = [column for column in wanted if column not in (SURVEY_ITEM, SURVEY_RATING)]
        return (partial(self._answers, read) for read in self._table.blocks([*of_person, *self._items]))

    def _answers(self, read: UnreadBlock) -> Block:
        """An empty cell is no answer."""
        people = read()
        cells = pl.DataFrame({SURVEY_RATING: pl.concat([people.frame[item].cast(pl.String) for item in self._items])})
        cells = cells.with_row_index("cell").drop_nulls()
        cells = cells.with_columns(row=pl.col("cell") % people.frame.height).sort("row", maintain_order=True)
        items = pl.Series(SURVEY_ITEM, self._items).gather(cells["cell"] // people.frame.height)
        answers = people.frame.drop(self._items)[cells["row"]].get_columns()
        return Block(
            pl.DataFrame([*answers, items, cells[SURVEY_RATING]]),
            lambda answer: f"{people.place(cells['row'][answer])}, column {items[answer]}",
        )


def matches(name: str, pattern: str) -> bool:
    """In any letter case. Brackets may stand for themselves, as forms put them in their columns' names.

    >>> matches("Rate [Soup]", "rate [*]"), matches("Q2", "Q[1-3]")
    (True, True)
    """
    return any(fnmatchcase(name.lower(), glob.lower()) for glob in (pattern, pattern.replace("[", "[[]")))
