"""The top of a text table: its separator, and which row is the header."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stream_app.errors import BadInput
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
    fields: frozenset[str]  # those that its cells name

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def could_be_header(self) -> bool:
        return self.fields >= {"item", "rating"}


def readings(lines: Sequence[str], names: Names) -> list[Row]:
    """The row that starts on each line, under each separator. A wrapped cell's line breaks become spaces."""
    rows = []
    for start, line in enumerate(lines):
        for separator in SEPARATORS:
            reader = csv.reader(lines[start:], delimiter=separator[0], skipinitialspace=True)
            try:
                parts = line.split("::") if separator == "::" else next(reader)
            except csv.Error:
                parts = []
            cells = [" ".join(part.split()).strip('"') for part in parts]
            fields = frozenset(names[name] for name in map(folded, cells) if name in names)
            rows.append(Row(cells, separator, start, start + max(reader.line_num, 1), fields))
    return rows


def header_among(rows: Sequence[Row], file: str) -> Row:
    """The row that names the item and the rating. Failing that the likeliest, for a message to quote."""
    if not (headers := [row for row in rows if row.could_be_header]):
        likely = [row for row in rows if row.fields or row.start < 5]
        return max(likely, key=lambda row: (row.filled > 1, len(row.fields), row.filled))
    header = headers[0]
    for lower in headers:
        if lower.start < header.end or lower.cells == header.cells:
            continue
        between = (row for row in rows if header.end <= row.start < lower.start and row.separator == header.separator)
        if not lower.fields >= header.fields or any(row.filled > 1 for row in between):
            raise BadInput(
                f"In {file}, lines {header.start + 1} and {lower.start + 1} could both be the header. "
                "Keep one table, with one header."
            )
        header = lower  # the upper one heads no rows, so it is a title
    return header


def separator_for(rows: Sequence[Row], width: int, file: str) -> str:
    """Of a table with no header: the one that gives the most rows of that width."""
    if not (fitting := [row.separator for row in rows if len(row.cells) == width]):
        found = max(len(row.cells) for row in rows)
        raise BadInput(f"{file} has {found} columns, but --columns names {width}. Name them all.")
    return max(SEPARATORS, key=fitting.count)
