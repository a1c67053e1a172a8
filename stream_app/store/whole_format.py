"""How Redis holds a board's whole ranking: as one hash that never changes. docs/events-out.md has the public part.

Each item has a place, from 0: the ranked items in their order, and then the others. The hash's fields are

    page:<n>     the ids and scores of `page_size` places, as compressed JSON
    details:<n>  their probabilities and counts, as compressed records; private
    index:<n>    the CRC-32 and the place of each item whose CRC-32 lies in the n-th of `buckets` equal ranges

An id is thus stored once, among neighbours whose figures are alike, which is what makes it small.
"""

import math
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from stream_app.store.status import WholeHeader

PAGE_SIZE = 512
BUCKET_SIZE = 128  # on average
COMPRESSION_LEVEL = 1  # the fastest, since this competes with ingest
INDEX_ENTRY = np.dtype(">u8")  # the CRC-32 above the place, so that entries sort by CRC-32

Places = NDArray[np.int64]
Checksums = NDArray[np.uint64]
Floats = NDArray[np.float64]


class Page(msgspec.Struct, gc=False):
    items: list[str]
    scores: list[float]


class Columns(NamedTuple):
    """Some of a ranking's items."""

    items: list[str]
    scores: Floats
    probabilities: Floats  # NaN where there is none
    counts: Floats  # item × level


class Packed(NamedTuple):
    header: WholeHeader
    fields: dict[str, bytes]


def checksums_of(items: Sequence[str]) -> Checksums:
    return np.fromiter(map(zlib.crc32, map(str.encode, items)), np.uint64, len(items))


def bucket_of(checksums: Checksums, buckets: int) -> Places:
    return (checksums * buckets >> 32).astype(np.int64)


def details_type(count_type: str, levels: int) -> np.dtype[np.void]:
    return np.dtype([("probability", "<f8"), ("counts", count_type, (levels,))])


def pack(key_prefix: str, columns: Columns, checksums: Checksums, ranked: int) -> Packed:
    """The ranking of these items, in this order. Its key is named by its contents, so equal rankings have one key."""
    size, levels = columns.counts.shape
    count_unit = 1 if (columns.counts == np.rint(columns.counts)).all() else 1000
    counts = np.rint(columns.counts * count_unit)
    count_type = np.min_scalar_type(int(counts.max(initial=0))).str
    details = np.empty(size, details_type(count_type, levels))
    details["probability"] = columns.probabilities
    details["counts"] = counts

    buckets = math.ceil(size / BUCKET_SIZE)
    fields = _index(checksums, buckets)
    for number, first in enumerate(range(0, size, PAGE_SIZE)):
        rows = slice(first, first + PAGE_SIZE)
        page = Page(columns.items[rows], columns.scores[rows].tolist())
        fields[f"page:{number}"] = zlib.compress(msgspec.json.encode(page), COMPRESSION_LEVEL)
        fields[f"details:{number}"] = zlib.compress(details[rows].tobytes(), COMPRESSION_LEVEL)

    key = f"{key_prefix}:{_digest(fields)}"
    return Packed(WholeHeader(key, size, ranked, PAGE_SIZE, buckets, levels, count_type, count_unit), fields)


def _index(checksums: Checksums, buckets: int) -> dict[str, bytes]:
    entries = np.sort(checksums << 32 | np.arange(len(checksums), dtype=np.uint64))
    starts = np.searchsorted(bucket_of(np.sort(checksums), buckets), np.arange(buckets + 1)).tolist()
    stored = entries.astype(INDEX_ENTRY)
    return {f"index:{number}": stored[starts[number] : starts[number + 1]].tobytes() for number in range(buckets)}


def _digest(fields: Mapping[str, bytes]) -> str:
    digest = xxh3_128()
    for value in fields.values():
        digest.update(value)
    return digest.hexdigest()
