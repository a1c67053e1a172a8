"""The Faust agent. For each batch: 1 decode, 2 dead-letter what is bad, 3 write to Redis with the offset."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial

from stream_app.errors import Outage
from stream_app.ingest.board_limit import leave_out, new_boards
from stream_app.ingest.claims import Claim
from stream_app.ingest.dead_letters import DeadLetters, worth_a_write
from stream_app.ingest.decoding import Decoding
from stream_app.ingest.fetched import Partition, Span
from stream_app.ingest.health import Health
from stream_app.ingest.lanes import Lanes
from stream_app.ingest.membership import Membership
from stream_app.ingest.positions import Batch, Positions
from stream_app.ingest.probation import Probation
from stream_app.inputs.changes import Decoded, Reject
from stream_app.settings import Settings
from stream_app.store.batch import Packing, batch_records, span_records
from stream_app.store.connection import Connection
from stream_app.store.layout import ensure_layout
from stream_app.store.row_batch import packing_for
from stream_app.store.writer import Writer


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
        self.settings, self.health = settings, Health()
        self._writer = Writer(Connection(settings))
        self.positions = Positions(self._writer, self.health, batch_records(settings), accept_loss, membership)
        self.lanes = Lanes(self._writer, self.health, on_bug)
        self.probation = None if accept_rejects else Probation()
        self._decoding, self._dead_letters = Decoding(settings), DeadLetters(settings.kafka)
        self.reject_log = self._dead_letters.log
        self._templated, self._span_records = bool(settings.input.templates), span_records(settings)
        self._turn = asyncio.Lock()  # between the stream and `tick`
        self._lettered: dict[Partition, int] = {}  # how far each partition's rejects went out during probation
        self._quiet = False  # since the last tick

    async def consume(self, batches: AsyncIterator[Batch]) -> None:
        async for batch in batches:
            async with self._turn:
                self._quiet = False
                written = await self._handle(batch) if batch.claim.valid else None
            if written:
                written.add_done_callback(lambda _: self.positions.finished())
            else:
                self.positions.finished()

    async def tick(self) -> None:
        """While on probation: a trickle of bad records still reaches the dead letters, though no offset moves."""
        quiet, self._quiet = self._quiet, True
        if not self.probation or not self.probation.held or self._turn.locked():
            return
        async with self._turn:
            if await self._namespace_in_use():
                await self._end_probation()
            elif quiet:
                for claim, span, decoded in self.probation.held:
                    await self._dead_letter(claim, decoded.rejects, provisional=True)
                    self._lettered[claim.partition] = span.end

    async def _handle(self, batch: Batch) -> asyncio.Future[None] | None:
        """Returns once the batch is queued for Redis, with what tells when it is written."""
        (claim, fetched), packing, rejects, records = batch, None, [], 0
        for span in fetched.spans(self._span_records):
            decoded = await self._decode(claim, span)
            if self.probation and await self._held_on_probation(claim, span, decoded):
                continue
            packing = packing or self._packing(claim, span.start, fetched.end)
            packing.add(decoded, span.end)
            records += len(span.records)
            rejects += decoded.rejects
            if worth_a_write(rejects):
                await self._dead_letter(claim, rejects)
                rejects = []
        await self._dead_letter(claim, rejects)
        return self.lanes.write(claim, packing.calls(), fetched.end, records) if packing else None

    def _packing(self, claim: Claim, start: int, end: int) -> Packing:
        return packing_for(self.settings, *claim.partition, [max(start, stored) for stored in claim.starts], end)

    async def _held_on_probation(self, claim: Claim, span: Span, decoded: Decoded) -> bool:
        if claim.reached > claim.origin or await self._namespace_in_use():
            await self._end_probation()
        if not self.probation or not (span.records or self.probation.held):
            return False
        self.probation.hold(claim, span, decoded)
        if len(decoded.rejects) < len(span.records):
            await self._end_probation()
        return True

    async def _namespace_in_use(self) -> bool:
        return await asyncio.to_thread(self.health.persist, "probation", self._writer.holds_records)

    async def _end_probation(self) -> None:
        if self.probation:  # until the first write, a worker that took us for dead may have stored other settings
            await asyncio.to_thread(self.health.persist, "probation", partial(ensure_layout, self._writer.redis))
        held, self.probation = self.probation.held if self.probation else [], None
        for claim, span, decoded in held:
            await self._dead_letter(claim, decoded.rejects)
            packing = self._packing(claim, span.start, span.end)
            packing.add(decoded, span.end)
            await self.lanes.write(claim, packing.calls(), span.end, len(span.records))
        self._lettered.clear()

    async def _decode(self, claim: Claim, span: Span) -> Decoded:
        decode = partial(self._decoding.decode, claim.partition, span.records)
        try:
            decoded = decode()
        except Outage:  # of the schema registry
            decoded = await asyncio.to_thread(self.health.persist, "decoding", decode)
        return await self._within_board_limit(claim, decoded) if self._templated else decoded

    async def _within_board_limit(self, claim: Claim, decoded: Decoded) -> Decoded:
        """A claim's memory of admitted boards ends with it, as Redis's may have."""
        if new := new_boards(decoded.changes, claim.admitted):
            refused = await asyncio.to_thread(self.health.persist, "admitting", partial(self._writer.admit, new))
            claim.admitted |= set(new) - refused
            leave_out(decoded.changes, refused)
        return decoded

    async def _dead_letter(self, claim: Claim, rejects: list[Reject], *, provisional: bool = False) -> None:
        def write() -> None:
            places = [f"{claim.partition}:{reject.record.offset}" for reject in rejects]
            self._writer.note_provisional(places, provisional)
            lettered = self._lettered.get(claim.partition, 0)
            self._dead_letters.write(
                claim.partition, [reject for reject in rejects if reject.record.offset >= lettered]
            )

        if rejects:
            await asyncio.to_thread(self.health.persist, "rejecting", write)
