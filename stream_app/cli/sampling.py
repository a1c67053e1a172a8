"""How a dry run reads a topic, and names the records that it would reject."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from msgspec import Struct

from stream_app.inputs.decoder import Record

BATCH_BYTES = 2**20


class Reject(Struct):
    place: str
    reason: str
    message: str


def batches(records: Iterable[tuple[int, Record]]) -> Iterator[tuple[int, list[Record]]]:
    """Each of one partition, and small enough that large records take little memory."""
    for partition, numbered in groupby(records, itemgetter(0)):
        batch: list[Record] = []
        size = 0
        for _, record in numbered:
            if size > BATCH_BYTES:
                yield partition, batch
                batch = []
                size = 0
            batch.append(record)
            size += len(record.key or b"") + len(record.value or b"") + sum(len(v or b"") for _, v in record.headers)
        yield partition, batch


def newest(ranges: dict[int, tuple[int, int]], size: int) -> dict[int, tuple[int, int]]:
    """The last offsets of each partition that has any, about `size` in all."""
    filled = {partition: (low, high) for partition, (low, high) in ranges.items() if high > low}
    share = -(-size // max(len(filled), 1))
    return {partition: (max(low, high - share), high) for partition, (low, high) in filled.items()}
