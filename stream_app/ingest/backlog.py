"""Records that were fetched and wait for the agent, still compressed."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from stream_app.ingest.claims import Claim
from stream_app.ingest.fetched import SPAN_BYTES, Fetched, Span

MOST_BYTES = 96 * 2**20
OVERHEAD = 450  # the bytes that Python spends on a record batch, however small
BATCH_RECORDS = 1_000_000  # Redis's work is mostly for each page that a batch meets, so larger batches cost less
SPAN_RECORDS = 16_000  # decoded at a time: more would spread the mapper's fixed cost, but leave the processor's cache
LIGHT_RECORDS = 1000
LIGHT_BYTES = 2**20  # as fetched

Batch = dict[Claim, Fetched]


class Backlog:
    def __init__(self) -> None:
        self._waiting: Batch = {}  # the longest waiting first
        self._bytes: dict[Claim, int] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    @property
    def is_full(self) -> bool:
        return sum(self._bytes.values()) >= MOST_BYTES

    @property
    def is_light(self) -> bool:
        """Whether its batch would take little longer than one of a single record."""
        records = sum(fetched.end - fetched.start for fetched in self._waiting.values())
        return records < LIGHT_RECORDS and sum(self._bytes.values()) < LIGHT_BYTES

    def add(self, claim: Claim, fetched: Fetched) -> None:
        """It must start where the claim's last one ended."""
        earlier = self._waiting.get(claim, Fetched(fetched.partition, fetched.start, fetched.start, []))
        self._waiting[claim] = Fetched(fetched.partition, earlier.start, fetched.end, earlier.batches + fetched.batches)
        self._bytes[claim] = self._bytes.get(claim, 0) + sum(batch.size + OVERHEAD for batch in fetched.batches)

    def take(self) -> Batch:
        """All of a few partitions rather than a part of each: on a topic keyed by item, that meets fewer items."""
        batch: Batch = {}
        records = 0
        while self._waiting and records < BATCH_RECORDS // 2:
            claim = next(iter(self._waiting))
            fetched = self._waiting.pop(claim)
            del self._bytes[claim]
            if claim.valid:
                batch[claim] = fetched
                records += fetched.end - fetched.start
        return batch


def spans_to_decode(batch: Batch) -> Iterator[list[tuple[Claim, Span]]]:
    """Those of each pass. A topic's small spans share one until they fill it, or each would pay the fixed cost."""
    topic_of = attrgetter("partition.topic")
    for _, claims in groupby(sorted(batch, key=topic_of), key=topic_of):
        together: list[tuple[Claim, Span]] = []
        fullness = 0.0
        for claim in claims:
            for span in batch[claim].spans(SPAN_RECORDS):
                if not claim.valid:
                    break
                together.append((claim, span))
                fullness += max(len(span.records) / SPAN_RECORDS, span.most_bytes / SPAN_BYTES)
                if fullness >= 1:
                    yield together
                    together = []
                    fullness = 0
        if together:
            yield together
