"""A million items under traffic: from a rating to its `ranking_changed`, memory over time, and a sudden backlog."""

import argparse
import gc
import math
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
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
from stream_app.store.reader import Reader

TOPIC = "live"
REQUIRED = 41  # ratings, for an item to be ranked
ANNOUNCED_ROWS = 100
BACKLOG_PROBES = 80  # they are stored in any order, so all must fit among the announced rows
STEP_SECONDS = 0.02
STEPS_A_PROBE = 5
PATIENCE_SECONDS = 180
UNTIMED = '{"item":"<item>","rating":<rating>,"user":"<user>"}'  # so that each is newer than what it edits

Record = tuple[bytes, bytes]


class Probes:
    """Items with nothing but five stars. The rating that makes one rankable also puts it in the announced list."""

    def __init__(self, settings: Settings) -> None:
        self.seen: dict[str, float] = {}  # when each was first in a `ranking_changed`
        self._made = 0
        self._kafka = settings.kafka
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, producer: Producer) -> str:
        self._made += 1
        item = f"p{10**6 - self._made:07}"  # among equals the smaller id leads
        send(producer, [(item.encode(), msgspec.json.encode({"item": item, "rating": 5}))] * REQUIRED)
        return item

    def waits(self, since: dict[str, float]) -> list[float]:
        """One that later probes kept out of the list waited for ever."""
        return [self.seen.get(item, math.inf) - moment for item, moment in since.items()]

    def _listen(self) -> None:
        topic = self._kafka.changes_topic
        with closing(open_consumer(self._kafka, "probes")) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in partitions_of(consumer, topic)])
            for message in iter(lambda: consumer.poll(PATIENCE_SECONDS), None):
                for row in [] if message.error() else msgspec.json.decode(message.value())["top"]:
                    self.seen.setdefault(row["item"], time.perf_counter())


def send(producer: Producer, records: Iterable[Record]) -> None:
    for key, value in records:
        producer.produce(TOPIC, value, key)


class Trial:
    """One worker, and the kinds of traffic that it is given. Each prints a row."""

    def __init__(self, servers: Rig, settings: Settings, worker: Child) -> None:
        self._servers = servers
        self._settings = settings
        self._worker = worker
        self._reader = Reader(settings)
        self._probes = Probes(settings)

    def steady(self, name: str, traffic: Iterator[Record], rate: int, seconds: float) -> None:
        """Times each probe from when it was sent."""
        producer = self._producer({"linger.ms": 1000 * STEP_SECONDS})
        sent: dict[str, float] = {}
        memory = []
        start = self._reading()
        for step in range(1, round(seconds / STEP_SECONDS) + 1):
            send(producer, islice(traffic, round(rate * STEP_SECONDS)))
            if step % STEPS_A_PROBE == 0:
                sent[self._probes.send(producer)] = time.perf_counter()
                memory.append(resident_bytes(self._worker))
            time.sleep(max(start.clock + step * STEP_SECONDS - time.perf_counter(), 0))
        run = Run.between(start, self._reading(), round(rate * seconds))
        assert not producer.flush(PATIENCE_SECONDS)
        self._worker.wait_until(lambda: min(sent) in self._probes.seen, PATIENCE_SECONDS)
        self._report(name, run, self._probes.waits(sent), memory)

    def backlog(self, name: str, records: Sequence[Record]) -> None:
        """A transaction shows the worker all records at once. Times each probe from when Redis had it."""
        producer = self._producer({"transactional.id": TOPIC, "transaction.timeout.ms": 600_000})
        producer.init_transactions(PATIENCE_SECONDS)
        producer.begin_transaction()
        unstored = []
        for share in batched(records, math.ceil(len(records) / BACKLOG_PROBES), strict=False):
            send(producer, share)
            unstored.append(self._probes.send(producer))
        assert not producer.flush(PATIENCE_SECONDS)
        all_records = self._reader.tallies()["records"] + len(records) + REQUIRED * len(unstored)
        stored: dict[str, float] = {}
        memory = []

        def is_stored() -> bool:
            histograms = self._servers.client.hmget(self._reader.redis.shards[0].totals, unstored)
            for item, counts in zip(unstored, histograms, strict=True):
                if counts and sum(msgspec.json.decode(counts)) == REQUIRED:
                    stored.setdefault(item, time.perf_counter())
            memory.append(resident_bytes(self._worker))
            return len(stored) == len(unstored) and self._reader.tallies()["records"] >= all_records

        start = self._reading()
        producer.commit_transaction()
        self._worker.wait_until(is_stored, PATIENCE_SECONDS)
        run = Run.between(start, self._reading(), len(records))
        self._worker.wait_until(lambda: stored.keys() <= self._probes.seen.keys(), PATIENCE_SECONDS)
        self._report(name, run, self._probes.waits(stored), memory)

    def _producer(self, options: dict[str, object]) -> Producer:
        """Without the checks of our own sender, since it shares the cores with the worker."""
        common = {"compression.type": "lz4", "queue.buffering.max.messages": 0, "delivery.report.only.error": True}
        return Producer({"bootstrap.servers": self._settings.kafka.brokers} | common | options)

    def _reading(self) -> Reading:
        return Reading.take(self._worker, self._servers.kafka.child, self._servers.redis.child)

    def _report(self, name: str, run: Run, waits: list[float], memory: list[int]) -> None:
        shares = np.percentile(waits, [50, 99], method="nearest") / self._settings.ranking.max_wait
        sizes = np.median(memory), max(memory), self._servers.client.info("memory")["used_memory"]
        report(
            name,
            f"{run.rate:,.0f}",
            *(f"{share:.2f}x" for share in shares),
            *(f"{cpu:.1f} µs" for cpu in (run.engine_cpu, run.redis_cpu)),
            *(f"{size / 1e6:,.0f} MB" for size in sizes),
        )


def by_other_users(ratings: pl.DataFrame, initial: str) -> pl.DataFrame:
    return ratings.with_columns(pl.col("user").str.replace("u", initial))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=120_000, help="events a second, about half of the peak rate")
    parser.add_argument("--seconds", type=float, default=30, help="of each row of steady traffic")
    parser.add_argument("--rounds", type=int, default=4, help="rows of the soak")
    options = parser.parse_args()
    ratings = made_up_ratings(max(round(options.rate * options.seconds), 3 * options.items), options.items)
    fresh = list(records_of(by_other_users(ratings, "v"), UNTIMED))
    backlog = list(records_of(by_other_users(ratings, "w"), UNTIMED))
    # In the soak the same people change their minds to and fro, so that what must be stored stays the same.
    edited = by_other_users(ratings.head(options.items), "v")
    minds = [edited.with_columns(rating=1 + (pl.col("rating") + shift) % 4) for shift in range(2)]
    edits = cycle(list(records_of(pl.concat(minds), UNTIMED)))
    gc.freeze()
    with rig() as servers:
        settings = servers.new_run(servers.fill(TOPIC, ratings), ranking={"n": ANNOUNCED_ROWS})
        with servers.running(settings) as worker:
            worker.wait_until(published_by_now(Reader(settings)), PATIENCE_SECONDS)
            trial = Trial(servers, settings, worker)
            waits = "Wait in max_wait, median", "99th percentile"
            report("Traffic", "Events/s", *waits, "Worker's CPU", "Redis's", "Worker, median", "Peak", "Redis")
            trial.steady("New ratings, 5% edits", iter(fresh), options.rate, options.seconds)
            for number in range(1, options.rounds + 1):
                trial.steady(f"Only edits, round {number}", edits, options.rate, options.seconds)
            trial.backlog(f"A backlog of {len(backlog):,}, timed from Redis", backlog)
    print("\nGoals: a 99th percentile of 1.25x under steady traffic, and a worker that does not grow under edits.")


if __name__ == "__main__":
    main()
