"""Reading records for commands, as a worker would see them but outside its consumer group."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from stream_app.inputs.formats import Record
from stream_app.kafka.fetch_response import Committed, Damaged, FetchResponse, committed_batches
from stream_app.kafka.log_client import LogClient
from stream_app.kafka.reading import offset_ranges, open_consumer
from stream_app.kafka.sending import Sender
from stream_app.settings import Kafka, Settings

FETCH_BYTES = 2**20


def held_ranges(settings: Settings, topic: str) -> dict[int, tuple[int, int]]:
    """Each partition's first offset, and the offset after its last committed record."""
    Sender(settings.kafka).reach()
    with closing(open_consumer(settings.kafka, settings.group_id)) as consumer:
        return offset_ranges(consumer, topic)


def read_ranges(
    kafka: Kafka, topic: str, ranges: Mapping[int, tuple[int, int]], on_damage: Callable[[str], None]
) -> Iterator[tuple[int, Record]]:
    """The records from each partition's first offset up to its second, with the partition's number."""
    client = LogClient(kafka)
    with asyncio.Runner() as runner:
        try:
            for partition, (start, end) in ranges.items():
                while start < end:
                    response = runner.run(client.fetch(topic, partition, start, FETCH_BYTES))
                    found = _sound_batches(response, on_damage) if response else None
                    if not found or found.end <= start:
                        break
                    records = (record for batch in found.batches for record in batch)
                    yield from ((partition, record) for record in records if start <= record.offset < end)
                    start = found.end
        finally:
            runner.run(client.close())


def _sound_batches(response: FetchResponse, on_damage: Callable[[str], None]) -> Committed:
    """A command moves no offset, so it may tell of a damaged batch and go on."""
    skipped: set[str] = set()
    while True:
        try:
            return committed_batches(response, skipped)
        except Damaged as damaged:
            on_damage(str(damaged))
            skipped.add(damaged.place)
