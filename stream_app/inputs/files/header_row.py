"""The top of a text table: its separator, and which row is the header."""

import csv
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from stream_app.errors import BadInput
from stream_app.inputs.values import to_number
from stream_app.settings.source import folded

SEPARATORS = ("\t", "::", ";", ",", "|")
Names = Mapping[str, str]  # the field that a column would hold, by its folded name


@dataclass(frozen=True)
class Row:
    """One way to read the lines from `start` up to `end`, which count from 0."""

    cells: list[str]
    separator: str
    start: int
    end: int
    roles: list[str | None]  # the field that each cell names
    quoted_end: int  # past `end`, if its quotes close on a later line but take in what may be rows

    @property
    def fields(self) -> set[str]:
        return set(filter(None, self.roles))

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def could_be_header(self) -> bool:
        return self.fields >= {"item", "rating"}

    def columns_of(self, *fields: str) -> list[int]:
        return [column for column, role in enumerate(self.roles) if role in fields]


def readings(lines: Sequence[str], names: Names) -> list[Row]:
    """The row that starts on each line, under each separator."""
    return [_reading(lines, start, separator, names) for start in range(len(lines)) for separator in SEPARATORS]


def _reading(lines: Sequence[str], start: int, separator: str, names: Names) -> Row:
    """A quote that does not close strictly, or only after whole rows, ends with its line."""

    def row(parts: list[str], height: int) -> Row:
        cells = [" ".join(part.split()).strip('"') for part in parts]
        return Row(cells, separator, start, start + height, [names.get(folded(cell)) for cell in cells], start + height)

    if separator == "::":
        return row(lines[start].split("::"), 1)
    try:
        alone = row(next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True)), 1)
    except csv.Error:
        return row([], 1)
    unpadded = (re.sub(f'"[ \xa0]+(?![^{separator}\r\n])', '"', line) for line in lines[start:])
    reader = csv.reader(unpadded, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        parts = next(reader)
    except csv.Error:
        return alone
    wrapped = row(parts, reader.line_num)
    return replace(alone, quoted_end=wrapped.end) if _takes_in_rows(wrapped, parts, lines) else wrapped


def _takes_in_rows(header: Row, parts: Sequence[str], lines: Sequence[str]) -> bool:
    """Whether a later line of a wrapped header has a row's separators inside the quotes, or a number for a rating."""
    gaps, ratings = max([1, *header.columns_of("item", "rating")]), header.columns_of("rating")
    if any(line.count(header.separator) >= gaps for part in parts for line in part.split("\n")[1:]):
        return True
    later = (line.split(header.separator) for line in lines[header.start + 1 : header.end])
    return any(to_number(cell) is not None for cells in later for column, cell in enumerate(cells) if column in ratings)


def header_among(rows: Sequence[Row], file: str) -> Row:
    """The row that names the item and the rating. Failing that the likeliest, for a message to quote."""
    if not (headers := [row for row in rows if row.could_be_header and not _continues_table(row, rows)]):
        likely = [row for row in rows if not row.could_be_header and (row.fields or row.start < 5)]
        return max(likely, key=lambda row: (row.filled > 1, len(row.fields), row.filled))
    header = headers[0]
    for lower in headers:
        body = _rows_under(header, rows)
        if lower.start not in body or lower.cells == header.cells or _could_be_data(body[lower.start], header):
            continue
        if not lower.fields >= header.fields or any(row.filled > 1 for row in body.values() if row.start < lower.start):
            raise BadInput(
                f"In {file}, lines {header.start + 1} and {lower.start + 1} could both be the header. "
                "Keep one table, with one header."
            )
        header = lower  # the upper one heads no rows, so it is a title
    return header


def _continues_table(row: Row, rows: Sequence[Row]) -> bool:
    """Whether its line, under some separator, holds a number and stands under a row, as data does."""
    above = {each.separator: each.filled for each in rows if each.end <= row.start and each.filled}
    return any(
        above.get(each.separator, 0) >= (row.filled if each is row else 2)
        and any(to_number(cell) is not None for cell, role in zip(each.cells, each.roles, strict=True) if not role)
        for each in rows
        if each.start == row.start
    )


def _rows_under(header: Row, rows: Sequence[Row]) -> dict[int, Row]:
    """By first line, as that header would have them read."""
    body, start = {}, header.end
    for row in rows:
        if row.start == start and row.separator == header.separator:
            body[start], start = row, row.quoted_end
    return body


def _could_be_data(row: Row, header: Row) -> bool:
    """Anything but a column's name may be meant as a rating. If it is a bad one, its line will be named."""
    return row.filled > 1 and not any(row.roles[at] for at in header.columns_of("rating") if at < len(row.roles))


def separator_for(rows: Sequence[Row], width: int, file: str) -> str:
    """Of a table with no header: the one that gives the most rows of that width."""
    if not (fitting := [row.separator for row in rows if len(row.cells) == width]):
        found = max(len(row.cells) for row in rows)
        raise BadInput(f"{file} has {found} columns, but --columns names {width}. Name them all.")
    return max(SEPARATORS, key=fitting.count)
