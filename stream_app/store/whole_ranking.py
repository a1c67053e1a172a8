"""Reads one whole ranking, by place or by id. whole_format.py says how it is stored."""

import math
import zlib
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from stream_app.errors import Outage
from stream_app.store.connection import Connection
from stream_app.store.status import WholeHeader
from stream_app.store.whole_format import (
    INDEX_ENTRY,
    Checksums,
    Columns,
    Floats,
    Page,
    Places,
    bucket_of,
    checksums_of,
    details_type,
)

PLACE_MASK = 2**32 - 1
FIELDS_A_CALL = 500  # a megabyte or two

Entries = NDArray[np.uint64]
Details = NDArray[np.void]

_decode_page = msgspec.json.Decoder(Page).decode


class Replaced(Outage):
    """A newer ranking has taken this one's place, and Redis has freed it."""


class WholeRanking:
    """Asks Redis for just the fields that each read needs."""

    def __init__(self, redis: Connection, header: WholeHeader) -> None:
        self.redis = redis
        self.header = header

    def columns(self, places: Places) -> Columns:
        items, scores, details = self._rows(places)
        return Columns(items, scores, details["probability"], details["counts"] / self.header.count_unit)

    def find(self, items: Sequence[str]) -> tuple[Places, Columns]:
        """Those of the items that are on the board."""
        checksums = checksums_of(items)
        asked, places = matches(self._entries(checksums), checksums)
        found = self.columns(places)
        # Different ids may have one checksum, so the ids themselves decide.
        same = [row for row, index in enumerate(asked.tolist()) if items[index] == found.items[row]]
        rows = np.array(same, np.int64)
        ids = [found.items[row] for row in same]
        return places[rows], Columns(ids, found.scores[rows], found.probabilities[rows], found.counts[rows])

    def _entries(self, checksums: Checksums) -> Entries:
        """Sorted entries of the index, among them all with these checksums."""
        buckets = self.header.buckets
        return self._buckets(np.unique(bucket_of(checksums, buckets)).tolist() if buckets else [])

    def _rows(self, places: Places) -> tuple[list[str], Floats, Details]:
        page_size = self.header.page_size
        numbers, which = np.unique(places // page_size, return_inverse=True)
        details = self._details(numbers.tolist())
        items: list[str] = []
        scores: list[float] = []
        for page in self._pages(numbers.tolist()):
            items += page.items
            scores += page.scores
        rows = (which * page_size + places % page_size).tolist()
        return [items[row] for row in rows], np.array([scores[row] for row in rows]), details[rows]

    def _all_pages(self) -> range:
        return range(math.ceil(self.header.items / self.header.page_size))

    def _buckets(self, numbers: Iterable[int]) -> Entries:
        return entries_of(b"".join(self._fields(_named("index", numbers))))

    def _pages(self, numbers: Iterable[int]) -> Iterable[Page]:
        return (_decode_page(zlib.decompress(field)) for field in self._fields(_named("page", numbers)))

    def _details(self, numbers: Iterable[int]) -> Details:
        fields = self._fields(_named("details", numbers))
        record = details_type(self.header.count_type, self.header.levels)
        return np.frombuffer(b"".join(map(zlib.decompress, fields)), record)

    def _fields(self, names: list[str]) -> list[bytes]:
        fields = []
        for first in range(0, len(names), FIELDS_A_CALL):
            with self.redis() as client:
                fields += client.hmget(self.header.key, names[first : first + FIELDS_A_CALL])
        if None in fields:
            raise Replaced("The board's ranking was replaced in the middle of a read. Try again.")
        return fields


class CopiedRanking(WholeRanking):
    """The same ranking with all of its fields in memory, still compressed."""

    def __init__(self, source: WholeRanking) -> None:
        super().__init__(source.redis, source.header)
        pages = self._all_pages()
        names = [*_named("index", range(self.header.buckets)), *_named("page", pages), *_named("details", pages)]
        self._copy = dict(zip(names, source._fields(names), strict=True))
        self.size = sum(map(len, self._copy.values()))

    def _fields(self, names: list[str]) -> list[bytes]:
        return [self._copy[name] for name in names]


class UnpackedRanking(WholeRanking):
    """The same ranking as plain arrays, for a process that looks up items from all over it again and again."""

    def __init__(self, source: WholeRanking) -> None:
        super().__init__(source.redis, source.header)
        packed = CopiedRanking(source)  # first, as Redis may free it soon
        self._items = np.empty(self.header.items, np.dtypes.StringDType())
        self._scores = np.empty(self.header.items)
        for number, page in enumerate(packed._pages(self._all_pages())):
            rows = slice(number * self.header.page_size, (number + 1) * self.header.page_size)
            self._items[rows] = page.items
            self._scores[rows] = page.scores
        self._all_details = packed._details(self._all_pages())
        self._index = packed._buckets(range(self.header.buckets))

    def _entries(self, checksums: Checksums) -> Entries:
        return self._index

    def _rows(self, places: Places) -> tuple[list[str], Floats, Details]:
        return self._items[places].tolist(), self._scores[places], self._all_details[places]


def entries_of(buckets: bytes) -> Entries:
    return np.frombuffer(buckets, INDEX_ENTRY).astype(np.uint64)


def matches(entries: Entries, checksums: Checksums) -> tuple[Places, Places]:
    """For every entry that has one of the checksums: which checksum that is, and the entry's place."""
    starts = np.searchsorted(entries, checksums << 32)
    sizes = np.searchsorted(entries, checksums << 32 | PLACE_MASK, side="right") - starts
    which = np.repeat(np.arange(len(checksums)), sizes)
    nth_of_its_checksum = np.arange(len(which)) - np.searchsorted(which, which)
    return which, (entries[starts[which] + nth_of_its_checksum] & PLACE_MASK).astype(np.int64)


def _named(kind: str, numbers: Iterable[int]) -> list[str]:
    return [f"{kind}:{number}" for number in numbers]
