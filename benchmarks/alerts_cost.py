"""What alerts cost ingest, and how soon a burst shows, with alerts on against alerts off.

A worker that starts on a backlog watches nothing until it has caught up. So here the ranker is live first, and all
ratings become readable at once, as one transaction. They are all under a day old, which is the worst case.
"""

import argparse
import json
import time
from datetime import timedelta
from itertools import repeat

from confluent_kafka import Producer

from benchmarks.meters import Reading, Run
from benchmarks.ratings import NOW, OWN_JSON, filled, made_up_ratings
from benchmarks.rig import PATIENCE_SECONDS, Rig, Topic, rig
from benchmarks.timing import report
from stream_app.kafka.topics import ensure_topics
from stream_app.settings import Kafka
from stream_app.store.alerts import read_alerts
from stream_app.store.reader import Reader

BOMBED = "bombed"


def bomb() -> list[bytes]:
    now = int(time.time())
    past = [{"item": BOMBED, "user": f"u{n}", "rating": 4 + n % 2, "ts": now - (n + 2) * 86_400} for n in range(50)]
    fakes = [{"item": BOMBED, "user": f"f{n}", "rating": 1, "ts": now - n} for n in range(15)]
    return [json.dumps(event).encode() for event in past + fakes]


def run(servers: Rig, name: str, records: list[tuple[bytes | None, bytes]], enabled: bool) -> tuple[Run, float]:
    """The ingest, and the seconds from a burst that follows it at once to its alert."""
    ensure_topics(Kafka(servers.kafka.brokers), [name])
    settings = servers.new_run(Topic(name, len(records), {}), alerts={"enabled": enabled})
    reader = Reader(settings)
    options = {"transactional.id": name, "transaction.timeout.ms": 600_000, "compression.type": "lz4"}
    producer = Producer({"bootstrap.servers": servers.kafka.brokers, "queue.buffering.max.messages": 0} | options)
    producer.init_transactions(60)
    with servers.running(settings) as worker:
        worker.wait_until(lambda: "all" in reader.versions(), PATIENCE_SECONDS)
        producer.begin_transaction()
        for key, value in records:
            producer.produce(name, value, key)
        producer.flush()
        start = Reading.take(worker, servers.kafka.child, servers.redis.child)
        producer.commit_transaction()
        worker.wait_until(lambda: reader.tallies().get("records") == len(records), PATIENCE_SECONDS)
        end = Reading.take(worker, servers.kafka.child, servers.redis.child)
        producer.begin_transaction()
        for value in bomb():
            producer.produce(name, value, BOMBED)
        producer.commit_transaction()
        sent = time.perf_counter()
        worker.wait_until(lambda: not enabled or BOMBED in {alert.item for alert in read_alerts(reader.redis)}, 600)
        return Run.between(start, end, len(records)), time.perf_counter() - sent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=3_000_000)
    parser.add_argument("--events-an-item", type=int, default=50)
    parser.add_argument("--unkeyed", action="store_true")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    ratings = made_up_ratings(
        options.events, options.events // options.events_an_item, (NOW - timedelta(hours=20), NOW)
    )
    keys = repeat(None) if options.unkeyed else filled(ratings, "<item>")
    records = list(zip(keys, filled(ratings, OWN_JSON), strict=False))
    runs = {False: [], True: []}
    with rig() as servers:
        for turn in range(options.runs):
            for enabled, done in runs.items():
                done.append(run(servers, f"ratings-{turn}-{enabled}", records, enabled))
    medians = {enabled: Run.median([ingest for ingest, _ in done]) for enabled, done in runs.items()}
    print("The goal is 0.95 of the rate with alerts off.\n")
    report("Alerts", "Events/s", "Range", "Of off", "Worker µs an event", "Redis µs an event")
    for enabled, median in medians.items():
        rates = [ingest.rate for ingest, _ in runs[enabled]]
        speed = (
            f"{median.rate:,.0f}",
            f"{min(rates):,.0f} to {max(rates):,.0f}",
            f"{median.rate / medians[False].rate:.2f}",
        )
        report("on" if enabled else "off", *speed, f"{median.engine_cpu:.2f}", f"{median.redis_cpu:.2f}")
    print(f"\nA burst right after that showed within {max(wait for _, wait in runs[True]):.1f} s.")


if __name__ == "__main__":
    main()
