"""Turns the log into batches that start where Redis stands, and keeps the group's commits up to date."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator

from stream_app.errors import Outage
from stream_app.ingest.backlog import Backlog, Batch
from stream_app.ingest.batch_writer import BatchWriter
from stream_app.ingest.claims import Claim
from stream_app.ingest.consumer import Log
from stream_app.ingest.fetched import Fetched, Partition
from stream_app.ingest.health import Health
from stream_app.ingest.history import History, Standing
from stream_app.ingest.membership import Membership
from stream_app.ingest.pace import Pace
from stream_app.store.contents import holds_records
from stream_app.store.heartbeats import heartbeats
from stream_app.store.layout import demand_restatement, ensure_layout
from stream_app.store.offsets import load_bases, load_offsets, place_offsets, raise_base, take_fences
from stream_app.store.ownership import ensure_ratings_topic

IDLE_SECONDS = 0.5  # that a fetch waits for records while there is nothing else to do
BUSY_SECONDS = 0.005  # and at least, while a backlog waits for the agent
logger = logging.getLogger(__name__)


class Positions:
    def __init__(self, writer: BatchWriter, health: Health, accept_loss: bool, membership: Membership) -> None:
        self.redis = writer.redis
        self.health = health
        self.history = History(self.redis, accept_loss)
        self._writer = writer
        self._membership = membership
        self.claims: dict[Partition, Claim] = {}
        self.log: Log | None = None
        self.placed = False  # whether every assigned partition has been claimed at least once
        self.lag = 0
        self.stopping = False
        self.backlog = Backlog()
        self._pace = Pace()
        self._is_behind = False  # whether the last fetch left records in the log
        self._generation = 0
        self._agent_idle = asyncio.Event()
        self._agent_idle.set()
        self._committed: dict[Partition, tuple[int, str]] = {}

    async def batches(self, log: Log) -> AsyncIterator[tuple[Partition, Batch]]:
        """Fetching goes on while the agent is busy, so batches grow with the backlog. It calls `finished` for each."""
        self.log = log
        while not self.stopping:
            if self.backlog.is_full:
                await self._agent_idle.wait()
            else:
                await self._gather(log)
            is_due = self.backlog.is_full or self._seconds_to_next_batch() <= 0
            is_light = self.backlog.is_light
            if is_due and self._agent_idle.is_set() and not self.stopping and (batch := self.backlog.take()):
                self._agent_idle.clear()
                self._pace.start(is_light, time.monotonic())
                yield next(iter(batch)).partition, batch

    def finished(self) -> None:
        self._pace.finish(time.monotonic())
        self._agent_idle.set()

    async def drain(self) -> None:
        """Wait until Redis holds, or has refused, all that the agent was given."""
        await self._agent_idle.wait()
        await self._writer.drain()

    async def compare_with_redis(self) -> None:
        """Notice lost writes, or another worker's, on partitions that bring no batch to reveal them."""
        applied = [(claim, claim.applied) for claim in self.claims.values()]
        shards = await asyncio.to_thread(load_offsets, self.redis)
        for claim, offset in applied:
            stored = min(offsets.get(str(claim.partition), -1) for offsets in shards)
            claim.valid &= offset <= stored <= claim.fetched
        await self.history.save_progress(list(self._current().values()))

    async def measure_lag(self) -> None:
        claims = {p: claim for p, claim in self.claims.items() if self.log and p in self.log.assigned}
        applied = {partition: claim.applied for partition, claim in claims.items()}
        asked_at = time.time()
        ends = await self.log.ends(claims) if self.log and claims else {}
        self.lag = sum(max(end - claims[partition].applied, 0) for partition, end in ends.items())
        for partition, end in ends.items():
            claims[partition].valid &= end >= applied[partition]  # else the topic was recreated, or cut short
            if claims[partition].valid:
                self.history.tombstones.note_end(claims[partition], end, asked_at)
        await self.history.check_topic_ids(list(claims.values()))

    async def commit(self) -> None:
        claims = self._current().items()
        moved = {p: c.commit for p, c in claims if c.commit != self._committed.get(p) and c.reached > c.origin}
        if self.log and moved:
            await self.log.commit(moved)
            self._committed |= moved

    def _seconds_to_next_batch(self) -> float:
        return self._pace.next_at(self.backlog.is_light) - time.monotonic()

    def _current(self) -> dict[Partition, Claim]:
        assigned = self.log.assigned if self.log and self.log.generation == self._generation else set()
        return {partition: claim for partition, claim in self.claims.items() if partition in assigned and claim.valid}

    async def _gather(self, log: Log) -> None:
        if pause := self._pace.fetch_pause(self.backlog.is_light, self._is_behind, time.monotonic()):
            await asyncio.sleep(pause)
        if not self.stopping:
            await self._fetch(log, max(self._seconds_to_next_batch(), BUSY_SECONDS))

    async def _fetch(self, log: Log, seconds: float) -> None:
        """`seconds` is how long the records that have come already can wait for more."""
        try:
            await self._claim(log)
            fetches = await self._vetted(await log.fetch(seconds if self.backlog else IDLE_SECONDS))
        except Outage as outage:
            self.health.report("fetching", outage)
            await asyncio.sleep(0.5)
            return
        self.health.clear("fetching")
        self._is_behind = any(fetched.is_behind for _, fetched in fetches)
        for claim, fetched in fetches:
            if claim.valid:
                claim.fetched = fetched.end
                self.backlog.add(claim, fetched)

    async def _vetted(self, fetches: list[Fetched]) -> list[tuple[Claim, Fetched]]:
        claimed = [(self.claims[fetched.partition], fetched) for fetched in fetches if fetched.partition in self.claims]
        for claim, fetched in claimed:
            claim.valid &= fetched.start == claim.fetched  # else a rebalance or retention moved the position
        try:
            await self.history.vet(claimed)
        except Outage:
            for claim, _ in claimed:  # so that these records are fetched again
                claim.valid = False
            raise
        return claimed

    async def _claim(self, log: Log) -> None:
        generation, assigned = log.generation, log.assigned
        if generation != self._generation:
            self._generation = generation
            for claim in self.claims.values():
                claim.valid = False
        if log.joined and not self._membership.admitted:
            beats = await asyncio.to_thread(heartbeats, self.redis)
            self._membership.seek_admission(beats, time.monotonic())
        wanted = sorted(assigned - self._current().keys())
        if not wanted or not self._membership.admitted:
            self.placed |= self._membership.admitted
            return
        await self.drain()
        # What this worker knew of a partition is out of date once another has had it.
        self.claims = {partition: claim for partition, claim in self.claims.items() if partition in assigned}
        await asyncio.to_thread(ensure_layout, self.redis)
        await asyncio.to_thread(ensure_ratings_topic, self.redis)
        # Before the offsets are read, so that no other worker can move them afterwards.
        fence = await asyncio.to_thread(take_fences, self.redis, list(map(str, wanted)))
        standings = await self._standings(log, wanted)
        in_use = await asyncio.to_thread(holds_records, self.redis)
        bases = await asyncio.to_thread(load_bases, self.redis)
        for claim in await self.history.judge(standings, in_use):
            partition = claim.partition
            claim.fences = [fence] * len(self.redis.shards)
            claim.base = bases.get(str(partition), 0) + claim.counted_before
            await asyncio.to_thread(self._record, claim, standings[partition].stored)
            await self.history.save([claim])  # after the offsets: the old bookmark must last until they are reset
            await self.history.save_progress([claim])
            if claim.skipped:  # at once, or the next claim would find the same hole and start over
                await log.commit({partition: claim.commit})
            await log.seek(partition, claim.fetched)
            self.claims[partition] = claim
            self._committed.pop(partition, None)

    async def _standings(self, log: Log, wanted: list[Partition]) -> dict[Partition, Standing]:
        # Commits first and the log's end last: each can only have grown since the one before was read.
        committed = await log.committed(wanted)
        shards = await asyncio.to_thread(load_offsets, self.redis)
        beginnings = await log.beginnings(wanted)
        ends = await log.ends(wanted)
        standings = {}
        for partition in wanted:
            stored = [offsets.get(str(partition)) for offsets in shards]
            earlier = self.claims.get(partition)
            commits = [c for c in (committed.get(partition), earlier.commit if earlier else None) if c]
            standings[partition] = Standing(stored, range(beginnings[partition], ends[partition]), commits)
        return standings

    def _record(self, claim: Claim, stored: list[int | None]) -> None:
        if claim.lost:  # before the offsets, which the ranker waits for
            logger.warning("Redis lost writes of %s. Reading it again from offset %d.", claim.partition, claim.fetched)
            demand_restatement(self.redis)
        if claim.counted_before:
            raise_base(self.redis, str(claim.partition), claim.base)
        place_offsets(self.redis, str(claim.partition), stored, claim.starts)
