"""Events stored in real Redis through the worker's own decoding and writing, without a broker."""

import json
import secrets
from collections import Counter

import msgspec

from stream_app.ingest.batch_writer import BatchWriter, Part, pack_batch
from stream_app.ingest.claims import Claim
from stream_app.ingest.decoding import Copy, Decoding, PartitionRecords
from stream_app.ingest.fetched import Partition
from stream_app.ingest.health import Health
from stream_app.settings import Settings
from stream_app.store.counts import place_all_counts
from stream_app.store.layout import ensure_layout
from stream_app.store.offsets import load_bases, load_offsets, place_offsets, take_fences
from stream_app.store.reader import Reader
from tests.harness.service import as_bytes, merged

RECORD_TIME_MS = 1_750_000_000_000


def quietly(_):
    """In place of a progress bar."""


class Store:
    def __init__(self, redis_url, *, claim=True, **tables):
        base = {"namespace": f"t{secrets.token_hex(4)}", "redis": {"url": redis_url}}
        self.settings = msgspec.convert(merged(base, tables), Settings)
        self.reader = Reader(self.settings)
        self.redis = self.reader.redis
        self.writer = BatchWriter(self.redis, Health(), on_bug=None)
        self.offsets = Counter()  # of each partition's next record
        self._decoding = Decoding(self.settings)
        if claim:
            ensure_layout(self.redis)
            place_all_counts(self.redis)

    def claim(self, partition=0, topic=None):
        """As a worker would, which shuts out whoever had it."""
        partition = Partition(topic or self.settings.kafka.ratings_topic, partition)
        fence = take_fences(self.redis, [str(partition)])
        stored = [offsets.get(str(partition)) for offsets in load_offsets(self.redis)]
        starts = [offset or 0 for offset in stored]
        place_offsets(self.redis, str(partition), stored, starts)
        claim = Claim(partition, starts, 0, 0, False, False, min(starts), min(starts))
        claim.fences = [fence] * len(starts)
        claim.base = load_bases(self.redis).get(str(partition), 0)
        return claim

    def part(self, claim, events, start, keys=None, timestamps=None, headers=(), rejects=None):
        """The events as the records from that offset on, decoded. Bad ones go to `rejects`, or else fail the test."""
        columns = zip(timestamps or [RECORD_TIME_MS] * len(events), keys or [None] * len(events), events, strict=True)
        records = [
            Copy(offset, timestamp, as_bytes(key), as_bytes(event), headers)
            for offset, (timestamp, key, event) in enumerate(columns, start)
        ]
        ((changes, bad),) = self._decoding.decode([PartitionRecords(claim.partition, records, claim.base)])
        if bad:
            assert rejects is not None, bad
            rejects += bad
        return Part(claim, start + len(records), changes, bad)

    def write(self, *parts):
        self.writer.store(pack_batch(parts, self.settings))

    def apply(self, *events, partition=0, topic=None, **details):
        """As the partition's next batch."""
        place = (topic, partition) if topic else partition
        self.write(self.part(self.claim(partition, topic), events, self.offsets[place], **details))
        self.offsets[place] += len(events)
        return self

    def apply_shuffled(self, chance, events, keys=None, places=None):
        """In any order, on any partition, in batches of any size. The records' timestamps keep the order given."""
        timestamps = [RECORD_TIME_MS + place for place in places or range(len(events))]
        waiting = list(zip(events, keys or [None] * len(events), timestamps, strict=True))
        chance.shuffle(waiting)
        while batch := waiting[: chance.choice([1, 3, 40, 300])]:
            del waiting[: len(batch)]
            batch_events, batch_keys, batch_timestamps = zip(*batch, strict=True)
            self.apply(*batch_events, partition=chance.randrange(3), keys=batch_keys, timestamps=batch_timestamps)
        return self

    def counts(self, board="all"):
        return {item: json.loads(text) for page in self.reader.histogram_pages(board) for item, text in page.items()}

    def dump(self):
        """Every key and value of the namespace, as one string of bytes."""
        with self.redis() as client:
            client.config_set("rdbcompression", "no")
            return b"".join(key + client.dump(key) for key in client.scan_iter(f"{{{self.settings.namespace}*", 10_000))
