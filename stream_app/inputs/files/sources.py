"""Open files, or a frame, as tables and JSON documents. A file's first bytes tell its form."""

import glob
import gzip
import io
import os
import re
import sys
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from stream_app.errors import BadInput
from stream_app.inputs.files import workbooks
from stream_app.inputs.files.delimited import Delimited
from stream_app.inputs.files.header_row import Names
from stream_app.inputs.files.json_files import JSON_LINE, JSON_START, Documents, Lines, open_json
from stream_app.inputs.files.tables import Frame, Table, matches
from stream_app.inputs.files.text import NoTable, Recoder

HEAD_BYTES = 256 * 1024
CR_ROWS = re.compile(rb'(?:"[^"]*+"|[^\r\n])*+\r++[^\n]')  # as a Mac's spreadsheet ends rows, with LF inside cells
NO_DATA = re.compile(r"(?i)(^|/)([._]|readme|licen[cs]e)|/$|\.zip$")  # of a zip's files
DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.ComputeError)

Origin = Path | Sequence[Path] | Table  # a path may be a glob, "-", or lead on into a zip or a workbook
Source = Table | Documents
# Given what is being read and its size, if known: a context whose function is told the bytes read so far
Progress = Callable[[str, float | None], AbstractContextManager[Callable[[float], None]]]


def no_progress(description: str, total: float | None) -> AbstractContextManager[Callable[[float], None]]:
    return nullcontext(lambda done: None)


@dataclass
class Opener:
    """Opens what has a header that `names` know. `columns` are those of text that has none."""

    names: Names
    columns: Sequence[str] = ()
    progress: Progress = no_progress
    notes: list[str] = field(default_factory=list)  # on what was passed over or converted

    def read(self, origin: Origin, reader: Callable[[Source], object]) -> None:
        """Give each source in turn to the reader, while it is open."""
        if isinstance(origin, Table):
            reader(self._named(origin))
            return
        for path, part in _files([origin] if isinstance(origin, Path) else origin):
            name = "standard input" if str(path) == "-" else str(path)
            with self._opened(path, name) as stream:
                for source in self._sources(name, stream, part):
                    reader(source)
                    if isinstance(source, Delimited) and source.recoder.encoding == "cp1252":
                        self.notes.append(f"{source.name} is not UTF-8, so it is read as Windows-1252.")

    @contextmanager
    def _opened(self, path: Path, name: str) -> Iterator[IO[bytes]]:
        piped = str(path) == "-"
        try:
            with nullcontext(sys.stdin.buffer) if piped else open(path, "rb") as file:
                size = None if piped else os.fstat(file.fileno()).st_size or None
                with self.progress(f"Reading {name}", size) as report:
                    yield io.BufferedReader(Metered(file, report), 2**16)
        except DAMAGED as error:
            cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
            raise BadInput(f"Cannot read {name}: {cause}. Check the file.") from None

    def _sources(self, name: str, stream: Any, part: str | None = None) -> list[Source]:
        if stream.peek(2)[:2] == b"\x1f\x8b":
            stream = gzip.open(stream)  # noqa: SIM115  # it ends with the file under it
        head = stream.read(HEAD_BYTES) + stream.readline()
        if head.startswith((b"PK\3\4", workbooks.OLD_EXCEL)):
            return self._chosen(name, self._parts(name, head + stream.read()), part)
        if part:
            raise BadInput(f"{name} is no zip or workbook, so it has no part {part}.")
        if head.startswith(b"PAR1"):
            return [self._named(Frame(name, pl.scan_parquet(head + stream.read())))]
        return [self._text(name, stream, head)]

    def _named(self, table: Table) -> Table:
        if self.columns:
            raise NoTable(f"{table.name} names its own columns. Leave out --columns.")
        return table

    def _text(self, name: str, stream: IO[bytes], head: bytes) -> Source:
        if b"\0" in head:  # as in UTF-16, which cannot be cut into lines first
            head = Recoder(name).utf8(head + stream.read())
        head = head.removeprefix(BOM_UTF8)
        if not head.strip():
            raise NoTable(f"{name} is empty.")
        if CR_ROWS.match(head):
            head = (head + stream.read()).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not self.columns and (json := JSON_START.match(head)):
            return open_json(name, stream, head, self.names, is_array=bool(json["array"]))
        table = Delimited(name, stream, head, self.names, self.columns)
        is_headed = self.columns or self.names.head(table.columns)
        if JSON_LINE.search(head, 0, table.data_start if is_headed else len(head)):
            return Lines(name, stream, head)  # under other text, which will be named as a bad line
        return table

    def _parts(self, name: str, data: bytes) -> dict[str, Callable[[], list[Source]]]:
        """How to open each file of a zip, or each sheet of a workbook."""

        def sheet(title: str, text: bytes) -> list[Source]:
            if not text.strip():
                raise NoTable(f"{name}/{title} is empty.")
            return [workbooks.Sheet(f"{name}/{title}", io.BytesIO(), text, self.names, self.columns)]

        def member(path: str) -> list[Source]:
            try:
                return self._sources(f"{name}/{path}", archive.open(path))
            except RuntimeError as error:  # a password, or a rare compression
                raise BadInput(f"Cannot read {name}/{path}: {error}. Unpack it first.") from None

        if not data.startswith(workbooks.OLD_EXCEL):
            archive = zipfile.ZipFile(io.BytesIO(data))
            if not workbooks.MARKS & set(archive.namelist()):
                paths = sorted(archive.namelist(), key=_natural)
                return {path: partial(member, path) for path in paths if not NO_DATA.search(path)}
        return {title: partial(sheet, title, text) for title, text in workbooks.sheets(name, data)}

    def _chosen(self, name: str, parts: dict[str, Callable[[], list[Source]]], pattern: str | None) -> list[Source]:
        """The parts that match the pattern. With none, those with a header, which must all have the same."""
        named = [part for part in parts if pattern is None or matches(part, pattern) or matches(part, f"*/{pattern}")]
        if named and (pattern or len(parts) == 1):
            return [source for part in named for source in parts[part]()]
        headed: dict[str, list[Source]] = {}
        for part in named:
            with suppress(NoTable):
                if sources := [source for source in parts[part]() if self.names.head(source.columns)]:
                    headed[part] = sources
        headers = {frozenset(source.columns) for sources in headed.values() for source in sources}
        if len(headers) != 1 or (self.columns and len(headed) > 1):
            listed = list(headed or parts) or ["NAME"]
            fault = "Several parts could be meant" if headed else "No part has the name or the header that is sought"
            raise BadInput(f"{fault} in {name}: {', '.join(listed[:20])}. Name one, as in {name}/{listed[0]}.")
        if others := [part for part in parts if part not in headed]:
            self.notes.append(f"Not read in {name}, for want of a header: {', '.join(others[:20])}.")
        return [source for sources in headed.values() for source in sources]


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
    """Each file once, with the part of it that its path goes on to name."""
    seen = set()
    for path in paths:
        holder = next((parent for parent in path.parents if os.path.isfile(parent)), None)
        part = path.relative_to(holder).as_posix() if holder else None
        matching = [] if os.path.exists(path) or holder else sorted(glob.glob(str(path), recursive=True), key=_natural)
        for file in [Path(match) for match in matching] or [holder or path]:
            if (os.path.realpath(file), part) not in seen:
                seen.add((os.path.realpath(file), part))
                yield file, part


def _natural(name: str) -> str:
    """Puts part2 before part10, since of two rows with no time the later wins."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), name)


class Metered(io.RawIOBase):
    """A file that reports how far it has been read."""

    def __init__(self, file: Any, report: Callable[[float], None]) -> None:
        self._file = file
        self._report = report
        self._done = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._file.readinto(buffer)
        self._done += size
        self._report(self._done)
        return size
