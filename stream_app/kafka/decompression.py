"""Kafka's codecs as streams, since a batch of a few kilobytes can open to gigabytes."""

import gzip
import zlib
from compression import zstd
from io import BytesIO
from typing import Protocol

import cramjam
import lz4.frame

NONE, GZIP, SNAPPY, LZ4, ZSTD = range(5)
# What the libraries raise for bytes that are not in their format
FAILURES = (OSError, EOFError, RuntimeError, ValueError, zlib.error, zstd.ZstdError, cramjam.DecompressionError)

JAVA_SNAPPY_MAGIC = b"\x82SNAPPY\0"
JAVA_SNAPPY_HEADER_BYTES = 16
SNAPPY_BEST_RATIO = 22  # its longest copy is 64 bytes, written in 3


class Stream(Protocol):
    def read(self, size: int, /) -> bytes:
        """Fewer bytes than `size` only at the end."""


class Lz4Frame:
    """The library's own file class copies every byte twice more."""

    def __init__(self, data: bytes) -> None:
        self._unread = memoryview(data)
        self._context = lz4.frame.create_decompression_context()

    def read(self, size: int, /) -> bytes:
        opened: bytes
        opened, used, _ = lz4.frame.decompress_chunk(self._context, self._unread, size)
        self._unread = self._unread[used:]
        return opened


def decompressing(codec: int, data: bytes) -> Stream:
    if codec == NONE:
        return BytesIO(data)
    if codec == GZIP:
        return gzip.GzipFile(fileobj=BytesIO(data))
    if codec == SNAPPY:
        return BytesIO(b"".join(map(_open_snappy, _snappy_blocks(data))))
    if codec == LZ4:
        return Lz4Frame(data)
    if codec == ZSTD:
        return zstd.ZstdFile(BytesIO(data))
    raise ValueError(f"there is no codec {codec}")


def _snappy_blocks(data: bytes) -> list[bytes]:
    """Java's clients write a header and then blocks with their lengths. Other clients write one bare block."""
    if not data.startswith(JAVA_SNAPPY_MAGIC):
        return [data]
    source = BytesIO(data[JAVA_SNAPPY_HEADER_BYTES:])
    return [source.read(int.from_bytes(length)) for length in iter(lambda: source.read(4), b"")]


def _open_snappy(block: bytes) -> bytes:
    if cramjam.snappy.decompress_raw_len(block) > SNAPPY_BEST_RATIO * len(block):
        raise ValueError("a block claims more bytes than snappy can pack into it")
    return bytes(cramjam.snappy.decompress_raw(block))
