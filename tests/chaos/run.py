"""`make chaos`: three workers on Apache Kafka and Redis, under faults, checked against an independent recount."""

import argparse
import json
import random
import shutil
import signal
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import Producer

import stream_app
from deploy.kafka.launcher import ApacheKafka
from stream_app.embedded.redis_server import RedisServer
from tests.chaos.faults import Faults
from tests.harness.history import BOARDS, random_history, recount
from tests.harness.service import Service

MOST_SECONDS = 900
RESUME_SECONDS = 15
SECONDS_A_ROUND = 90  # about what the faults take, so that events flow throughout
OFFSET_CHECK = "if lowest ~= start or highest ~= start then return lowest end"


class Traffic(threading.Thread):
    """Sends the records evenly over the given time, and slows to a trickle if the faults take longer."""

    def __init__(self, service, records, seconds):
        super().__init__(daemon=True)
        self.records, self.rate, self.faults_over = records, len(records) / seconds, threading.Event()
        self.topic, self.failures = service.settings.kafka.ratings_topic, []
        options = {"enable.idempotence": True, "sticky.partitioning.linger.ms": 0, "queue.buffering.max.messages": 0}
        options |= {"topic.metadata.refresh.interval.ms": 1000, "delivery.report.only.error": True}
        self.producer = Producer(
            service.client | options | {"on_delivery": lambda error, _: self.failures.append(error)}
        )

    def run(self):
        sent = 0
        while left := len(self.records) - sent:
            step = left if self.faults_over.wait(0.05) else min(int(self.rate / 20), left // 200)
            for record in self.records[sent : sent + step]:
                self.producer.produce(self.topic, record)
            sent += step
        self.producer.flush()


def make_records(seed, size):
    """Good events out of order, among bad records. Returns all, the good and the bad."""
    chance, bad_count = random.Random(seed), size // 500
    good = list(
        random_history(seed, size - bad_count, items=size // 50, users=size // 500, rare=0.001, confidence=0.02)
    )
    bad = [
        chance.choice([f'{{"item": "bad{n}", "rating": 9}}', f"{{broken {n}", f'{{"rating": 3, "id": {n}}}'])
        for n in range(bad_count)
    ]
    places = [(n + chance.uniform(0, size / 20), json.dumps(event)) for n, event in enumerate(good)]
    places += [(chance.uniform(0, size), text) for text in bad]
    return [text.encode() for _, text in sorted(places)], good, {text.encode() for text in bad}


def verdicts(service, good, bad):
    """Each claim, and whether it holds."""
    expected, hidden = recount(good)
    (file := service.folder / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in good))
    for board, histograms in sorted(expected.items()):
        yield f"{board}: {len(histograms):,} histograms equal the recount", service.counts(board) == histograms
        ranked, snapshot = service.json("rank", file, "--board", board, "-n", 500), service.snapshot(board)
        same = all(ranked[key] == snapshot[key] for key in ("items", "ranked", "ratings", "top"))
        yield f"{board}: the board of {snapshot['ranked']:,} equals pundit rank", same and snapshot["ranked"] > 0
        short = {item for item, counts in histograms.items() if round(sum(counts)) < 41 and item not in hidden}
        truth = [row["item"] for row in ranked["top"][:10]], short
        yield (
            f"{board}: a consumer ends with the true list and {len(short):,} short items",
            service.followed(board) == truth,
        )
    yield (
        f"the dead letters are the {len(bad):,} bad records",
        {letter.value() for letter in service.dead_letters()} == bad,
    )
    yield "no id stands for two events, and no version goes back", service.ids_and_versions_are_sound()
    yield "pundit audit finds no difference", service.pundit("audit").returncode == 0


def switch_off_the_offset_check(folder):
    """Workers run in this folder, so they import the copy."""
    script = Path(shutil.copytree(Path(stream_app.__file__).parent, folder / "stream_app"), "store/lua/apply.lua")
    assert OFFSET_CHECK in script.read_text()
    script.write_text(script.read_text().replace(OFFSET_CHECK, ""))


def run(options, folder, stack):
    records, good, bad = make_records(options.seed, options.events)
    if options.without_offset_check:
        switch_off_the_offset_check(folder)
    kafka, redis = stack.enter_context(ApacheKafka(folder)), stack.enter_context(RedisServer(folder))
    tables = {"input": {"boards": BOARDS}, "redis": {"shards": 2}, "http": {"enabled": False}}
    service = stack.enter_context(Service(folder, kafka.brokers, redis.url, **tables))
    service.show_logs = options.logs
    service.start().start().start()
    faults = Faults(service, kafka, redis, random.Random(options.seed))
    traffic = Traffic(service, records, SECONDS_A_ROUND * options.rounds)
    traffic.start()
    exact = []
    for fault in faults.schedule(options.rounds):
        time.sleep(faults.chance.uniform(0.5, 4))
        exact.append(faults.counted_once())
        print(f"{time.strftime('%X')} {fault.__name__.replace('_', ' ')}", flush=True)
        fault()
    traffic.faults_over.set()
    traffic.join()
    service.settle(300)
    yield (
        f"Kafka holds the {len(records):,} records",
        not traffic.failures and sum(service.ends().values()) == len(records),
    )
    yield "between faults, Redis had counted each record before its offsets once", all(exact)
    yield "no worker ended by itself", len(service.running) == 3
    slowest = max(faults.recoveries)
    yield f"ingest and ranking resumed within {slowest:.1f} s of each kill", slowest <= RESUME_SECONDS
    yield from verdicts(service, good, bad)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=2, help="how often each fault strikes")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", action="store_true", help="print the workers' logs at the end")
    parser.add_argument("--without-offset-check", action="store_true", help="in a scratch copy; the run must then fail")
    options, results = parser.parse_args(), []
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(f"Not done within {MOST_SECONDS} s."))
    signal.alarm(MOST_SECONDS)
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for claim, holds in run(options, Path(scratch), stack):
            print("ok    " if holds else "FAILED", claim, flush=True)
            results.append(holds)
    print(f"chaos: {results.count(True)} passed, {results.count(False)} failed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
