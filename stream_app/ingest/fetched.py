"""What one fetch brought from one partition, cut into batches for the agent."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.inputs.changes import Record

BATCH_BYTES = 16 * 2**20  # of values; bounds memory where large records compress well


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Span(NamedTuple):
    """All committed records from `start` up to `end`. Compaction and transactions leave fewer than offsets."""

    start: int
    end: int
    records: list[Record]


@dataclass(frozen=True)
class Fetched:
    partition: Partition
    start: int
    end: int
    parcels: list[Iterable[Record]]  # as producers wrote them, not yet decompressed

    def spans(self, size: int) -> Iterator[Span]:
        """Spans of at most `size` records that together cover the fetch."""
        start, records, volume = self.start, list[Record](), 0
        for parcel in self.parcels:
            opened = list(parcel)
            if opened and opened[0].offset < start:  # a broker sends the whole parcel that holds the position
                opened = [record for record in opened if record.offset >= start]
            records += opened
            volume += len(opened) * len(opened[-1].value or b"") if opened else 0
            while len(records) > size or (records and volume > BATCH_BYTES):
                span, records, volume = records[:size], records[size:], 0
                yield Span(start, start := span[-1].offset + 1, span)
        if start < self.end:
            yield Span(start, self.end, records)
