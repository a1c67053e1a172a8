"""What catalogue boards and windows cost ingest, and how fresh they stay with a million items."""

import argparse
import gc
import random
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice

import msgspec
import numpy as np
import polars as pl

from benchmarks.debezium_shapes import with_row_columns
from benchmarks.meters import Reading, Run, resident_bytes
from benchmarks.ratings import OWN_JSON, made_up_ratings, records_of
from benchmarks.rig import PATIENCE_SECONDS, Rig, Topic, rig
from benchmarks.timing import report
from stream_app.embedded.processes import Child
from stream_app.embedded.worker import published_by_now
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.store.reader import Reader

CATEGORIES = 1000
PRODUCT = '{"sku":"<item>","name":"A made-up product called <item>","category":<category>,"price":19.99}'
UNTIMED = '{"item":"<item>","rating":<rating>,"user":"<user>"}'
REVIEW = OWN_JSON[:-1] + ',"review_id":"r<row>","verified":<verified>,"status":"live"}'
OF_REVIEWS = {"weight": {"field": "verified", "values": {"true": 1, "false": 0.25}}, "filter": {"status": "live"}}
BY_CATEGORY = "c:{catalog.category}"
WINDOWS = {"day": {"window": "1d"}, "week": {"window": "7d"}, "month": {"window": "30d"}}
SHORT_WINDOW = timedelta(minutes=5)  # which moves every 6 s
STEP_SECONDS = 0.01
PROBE_SECONDS = 0.1


def fill_catalog(servers: Rig, name: str, ratings: pl.DataFrame) -> Topic:
    return servers.fill(name, ratings.unique("item", maintain_order=True), PRODUCT)


def time_backlog(servers: Rig, topic: Topic, catalog: Topic | None, source: dict, model: str) -> Run:
    """From before the first fetch until every board is published. `source` adds to the [input] table."""
    tables = {"ranking": {"model": model}}
    if catalog:
        tables |= {"catalog": {"topic": catalog.name}, "input": source | {"boards": ["all", *WINDOWS, BY_CATEGORY]}}
    settings = servers.new_run(topic, boards=WINDOWS, **tables)
    reader = Reader(settings)
    boards = 1 + (len(WINDOWS) + CATEGORIES if catalog else 0)
    with servers.running(settings) as worker:
        worker.wait_until(reader.offsets, PATIENCE_SECONDS)
        start = Reading.take(worker, servers.kafka.child, servers.redis.child)
        worker.wait_until(lambda: servers.client.scard(reader.keys.boards) == boards, PATIENCE_SECONDS)
        end = Reading.take(worker, servers.kafka.child, servers.redis.child)
    expected = Counter()
    for item, counts in topic.truth.items():
        category = int(item.removeprefix("i")) % CATEGORIES
        expected.update(dict.fromkeys(["all", "week", f"c:{category}"] if catalog else ["all"], sum(counts)))
    for board, total in expected.items():
        assert reader.snapshot(board).ratings == round(total), "the clock stopped too early"
    return Run.between(start, end, topic.events)


def measure_cost(servers: Rig, events: int, runs: int, model: str) -> None:
    ratings = made_up_ratings(events, events // 50)
    topic = servers.fill("ratings", ratings)
    catalog = fill_catalog(servers, "products", ratings)
    verified = pl.int_range(pl.len()) % 5 > 0
    weighed = with_row_columns(ratings).with_columns(
        verified=verified, weight=pl.when(verified).then(1).otherwise(0.25)
    )
    reviews = servers.fill("reviews", weighed, REVIEW)
    cases = {
        "The board all": (topic, None, {}),
        f"And {CATEGORIES:,} catalogue boards and three windows": (topic, catalog, {}),
        "And review ids, weights and a filter": (reviews, catalog, OF_REVIEWS),
    }
    turns = [[time_backlog(servers, *case, model) for case in cases.values()] for _ in range(runs)]
    medians = list(map(Run.median, zip(*turns, strict=True)))
    print("The goal for the boards and windows is 0.8 of the first rate, and with review ids 0.6.\n")
    report("What is on", "Events/s", "Of the first", "Worker µs an event", "Redis µs")
    for name, run in zip(cases, medians, strict=True):
        costs = f"{run.engine_cpu:.2f}", f"{run.redis_cpu:.2f}"
        report(name, f"{run.rate:,.0f}", f"{run.rate / medians[0].rate:.2f}", *costs)
    print()


class Probes:
    """Each is five-star ratings of one item, timed until the snapshot of its category's board counts any of them."""

    def __init__(self, settings: Settings, sender: Sender) -> None:
        self.waits: list[float] = []
        self._settings = settings
        self._sender = sender
        self._reader = Reader(settings)
        self._chance = random.Random(0)
        self._open: dict[str, tuple[float, int, int]] = {}  # by board: when, its version, and the probe's ratings

    def send(self, ratings: int = 50) -> None:
        """Its item is one that the traffic never rates, with enough five-star ratings to be among the first rows."""
        category = self._chance.randrange(CATEGORIES)
        board = f"c:{category}"
        if board not in self._open:
            snapshot = self._reader.snapshot(board)
            self._open[board] = time.perf_counter(), snapshot.version, self._ratings_of_probe(snapshot)
            record = None, msgspec.json.encode({"item": f"probe{category}", "rating": 5})
            self._sender.send_all(self._settings.kafka.ratings_topic, [record] * ratings)

    def look(self) -> int:
        """Returns how many are still on their way."""
        boards = list(self._open)
        with self._reader.redis() as client:
            versions = client.hmget(self._reader.keys.versions, boards) if boards else []
        now = time.perf_counter()
        for board, version in zip(boards, map(int, versions), strict=True):
            sent_at, last_version, before = self._open[board]
            if version != last_version:
                self._open[board] = sent_at, version, before
                if self._ratings_of_probe(self._reader.snapshot(board)) > before:
                    self.waits.append(now - sent_at)
                    del self._open[board]
        return len(self._open)

    def _ratings_of_probe(self, snapshot) -> int:
        return sum(row.ratings for row in snapshot.top if row.item.startswith("probe"))


def stream(settings: Settings, worker: Child, traffic: Iterator, rate: int, seconds: float) -> tuple[list[float], int]:
    """The probes' waits, and the worker's peak memory."""
    sender = Sender(settings.kafka)
    probes = Probes(settings, sender)
    peak = 0
    started = time.perf_counter()
    for step in range(1, round(seconds / STEP_SECONDS) + 1):
        sender.send_all(settings.kafka.ratings_topic, islice(traffic, round(rate * STEP_SECONDS)))
        if step % round(PROBE_SECONDS / STEP_SECONDS) == 0:
            probes.send()
            peak = max(peak, resident_bytes(worker))
        probes.look()
        time.sleep(max(started + step * STEP_SECONDS - time.perf_counter(), 0))
    worker.wait_until(lambda: not probes.look(), 120)
    return probes.waits, peak


def measure_freshness(servers: Rig, items: int, rates: list[int], seconds: float, model: str) -> None:
    now = datetime.now(UTC)
    # Half are dated ahead, so that ratings still leave the window if loading them takes as long as that.
    ratings = made_up_ratings(3 * items, items, (now - SHORT_WINDOW, now + SHORT_WINDOW))
    probes = pl.DataFrame({"item": [f"probe{number}" for number in range(CATEGORIES)], "category": range(CATEGORIES)})
    catalog = fill_catalog(servers, "many-products", pl.concat([ratings, probes], how="diagonal"))
    topic = servers.fill("many-items", ratings)
    traffic = records_of(ratings.with_columns(pl.col("user").str.replace("u", "v")), UNTIMED)
    settings = servers.new_run(
        topic,
        catalog={"topic": catalog.name},
        input={"boards": ["all", "recent", BY_CATEGORY]},
        ranking={"model": model},
        boards={"recent": {"window": f"{SHORT_WINDOW.seconds}s"}},
    )
    reader = Reader(settings)
    gc.freeze()
    with servers.running(settings) as worker:
        peak = 0
        settled = published_by_now(reader)

        def is_loaded() -> bool:
            nonlocal peak
            peak = max(peak, resident_bytes(worker))
            return "recent" in reader.versions() and settled()

        worker.wait_until(is_loaded, PATIENCE_SECONDS)
        print(f"{items:,} items. Until all was published the worker took at most {peak / 1e6:,.0f} MB.\n")
        assert reader.snapshot("recent").ratings > items / 2, "too few ratings are left to leave the window"
        report("Other ratings a second", "To the category's board, median", "99th percentile", "Longest", "Worker")
        for rate in rates:
            waits, peak = stream(settings, worker, traffic, rate, seconds)
            report(f"{rate:,}", *(f"{s:.2f} s" for s in np.percentile(waits, [50, 99, 100])), f"{peak / 1e6:,.0f} MB")
    print(f"\nGoals: within max_wait, which is {settings.ranking.max_wait:g} s, and under 1,500 MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=["cost", "freshness"], default=["cost", "freshness"])
    parser.add_argument("--model", default="pundit")
    parser.add_argument("--events", type=int, default=5_000_000, help="for the cost")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--items", type=int, default=1_000_000, help="for the freshness")
    parser.add_argument("--rates", nargs="+", type=int, default=[0, 100, 1000, 10_000])
    parser.add_argument("--seconds", type=float, default=10, help="at each rate")
    options = parser.parse_args()
    with rig() as servers:
        if "cost" in options.parts:
            measure_cost(servers, options.events, options.runs, options.model)
        if "freshness" in options.parts:
            measure_freshness(servers, options.items, options.rates, options.seconds, options.model)


if __name__ == "__main__":
    main()
