"""Open a file as what its first bytes show it to be: a text table, Parquet or JSON Lines, gzipped or not."""

import gzip
import io
import os
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from itertools import compress
from pathlib import Path
from typing import IO, Any, Protocol

import msgspec
import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.formats.documents import UNREADABLE

HEAD_BYTES = 256 * 1024
BLOCK_ROWS = 200_000  # of Parquet
BLOCK_ENTRIES = 20_000  # of a JSON array
LINES_BYTES = 2**20  # of JSON Lines
PYTHON_DAYS = (-719_162, 2_932_896)  # the first and last that a `date` can hold, from 1970
# A whole line that is a comment or a Markdown fence. No line of JSON starts so.
REMARK = rb"[ \t]*+(?:#.*|//.*|/\*(?>.*?\*/)|[`~]{3,}+[ \w-]*+)[ \t\r]*+(?![^\n])"
REMARKS = re.compile(rb"(?:\s|%s)*+" % REMARK)
JSON_START = re.compile(REMARKS.pattern + rb'(?:\{\s*["}]|(?P<array>\[)%s[{\]])' % REMARKS.pattern)
JSON_LINE = re.compile(rb'(?m)^[ \t]*+(?:/\*(?>.*?\*/)[ \t]*+)?\{ *"')
CR_ROWS = re.compile(rb'(?:"[^"]*+"|[^\r\n])*+\r++[^\n]')  # as a Mac's spreadsheet ends rows, with LF inside cells


class Block(Protocol):
    """Some rows of a table."""

    @property
    def frame(self) -> pl.DataFrame: ...

    def place(self, row: int) -> str: ...


class Documents:
    """JSON Lines, or one JSON array."""

    def __init__(self, name: str, stream: IO[bytes], head: bytes, unit: str) -> None:
        self.name = name
        self.unit = unit
        self._stream = stream
        self._head = head

    def blocks(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        """Some documents at a time, with their numbers."""
        return self._lines() if self.unit == "line" else self._entries()

    def _lines(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        brace = ord("{")
        start = 1
        lines = io.BytesIO(self._head).readlines()
        while lines:
            numbers = range(start, start + len(lines))
            kept = [line[0] == brace or not REMARKS.fullmatch(line) for line in lines]
            yield (lines, numbers) if all(kept) else (list(compress(lines, kept)), list(compress(numbers, kept)))
            start = numbers.stop
            lines = self._stream.readlines(LINES_BYTES)

    def _entries(self) -> Iterator[tuple[list[bytes], Sequence[int]]]:
        text = re.sub(rb"\n" + REMARK, b"\n", b"\n" + self._head + self._stream.read())
        try:
            entries = msgspec.json.decode(text, type=list[msgspec.Raw])
        except (*UNREADABLE, RecursionError) as error:
            cause = re.sub(r"byte (\d+)", lambda at: "line " + str(text.count(b"\n", 0, int(at[1]))), str(error))
            raise BadInput(f"{self.name} is not a JSON array: {cause}. Write one event a line.") from None
        for start in range(0, len(entries), BLOCK_ENTRIES):
            block = entries[start : start + BLOCK_ENTRIES]
            yield list(map(bytes, block)), range(start + 1, start + 1 + len(block))


class Parquet:
    """A table with typed columns. The fields of a struct are columns with dotted names."""

    def __init__(self, name: str, source: IO[bytes] | bytes) -> None:
        self.name, self._rows = name, pl.scan_parquet(source)
        while structs := [column for column, kind in self._rows.collect_schema().items() if kind == pl.Struct]:
            self._rows = self._rows.unnest(structs, separator=".")
        self.columns = self._rows.collect_schema().names()

    def blocks(self, wanted: Sequence[str]) -> Iterator["ParquetBlock"]:
        rows = self._rows.select(pl.nth([self.columns.index(column) for column in wanted]))
        rows = rows.with_columns(pl.selectors.float().fill_nan(None), pl.selectors.categorical().cast(pl.String))
        frame = rows.with_columns(pl.selectors.string().replace("", None)).collect()
        for days in frame.select((pl.selectors.datetime() | pl.selectors.date()).dt.epoch("s") // 86_400):
            if not days.is_between(*PYTHON_DAYS).all():
                raise BadInput(f"In {self.name}, the column {days.name} has times outside the years 1 to 9999.")
        for start in range(0, frame.height, BLOCK_ROWS):
            yield ParquetBlock(frame.slice(start, BLOCK_ROWS), start + 1)


class ParquetBlock:
    def __init__(self, frame: pl.DataFrame, first_row: int) -> None:
        self.frame, self._first_row = frame, first_row

    def place(self, row: int) -> str:
        return f"row {self._first_row + row}"


Table = Delimited | Parquet
Origin = Path | Sequence[Path]  # what ratings are read from


class Metered(io.RawIOBase):
    """A file that reports how far it has been read."""

    def __init__(self, file: Any, report: Callable[[float], None]) -> None:
        self._file, self._report, self._done = file, report, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto(buffer)
        self._done += size
        self._report(self._done)
        return size


# Given what is being read and its size, if known: a context whose function is told the bytes read so far
Progress = Callable[[str, float | None], AbstractContextManager[Callable[[float], None]]]


def no_progress(description: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)


@contextmanager
def open_source(path: Path, names: Names, columns: Sequence[str], progress: Progress) -> Iterator[Table | Documents]:
    piped = str(path) == "-"
    name = "standard input" if piped else str(path)
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if piped else stack.enter_context(open(path, "rb"))
            size = None if piped else os.fstat(file.fileno()).st_size or None
            metered = io.BufferedReader(Metered(file, stack.enter_context(progress(f"Reading {name}", size))), 2**16)
            gzipped = metered.peek(2)[:2] == b"\x1f\x8b"
            stream: Any = stack.enter_context(gzip.open(metered)) if gzipped else metered
            head = (stream.read(HEAD_BYTES) + stream.readline()).removeprefix(BOM_UTF8)
            if not head.strip():
                raise BadInput(f"{name} is empty.")
            yield _source(name, stream, head, names, columns)
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}. Check the file.") from None
    except pl.exceptions.ComputeError as error:
        raise BadInput(f"Cannot read {name}: {str(error).splitlines()[0]}. Check the file.") from None


def _source(name: str, stream: IO[bytes], head: bytes, names: Names, columns: Sequence[str]) -> Table | Documents:
    if head[:4] == b"PAR1":
        if columns:
            raise BadInput(f"{name} is Parquet, which names its own columns. Leave out --columns.")
        return Parquet(name, head + stream.read())
    if CR_ROWS.match(head):
        head = (head + stream.read()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not columns and (json := JSON_START.match(head)):
        return Documents(name, stream, head, "entry" if json["array"] else "line")
    table = Delimited(name, stream, head, names, columns)
    if JSON_LINE.search(head, 0, table.data_start):  # under other text, which will be named as a bad line
        return Documents(name, stream, head, "line")
    return table
