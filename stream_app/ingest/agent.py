"""The Faust agent. For each batch: 1 decode, 2 dead-letter what is bad, 3 write to Redis, and only then its offsets."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Sequence
from functools import partial

import polars as pl

from stream_app.errors import Outage
from stream_app.ingest.backlog import BATCH_RECORDS, Batch, spans_to_decode
from stream_app.ingest.batch_writer import BatchWriter, Part
from stream_app.ingest.board_limit import new_boards, without_boards
from stream_app.ingest.claims import Claim
from stream_app.ingest.dead_letters import DeadLetters, size_of
from stream_app.ingest.decoding import Decoding, PartitionRecords, Reject
from stream_app.ingest.fetched import Partition, Span
from stream_app.ingest.health import Health
from stream_app.ingest.membership import Membership
from stream_app.ingest.positions import Positions
from stream_app.ingest.probation import Probation
from stream_app.settings import Settings
from stream_app.store.admission import admit_boards
from stream_app.store.connection import Connection
from stream_app.store.contents import holds_records
from stream_app.store.layout import ensure_layout
from stream_app.store.letters import note_held, note_provisional

BATCH_BYTES = 64 * 2**20  # once decoded


class Agent:
    def __init__(
        self,
        settings: Settings,
        membership: Membership,
        on_bug: Callable[[BaseException], None],
        *,
        accept_loss: bool,
        accept_rejects: bool,
    ) -> None:
        self.health = Health()
        self._redis = Connection(settings)
        self.writer = BatchWriter(self._redis, self.health, on_bug)
        self.positions = Positions(self.writer, self.health, accept_loss, membership)
        self.probation = None if accept_rejects else Probation()
        self._decoding = Decoding(settings)
        self._dead_letters = DeadLetters(settings.kafka)
        self.reject_log = self._dead_letters.log
        self._turn = asyncio.Lock()  # between the stream and `tick`
        self._lettered: dict[Partition, int] = {}  # how far each partition's rejects went out during probation
        self._quiet = False  # since the last tick

    async def consume(self, batches: AsyncIterator[Batch]) -> None:
        async for batch in batches:
            async with self._turn:
                self._quiet = False
                await self._handle(batch)
            self.positions.finished()

    async def tick(self) -> None:
        """While on probation: a trickle of bad records still reaches the dead letters, though no offset moves."""
        was_quiet = self._quiet and not self.positions.backlog
        self._quiet = True
        if not self.probation or not self.probation.held or self._turn.locked():
            return
        async with self._turn:
            if await self._persist("probation", partial(holds_records, self._redis)):
                await self._write(await self._end_probation())
            elif was_quiet and self.probation:
                await self._dead_letter(self.probation.held, provisional=True)
                self._lettered |= {part.claim.partition: part.end for part in self.probation.held}

    async def _handle(self, batch: Batch) -> None:
        """A batch that turns out too large is written in several."""
        parts: list[Part] = []
        fullness = 0.0
        for spans in spans_to_decode(batch):
            if self.positions.stopping:
                break
            for part in await self._decode(spans):
                parts += await self._past_probation(part)
                size = part.changes.estimated_size() + sum(size_of(reject.record) for reject in part.rejects)
                fullness += max(part.changes.height / BATCH_RECORDS, size / BATCH_BYTES)
            if fullness >= 1:
                await self._write(parts)
                parts = []
                fullness = 0
            await asyncio.sleep(0)  # for heartbeats and fetches
        await self._write(parts)

    async def _decode(self, spans: Sequence[tuple[Claim, Span]]) -> list[Part]:
        partitions = [PartitionRecords(claim.partition, span.records, claim.base) for claim, span in spans]
        decode = partial(self._decoding.decode, partitions)
        try:
            decoded = decode()
        except Outage:  # of the schema registry
            decoded = await self._persist("decoding", decode)
        return [
            Part(claim, span.end, await self._within_board_limit(claim, changes), rejects)
            for (claim, span), (changes, rejects) in zip(spans, decoded, strict=True)
        ]

    async def _within_board_limit(self, claim: Claim, changes: pl.DataFrame) -> pl.DataFrame:
        # A claim's memory of admitted boards ends with it, as Redis's may have.
        if new := new_boards(changes, claim.admitted):
            refused = await self._persist("admitting", partial(admit_boards, self._redis, new))
            claim.admitted |= set(new) - refused
            changes = without_boards(changes, refused)
        return changes

    async def _past_probation(self, part: Part) -> list[Part]:
        """The parts that may be written, now that this one has come."""
        claim = part.claim
        if not self.probation or not (part.changes.height or self.probation.held):
            return [part]
        if claim.partition.topic == self._redis.settings.catalog.topic:  # a good product says nothing of the ratings
            return [part]
        if claim.lost or await self._persist("probation", partial(holds_records, self._redis)):
            return [*await self._end_probation(), part]
        self.probation.hold(part)
        tallies = self.probation.tallies(claim)
        await self._persist("probation", partial(note_held, self._redis, str(claim.partition), tallies))
        self.probation.require_hope()
        return await self._end_probation() if len(part.rejects) < part.changes.height else []

    async def _end_probation(self) -> list[Part]:
        # Until the first write, a worker that took us for dead may have stored other settings.
        await self._persist("probation", partial(ensure_layout, self._redis))
        held = self.probation.held if self.probation else []
        self.probation = None
        return held

    async def _write(self, parts: Sequence[Part]) -> None:
        if parts := [part for part in parts if part.claim.valid]:
            await self._dead_letter(parts, provisional=False)
            await self.writer.write(parts)

    async def _dead_letter(self, parts: Sequence[Part], *, provisional: bool) -> None:
        def write(partition: Partition, rejects: list[Reject]) -> None:
            note_provisional(self._redis, [f"{partition}:{reject.record.offset}" for reject in rejects], provisional)
            lettered = self._lettered.get(partition, 0)
            self._dead_letters.write(partition, [reject for reject in rejects if reject.record.offset >= lettered])
            if not provisional:
                self._lettered.pop(partition, None)

        by_partition = defaultdict[Partition, list[Reject]](list)
        for part in parts:
            if part.rejects and part.claim.valid:
                by_partition[part.claim.partition] += part.rejects
        for partition, rejects in by_partition.items():
            await self._persist("rejecting", partial(write, partition, rejects))

    async def _persist[T](self, activity: str, attempt: Callable[[], T]) -> T:
        return await asyncio.to_thread(self.health.persist, activity, attempt)
