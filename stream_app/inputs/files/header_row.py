"""The top of a text table: its separator, and which row is the header."""

import csv
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from stream_app.errors import BadInput
from stream_app.inputs.files.text import NoTable
from stream_app.inputs.values import to_number
from stream_app.settings.source import folded

UNIT = "\x1f"  # stands in for "::", as Polars and `csv` take one character
SEPARATORS = ("\t", UNIT, ";", ",", "|", " ")


class Names(NamedTuple):
    """How to know a header: it has a column for each field that is `needed`."""

    field_of: Callable[[str], str | None]
    needed: set[str]

    def fields(self, cells: Sequence[str]) -> set[str]:
        return set(filter(None, map(self.field_of, cells)))

    def head(self, cells: Sequence[str]) -> bool:
        return self.fields(cells) >= self.needed


class Row(NamedTuple):
    cells: list[str]
    start: int  # its first line, from 0
    end: int

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_header(lines: Sequence[str], names: Names, file: str) -> tuple[str, Row, int]:
    """The separator, the header, and the line where the data starts. With no header, the likeliest row stands in."""
    readings = {separator: _rows(lines, separator) for separator in SEPARATORS}

    def merit(separator: str) -> tuple[bool, bool, int]:
        rows = [row for row in readings[separator] if row.filled > 1]
        return bool(_headers(rows[:-1], names)), bool(rows) and separator != " ", len(rows)

    separator = max(SEPARATORS, key=merit)
    rows = readings[separator]
    header = _only_header(rows, names, file) or max(rows, key=lambda row: _likeness(row, names))
    if any(has_number(line.split(separator), names) for line in lines[header.start + 1 : header.end]):
        header = _row(lines[: header.start + 1], header.start, separator)  # an open quote had taken in rows
    return separator, header, _data_start(header, rows)


def separator_for(lines: Sequence[str], width: int, file: str) -> str:
    """Of a table with no header: the one that gives the most rows of that width."""
    readings = {separator: _rows(lines, separator) for separator in SEPARATORS}
    fitting = [
        separator
        for separator, rows in readings.items()
        for row in rows
        if len(row.cells) >= width and not any(row.cells[width:])
    ]
    if not fitting:
        widths = [max(len(row.cells) for row in rows) for rows in readings.values()]
        found = next((found for found in widths if found > 1), 1)
        raise NoTable(f"{file} has {found} columns, but --columns names {width}. Name them all.")
    return max(SEPARATORS, key=fitting.count)


def has_number(cells: Sequence[str], names: Names) -> bool:
    """As data has, and a header seldom."""
    return any(to_number(cell) is not None and not names.field_of(cell) for cell in cells)


def _rows(lines: Sequence[str], separator: str) -> list[Row]:
    rows = [_row(lines, 0, separator)]
    while rows[-1].end < len(lines):
        rows.append(_row(lines, rows[-1].end, separator))
    return rows


def _row(lines: Sequence[str], start: int, separator: str) -> Row:
    """A quote that does not close properly ends with its line."""
    unpadded = (re.sub(f'"[ \xa0]+(?![^{separator}\n])', '"', line.rstrip() + "\n") for line in lines[start:])
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        end = start + reader.line_num
    except csv.Error:
        line = lines[start][: csv.field_size_limit()].replace("\r", "")
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        end = start + 1
    return Row([" ".join(cell.split()).strip('"') for cell in cells], start, end)


def _headers(rows: Sequence[Row], names: Names) -> list[Row]:
    """The rows that name what is needed, but for those that hold a number and go on from a row as wide."""
    return [
        row
        for above, row in zip([None, *rows], rows, strict=False)
        if names.head(row.cells) and not (above and above.filled >= row.filled and has_number(row.cells, names))
    ]


def _only_header(rows: Sequence[Row], names: Names, file: str) -> Row | None:
    if not (headers := _headers([row for row in rows if row.filled > 1], names)):
        return None
    header = headers[0]
    for lower in headers[1:]:
        cells = zip(header.cells, lower.cells, strict=False)
        under_rating = [cell for name, cell in cells if names.field_of(name) == "rating"]
        if lower.cells == header.cells or not names.fields(under_rating):
            continue  # it is data, and if its rating is bad, its line will be named
        heads_rows = any(row.filled > 1 for row in rows if header.start < row.start < lower.start)
        if heads_rows or not names.fields(lower.cells) >= names.fields(header.cells):
            lines = f"lines {header.start + 1} and {lower.start + 1}"
            raise BadInput(f"In {file}, {lines} could both be the header. Keep one table, with one header.")
        header = lower  # the upper one is a title
    return header


def _likeness(row: Row, names: Names) -> tuple[bool, bool, int, int]:
    return row.filled > 1, not has_number(row.cells, names), len(names.fields(row.cells)), row.filled


def _data_start(header: Row, rows: Sequence[Row]) -> int:
    """Qualtrics puts two more rows below the header: the questions' text, and their ids for importing."""
    own_columns = {"startdate", "responseid"} & set(map(folded, header.cells))
    below = [row for row in rows if row.start >= header.end][:2]
    extra = [row for row in below if any(folded(cell) in own_columns or "ImportId" in cell for cell in row.cells)]
    return extra[-1].end if extra and own_columns else header.end
