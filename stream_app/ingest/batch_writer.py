"""Carries batches to Redis on threads, each partition's in order, while the agent decodes the next."""

import asyncio
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import polars as pl

from stream_app.changes import tally
from stream_app.ingest.claims import Claim
from stream_app.ingest.decoding import Reject
from stream_app.ingest.health import Health
from stream_app.settings import Settings
from stream_app.store.admission import free_places
from stream_app.store.connection import Connection
from stream_app.store.ratings.packing import pack_changes
from stream_app.store.ratings.shard_writer import FenceMoved, Prepared, ShardWriter
from stream_app.store.streams import ring_ranker

IN_FLIGHT = 3  # batches being decoded or written. While one waits for its turn in Python, another keeps Redis busy.
SHARDS_AT_ONCE = 8


class Part(NamedTuple):
    """Neighbouring records of one partition, decoded."""

    claim: Claim
    end: int
    changes: pl.DataFrame
    rejects: list[Reject]


class Packed(NamedTuple):
    ends: dict[Claim, int]
    shards: list[Prepared]
    tallies: Counter[str]
    records: int


def pack_batch(parts: Sequence[Part], settings: Settings) -> Packed:
    changes = pl.concat([part.changes for part in parts], how="diagonal")
    shards = [Prepared(writes, settings) for writes in pack_changes(changes, settings).by_shard(settings.redis.shards)]
    # Where another shard was behind, shard 0 has tallied some of the records already.
    is_new = pl.concat([part.changes["offset"] >= part.claim.starts[0] for part in parts])
    return Packed({part.claim: part.end for part in parts}, shards, tally(changes.filter(is_new)), changes.height)


class BatchWriter:
    def __init__(self, redis: Connection, health: Health, on_bug: Callable[[BaseException], None]) -> None:
        self.redis = redis
        self.records = 0  # written so far
        self.calls = 0  # to Redis so far, which show that a long batch is getting on
        self._health = health
        self._on_bug = on_bug
        self._batch_threads = ThreadPoolExecutor(IN_FLIGHT, "batch")
        self._shard_threads = ThreadPoolExecutor(IN_FLIGHT * SHARDS_AT_ONCE, "shard")
        self._writing: dict[asyncio.Task[None], set[Claim]] = {}

    async def write(self, parts: Sequence[Part]) -> None:
        """Start writing a batch. Returns once there is room for another."""
        # Not on the writing threads: each of its many short steps would wait there for its turn in Python.
        batch = pack_batch(parts, self.redis.settings)
        earlier = [task for task, theirs in self._writing.items() if not theirs.isdisjoint(batch.ends)]
        task = asyncio.create_task(self._write_after(earlier, batch))
        self._writing[task] = set(batch.ends)
        task.add_done_callback(self._writing.pop)
        while len(self._writing) >= IN_FLIGHT:
            await asyncio.wait(self._writing, return_when=asyncio.FIRST_COMPLETED)

    async def drain(self) -> None:
        while self._writing:
            await asyncio.wait(self._writing)

    async def _write_after(self, earlier: list[asyncio.Task[None]], batch: Packed) -> None:
        await asyncio.gather(*earlier)
        try:
            if not all(claim.valid for claim in batch.ends):
                raise FenceMoved
            await asyncio.get_running_loop().run_in_executor(self._batch_threads, self.store, batch)
        except Exception as error:
            for claim in batch.ends:
                claim.valid = False
            if not isinstance(error, FenceMoved):
                self._on_bug(error)
            return
        for claim, end in batch.ends.items():
            claim.advance(end)
        self.records += batch.records

    def store(self, batch: Packed) -> None:
        """1: every shard gets its ratings. 2: the offsets move, last on shard 0, which keeps the tallies."""
        offsets = {str(claim.partition): end for claim, end in batch.ends.items()}
        writers = [self._shard_writer(number, list(batch.ends)) for number in range(len(batch.shards))]
        list(self._shard_threads.map(ShardWriter.send, writers, batch.shards))
        self._persist(partial(free_places, self.redis, batch.shards[0].writes.retirements))
        self._persist(partial(ring_ranker, self.redis))
        list(self._shard_threads.map(lambda writer: writer.finish(offsets, {}), writers[1:]))
        writers[0].finish(offsets, batch.tallies)
        for claim in batch.ends:
            claim.fences = [writer.fences[str(claim.partition)] for writer in writers]

    def _shard_writer(self, number: int, claims: Sequence[Claim]) -> ShardWriter:
        fences = {str(claim.partition): claim.fences[number] for claim in claims}
        return ShardWriter(self.redis, self.redis.shards[number], fences, "ingest", self._persist)

    def _persist(self, attempt: Callable[[], object]) -> object:
        reply = self._health.persist(f"writing on {threading.current_thread().name}", attempt)
        self.calls += 1
        return reply
