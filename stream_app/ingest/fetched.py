"""What fetches brought from one partition, and opening it a few thousand records at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stream_app.inputs.formats import Record
from stream_app.kafka.record_batch import RecordBatch

SPAN_BYTES = 7 * 2**20  # once decompressed


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Span(NamedTuple):
    """Records, with the offsets that they cover."""

    start: int
    end: int
    records: list[Record]
    most_bytes: int  # that the records take once decompressed


@dataclass(frozen=True)
class Fetched:
    """All committed records from `start` up to `end`. Compaction and transactions leave fewer than offsets."""

    partition: Partition
    start: int
    end: int
    batches: list[RecordBatch]
    all_batches: Sequence[RecordBatch] = ()  # with transaction markers and aborted ones
    is_behind: bool = False  # whether the log already went on past `end`

    def has_gaps(self) -> bool:
        """Whether compaction has removed any record from its offsets."""
        first = min([self.start, *(batch.header.base_offset for batch in self.all_batches[:1])])
        return sum(batch.header.records for batch in self.all_batches) < self.end - first

    def spans(self, size: int) -> Iterator[Span]:
        """Opens the batches, `size` records at a time, or fewer if they are large."""
        start = self.start
        waiting: list[Record] = []
        opened = 0
        for run in (run for batch in self._taken() for run in batch.runs()):
            if run.records[0].offset < self.start:  # a broker sends the whole batch that holds the position
                waiting += (record for record in run.records if record.offset >= self.start)
            else:
                waiting += run.records
            opened += run.size
            ready = len(waiting) if opened >= SPAN_BYTES else len(waiting) // size * size
            for first in range(0, ready, size):
                records = waiting[first : first + size]
                yield Span(start, start := records[-1].offset + 1, records, opened)
            if ready:
                del waiting[:ready]
                opened = run.size if waiting else 0
        if start < self.end:
            yield Span(start, self.end, waiting, opened)

    def _taken(self) -> Iterator[RecordBatch]:
        """Lets go of each in turn, as an opened batch may be hundreds of times the size that was fetched."""
        self.batches.reverse()
        while self.batches:
            yield self.batches.pop()
