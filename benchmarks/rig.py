"""Servers, topics of made-up ratings, and timed runs of the worker and its peers."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import psutil
from redis import Redis

from deploy.kafka.launcher import ApacheKafka
from stream_app.embedded.processes import Child
from stream_app.embedded.redis_server import RedisServer
from stream_app.embedded.worker import published_by_now, start_worker
from stream_app.kafka.sending import Sender
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Settings, environment_for
from stream_app.store.reader import Reader
from stream_app.store.writer import Writer

ROOT = Path(__file__).parents[1]
PEERS_PYTHON = ROOT / ".venv/peers/bin/python"
SLOW_LOG = "--slowlog-log-slower-than", "3000", "--slowlog-max-len", "100000"
OWN_JSON = '{"item":"<item>","rating":<rating>,"user":"<user>","ts":<ts>}'


def made_up_ratings(events: int, items: int, categories: int = 1000, seed: int = 0) -> pl.DataFrame:
    """Ids of 8 characters, log-normal popularity, 10 ratings a user, and 5% edits of an earlier rating."""
    rng = np.random.default_rng(seed)
    popularity = rng.lognormal(0, 1.3, items)
    item = rng.choice(items, events, p=popularity / popularity.sum())
    item[rng.choice(events, items, replace=False)] = np.arange(items)
    user = rng.integers(events // 10, size=events)
    edits = rng.choice(events, events // 20, replace=False)
    originals = (edits * rng.random(len(edits))).astype(int)
    item[edits], user[edits] = item[originals], user[originals]
    rating = 1 + rng.binomial(4, rng.beta(7, 3, items)[item])
    table = pl.DataFrame({"item": item, "user": user, "rating": rating, "ts": 1_700_000_000_000 + np.arange(events)})
    named = (pl.lit(name[0]).add(pl.col(name).cast(pl.String).str.zfill(7)).alias(name) for name in ("item", "user"))
    return table.with_columns(*named, category=pl.col("item") % categories)


def histograms_of(ratings: pl.DataFrame) -> dict[str, list[int]]:
    """The right result, by Polars."""
    standing = ratings.unique(["item", "user"], keep="last")
    counts = standing.group_by("item").agg((pl.col("rating") == stars).sum().alias(str(stars)) for stars in range(1, 6))
    return {item: row for item, *row in counts.iter_rows()}


def records_of(ratings: pl.DataFrame, shape: str = OWN_JSON, key: str = "<item>") -> Iterator[tuple[bytes, bytes]]:
    """Keys and values, in whose shapes <name> stands for a column."""

    def filled(shape: str) -> pl.Expr:
        pieces = enumerate(shape.replace(">", "<").split("<"))
        return pl.concat_str(pl.col(piece) if place % 2 else pl.lit(piece) for place, piece in pieces).cast(pl.Binary)

    for chunk in ratings.iter_slices(100_000):
        keys, values = chunk.with_columns(key=filled(key), value=filled(shape)).select("key", "value")
        yield from zip(keys.to_list(), values.to_list(), strict=True)


@dataclass(frozen=True)
class Run:
    """From the first record in Redis to the last, and for our worker on to the published board."""

    rate: float  # events a second
    cpu: float  # of the process, in microseconds an event
    redis_cpu: float
    peak_bytes: float  # of the process
    redis_bytes: float
    longest_call_ms: float  # by Redis's own slow log, so it includes any time that Redis was not given a core
    drain_seconds: float  # from then until the outbox was empty

    @staticmethod
    def median(runs: list["Run"]) -> "Run":
        return Run(*(statistics.median(getattr(run, field.name) for run in runs) for field in fields(Run)))


def cpu_seconds(child: Child) -> float:
    return sum(psutil.Process(child.process.pid).cpu_times()[:2])


def resident_bytes(child: Child) -> int:
    return psutil.Process(child.process.pid).memory_info().rss


class Rig:
    def __init__(self, folder: Path, kafka: ApacheKafka, redis: RedisServer) -> None:
        self.folder, self.kafka, self.redis, self._runs = folder, kafka, redis, 0

    def settings(self, topic: str, **tables: object) -> Settings:
        """For a run of its own: a new group, new output topics and an empty Redis."""
        self._runs += 1
        outputs = {f"{name}_topic": f"{name}-{self._runs}" for name in ("changes", "requests", "dead_letter")}
        kafka = {"brokers": self.kafka.brokers, "ratings_topic": topic, "group_id": f"run-{self._runs}", **outputs}
        base = {"kafka": kafka, "redis": {"url": self.redis.url}, "http": {"port": 0}}
        settings = msgspec.convert(base | tables, Settings)
        self.command("FLUSHALL")
        return settings

    def command(self, *words: object) -> object:
        with Redis.from_url(self.redis.url, protocol=2, socket_timeout=None) as client:
            return client.execute_command(*words)

    def used_memory(self) -> int:
        self.command("SLOWLOG", "RESET")  # it is the benchmark's own, and grows by megabytes a minute
        return self.command("INFO", "memory")["used_memory"]

    def fill(
        self, topic: str, ratings: pl.DataFrame, shape: str = OWN_JSON, key: str = "<item>", headers: dict | None = None
    ) -> None:
        kafka = self.settings(topic).kafka
        ensure_topics(kafka, [topic])
        sender = Sender(kafka)
        columns = [records_of(ratings, text, name) for name, text in (headers or {}).items()]
        for record, *filled in zip(records_of(ratings, shape, key), *columns, strict=True):
            sender.send(topic, *record, headers=[(name.decode(), value) for name, value in filled])
        sender.flush()

    @contextmanager
    def running(self, settings: Settings, peer: str | None = None) -> Iterator[Child]:
        log = self.folder / f"{peer or 'worker'} {self._runs}.log"
        if peer:
            python = sys.executable if "faust" in peer else PEERS_PYTHON
            environment = environment_for(settings) | {"PYTHONPATH": str(ROOT)}
            child = Child([python, "-m", f"benchmarks.peers.{peer}"], log, cwd=self.folder, env=environment)
        else:
            child = start_worker(settings, log)
        try:
            yield child
        finally:
            child.kill()

    def ingest(self, settings: Settings, events: int, expected: object, peer: str | None = None) -> Run:
        """Time one process over a topic of that many events, and check its histograms unless `expected` is None."""
        reader, peak = Reader(settings), 0

        def reached(count: int) -> float:
            """The records in Redis, if they are that many. A batch under way counts by its share of the slices."""
            nonlocal peak
            peak = max(peak, resident_bytes(child))
            records = statistics.fmean(sum(offsets.values()) for offsets in Writer(reader.redis).offsets())
            records = reader.tallies().get("records", 0) if peer == "on_plain_faust" else records
            return records if records >= count else 0

        def meters() -> np.ndarray:
            return np.array([reached(0), time.perf_counter(), cpu_seconds(child), cpu_seconds(self.redis.child)])

        with self.running(settings, peer) as child:
            child.wait_until(lambda: reached(1), 120)
            self.command("SLOWLOG", "RESET")
            start = meters()
            child.wait_until(lambda: reached(events) and (peer or "all" in reader.versions()), 900)
            counted, seconds, cpu, redis_cpu = meters() - start
            finished, published = time.perf_counter(), published_by_now(reader)
            child.wait_until(lambda: reached(events) and (peer or published()), 900)
            drain = time.perf_counter() - finished
        assert expected is None or reader.histograms("all") == expected
        longest = max((entry[2] for entry in self.command("SLOWLOG", "GET", -1)), default=0) / 1000
        return Run(
            counted / seconds, cpu / counted * 1e6, redis_cpu / counted * 1e6, peak, self.used_memory(), longest, drain
        )


@contextmanager
def rig() -> Iterator[Rig]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        ApacheKafka(Path(scratch)) as kafka,
        RedisServer(Path(scratch), *SLOW_LOG) as redis,
    ):
        yield Rig(Path(scratch), kafka, redis)
