"""An export's file: gzip around frames, each a 4-byte length and MessagePack.

A `Header` comes first, then `Chunk`s, then an empty frame. It holds ratings and offsets but no histograms.
"""

import gzip
import os
import secrets
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec

from stream_app.errors import BadInput
from stream_app.store.bookmarks import Bookmarks

MAGIC = b"pundit-stream export\n"

Pairs = list[tuple[bytes, bytes]]
ChunkKind = Literal[
    "pages",  # item and page
    "absent_rows",  # row and stamp
    "retracted_reviews",  # review and stamp
    "dead_reviews",  # review and item
    "erased",  # user
    "exclusions",  # target and state
    "visibility",  # item and visibility
    "announced",  # board and item
    "gone",  # board and item
    "retired",  # board
    "catalog",  # the fields and values of the keys that lua/write_products.lua describes
    "catalog_keys",
    "catalog_history",
    # Only in format 1: fields and values
    "ratings",
    "deleted",
    "anonymous",
]


class Header(msgspec.Struct):
    layout: bytes  # as JSON; its format is the export's too
    id: str
    offsets: dict[str, int]
    tallies: dict[bytes, bytes]
    version: int
    resent: set[str] = set()
    refused: set[bytes] = set()  # boards past the limit
    bookmarks: Bookmarks = msgspec.field(default_factory=Bookmarks)
    bases: dict[str, int] = {}
    has_format_1: bool = True  # whether any rating came from it


class Chunk(msgspec.Struct, array_like=True):
    kind: ChunkKind
    pairs: Pairs


def write_export(file: Path, header: Header, chunks: Iterable[Chunk]) -> None:
    """The file appears only once it is whole, and only its owner may read it."""
    partial = file.with_name(f"{file.name}.{secrets.token_hex(4)}.partial")
    try:
        with open(partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as raw:
            with gzip.GzipFile("", "wb", 1, raw) as output:
                output.write(MAGIC + _frame(header))
                output.writelines(map(_frame, chunks))
                output.write(bytes(4))
            raw.flush()
            os.fsync(raw.fileno())
        partial.replace(file)
    except OSError as error:
        raise BadInput(f"Cannot write {file}: {error.strerror}.") from None
    finally:
        partial.unlink(missing_ok=True)


def read_header(file: Path) -> Header:
    """Reads to the end, so that a damaged file is refused before anything is written."""
    for _ in _frames(file):
        pass
    return msgspec.msgpack.decode(next(_frames(file)), type=Header)


def read_chunks(file: Path) -> Iterator[Chunk]:
    return map(msgspec.msgpack.Decoder(Chunk).decode, islice(_frames(file), 1, None))


def _frame(content: object) -> bytes:
    packed = msgspec.msgpack.encode(content)
    return len(packed).to_bytes(4) + packed


def _frames(file: Path) -> Iterator[bytes]:
    try:
        with gzip.open(file) as source:
            if source.read(len(MAGIC)) != MAGIC:
                raise gzip.BadGzipFile("another kind of file")
            while size := int.from_bytes(source.read(4)):
                yield source.read(size)
            source.read()  # checks the checksum
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{file} is not a whole file from pundit export ({error}).") from None
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None
