"""Redis's work for exclusions and weights: what other ratings pay, and what it takes to exclude from a large item."""

import argparse
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from benchmarks.timing import report
from stream_app.embedded.redis_server import RedisServer
from tests.harness.store import Store

EPOCH = 1_700_000_000
BATCH = 100_000
VERIFIED = {"field": "verified", "values": {"true": 1, "false": 0.25}}


@dataclass
class Cost:
    seconds: float = 0
    redis_seconds: float = 0  # of CPU
    longest_call_ms: float = 0


@contextmanager
def measured(store: Store) -> Iterator[Cost]:
    cost = Cost()
    with store.redis() as client:
        client.config_set("slowlog-log-slower-than", 1000, "slowlog-max-len", 10**5)
        client.slowlog_reset()
        before = client.info("cpu")
        started = time.perf_counter()
        yield cost
        cost.seconds = time.perf_counter() - started
        after = client.info("cpu")
        cost.redis_seconds = sum(after[kind] - before[kind] for kind in ("used_cpu_user", "used_cpu_sys"))
        cost.longest_call_ms = max((call["duration"] for call in client.slowlog_get(10**5)), default=0) / 1000


def ratings(count: int, items: int) -> list[bytes]:
    chance = random.Random(1)
    events = (
        {
            "item": f"i{chance.randrange(items)}",
            "user": f"u{number}",
            "rating": chance.randint(1, 5),
            "ts": EPOCH + number,
            "verified": chance.random() < 0.5,
        }
        for number in range(count)
    )
    return list(map(msgspec.json.encode, events))


def fill(store: Store, events: list[bytes] | list[dict]) -> None:
    for start in range(0, len(events), BATCH):
        store.apply(*events[start : start + BATCH])


def empty(store: Store) -> None:
    with store.redis() as client:
        client.flushall()


def past_exclusions(count: int) -> list[dict]:
    """Of so many users and so many items, none of which covers a coming rating."""
    users = [{"action": "exclude", "user": f"bought{number}"} for number in range(count)]
    return users + [{"action": "exclude", "item": f"i{number}", "from": 0, "to": EPOCH} for number in range(count)]


def what_ratings_pay(url: str, count: int, runs: int) -> None:
    events = ratings(count, count // 50)
    cases = {
        "No exclusion": ({}, 0),
        "20 users and 20 items excluded": ({}, 20),
        "1,000 users and 1,000 items excluded": ({}, 1000),
        "Two weights, no exclusion": (VERIFIED, 0),
    }
    seconds: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(runs):  # in turns, so that a noisy minute falls on all
        for name, (weight, excluded) in cases.items():
            store = Store(url, input={"weight": weight})
            fill(store, past_exclusions(excluded))
            with measured(store) as cost:
                fill(store, events)
            seconds[name].append(cost.redis_seconds)
            empty(store)
    report(f"{count:,} new ratings", "Redis µs a rating, best run")
    for name, spent in seconds.items():
        report(name, f"{min(spent) / count * 1e6:.2f}")


def what_excluding_takes(url: str, count: int) -> None:
    store = Store(url)
    fill(store, ratings(count, items=1))
    targets = {
        "A user": {"user": "u7"},
        "Its newest 50": {"item": "i0", "from": EPOCH + count - 50, "to": EPOCH + count},
        "Its oldest 50": {"item": "i0", "from": EPOCH, "to": EPOCH + 50},
        "All of them": {"item": "i0", "from": EPOCH, "to": EPOCH + count},
    }
    report(f"From one item with {count:,} ratings", "Ratings left", "Seconds", "Redis CPU seconds", "Longest call, ms")
    for name, target in targets.items():
        with measured(store) as cost:
            store.apply({"action": "exclude"} | target)
        left = sum(store.counts().get("i0", ()))
        report(name, f"{left:,}", f"{cost.seconds:.2f}", f"{cost.redis_seconds:.2f}", f"{cost.longest_call_ms:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=300_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--large-item", type=int, default=1_000_000, help="its ratings")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, RedisServer(Path(folder), "--appendonly", "yes") as server:
        what_ratings_pay(server.url, options.ratings, options.runs)
        print()
        what_excluding_takes(server.url, options.large_item)


if __name__ == "__main__":
    main()
