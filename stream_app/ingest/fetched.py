"""What one fetch brought from one partition, cut into batches for the agent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from stream_app.inputs.changes import Record
from stream_app.kafka.record_batch import RecordBatch, Run

SPAN_BYTES = 4 * 2**20  # once decompressed


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Parcel(Protocol):
    """Records as their producer wrote them together, not yet decompressed."""

    next_offset: int

    def runs(self) -> Iterator[Run]: ...


class Span(NamedTuple):
    """Records, with the offsets that they cover."""

    start: int
    end: int
    records: list[Record]


@dataclass(frozen=True)
class Fetched:
    """All committed records from `start` up to `end`. Compaction and transactions leave fewer than offsets."""

    partition: Partition
    start: int
    end: int
    parcels: list[Parcel]
    all_batches: Sequence[RecordBatch] = ()  # with transaction markers and aborted ones; a part has none

    def has_gaps(self) -> bool:
        """Whether compaction has removed any record from its offsets."""
        first = min([self.start, *(batch.header.base_offset for batch in self.all_batches[:1])])
        return sum(batch.header.records for batch in self.all_batches) < self.end - first

    def cut(self, size: int) -> Iterator["Fetched"]:
        """Into parts of about that many offsets."""
        start, parcels = self.start, []
        for parcel in self._taken():
            parcels.append(parcel)
            if parcel.next_offset - start >= size:
                yield Fetched(self.partition, start, parcel.next_offset, parcels)
                start, parcels = parcel.next_offset, []
        if start < self.end:
            yield Fetched(self.partition, start, self.end, parcels)

    def spans(self, size: int) -> Iterator[Span]:
        """Opens the parcels, `size` records at a time, or fewer if they are large."""
        start = self.start
        waiting: list[Record] = []
        opened = 0
        for run in (run for parcel in self._taken() for run in parcel.runs()):
            if run.records[0].offset < self.start:  # a broker sends the whole parcel that holds the position
                waiting += (record for record in run.records if record.offset >= self.start)
            else:
                waiting += run.records
            opened += run.size
            ready = len(waiting) if opened >= SPAN_BYTES else len(waiting) // size * size
            for first in range(0, ready, size):
                records = waiting[first : first + size]
                yield Span(start, start := records[-1].offset + 1, records)
            if ready:
                del waiting[:ready]
                opened = run.size if waiting else 0
        if start < self.end:
            yield Span(start, self.end, waiting)

    def _taken(self) -> Iterator[Parcel]:
        """Lets go of each in turn, as an opened parcel may be hundreds of times the size that was fetched."""
        self.parcels.reverse()
        while self.parcels:
            yield self.parcels.pop()
