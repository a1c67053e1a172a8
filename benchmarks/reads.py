"""Reads and searches for any item of a million-item board, and what keeping every rank costs ingest."""

import argparse
import json
import random
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, count
from typing import NamedTuple
from urllib.parse import quote

import msgspec
import polars as pl

from benchmarks.http import ITEMS, RATE, Client, beside, dashboard_alone, ingest, rating
from benchmarks.meters import Reading, Run
from benchmarks.ratings import made_up_ratings
from benchmarks.rig import PATIENCE_SECONDS, Rig, Topic, rig
from benchmarks.timing import duration, race, report
from stream_app.embedded.demo import Demo, running_demo
from stream_app.embedded.processes import Child
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings, environment_for
from stream_app.store.reader import Reader

BOARD_ITEMS = ITEMS["large"]
PARTS = ["reads", "lag", "search", "upkeep"]
LOOKED_UP = 200
TITLE_WORDS = ["Crème", "Kettle", "Größe", "Lamp", "Oak", "Steel", "Café", "Tent", "Wool", "Deluxe", "Travel", "Mini"]
SEARCHES = {"an exact id": "i77777", "a rare word": "model 4242", "two words": "creme oak", "every item": "e"}
RANKING = {"model": "score", "requests": False}  # every item is ranked, and nothing else takes the ranker's time

# The production worker, but its ranker starts without waiting for the backlog, so that it works while ingest runs flat
# out. `patch.object` fails if a name has changed.
WORKER = """
from unittest.mock import patch
from stream_app.cli.main import main
from stream_app.ranking.ranker import Ranker
from stream_app.ranking.whole import WholeRankings
patch.object(Ranker, "_catch_up", lambda *_: True).start()
if not {every_rank}:
    patch.object(WholeRankings, "note_refresh", lambda *_: None).start()
main()
"""


class Upkeep(NamedTuple):
    run: Run
    bytes_an_item: float  # the most that whole rankings took of Redis at one time
    rankings: int  # how many were published


def look_up(client: Client, items: list[str]) -> Callable[[], bytes]:
    return partial(client.request, "POST", "/api/boards/large/lookup", json.dumps({"items": items}))


def time_reads(server: str, client: Client, seconds: float) -> None:
    """Every lookup is of new ids, and the run spans a change of the whole ranking."""
    chance = random.Random(3)
    first_page = partial(client.get, "/api/boards/large")
    last_page = partial(client.get, f"/api/boards/large?offset={BOARD_ITEMS - 50}")
    times: list[list[float]] = [[], [], []]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        items = [f"i{item}" for item in chance.sample(range(BOARD_ITEMS), LOOKED_UP)]
        reads = list(zip(times, [first_page, look_up(client, items), last_page], strict=True))
        for taken, read in chance.sample(reads, len(reads)):
            taken += race(read, runs=1)
        time.sleep(0.01)
    assert [found["item"] for found in json.loads(look_up(client, items)())["items"]] == items
    assert json.loads(last_page())["top"][-1]["rank"] == BOARD_ITEMS

    for name, taken in zip(["first page", f"lookup of {LOOKED_UP} ids", "last page"], times, strict=True):
        cells = []
        for average in (statistics.median, statistics.mean):
            cells += duration(average(taken)), f"{average(taken) / average(times[0]):.2f}"
        report(f"{server}: {name}", *cells, duration(statistics.quantiles(taken, n=100)[-1]))


def longest_lag(demo: Demo, client: Client, seconds: float) -> float:
    """From sending a new item's first rating, a low one, until a lookup has the item."""
    sender = Sender(demo.settings.kafka)
    sent_at: dict[str, float] = {}
    lags = []
    end = time.monotonic() + seconds
    for number in count(BOARD_ITEMS):
        if time.monotonic() < end:
            sent_at[f"i{number}"] = time.monotonic()
            sender.send_all(demo.settings.kafka.ratings_topic, [rating("large", number, 1)])
            sender.flush()
        found = filter(None, json.loads(look_up(client, list(sent_at))())["items"])
        lags += [time.monotonic() - sent_at.pop(each["item"]) for each in found]
        if not sent_at:
            break
        time.sleep(0.1)
    return max(lags)


def measure_reads(demo: Demo, servers: dict[str, Client], rate: int, seconds: float) -> None:
    report(f"Under {rate:,} ratings/s", "Median", "To the first page", "Mean", "To it", "99th percentile")
    report(*["---"] * 6)
    records = demo.reader.status().records
    for server, client in servers.items():
        time_reads(server, client, seconds)
    stored = demo.reader.status().records - records
    assert stored > rate * seconds, "ingest ran at under half of its rate: try a lower --rate"
    print("\nGoal: at most 5 times the first page.\n")


def measure_lag(demo: Demo, seconds: float) -> None:
    lag = longest_lag(demo, Client(demo.settings.http.port), seconds)
    print(f"A new item was in lookups within {lag:.1f} s. Goal: {10 * demo.settings.ranking.max_wait:.0f} s.\n")


def search(client: Client, text: str, limit: int = 20) -> dict:
    return json.loads(client.get(f"/api/search?text={quote(text)}&limit={limit}"))


def time_searches(client: Client, seconds: float) -> list[str]:
    """The time until the index is there, the memory that it adds, and the median of each search."""
    search_began = time.monotonic()
    memory = client.metric("process_resident_memory_bytes")
    while (found := search(client, "model"))["index"] == "indexing":
        pass
    indexing = time.monotonic() - search_began
    assert found["total"] == BOARD_ITEMS, found
    times: dict[str, list[float]] = {text: [] for text in SEARCHES.values()}
    for limit in count(20):  # another each time, so that no answer comes from the cache
        for text, taken in times.items():
            taken += race(partial(search, client, text, limit), runs=1)
            time.sleep(0.15)  # as someone types
        if time.monotonic() > search_began + indexing + seconds:
            break
    added = client.metric("process_resident_memory_bytes") - memory
    return [
        duration(indexing),
        f"{added / 1e6:.0f} MB",
        *(duration(statistics.median(each)) for each in times.values()),
    ]


def longest_pause[T](reader: Reader, work: Callable[[], T]) -> tuple[float, T]:
    """The longest time for which ingest stored nothing during the work, and the work's result."""
    longest = 0.0
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        stored = None
        stored_at = time.monotonic()
        while not working.done():
            records = reader.tallies()["records"]
            longest = max(longest, time.monotonic() - stored_at)
            if records != stored:
                stored = records
                stored_at = time.monotonic()
            time.sleep(0.01)
    return longest, working.result()


def measure_search(demo: Demo, servers: dict[str, Client], rate: int, seconds: float) -> None:
    """The titles are written straight to their hash, as a catalogue's would be by the ranker."""
    chance = random.Random(1)
    with demo.reader.redis() as client:
        for items in batched(range(BOARD_ITEMS), 2000, strict=False):
            titles = {f"i{item}": f"{' '.join(chance.sample(TITLE_WORDS, 3))} Model {item}" for item in items}
            client.hset(demo.reader.keys.titles, mapping=titles)
    report(f"Under {rate:,} ratings/s", "Ingest's longest pause", "Index", "Memory", *SEARCHES)
    report(*["---"] * (4 + len(SEARCHES)))
    port = demo.settings.http.port
    memory = Client(port).metric("process_resident_memory_bytes")
    pause, _ = longest_pause(demo.reader, partial(time.sleep, seconds))
    drift = Client(port).metric("process_resident_memory_bytes") - memory
    report("A worker with no search", duration(pause), "", f"{drift / 1e6:.0f} MB")
    for server, client in servers.items():
        pause, cells = longest_pause(demo.reader, partial(time_searches, client, seconds))
        report(server, duration(pause), *cells)
    print()


def measure_busy_board(parts: list[str], rate: int, seconds: float) -> None:
    """The parts that share a million-item board under steady traffic."""
    chance = random.Random(1)
    settings = msgspec.convert({"input": {"boards": ["{shelf}"]}, "ranking": RANKING}, Settings)
    with running_demo(settings) as demo:
        demo.send(rating("large", item, chance.randint(1, 5)) for item in range(BOARD_ITEMS))
        demo.settle()
        with beside(ingest, demo.settings, ["large"], rate), dashboard_alone(demo.settings) as alone:
            time.sleep(3)
            servers = {"A worker": Client(demo.settings.http.port), "`pundit dashboard`": alone}
            if "reads" in parts:
                measure_reads(demo, servers, rate, seconds)
            if "lag" in parts:
                measure_lag(demo, 2 * seconds)
            if "search" in parts:
                measure_search(demo, servers, rate, seconds)


def time_ingest(servers: Rig, topic: Topic, every_rank: bool) -> Upkeep:
    """From when the board has all of its items until Redis has the last rating."""
    settings = servers.new_run(topic, ranking=RANKING)
    reader = Reader(settings)
    keys = {reader.keys.staging}
    sizes = [0]

    def stored() -> int:
        return sum(reader.offsets().values())

    def has_every_item() -> bool:
        snapshot = reader.snapshot("all")
        return bool(snapshot) and snapshot.items == BOARD_ITEMS

    command = [sys.executable, "-c", WORKER.format(every_rank=every_rank), "worker"]
    worker = Child(command, servers.folder / "worker.log", cwd=servers.folder, env=environment_for(settings))
    try:
        worker.wait_until(has_every_item, PATIENCE_SECONDS)
        start = Reading.take(worker, servers.kafka.child, servers.redis.child)
        first = stored()
        while stored() < topic.events:
            worker.require_alive()
            if header := reader.whole_header("all"):
                keys.add(header.key)
            sizes.append(sum(servers.client.memory_usage(key, samples=200) or 0 for key in keys))
            time.sleep(0.2)
        end = Reading.take(worker, servers.kafka.child, servers.redis.child)
    finally:
        worker.kill()
    rankings = len(keys - {reader.keys.staging})
    assert bool(rankings) == every_rank, "the run was too short, or a patch had no effect"
    return Upkeep(Run.between(start, end, topic.events - first), max(sizes) / BOARD_ITEMS, rankings)


def measure_upkeep(events: int, runs: int) -> None:
    ratings = made_up_ratings(events, BOARD_ITEMS)
    is_first = pl.col("item").is_first_distinct()
    results: dict[bool, list[Upkeep]] = {False: [], True: []}
    with rig() as servers:
        topic = servers.fill("ratings", pl.concat([ratings.filter(is_first), ratings.filter(~is_first)]))
        for _ in range(runs):  # in turns, so that a noisy minute falls on both
            for every_rank, done in results.items():
                done.append(time_ingest(servers, topic, every_rank))

    report("The ranker keeps", "Events/s", "Range", "Worker µs an event", "Redis µs")
    report(*["---"] * 5)
    medians = []
    for name, done in zip(["The first rows only", "Every rank"], results.values(), strict=True):
        run = Run.median([each.run for each in done])
        rates = [each.run.rate for each in done]
        costs = f"{run.engine_cpu:.2f}", f"{run.redis_cpu:.2f}"
        report(name, f"{run.rate:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}", *costs)
        medians.append(run)
    without, kept = medians
    print(f"\nEvery rank costs {1 - kept.rate / without.rate:.1%} of the rate. Goal: under 10%.")
    print(f"It adds {kept.cpu / without.cpu - 1:.1%} to the CPU of the worker and Redis.")
    size = max(each.bytes_an_item for each in results[True])
    rankings = min(each.rankings for each in results[True])
    print(f"Whole rankings, at least {rankings} a run, took at most {size:.0f} bytes an item of Redis.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rate", type=int, default=RATE, help="ratings a second, beside the reads")
    parser.add_argument("--seconds", type=float, default=10, help="of reads from each server")
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--runs", type=int, default=2, help="of ingest, with and without every rank")
    options = parser.parse_args()
    if set(options.parts) - {"upkeep"}:
        measure_busy_board(options.parts, options.rate, options.seconds)
    if "upkeep" in options.parts:
        measure_upkeep(options.events, options.runs)


if __name__ == "__main__":
    main()
