"""CSV and its kin, a block of lines at a time and all as text. Polars reads them, and `csv` mends odd quoting first."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import IO

import numpy as np
import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.header_row import UNIT, Names, find_header, has_number, separator_for
from stream_app.inputs.files.tables import OVERFLOW, Block, UnreadBlock
from stream_app.inputs.files.text import Recoder
from stream_app.limits import RECORD_BYTES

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
        data, quoted = self._for_polars(data, first_line)
        width = len(self.columns)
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
            frame = frame.select(pl.all().str.strip_chars().replace("", None))
        if separator == "\t" and not quoted and b'"' in data:  # a properly quoted value is what it is in other blocks
            inner = pl.all().str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
            frame = frame.select(inner.str.strip_chars().fill_null(pl.all()).replace("", None))
        return Block(frame, partial(self.place, data, quoted, first_line))

    def _for_polars(self, data: bytes, first_line: int) -> tuple[bytes, bool]:
        """The same lines in a form that Polars reads rightly, and whether quotes have a meaning in them."""
        separator = self._separator
        if separator == UNIT:
            return data.replace(b"::", UNIT.encode()), False
        if separator == " " and (b"  " in data or b"\n " in data or data.startswith(b" ")):
            return self._rewritten(data, first_line), True
        if b'"' not in data or (separator == "\t" and _a_row_a_line(data, len(self.columns))):
            return data, False
        if _well_quoted(data, separator):
            return data, True
        unpadded, doubtful_line = _unpadded(data, separator, len(self.columns))
        if doubtful_line is None and _well_quoted(unpadded, separator):
            return unpadded, True
        if separator == "\t":  # most TSV knows no quoting
            return data, False
        if doubtful_line is not None:
            raise BadInput(
                f"{self.name}, line {first_line + doubtful_line}: a quote opens a value that takes in what may be "
                "rows. Close it on its line or, if it is one value, remove the spaces around its quotes."
            )
        return self._rewritten(unpadded, first_line), True

    def _rewritten(self, data: bytes, first_line: int) -> bytes:
        """As `csv` reads it, for which a quote inside a bare value, as in 12" shelf, is text."""
        lines = io.StringIO(re.sub(r"\r+\n", "\n", data.decode()), newline="\n")
        reader = csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        writer = csv.writer(rewritten := io.StringIO(), delimiter=self._separator, lineterminator="\n")
        lines_read = 0
        try:
            for row in reader:
                writer.writerow(row)
                lines_read = reader.line_num
        except csv.Error:
            raise BadInput(
                f"{self.name}, line {first_line + lines_read}: a quote is out of place. "
                'Put the whole value in quotes, and double those inside it ("").'
            ) from None
        return rewritten.getvalue().encode()


def _count(data: bytes, character: str) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))  # bytes.count is slower


def _a_row_a_line(tsv: bytes, width: int) -> bool:
    return all(line.count(b"\t") == width - 1 for line in tsv.split(b"\n") if line.strip())


def _well_quoted(data: bytes, separator: str) -> bool:
    """Whether quotes open and close by turns, each at the edge of a value or doubled, as RFC 4180 has it."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    outside = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    strays = codes.take(outside, mode="clip").tobytes().translate(None, separator.encode() + b'"\r\n')
    return len(quotes) % 2 == 0 and not strays


def _unpadded(data: bytes, separator: str, width: int) -> tuple[bytes, int | None]:
    """Without spaces around quoted values. With it, the line of the first such value that may really be rows."""
    spaces = rf"(?:(?!\{separator})[ \t]|\xc2\xa0)*+"
    value = re.compile(rf'(?m)(^|\{separator}){spaces}((?:"[^"]*+")++){spaces}(?=\{separator}|\r|$)'.encode())
    for found in value.finditer(data):
        if b"\n" in found[2] and found[0] != found[1] + found[2] and found[2].count(separator.encode()) >= width - 1:
            return data, data.count(b"\n", 0, found.start())
    return value.sub(rb"\1\2", data), None
