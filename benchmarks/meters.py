"""The time, CPU and memory that processes take."""

import statistics
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import psutil

from stream_app.embedded.processes import Child


def cpu_seconds(child: Child) -> float:
    """With its own children, running or ended. Redis forks one to rewrite its append-only file."""
    process = psutil.Process(child.process.pid)
    times = process.cpu_times()
    seconds = times.user + times.system + times.children_user + times.children_system
    for running in process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(running.cpu_times()[:2])
    return seconds


def resident_bytes(child: Child) -> int:
    return psutil.Process(child.process.pid).memory_info().rss


class Reading(NamedTuple):
    """The clock, and the CPU that each process has used so far. All are in seconds."""

    clock: float
    engine: float
    broker: float
    redis: float

    @classmethod
    def take(cls, engine: Child, broker: Child, redis: Child | None = None) -> Self:
        return cls(time.perf_counter(), cpu_seconds(engine), cpu_seconds(broker), cpu_seconds(redis) if redis else 0)


@dataclass(frozen=True)
class Run:
    """One engine's way through one topic."""

    rate: float  # events a second
    engine_cpu: float  # microseconds an event, like the next two
    broker_cpu: float
    redis_cpu: float

    @property
    def cpu(self) -> float:
        """Of the engine and its store. The broker is left out, though Kafka Streams also keeps its state there."""
        return self.engine_cpu + self.redis_cpu

    @classmethod
    def between(cls, start: Reading, end: Reading, events: int, **others: float) -> Self:
        seconds, *cpu = (after - before for before, after in zip(start, end, strict=True))
        return cls(events / seconds, *(used / events * 1e6 for used in cpu), **others)

    @classmethod
    def median(cls, runs: Sequence[Self]) -> Self:
        return cls(*(statistics.median(getattr(run, field.name) for run in runs) for field in fields(cls)))
