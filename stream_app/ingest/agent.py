"""The Faust agent. For each batch: 1 decode, 2 dead-letter what is bad, 3 write to Redis with the offset."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from stream_app import limits
from stream_app.errors import Outage
from stream_app.ingest.claims import Claim
from stream_app.ingest.dead_letters import DeadLetters
from stream_app.ingest.decoding import Decoding
from stream_app.ingest.health import Health
from stream_app.ingest.positions import Batch, Positions
from stream_app.ingest.probation import Probation
from stream_app.inputs.changes import Decoded, Reject
from stream_app.settings import Settings
from stream_app.store.batch import Call, Packer
from stream_app.store.reader import Reader
from stream_app.store.writer import Outcome, Writer

LANES = 2  # threads a shard. While one waits for Python, the other's call keeps Redis busy.


class Agent:
    def __init__(
        self, settings: Settings, on_bug: Callable[[BaseException], None], *, accept_loss: bool, accept_rejects: bool
    ) -> None:
        self.health, self.records = Health(), 0
        self._reader, self._packer = Reader(settings), Packer(settings)
        self._writer = Writer(self._reader.redis)
        self.positions = Positions(self._writer, self.health, self._packer.batch_records, accept_loss)
        self.probation = None if accept_rejects else Probation()
        self._decoding = Decoding(settings)
        self._templated = len(settings.input.fixed_boards) < len(settings.input.boards)
        self._dead_letters = DeadLetters(settings.kafka)
        self._lanes = [[ThreadPoolExecutor(1, "writer") for _ in range(LANES)] for _ in range(settings.redis.shards)]
        self._turn = asyncio.Lock()  # between the stream and `tick`
        self._writing: set[asyncio.Task[None]] = set()
        self._lettered: dict[object, int] = {}  # how far each partition's rejects went out during probation
        self._records_seen = self._records_seen_at_tick = 0
        self._on_bug = on_bug

    async def consume(self, batches: AsyncIterator[Batch]) -> None:
        async for batch in batches:
            async with self._turn:
                self._records_seen += len(batch.span.records)
                await self._handle(batch)

    async def tick(self) -> None:
        """While on probation: a trickle of bad records still reaches the dead letters, though no offset moves."""
        quiet, self._records_seen_at_tick = self._records_seen == self._records_seen_at_tick, self._records_seen
        if not self.probation or not self.probation.held or self._turn.locked():
            return
        async with self._turn:
            if await self._namespace_in_use():
                await self._end_probation()
            elif quiet:
                for batch, decoded in self.probation.held:
                    await self._dead_letter(batch, decoded)
                    self._lettered[batch.claim.partition] = batch.span.end

    async def _handle(self, batch: Batch) -> None:
        if not batch.claim.valid:
            self.positions.finished()
            return
        decoded = await self._decode(batch)
        if self.probation and (batch.claim.reached > batch.claim.origin or await self._namespace_in_use()):
            await self._end_probation()
        if self.probation and (decoded.changes or decoded.rejects or self.probation.held):
            self.probation.hold(batch, decoded)
            if decoded.changes:
                await self._end_probation()
            self.positions.finished()
        else:
            (await self._write(batch, decoded)).add_done_callback(lambda _: self.positions.finished())

    async def _namespace_in_use(self) -> bool:
        tallies = await asyncio.to_thread(self.health.persist, "probation", self._reader.tallies)
        return bool(tallies.get("records"))

    async def _end_probation(self) -> None:
        held, self.probation = self.probation.held if self.probation else [], None
        for batch, decoded in held:
            await (await self._write(batch, decoded))
        self._lettered.clear()

    async def _decode(self, batch: Batch) -> Decoded:
        decode = partial(self._decoding.decode, batch.claim.partition, batch.span.records)
        try:
            decoded = decode()
        except Outage:  # of the schema registry
            decoded = await asyncio.to_thread(self.health.persist, "decoding", decode)
        return await self._within_board_limit(batch, decoded) if self._templated else decoded

    async def _within_board_limit(self, batch: Batch, decoded: Decoded) -> Decoded:
        claim = batch.claim  # its memory of admitted boards ends with it, as Redis's may have
        named = dict.fromkeys(board for change in decoded.changes for board in change.boards)
        if not (new := [board for board in named if board not in claim.admitted]):
            return decoded
        refused = await asyncio.to_thread(self.health.persist, "admitting", partial(self._writer.admit, new))
        claim.admitted |= set(new) - refused
        late = {change.offset for change in decoded.changes if refused.intersection(change.boards)}
        message = f"It names a new board, past the limit of {limits.BOARDS:,}. Use a coarser template in input.boards."
        rejects = [Reject(record, "too_many_boards", message) for record in batch.span.records if record.offset in late]
        changes = [change for change in decoded.changes if change.offset not in late]
        return Decoded(changes, decoded.rejects + rejects, decoded.boards_skipped)

    async def _dead_letter(self, batch: Batch, decoded: Decoded) -> None:
        partition = batch.claim.partition
        if rejects := [r for r in decoded.rejects if r.record.offset >= self._lettered.get(partition, 0)]:
            await asyncio.to_thread(
                self.health.persist, "rejecting", partial(self._dead_letters.write, partition, rejects)
            )

    async def _write(self, batch: Batch, decoded: Decoded) -> asyncio.Task[None]:
        """Queue the batch for Redis, behind the partition's earlier ones. The task ends once it is written."""
        await self._dead_letter(batch, decoded)
        claim, span = batch
        starts = [max(start, span.start) for start in claim.starts]
        loop, lane = asyncio.get_running_loop(), claim.partition.partition % LANES
        calls = [
            loop.run_in_executor(self._lanes[call.shard][lane], self._apply, claim, call)
            for call in self._packer.calls(*claim.partition, starts, span.end, decoded)
        ]
        task = loop.create_task(self._settle(batch, calls))
        self._writing.add(task)
        task.add_done_callback(self._writing.discard)
        return task

    def _apply(self, claim: Claim, call: Call) -> bool:
        def attempt() -> bool:
            outcome = self._writer.apply(call) if claim.valid else Outcome.MISPLACED
            if outcome is Outcome.HELD:
                raise Outage("Ingest is paused for an export or an audit.")
            return outcome is Outcome.APPLIED

        return self.health.persist(f"writing {call.partition} to shard {call.shard}", attempt)

    async def _settle(self, batch: Batch, calls: list[asyncio.Future[bool]]) -> None:
        try:
            if all(await asyncio.gather(*calls)):
                batch.claim.advance(batch.span.end)
                self.records += len(batch.span.records)
            else:
                batch.claim.valid = False
        except Exception as error:
            batch.claim.valid = False
            self._on_bug(error)
