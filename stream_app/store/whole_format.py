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
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128

from stream_app.store.status import WholeHeader

if TYPE_CHECKING:
    import polars as pl

# After each call of zlib or Polars, packing waits for its turn in the interpreter. So it makes few, large ones.
PAGE_SIZE = 1024
IDS_A_CALL = 32 * PAGE_SIZE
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


class Items(NamedTuple):
    """All that a board has had, in any one order."""

    ids: pl.Series
    checksums: Checksums
    scores: Floats
    probabilities: Floats
    counts: Floats


class Packed(NamedTuple):
    header: WholeHeader
    fields: dict[str, bytes]


def checksums_of(items: Sequence[str]) -> Checksums:
    return np.fromiter(map(zlib.crc32, map(str.encode, items)), np.uint64, len(items))


def bucket_of(checksums: Checksums, buckets: int) -> Places:
    return (checksums * buckets >> 32).astype(np.int64)


def details_type(count_type: str, levels: int) -> np.dtype[np.void]:
    return np.dtype([("probability", "<f8"), ("counts", count_type, (levels,))])


def pack(key_prefix: str, items: Items, order: Places, ranked: int) -> Packed:
    """The ranking of the items at these indices. Its key is named by its contents, so equal rankings have one key."""
    counts, count_unit = _whole_numbers(items.counts)
    levels = counts.shape[1]
    details = np.empty(len(counts), details_type(counts.dtype.str, levels))
    details["probability"] = items.probabilities
    details["counts"] = counts

    details = details.take(order)
    ids = chain.from_iterable(
        items.ids.gather(order[first : first + IDS_A_CALL]).to_list() for first in range(0, len(order), IDS_A_CALL)
    )
    scores = items.scores.take(order)
    buckets = math.ceil(len(order) / BUCKET_SIZE)
    fields = _index(items.checksums.take(order), buckets)
    for number, first in enumerate(range(0, len(order), PAGE_SIZE)):
        rows = slice(first, first + PAGE_SIZE)
        page = Page(list(islice(ids, PAGE_SIZE)), scores[rows].tolist())
        fields[f"page:{number}"] = zlib.compress(msgspec.json.encode(page), COMPRESSION_LEVEL)
        fields[f"details:{number}"] = zlib.compress(details[rows].tobytes(), COMPRESSION_LEVEL)

    key = f"{key_prefix}:{_digest(fields)}"
    header = WholeHeader(key, len(order), ranked, PAGE_SIZE, buckets, levels, counts.dtype.str, count_unit)
    return Packed(header, fields)


def _whole_numbers(counts: Floats) -> tuple[NDArray[np.unsignedinteger[Any]], int]:
    """In the smallest type that holds them, and what a count of one has become. Fractions are in thousandths."""
    most = counts.max(initial=0)
    whole = counts.astype(np.min_scalar_type(math.ceil(most)))
    if np.array_equal(whole, counts):
        return whole, 1
    return np.rint(counts * 1000).astype(np.min_scalar_type(math.ceil(most * 1000))), 1000


def _index(checksums: Checksums, buckets: int) -> dict[str, bytes]:
    entries = np.sort(checksums << np.uint64(32) | np.arange(len(checksums), dtype=np.uint64))
    starts = np.searchsorted(bucket_of(entries >> np.uint64(32), buckets), np.arange(buckets + 1)).tolist()
    stored = entries.astype(INDEX_ENTRY)
    return {f"index:{number}": stored[starts[number] : starts[number + 1]].tobytes() for number in range(buckets)}


def _digest(fields: Mapping[str, bytes]) -> str:
    digest = xxh3_128()
    for value in fields.values():
        digest.update(value)
    return digest.hexdigest()
