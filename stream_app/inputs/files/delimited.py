"""CSV and its kin: read a block of lines at a time, all as text."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import IO

import numpy as np
import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.header_row import Names, header_among, readings, separator_for
from stream_app.limits import RECORD_BYTES

BLOCK_BYTES = 4 * 2**20
HEAD_LINES = 50  # how far down a header may stand
UNIT = "\x1f"  # stands in for "::", as Polars takes one byte
OVERFLOW = "\0overflow"  # holds what a row has beyond the header's columns
OPENING_FENCE = re.compile(rb"\s*+(?:`{3,}+|~{3,}+)[ \w-]*+\r*\n")
CLOSING_FENCE = re.compile(rb"(?m)^ *+(?:`{3,}+|~{3,}+)\s*+\Z")
PADDED_END = re.compile(rb'"(?: |\xc2\xa0)++(?![^\t\r\n])')  # of a quoted value in a TSV


class Delimited:
    """A text table. `names` tell the header from a title above it; `columns` says that there is none."""

    def __init__(self, name: str, stream: IO[bytes], head: bytes, names: Names, columns: Sequence[str]) -> None:
        self.name, self._stream = name, stream
        raw = head.split(b"\n", HEAD_LINES)[:HEAD_LINES]
        rows = readings([self.text(line) + "\n" for line in raw], names)
        if columns:
            self.columns, self.separator = list(columns), separator_for(rows, len(columns), name)
            above = fence[0].count(b"\n") if (fence := OPENING_FENCE.match(head)) else 0
        else:
            header = header_among(rows, name)
            self.columns, self.separator, above = header.cells, header.separator, header.end
        self._first_line = above + 1
        self._head = head[sum(len(line) + 1 for line in raw[:above]) :]
        self.data_start = len(head) - len(self._head) if columns or header.could_be_header else len(head)

    def text(self, data: bytes) -> str:
        try:
            return data.decode()
        except UnicodeDecodeError:
            raise BadInput(f"{self.name} is not UTF-8 text. Save it as CSV in UTF-8.") from None

    def blocks(self, wanted: Sequence[str]) -> Iterator["TextBlock"]:
        if twice := [column for column in wanted if self.columns.count(column) > 1]:
            raise BadInput(f"{self.name} has two columns called {twice[0]}. Rename one.")
        line, data = self._first_line, self._head + self._stream.read(BLOCK_BYTES)
        while data:
            data += self._rest_of_row(data)
            if not data.endswith(b"\n"):  # or Polars lets an open quote run to the end, unremarked
                data += b"\n"
            fence = CLOSING_FENCE.search(data, max(len(data) - 100, 0))
            yield TextBlock(self, wanted, data[: fence.start()] if fence else data, line)
            line += _count(data, "\n")
            data = self._stream.read(BLOCK_BYTES)

    def _rest_of_row(self, data: bytes) -> bytes:
        """Read to the end of a line that is not inside quotes."""
        parts = [self._stream.readline()]
        quotes, size = (_count(data, '"') if b'"' in data else 0) + parts[0].count(b'"'), 0
        while quotes % 2 and parts[-1] and size < RECORD_BYTES:
            parts.append(self._stream.readline())
            quotes, size = quotes + parts[-1].count(b'"'), size + len(parts[-1])
        return b"".join(parts)


class TextBlock:
    """Whole rows, parsed when first asked for."""

    def __init__(self, table: Delimited, wanted: Sequence[str], data: bytes, first_line: int) -> None:
        self._table, self._wanted, self._first_line = table, wanted, first_line
        self._separator = UNIT if table.separator == "::" else table.separator
        self._data = data.replace(b"::", UNIT.encode()) if table.separator == "::" else data
        self._quoted = table.separator != "::" and b'"' in data

    @cached_property
    def frame(self) -> pl.DataFrame:
        if self._quoted and _has_padded_quotes(self._data, self._separator):
            self._unpad()
        try:
            frame = self._parse()
            if self._quoted and self._swallowed_rows(frame.height):
                frame = self._without_quoting()
        except pl.exceptions.ComputeError:
            frame = self._without_quoting()
        if self._separator == "\t" and not self._quoted and b'"' in self._data:
            frame = frame.select(_unquoted(pl.col(pl.String)))
        if self._quoted:
            frame = frame.select(pl.all().replace("", None))
        spaces = [b" ", b"\xc2\xa0", b"\r\r", *[b"\t"] * (self._separator != "\t")]
        if any(space[:1] in self._data and space in self._data for space in spaces):
            frame = pl.DataFrame([_trimmed(column) for column in frame])
        return frame

    def place(self, row: int) -> str:
        return f"line {self._first_line + (self._row_starts[row] if self._quoted else row)}"

    def _unpad(self) -> None:
        """Drop spaces around quoted values, as Polars heeds only a quote that stands next to the separator."""
        separator, gaps = self._separator, max([1, *map(self._table.columns.index, self._wanted)])
        spaces = rf"(?:(?!\{separator})[ \t]|\xc2\xa0)*+"
        value = rf'(?m)(^|\{separator}){spaces}((?:"[^"]*+")++){spaces}(?=\{separator}|\r|$)'
        doubtful: list[int] = []  # where two rows' stray quotes may have paired up

        def unpadded(found: re.Match[bytes]) -> bytes:
            kept = found[1] + found[2]
            if b"\n" in kept and kept != found[0] and found[2].count(separator.encode()) >= gaps:
                doubtful.append(found.start())
            return kept

        data = re.sub(value.encode(), unpadded, self._data)
        if not doubtful:
            self._data = data
        elif separator == "\t":
            self._quoted = False
        else:
            line = self._first_line + self._data.count(b"\n", 0, doubtful[0])
            raise BadInput(
                f"{self._table.name}, line {line}: a quote opens a value that takes in what may be rows. "
                "Close it on its line or, if it is one value, remove the spaces around its quotes."
            )

    def _parse(self) -> pl.DataFrame:
        width = len(self._table.columns)
        header = self._separator.join(map(str, range(width + 1))).encode() + b"\n"
        names = {str(self._table.columns.index(column)): column for column in self._wanted} | {str(width): OVERFLOW}
        return pl.read_csv(
            header + self._data,
            columns=list(names),
            separator=self._separator,
            quote_char='"' if self._quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        ).rename(names)

    def _without_quoting(self) -> pl.DataFrame:
        """Most TSV knows no quoting. Elsewhere a stray quote leaves it open where a value ends."""
        self._table.text(self._data)
        if self._separator != "\t":
            raise BadInput(
                f"{self._table.name}, line {self._stray_quote() or self._first_line}: a quote is out of place. "
                'Put the whole value in quotes, and double those inside it ("").'
            ) from None
        self._quoted = False
        return self._parse()

    def _swallowed_rows(self, rows: int) -> bool:
        """Whether two rows' stray quotes paired up: fewer rows came out than lines, and not by proper quoting."""
        separator, gaps = self._separator.encode(), len(self._table.columns) - 1
        if rows >= _count(self._data, "\n"):
            return False
        if _closes_within_value(self._data, separator) and self._stray_quote():
            return True
        may_stray = separator == b"\t" or (b"\\" in self._data and b'\\"' in self._data)
        return may_stray and all(line.count(separator) >= gaps for line in self._lines if line.strip())

    @cached_property
    def _row_starts(self) -> list[int]:
        starts, quotes = [0], 0
        for number, line in enumerate(self._data.split(b"\n"), 1):
            quotes += line.count(b'"')
            if quotes % 2 == 0:
                starts.append(number)
        return starts

    def _stray_quote(self) -> int | None:
        reader = csv.reader(io.StringIO(self._data.decode(), newline="\n"), delimiter=self._separator, strict=True)
        line = 0
        try:
            for row in reader:
                if reader.line_num == line + 1 and self._lines[line].count(b'"') % 2 and row:
                    break
                line = reader.line_num
            else:
                return None
        except csv.Error:
            pass
        return self._first_line + line

    @cached_property
    def _lines(self) -> list[bytes]:
        return self._data.split(b"\n")


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))  # bytes.count is slower


def _closes_within_value(data: bytes, separator: bytes) -> bool:
    """A quick test that spares clean files `_stray_quote`."""
    codes = np.frombuffer(data, np.uint8)
    after = codes.take(np.flatnonzero(codes == ord('"'))[1::2] + 1, mode="clip")
    return bool(after.tobytes().translate(None, separator + b'"\r\n'))


def _has_padded_quotes(data: bytes, separator: str) -> bool:
    """A quick test that spares clean files `_unpad`. Quotes open and close by turns, but in a TSV may be bare."""
    if separator == "\t":
        starts = (b'\t "', b"\t  ", b"\t\xc2\xa0", b"\n ", b"\n\xc2\xa0")
        return data[:1] in b" \xc2" or any(start in data for start in starts) or bool(PADDED_END.search(data))
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    outside = (codes.take(quotes[::2] - 1, mode="clip"), codes.take(quotes[1::2] + 1, mode="clip"))
    return any(space in side.tobytes() for side in outside for space in b" \t\xc2\xa0")


def _unquoted(cells: pl.Expr) -> pl.Expr:
    """In a TSV with bare quotes, a value that is properly quoted must still be what it is in other blocks."""
    cells = cells.str.strip_chars()
    inner = cells.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return inner.fill_null(cells).str.strip_chars().replace("", None)


def _trimmed(column: pl.Series) -> pl.Series:
    """Without spaces around a value. After a space, Polars has left the value's quotes on."""
    trimmed = column.str.strip_chars()
    padded = trimmed.str.len_bytes() != column.str.len_bytes()
    if not padded.any():
        return column
    return trimmed.str.replace(r'^"(.*)"$', "$1").zip_with(padded, column).replace("", None)
