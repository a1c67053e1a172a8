"""A million items under steady traffic: from a rating to its `ranking_changed`, and memory over time."""

import argparse
import gc
import threading
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice

import msgspec
import numpy as np
import polars as pl
from confluent_kafka import TopicPartition

from benchmarks.meters import resident_bytes
from benchmarks.ratings import made_up_ratings, records_of
from benchmarks.rig import rig
from benchmarks.timing import report
from stream_app.embedded.worker import published_by_now
from stream_app.kafka.reading import open_consumer, partitions_of
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.store.reader import Reader

REQUIRED = 41
STEP_SECONDS, STEPS_A_PROBE = 0.02, 5
UNTIMED = '{"item":"<item>","rating":<rating>,"user":"<user>"}'  # so that each is newer than what it edits


class Probes:
    """Items with nothing but five stars. The rating that makes one rankable also puts it in the announced list."""

    def __init__(self, settings: Settings, sender: Sender) -> None:
        self.settings, self.sender = settings, sender
        self.sent: dict[str, float] = {}
        self.seen: dict[str, float] = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self) -> None:
        item = f"p{10**6 - len(self.sent):07}"  # among equals the smaller id leads
        self.sent[item] = time.perf_counter()
        record = item.encode(), msgspec.json.encode({"item": item, "rating": 5})
        self.sender.send_all(self.settings.kafka.ratings_topic, [record] * REQUIRED)

    def _listen(self) -> None:
        topic = self.settings.kafka.changes_topic
        with closing(open_consumer(self.settings.kafka, "probes")) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in partitions_of(consumer, topic)])
            for message in iter(lambda: consumer.poll(60), None):
                for row in [] if message.error() else msgspec.json.decode(message.value())["top"]:
                    self.seen.setdefault(row["item"], time.perf_counter())


def stream(traffic: Iterator[tuple[bytes, bytes]], probes: Probes, rate: float, seconds: float) -> list[str]:
    """Send at that rate, and return the probes that went with it."""
    started, earlier = time.perf_counter(), len(probes.sent)
    for step in range(1, round(seconds / STEP_SECONDS) + 1):
        probes.sender.send_all("live", islice(traffic, round(rate * STEP_SECONDS)))
        if step % STEPS_A_PROBE == 0:
            probes.send()
        time.sleep(max(started + step * STEP_SECONDS - time.perf_counter(), 0))
    assert time.perf_counter() - started < 1.05 * seconds, "the sender could not keep the rate"
    return list(probes.sent)[earlier:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10, help="of the soak")
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=66_000, help="events a second, which one Python sender must keep")
    options = parser.parse_args()
    rate = options.rate
    ratings = made_up_ratings(5 * options.items, options.items)
    newcomers = ratings.with_columns(pl.col("user").str.replace("u", "v"))
    fresh = list(records_of(newcomers, UNTIMED))
    # In the soak the same people change their minds to and fro, so that what must be stored stays the same.
    edits = [
        newcomers.head(options.items).with_columns(rating=1 + (pl.col("rating") + shift) % 4) for shift in range(2)
    ]
    edits = cycle([record for table in edits for record in records_of(table, UNTIMED)])
    gc.freeze()
    with rig() as servers:
        topic = servers.fill("live", ratings)
        settings = servers.new_run(topic, ranking={"n": 100})
        servers.ingest(settings, topic)
        reader = Reader(settings)
        with servers.running(settings) as worker:
            worker.wait_until(published_by_now(reader), 120)
            probes = Probes(settings, Sender(settings.kafka))

            def phase(name: str, traffic: Iterator[tuple[bytes, bytes]], seconds: float) -> None:
                sent = stream(traffic, probes, rate, seconds)
                lag, memory = reader.status().lag, (resident_bytes(worker), servers.stored_bytes())
                worker.wait_until(lambda: sent[-1] in probes.seen, 120)
                waits = [(probes.seen[item] - probes.sent[item]) / settings.ranking.max_wait for item in sent]
                shares = (f"{share:.2f}x" for share in np.percentile(waits, [50, 99]))
                report(name, f"{rate:,.0f}", *shares, f"{lag:,}", *(f"{size / 1e6:,.0f} MB" for size in memory))

            report("Traffic", "Events/s", "Median of max_wait", "p99", "Lag", "Worker", "Redis")
            phase("New ratings, 5% edits", iter(fresh), min(60, len(fresh) / rate))
            for minute in range(1, options.minutes + 1):
                phase(f"Only edits, minute {minute}", edits, 60)


if __name__ == "__main__":
    main()
