"""What a worker writes: batches, offsets and its heartbeat."""

import secrets
import time
from collections.abc import Collection, Sequence
from enum import Enum

import msgspec

from stream_app import limits
from stream_app.store.batch import Call
from stream_app.store.connection import Connection
from stream_app.store.reader import shard_offsets
from stream_app.store.status import WorkerStatus

HELD, UNFINISHED = -2, -3  # replies of apply.lua
FORGET_WORKERS_AFTER = 60


class Outcome(Enum):
    APPLIED = "Redis holds the batch"
    HELD = "ingest is paused for an export or an audit"
    MISPLACED = "the batch does not start at the stored offset"


class Writer:
    def __init__(self, redis: Connection) -> None:
        self.redis = redis

    def apply(self, call: Call) -> Outcome:
        """Safe to repeat."""
        shard, reply = self.redis.shards[call.shard], UNFINISHED
        while reply == UNFINISHED:
            reply = self.redis.run(
                "apply", [shard.offsets], shard.prefix, call.partition, call.start, call.end, call.payload
            )
        return Outcome.HELD if reply == HELD else Outcome.APPLIED if reply >= call.end else Outcome.MISPLACED

    def offsets(self) -> list[dict[str, int]]:
        """Each shard's next offset for each "topic:partition"."""
        return shard_offsets(self.redis, self.redis.shards)

    def place(self, partition: str, stored: Sequence[int | None], starts: Sequence[int]) -> None:
        """Set the offsets of shards that have none, or whose own Kafka cannot serve."""
        with self.redis() as client:
            for shard, was, start in zip(self.redis.shards, stored, starts, strict=True):
                if was != start:
                    (client.hsetnx if was is None else client.hset)(shard.offsets, partition, start)

    def demand_restatement(self) -> None:
        """Tell the ranker that Redis no longer knows what consumers have seen."""
        with self.redis() as client:
            client.hset(self.redis.control.ledger, "restate", secrets.token_hex(8))

    def admit(self, boards: Collection[str]) -> set[str]:
        """Count these boards towards the limit, and return those past it."""
        room = limits.BOARDS - len(self.redis.settings.input.fixed_boards)
        refused = self.redis.run("admit", [self.redis.control.admitted], room, *boards)
        return {name.decode() for name in refused}

    def resent(self) -> set[str]:
        return {origin.decode() for page in self.redis.scan_set(self.redis.control.resent) for origin in page}

    def note_resent(self, origins: Collection[str]) -> None:
        with self.redis() as client:
            client.sadd(self.redis.control.resent, *origins)

    def beat(self, status: WorkerStatus) -> None:
        with self.redis() as client:
            client.hset(self.redis.control.workers, status.name, msgspec.json.encode(status))

    def forget_workers(self, leaving: str) -> None:
        """Drop that worker's heartbeat, and those of workers long dead."""
        with self.redis() as client:
            beats = [msgspec.json.decode(beat, type=WorkerStatus) for beat in client.hvals(self.redis.control.workers)]
            dead = [beat.name for beat in beats if beat.at < time.time() - FORGET_WORKERS_AFTER]
            client.hdel(self.redis.control.workers, leaving, *dead)
