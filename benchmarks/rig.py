"""Apache Kafka and Redis on loopback, topics on them, and timed runs of the worker."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import msgspec
import polars as pl
from redis import Redis

from benchmarks.meters import Reading, Run, resident_bytes
from benchmarks.ratings import OWN_JSON, Histograms, filled, histograms_of
from deploy.kafka.launcher import FULL_SPEED, ApacheKafka
from stream_app.embedded.processes import Child
from stream_app.embedded.redis_server import RedisServer
from stream_app.embedded.worker import published_by_now, start_worker
from stream_app.kafka.sending import Sender
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka, Settings
from stream_app.store.reader import Reader

APPEND_ONLY = "--appendonly", "yes", "--appendfsync", "everysec"
SLOW_LOG = "--slowlog-log-slower-than", "3000", "--slowlog-max-len", "100000"
PATIENCE_SECONDS = 1800


@dataclass(frozen=True)
class Topic:
    name: str
    events: int
    truth: Histograms


@dataclass(frozen=True)
class WorkerRun(Run):
    peak_bytes: float  # of the worker
    stored_bytes: float
    longest_call_ms: float
    drain_seconds: float  # from the published board until the outbox was empty


class Rig:
    def __init__(self, folder: Path, kafka: ApacheKafka, redis_lifetime: ExitStack) -> None:
        self.folder = folder
        self.kafka = kafka
        self._redis_lifetime = redis_lifetime
        self._runs = 0

    def fill(
        self,
        name: str,
        ratings: pl.DataFrame,
        shape: str = OWN_JSON,
        key: str | None = "<item>",
        headers: dict[str, str] | None = None,
    ) -> Topic:
        """A new topic of these ratings. In the shapes of the value, key and headers, <name> stands for a column."""
        kafka = Kafka(self.kafka.brokers)
        ensure_topics(kafka, [name])
        sender = Sender(kafka)
        keys = filled(ratings, key) if key else repeat(None, len(ratings))
        columns = [zip(repeat(header), filled(ratings, text)) for header, text in (headers or {}).items()]
        for record_key, value, *record_headers in zip(keys, filled(ratings, shape), *columns, strict=True):
            sender.send(name, record_key, value, headers=record_headers)
        sender.flush()
        return Topic(name, len(ratings), histograms_of(ratings))

    def new_run(self, topic: Topic, shards: int = 1, **tables: object) -> Settings:
        """Settings with a new group, new output topics and a new Redis, which replaces the last run's.

        An emptied Redis would not do: the size of its last append-only file decides when it rewrites the next.
        """
        self._runs += 1
        self._redis_lifetime.close()
        folder = Path(self._redis_lifetime.enter_context(tempfile.TemporaryDirectory(dir=self.folder)))
        self.redis = self._redis_lifetime.enter_context(RedisServer(folder, *APPEND_ONLY, *SLOW_LOG))
        self.client = self._redis_lifetime.enter_context(Redis.from_url(self.redis.url, socket_timeout=None))
        outputs = {f"{name}_topic": f"{name}-{self._runs}" for name in ("changes", "requests", "dead_letter")}
        kafka = {"brokers": self.kafka.brokers, "ratings_topic": topic.name, "group_id": f"run-{self._runs}", **outputs}
        base = {"kafka": kafka, "redis": {"url": self.redis.url, "shards": shards}, "http": {"port": 0}}
        return msgspec.convert(base | tables, Settings)

    @contextmanager
    def running(self, settings: Settings) -> Iterator[Child]:
        worker = start_worker(settings, self.folder / f"worker {self._runs}.log")
        try:
            yield worker
        finally:
            worker.kill()

    def ingest(self, settings: Settings, topic: Topic, whole_ratings: bool = True) -> WorkerRun:
        """Time a worker from just before its first fetch to the published board, and check its result.

        Without `whole_ratings` a rating is spread over levels, so only each item's number of ratings is checked.
        """
        reader = Reader(settings)
        peak = 0

        def published() -> bool:
            nonlocal peak
            peak = max(peak, resident_bytes(worker))
            return sum(reader.offsets().values()) == topic.events and "all" in reader.versions()

        with self.running(settings) as worker:
            worker.wait_until(lambda: len(reader.offsets()) == settings.kafka.partitions, PATIENCE_SECONDS)
            start = Reading.take(worker, self.kafka.child, self.redis.child)
            worker.wait_until(published, PATIENCE_SECONDS)
            end = Reading.take(worker, self.kafka.child, self.redis.child)
            board = reader.snapshot("all")
            settled = published_by_now(reader)
            worker.wait_until(lambda: published() and settled(), PATIENCE_SECONDS)
            drain = time.perf_counter() - end.clock

        totals = _totals(topic.truth)
        assert (board.items, board.ratings) == (len(totals), sum(totals.values())), "the clock stopped too early"
        histograms = reader.histograms("all")
        assert (histograms == topic.truth) if whole_ratings else (_totals(histograms) == totals), "wrong histograms"
        longest = self._longest_call_ms()  # before `stored_bytes` empties the slow log
        others = {"peak_bytes": peak, "stored_bytes": self.stored_bytes(), "drain_seconds": drain}
        return WorkerRun.between(start, end, topic.events, longest_call_ms=longest, **others)

    def stored_bytes(self) -> int:
        """Redis's memory without what passes: the append-only file's buffer, Lua's garbage and our slow log."""
        self.client.slowlog_reset()
        self.client.script_flush("SYNC")  # which starts a new Lua interpreter
        memory = self.client.info("memory")
        return memory["used_memory"] - memory["mem_aof_buffer"]

    def _longest_call_ms(self) -> float:
        """By Redis's slow log, so it includes any time that Redis was not given a core. Under 3 ms it is 0."""
        calls = (entry for entry in self.client.slowlog_get(-1) if entry["command"].upper().startswith(b"EVAL"))
        return max((call["duration"] for call in calls), default=0) / 1000


def _totals(histograms: Histograms) -> dict[str, int]:
    return {item: round(sum(counts)) for item, counts in histograms.items()}


@contextmanager
def rig() -> Iterator[Rig]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        ApacheKafka(Path(scratch), java_options=[FULL_SPEED]) as kafka,
        ExitStack() as redis_lifetime,
    ):
        yield Rig(Path(scratch), kafka, redis_lifetime)
