"""A board under traffic: from a rating to its `ranking_changed`, memory over time, and a sudden backlog."""

import argparse
import gc
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched, cycle, islice

import msgspec
import numpy as np
import polars as pl
from confluent_kafka import Producer, TopicPartition

from benchmarks.meters import Reading, Run, resident_bytes
from benchmarks.ratings import made_up_ratings, records_of
from benchmarks.rig import Rig, rig
from benchmarks.timing import report
from stream_app.embedded.processes import Child
from stream_app.embedded.worker import published_by_now
from stream_app.kafka.reading import open_consumer, partitions_of
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.reader import Reader

PARTS = ["rates", "backlog", "soak"]
REQUIRED = 41  # ratings, for an item to be ranked
ANNOUNCED_ROWS = 100
BACKLOG_PROBES = 80  # they are stored in any order, so all must fit among the announced rows
STEP_SECONDS = 0.02
STEPS_A_PROBE = 5
PATIENCE_SECONDS = 600
UNSEEN_SECONDS = 15  # after all probes are in Redis
UNTIMED = '{"item":"<item>","rating":<rating>,"user":"<user>"}'  # so that each is newer than what it edits

Record = tuple[bytes, bytes]


class Probes:
    """Items with nothing but five stars. The rating that makes one rankable also puts it in the announced list."""

    def __init__(self, settings: Settings) -> None:
        # When each was sent, was in Redis, and was first in a `ranking_changed`:
        self.sent: dict[str, float] = {}
        self.stored: dict[str, float] = {}
        self.seen: dict[str, float] = {}
        self._settings = settings
        self._done = threading.Event()
        self._threads = [threading.Thread(target=job, daemon=True) for job in (self._watch_redis, self._listen)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def send(self, producer: Producer) -> str:
        item = f"p{10**6 - len(self.sent):07}"  # among equals the smaller id leads
        self.sent[item] = time.perf_counter()
        send(producer, self._settings, [(item.encode(), msgspec.json.encode({"item": item, "rating": 5}))] * REQUIRED)
        return item

    def _watch_redis(self) -> None:
        redis = Connection(self._settings)
        while not self._done.wait(STEP_SECONDS):
            unstored = list(set(self.sent).difference(self.stored))
            with redis() as client:
                histograms = client.hmget(redis.shards[0].totals, unstored) if unstored else []
            for item, counts in zip(unstored, histograms, strict=True):
                if counts and sum(msgspec.json.decode(counts)) == REQUIRED:
                    self.stored[item] = time.perf_counter()

    def _listen(self) -> None:
        topic = self._settings.kafka.changes_topic
        with closing(open_consumer(self._settings.kafka, "probes")) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in partitions_of(consumer, topic)])
            while not self._done.is_set():
                if (message := consumer.poll(0.1)) is not None and not message.error():
                    for row in msgspec.json.decode(message.value())["top"]:
                        self.seen.setdefault(row["item"], time.perf_counter())


def send(producer: Producer, settings: Settings, records: Iterable[Record]) -> None:
    topic = settings.kafka.ratings_topic
    for key, value in records:
        producer.produce(topic, value, key)


class Trial:
    """One worker, and the kinds of traffic that it is given. Each prints a row."""

    def __init__(self, servers: Rig, settings: Settings, worker: Child, probes: Probes) -> None:
        self._servers = servers
        self._settings = settings
        self._worker = worker
        self._probes = probes

    def steady(self, name: str, traffic: Iterator[Record], rate: int, seconds: float) -> None:
        producer = self._producer({"linger.ms": 1000 * STEP_SECONDS})
        items = []
        memory = []
        start = self._reading()
        for step in range(1, round(seconds / STEP_SECONDS) + 1):
            send(producer, self._settings, islice(traffic, round(rate * STEP_SECONDS)))
            if step % STEPS_A_PROBE == 0:
                items.append(self._probes.send(producer))
                memory.append(resident_bytes(self._worker))
            time.sleep(max(start.clock + step * STEP_SECONDS - time.perf_counter(), 0))
        assert not producer.flush(PATIENCE_SECONDS)
        memory += self._await_storing(items)
        self._report(name, Run.between(start, self._reading(), round(rate * seconds)), items, memory)

    def backlog(self, name: str, records: Sequence[Record]) -> None:
        """A transaction shows the worker all records at once."""
        producer = self._producer({"transactional.id": "backlog", "transaction.timeout.ms": 600_000})
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        items = []
        for share in batched(records, math.ceil(len(records) / BACKLOG_PROBES), strict=False):
            send(producer, self._settings, share)
            items.append(self._probes.send(producer))
        assert not producer.flush(PATIENCE_SECONDS)
        start = self._reading()
        self._probes.sent |= dict.fromkeys(items, start.clock)
        producer.commit_transaction()
        memory = self._await_storing(items)
        self._report(name, Run.between(start, self._reading(), len(records)), items, memory)

    def _await_storing(self, items: list[str]) -> list[int]:
        """Returns the worker's sizes meanwhile."""
        memory = []

        def is_stored() -> bool:
            memory.append(resident_bytes(self._worker))
            return all(item in self._probes.stored for item in items)

        self._worker.wait_until(is_stored, PATIENCE_SECONDS)
        return memory

    def _producer(self, options: dict[str, object]) -> Producer:
        """Without the checks of our own sender, since it shares the cores with the worker."""
        common = {"compression.type": "lz4", "queue.buffering.max.messages": 0, "delivery.report.only.error": True}
        return Producer({"bootstrap.servers": self._settings.kafka.brokers} | common | options)

    def _reading(self) -> Reading:
        return Reading.take(self._worker, self._servers.kafka.child, self._servers.redis.child)

    def _report(self, name: str, run: Run, items: list[str], memory: list[int]) -> None:
        """A probe that later ones kept out of the announced list counts as waiting for ever."""
        probes = self._probes
        give_up_at = time.monotonic() + UNSEEN_SECONDS
        self._worker.wait_until(lambda: all(map(probes.seen.get, items)) or time.monotonic() > give_up_at)
        cells = []
        for since in probes.sent, probes.stored:
            waits = [probes.seen.get(item, math.inf) - since[item] for item in items]
            cells += (f"{seconds:.2f} s" for seconds in np.percentile(waits, [50, 99], method="nearest"))
        cells += (f"{cpu:.1f} µs" for cpu in (run.engine_cpu, run.redis_cpu))
        cells += (f"{size / 1e6:,.0f} MB" for size in (np.median(memory), max(memory)))
        report(name, f"{run.rate:,.0f}", *cells)


def by_other_users(ratings: pl.DataFrame, prefix: str) -> list[Record]:
    return list(records_of(ratings.with_columns(pl.col("user").str.replace("u", prefix)), UNTIMED))


def edits_of(ratings: pl.DataFrame) -> Iterator[Record]:
    """The same people change their minds to and fro, so that what must be stored stays the same."""
    minds = [ratings.with_columns(rating=1 + (pl.col("rating") + shift) % 4) for shift in range(2)]
    return cycle(list(records_of(pl.concat(minds), UNTIMED)))


@contextmanager
def trial_on(servers: Rig, topic: str, ratings: pl.DataFrame) -> Iterator[Trial]:
    """With a worker that has stored and published these ratings."""
    settings = servers.new_run(servers.fill(topic, ratings), ranking={"n": ANNOUNCED_ROWS})
    with servers.running(settings) as worker:
        worker.wait_until(published_by_now(Reader(settings)), PATIENCE_SECONDS)
        with closing(Probes(settings)) as probes:
            yield Trial(servers, settings, worker, probes)


def measure_rates(servers: Rig, items: int, rates: list[int], seconds: float) -> None:
    ratings = made_up_ratings(max(round(max(rates) * seconds), 3 * items), items)
    with trial_on(servers, "rates", ratings) as trial:
        for rate in rates:
            fresh = by_other_users(ratings.head(round(rate * seconds)), f"{rate}-")
            trial.steady(f"{items:,} items: new ratings, 5% edits", iter(fresh), rate, seconds)


def measure_backlog(servers: Rig, items: int) -> None:
    """On a board that is nearly empty, so that ingest runs at the rate of its own benchmark."""
    with trial_on(servers, "backlog", made_up_ratings(2 * items, items)) as trial:
        trial.backlog(f"{items:,} items: a backlog", by_other_users(made_up_ratings(50 * items, items), "w"))


def measure_soak(servers: Rig, items: int, rate: int, seconds: float, rounds: int) -> None:
    ratings = made_up_ratings(3 * items, items)
    with trial_on(servers, "soak", ratings) as trial:
        edits = edits_of(ratings.head(round(rate * seconds / 2)))
        for number in range(1, rounds + 1):
            trial.steady(f"{items:,} items: only edits, round {number}", edits, rate, seconds)
        trial.backlog(f"{items:,} items: a backlog", by_other_users(ratings, "w"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--items", type=int, default=100_000, help="as in the ingest benchmark")
    parser.add_argument("--rates", type=int, nargs="+", default=[1000, 10_000, 20_000, 30_000, 60_000, 140_000])
    parser.add_argument("--seconds", type=float, default=10, help="at each rate")
    parser.add_argument("--soak-items", type=int, default=1_000_000)
    parser.add_argument("--soak-rate", type=int, default=10_000, help="of edits, which cost Redis the most")
    parser.add_argument("--soak-seconds", type=float, default=60, help="of each round")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    gc.disable()  # its pauses among millions of records would count as the worker's
    waits = "To the event, median", "99th percentile", "From Redis to it, median", "99th percentile"
    report("Traffic", "Events/s", *waits, "Worker's CPU", "Redis's", "Worker's size, median", "Peak")
    with rig() as servers:
        if "rates" in options.parts:
            measure_rates(servers, options.items, options.rates, options.seconds)
        if "backlog" in options.parts:
            measure_backlog(servers, options.items)
        if "soak" in options.parts:
            measure_soak(servers, options.soak_items, options.soak_rate, options.soak_seconds, options.rounds)
    print("\nGoal for steady traffic: 1.25 s to the event at the 99th percentile, as max_wait is 1 s.")
    print("Goal for the rounds of edits: the worker does not grow.")


if __name__ == "__main__":
    main()
