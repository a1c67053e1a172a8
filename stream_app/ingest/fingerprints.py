"""Taking fingerprints of what was read, and keeping few of them."""

from collections.abc import Iterable

import msgspec
from xxhash import xxh3_64_hexdigest

from stream_app.inputs.formats import Record
from stream_app.kafka.record_batch import RecordBatch
from stream_app.store.bookmarks import Fingerprint


def digest_of(record: Record) -> str:
    """Of a record and not of its batch, which compaction rewrites and some brokers make anew for each fetch."""
    return xxh3_64_hexdigest(msgspec.msgpack.encode((record.timestamp, record.key, record.value)))


def first_record(batch: RecordBatch, since: int) -> Record | None:
    return next((record for record in batch if record.offset >= since), None)


def fingerprint_of(batch: RecordBatch, since: int) -> Fingerprint | None:
    """Of its first record from that offset on. A log may start in the middle of a batch, and serves nothing before."""
    if (first := first_record(batch, since)) is None:
        return None
    return Fingerprint(first.offset, batch.next_offset, batch.header.leader_epoch, digest_of(first))


def thinned(fingerprints: Iterable[Fingerprint]) -> tuple[Fingerprint, ...]:
    """The newest, and the oldest within each doubling of the distance from it."""
    newest_first = sorted(fingerprints, reverse=True)
    by_distance = {(newest_first[0].offset - each.offset).bit_length(): each for each in newest_first}
    return tuple(sorted(by_distance.values()))
