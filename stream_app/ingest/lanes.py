"""Threads that carry calls to Redis, each partition's in order, while the agent decodes the next batch."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from stream_app.errors import Outage
from stream_app.ingest.claims import Claim
from stream_app.ingest.health import Health
from stream_app.store.batch import Call
from stream_app.store.writer import Outcome, Writer

LANES = 3  # a shard. While one waits for its turn in Python, another's call keeps Redis busy.


class Lanes:
    def __init__(self, writer: Writer, health: Health, on_bug: Callable[[BaseException], None]) -> None:
        self.writer, self.health, self._on_bug = writer, health, on_bug
        self.records = 0  # written so far
        self._lanes = [[ThreadPoolExecutor(1, "writer") for _ in range(LANES)] for _ in writer.redis.shards]
        self._writing: set[asyncio.Task[None]] = set()

    def write(self, claim: Claim, calls: Iterable[Call], end: int, records: int) -> asyncio.Task[None]:
        """Queue a batch. The task ends once the claim has reached `end`, or has been found void."""
        loop, lane = asyncio.get_running_loop(), claim.partition.partition % LANES
        applied = [loop.run_in_executor(self._lanes[call.shard][lane], self._apply, claim, call) for call in calls]
        task = loop.create_task(self._settle(claim, applied, end, records))
        self._writing.add(task)
        task.add_done_callback(self._writing.discard)
        return task

    def _apply(self, claim: Claim, call: Call) -> bool:
        def attempt() -> bool:
            outcome = self.writer.apply(call) if claim.valid else Outcome.MISPLACED
            if outcome is Outcome.HELD:
                raise Outage("Ingest is paused for an export or an audit.")
            return outcome is Outcome.APPLIED

        return self.health.persist(f"writing {call.partition} to shard {call.shard}", attempt)

    async def _settle(self, claim: Claim, applied: list[asyncio.Future[bool]], end: int, records: int) -> None:
        try:
            if all(await asyncio.gather(*applied)):
                claim.advance(end)
                self.records += records
            else:
                claim.valid = False
        except Exception as error:
            claim.valid = False
            self._on_bug(error)
