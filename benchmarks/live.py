"""A million items under steady traffic: from a rating to its `ranking_changed`, and memory over time."""

import argparse
import threading
import time
from contextlib import closing
from itertools import count, cycle, islice

import msgspec
import numpy as np
from confluent_kafka import TopicPartition

from benchmarks.rig import made_up_ratings, records_of, resident_bytes, rig
from benchmarks.timing import report
from stream_app import kafka
from stream_app.embedded.worker import published_by_now
from stream_app.settings import Settings
from stream_app.store.reader import Reader

EVENTS, ITEMS, REQUIRED = 5_000_000, 1_000_000, 41
STEP_SECONDS, STEPS_A_PROBE = 0.02, 5
UNTIMED = '{"item":"<item>","rating":<rating>,"user":"<user>"}'  # so that each is newer than what it edits


class Probes:
    """Items with nothing but five stars. The rating that makes one rankable also puts it in the announced list."""

    def __init__(self, settings: Settings, sender: kafka.Sender) -> None:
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
        with closing(kafka.open_consumer(self.settings.kafka, "probes")) as consumer:
            consumer.assign([TopicPartition(topic, number, 0) for number in kafka.partitions_of(consumer, topic)])
            for message in iter(lambda: consumer.poll(60), None):
                for row in [] if message.error() else msgspec.json.decode(message.value())["top"]:
                    self.seen.setdefault(row["item"], time.perf_counter())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="of steady traffic")
    seconds = parser.parse_args().seconds
    ratings = made_up_ratings(EVENTS, ITEMS)
    # The same people rate the same items again, each time differently, so that what must be stored stays the same.
    again = ratings.sample(2_000_000, seed=1)
    rounds = [again.with_columns(rating=1 + (again["rating"] + shift) % 4) for shift in range(2)]
    traffic = cycle([record for table in rounds for record in records_of(table, UNTIMED)])
    with rig() as servers:
        servers.fill("live", ratings)
        settings = servers.settings("live", ranking={"n": 100})
        peak = servers.ingest(settings, EVENTS, None).rate
        reader, sender = Reader(settings), kafka.Sender(settings.kafka)
        with servers.running(settings) as worker:
            worker.wait_until(published_by_now(reader), 120)
            probes, started = Probes(settings, sender), time.perf_counter()
            report("After", "Lag", "Worker", "Redis")
            for step in count(1):
                sender.send_all("live", islice(traffic, round(peak / 2 * STEP_SECONDS)))
                if step % STEPS_A_PROBE == 0:
                    probes.send()
                time.sleep(max(started + step * STEP_SECONDS - time.perf_counter(), 0))
                if step % round(seconds / 10 / STEP_SECONDS) == 0:
                    memory = resident_bytes(worker), servers.command("INFO", "memory")["used_memory"]
                    report(
                        f"{step * STEP_SECONDS:.0f} s",
                        f"{reader.status().lag:,}",
                        *(f"{m / 1e6:,.0f} MB" for m in memory),
                    )
                if step * STEP_SECONDS >= seconds:
                    break
            rate = peak / 2 * seconds / (time.perf_counter() - started)
            worker.wait_until(lambda: probes.seen.keys() >= probes.sent.keys(), 120)
    waits = np.array([probes.seen[item] - sent for item, sent in probes.sent.items()]) / settings.ranking.max_wait
    print()
    report("Peak events/s", "Sent a second", "Probes", "Median of max_wait", "p99", "Longest")
    report(
        f"{peak:,.0f}", f"{rate:,.0f}", f"{len(waits):,}", *(f"{x:.2f}x" for x in np.percentile(waits, [50, 99, 100]))
    )


if __name__ == "__main__":
    main()
