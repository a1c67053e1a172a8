"""What a worker writes: batches, offsets and its heartbeat."""

import time
from collections.abc import Collection, Sequence
from enum import Enum

import msgspec

from stream_app import limits
from stream_app.store.batch import Call
from stream_app.store.connection import Connection
from stream_app.store.contents import heartbeats, whole_set
from stream_app.store.keys import slices_a_shard
from stream_app.store.status import WorkerStatus

HELD, UNFINISHED = -2, -3  # replies of apply.lua
FORGET_WORKERS_AFTER = 60


class Outcome(Enum):
    APPLIED = "Redis holds the batch"
    HELD = "ingest is paused for an export or an audit"
    MISPLACED = "the batch does not start at the stored offset"


class Writer:
    def __init__(self, redis: Connection) -> None:
        self.redis, self._slices = redis, slices_a_shard(len(redis.shards))

    def apply(self, call: Call) -> Outcome:
        """Safe to repeat."""
        shard, reply = self.redis.shards[call.shard], UNFINISHED
        place = call.partition, self._slices, call.slices.start + 1, call.slices.stop, call.start, call.end
        while reply == UNFINISHED:
            reply = self.redis.run(
                "apply", [shard.offsets, shard.ahead], shard.prefix, *place, *call.marks, *call.payload
            )
        return Outcome.HELD if reply == HELD else Outcome.APPLIED if reply >= call.end else Outcome.MISPLACED

    def offsets(self) -> list[dict[str, int]]:
        """For each slice of each shard, the next offset of each "topic:partition"."""
        slices = []
        for shard in self.redis.shards:
            level, ahead = (
                dict(zip(h[::2], h[1::2], strict=True)) for h in self.redis.run("offsets", [shard.offsets, shard.ahead])
            )
            rows = {
                name.decode(): ahead[name].split(b",") if name in ahead else [at] * self._slices
                for name, at in level.items()
            }
            slices += [{name: int(row[place]) for name, row in rows.items()} for place in range(self._slices)]
        return slices

    def place(self, partition: str, stored: Sequence[int | None], starts: Sequence[int]) -> None:
        """Set the offsets of shards that have none, or whose own Kafka cannot serve. Both lists go by slice."""
        with self.redis() as client:
            for number, shard in enumerate(self.redis.shards):
                own = slice(number * self._slices, (number + 1) * self._slices)
                if None in stored[own]:
                    client.hsetnx(shard.offsets, partition, min(starts[own]))
                elif stored[own] != starts[own]:
                    client.hset(shard.ahead, partition, ",".join(map(str, starts[own])))
                    client.hset(shard.offsets, partition, min(starts[own]))
                    client.hdel(shard.marks, partition)

    def admit(self, boards: Collection[str]) -> set[str]:
        """Count these boards towards the limit, and return those past it."""
        room = limits.BOARDS - len(self.redis.settings.input.fixed_boards)
        keys = [self.redis.control.admitted, self.redis.control.refused]
        refused = self.redis.run("admit", keys, room, limits.BOARDS, *boards)
        return {name.decode() for name in refused}

    def holds_records(self) -> bool:
        with self.redis() as client:
            return bool(client.hexists(self.redis.shards[0].tallies, "records"))

    def resent(self) -> set[str]:
        return {origin.decode() for origin in whole_set(self.redis, self.redis.control.resent)}

    def note_resent(self, origins: Collection[str]) -> None:
        with self.redis() as client:
            if origins:
                client.sadd(self.redis.control.resent, *origins)

    def provisional(self) -> set[str]:
        """The "topic:partition:offset" of dead letters whose records may yet count, or have counted, where they lie."""
        return {place.decode() for place in whole_set(self.redis, self.redis.control.provisional)}

    def note_provisional(self, places: Collection[str], provisional: bool) -> None:
        with self.redis() as client:
            (client.sadd if provisional else client.srem)(self.redis.control.provisional, *places)

    def beat(self, status: WorkerStatus) -> None:
        with self.redis() as client:
            client.hset(self.redis.control.workers, status.name, msgspec.json.encode(status))

    def forget_workers(self, leaving: str) -> None:
        """Drop that worker's heartbeat, and those of workers long dead."""
        dead = [beat.name for beat in heartbeats(self.redis) if beat.at < time.time() - FORGET_WORKERS_AFTER]
        with self.redis() as client:
            client.hdel(self.redis.control.workers, leaving, *dead)
