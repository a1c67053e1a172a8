"""Events applied to real Redis through the worker's own decoding and packing, without a broker."""

import json
import secrets
from collections import Counter

import msgspec

from stream_app.ingest.decoding import Copy, Decoding
from stream_app.ingest.fetched import Partition
from stream_app.settings import Settings
from stream_app.store.batch import span_records
from stream_app.store.keys import slices_a_shard
from stream_app.store.layout import ensure_layout
from stream_app.store.reader import Reader
from stream_app.store.row_batch import packing_for
from stream_app.store.writer import Outcome, Writer
from tests.harness.service import as_bytes, merged

RECORD_TIME_MS = 1_750_000_000_000


def quietly(_):
    """In place of a progress bar."""


class Store:
    def __init__(self, redis_url, *, claim=True, **tables):
        base = {"namespace": f"t{secrets.token_hex(4)}", "redis": {"url": redis_url}}
        self.settings = msgspec.convert(merged(base, tables), Settings)
        self.reader = Reader(self.settings)
        self.redis, self.writer, self.offsets = self.reader.redis, Writer(self.reader.redis), Counter()
        self._decoding = Decoding(self.settings)
        if claim:
            ensure_layout(self.redis)

    def calls(self, events, partition=0, keys=None, starts=None, headers=()):
        """The calls for the partition's next batch."""
        start, slices = self.offsets[partition], len(self.redis.shards) * slices_a_shard(len(self.redis.shards))
        self.offsets[partition] += len(events)
        pairs = enumerate(zip(keys or [None] * len(events), events, strict=True), start)
        records = [
            Copy(offset, RECORD_TIME_MS, as_bytes(key), as_bytes(event), headers) for offset, (key, event) in pairs
        ]
        self.writer.place(f"ratings:{partition}", [None] * slices, [start] * slices)
        packing = packing_for(self.settings, "ratings", partition, starts or [start] * slices, start + len(events))
        while span := records[: span_records(self.settings)]:
            decoded, records = self._decoding.decode(Partition("ratings", partition), span), records[len(span) :]
            assert not decoded.rejects
            packing.add(decoded, span[-1].offset + 1)
        return list(packing.calls())

    def apply(self, *events, partition=0, keys=None, headers=()):
        calls = self.calls(events, partition, keys, headers=headers)
        assert {self.writer.apply(call) for call in calls} == {Outcome.APPLIED}
        return self

    def apply_shuffled(self, chance, events, keys=None):
        """In any order, on any partition, in batches of any size."""
        pairs = list(zip(events, keys or [None] * len(events), strict=True))
        chance.shuffle(pairs)
        while pairs:
            size = chance.choice([1, 3, 40, 300])
            (batch, batch_keys), pairs = zip(*pairs[:size], strict=True), pairs[size:]
            self.apply(*batch, partition=chance.randrange(3), keys=batch_keys)
        return self

    def counts(self, board="all"):
        return {item: json.loads(text) for page in self.reader.histogram_pages(board) for item, text in page.items()}

    def dump(self):
        """Every key and value of the namespace, as one string of bytes."""
        with self.redis() as client:
            client.config_set("rdbcompression", "no")
            return b"".join(key + client.dump(key) for key in client.scan_iter(f"{{{self.settings.namespace}*", 10_000))
