"""One partition's part of a fetch response, reduced to the batches that count."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from stream_app.errors import PunditError
from stream_app.kafka.record_batch import CONTROL, TRANSACTIONAL, RecordBatch, split_batches


class Damaged(PunditError):
    """A batch fails its checksum, so the broker's disk or the network has changed it."""

    def __init__(self, place: str) -> None:
        super().__init__(
            f"Kafka sent a damaged batch at {place} (topic:partition:offset). If that happens again, make another "
            f"replica the partition's leader. If none is sound, start the workers with --skip-batch {place}."
        )
        self.place = place


class FetchResponse(NamedTuple):
    partition: str  # as topic:partition
    start: int  # the offset that was asked for
    data: bytes
    aborted: Sequence[tuple[int, int]]  # each aborted transaction's producer id and first offset
    log_end: int


class Committed(NamedTuple):
    batches: list[RecordBatch]  # those with records that no transaction took back
    all_batches: list[RecordBatch]  # with transaction markers and aborted ones
    end: int  # the offset to ask for next


def committed_batches(response: FetchResponse, skipped: Collection[str] = ()) -> Committed:
    """Raises at a damaged batch, unless `skipped` has its topic:partition:offset."""
    aborted = sorted(response.aborted, key=lambda transaction: transaction[1], reverse=True)
    aborting: set[int] = set()
    batches = []
    all_batches = []
    end = response.start
    for batch in split_batches(response.data):
        header = batch.header
        if not batch.intact():
            if (place := f"{response.partition}:{header.base_offset}") not in skipped:
                raise Damaged(place)
            # Its own word on where it ends may be wrong. Any batch that follows corrects this.
            end = max(min(batch.next_offset, response.log_end), end + 1)
            continue
        while aborted and aborted[-1][1] <= header.base_offset:
            aborting.add(aborted.pop()[0])
        if header.attributes & CONTROL:
            aborting.discard(header.producer_id)  # whichever way, its transaction is over
        elif not (header.attributes & TRANSACTIONAL and header.producer_id in aborting):
            batches.append(batch)
        all_batches.append(batch)
        end = batch.next_offset
    return Committed(batches, all_batches, end)
