"""What one fetch brought from one partition, cut into batches for the agent."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, dropwhile, islice
from typing import NamedTuple, Protocol

from stream_app.inputs.changes import Record


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Parcel(Protocol):
    """Records as their producer wrote them together, not yet decompressed."""

    next_offset: int

    def __iter__(self) -> Iterator[Record]: ...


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
        """Opens the parcels, `size` records at a time."""
        start = self.start
        # A broker sends the whole parcel that holds the position.
        records = dropwhile(lambda record: record.offset < self.start, chain.from_iterable(self._taken()))
        while len(span := list(islice(records, size))) == size:
            yield Span(start, start := span[-1].offset + 1, span)
        if start < self.end:
            yield Span(start, self.end, span)

    def _taken(self) -> Iterator[Parcel]:
        """Lets go of each in turn, as an opened parcel may be hundreds of times the size that was fetched."""
        self.parcels.reverse()
        while self.parcels:
            yield self.parcels.pop()
