"""CSV and its kin, a block of lines at a time and all as text."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np
import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.header_row import UNIT, Names, find_header, has_number, separator_for
from stream_app.inputs.files.quoting import BadQuote, mended
from stream_app.inputs.files.tables import OVERFLOW, Block, UnreadBlock
from stream_app.inputs.files.text import Recoder
from stream_app.limits import RECORD_BYTES
from stream_app.series import only

BLOCK_BYTES = 4 * 2**20
HEAD_LINES = 50  # how far down a header may stand
OPENING_FENCE = re.compile(rb"\s*+(?:`{3,}+|~{3,}+)[ \w-]*+\r*\n")
CLOSING_FENCE = re.compile(rb"(?m)^ *+(?:`{3,}+|~{3,}+)\s*+\Z")


class Delimited:
    """A text table. `names` tell the header from a title above it; `columns` says that there is none."""

    def __init__(self, name: str, stream: IO[bytes], head: bytes, names: Names, columns: Sequence[str]) -> None:
        self.name = name
        self.recoder = Recoder(name)
        self._stream = stream
        head = self.recoder.utf8(head)
        raw = head.split(b"\n", HEAD_LINES)[:HEAD_LINES]
        lines = [line.decode().replace("::", UNIT) for line in raw]
        self.lacks_header = False
        lines_above = fence[0].count(b"\n") if (fence := OPENING_FENCE.match(head)) else 0
        if columns:
            self.columns = list(columns)
            self._separator = separator_for(lines, len(columns), name)
        else:
            self._separator, header, lines_above = find_header(lines, names, name)
            self.columns = [cell.replace(UNIT, "::") for cell in header.cells]
            self.lacks_header = has_number(header.cells, names) and not names.fields(header.cells)
            if self.lacks_header:
                self.columns = [str(number) for number in range(1, len(self.columns) + 1)]
                lines_above = header.start
        self._first_line = lines_above + 1
        self.data_start = sum(len(line) + 1 for line in raw[:lines_above])
        self._head = head[self.data_start :]

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]:
        if twice := [column for column in wanted if self.columns.count(column) > 1]:
            raise BadInput(f"{self.name} has two columns called {twice[0]}. Rename one.")
        line = self._first_line
        data = self._whole_rows(self._head)
        while data:
            fence = CLOSING_FENCE.search(data, max(len(data) - 100, 0))
            yield partial(self._block, data[: fence.start()] if fence else data, wanted, line)
            line += _count(data, "\n")
            data = self._whole_rows(b"")

    def place(self, data: bytes, quoted: bool, first_line: int, row: int) -> str:
        if not quoted:
            return f"line {first_line + row}"
        quotes = np.cumsum([0, *(line.count(b'"') for line in data.split(b"\n"))])
        return f"line {first_line + np.flatnonzero(quotes % 2 == 0)[row]}"

    def _whole_rows(self, start: bytes) -> bytes:
        """Read a block, to the end of a line that is not inside quotes."""
        parts = [self._stream.read(BLOCK_BYTES), self._stream.readline()]
        quotes = sum(_count(part, '"') for part in [start, *parts] if b'"' in part)
        size = 0
        while quotes % 2 and parts[-1] and size < RECORD_BYTES:
            parts.append(self._stream.readline())
            quotes += parts[-1].count(b'"')
            size += len(parts[-1])
        return start + self.recoder.utf8(b"".join(parts))

    def _block(self, data: bytes, wanted: Sequence[str], first_line: int) -> Block:
        separator = self._separator
        width = len(self.columns)
        if separator == UNIT:
            data = data.replace(b"::", UNIT.encode())
        try:
            data, quoted = (data, False) if separator == UNIT else mended(data, separator, width)
        except BadQuote as error:
            line, message = error.args
            raise BadInput(f"{self.name}, line {first_line + line}: {message}.") from None
        names = {str(self.columns.index(column)): column for column in wanted} | {str(width): OVERFLOW}
        frame = pl.read_csv(
            separator.join(map(str, range(width + 1))).encode() + b"\n" + data,
            columns=list(names),
            separator=separator,
            quote_char='"' if quoted else None,
            infer_schema=False,
            truncate_ragged_lines=True,
        ).rename(names)
        spaces = [b" ", b"\xc2\xa0", b"\r\r", *[b"\t"] * (separator != "\t")]
        if quoted or any(space[:1] in data and space in data for space in spaces):
            frame = pl.DataFrame([_trimmed(column) for column in frame])
        if separator == "\t" and not quoted and b'"' in data:  # a properly quoted value is what it is in other blocks
            inner = pl.all().str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
            frame = frame.select(inner.str.strip_chars().fill_null(pl.all()).replace("", None))
        return Block(frame, partial(self.place, data, quoted, first_line))


def _trimmed(column: pl.Series) -> pl.Series:
    trimmed = column.str.strip_chars()
    return only(trimmed, (trimmed != "").fill_null(True).to_numpy())


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))  # bytes.count is slower
