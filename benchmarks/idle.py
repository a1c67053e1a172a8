"""A worker with nothing to do: the Redis commands that it runs, and the time from one rating to the board."""

import argparse
import random
import statistics
import time

import msgspec

from benchmarks.ratings import made_up_ratings
from benchmarks.rig import Rig, rig
from benchmarks.timing import duration, report
from stream_app.embedded.worker import published_by_now
from stream_app.kafka.sending import Sender
from stream_app.settings import Settings
from stream_app.store.reader import Reader

EVENTS, ITEMS = 100_000, 2000
GOALS = {1: "0.15 s to the board", 64: "under 1,000 commands/s"}  # by shards
SETTLE_SECONDS = 20  # so that the work that follows loading is not counted
POLL_SECONDS = 0.002
PATIENCE_SECONDS = 30


def commands_a_second(servers: Rig, seconds: float) -> float:
    """As Redis counts them, which includes those that scripts run."""
    before = servers.client.info("stats")["total_commands_processed"]
    started = time.perf_counter()
    time.sleep(seconds)
    after = servers.client.info("stats")["total_commands_processed"]
    return (after - before) / (time.perf_counter() - started)


def seconds_to_board(settings: Settings, sender: Sender, reader: Reader, user: str) -> float:
    """From sending a new user's rating of the leading item until the published board counts it."""
    before = reader.snapshot("all")
    leader = before.top[0].item
    event = msgspec.json.encode({"item": leader, "rating": 5, "user": user})
    started = time.perf_counter()
    sender.send(settings.kafka.ratings_topic, leader, event)
    sender.flush()
    while reader.versions()["all"] == before.version:
        assert time.perf_counter() < started + PATIENCE_SECONDS, "the rating did not reach the board"
        time.sleep(POLL_SECONDS)
    seconds = time.perf_counter() - started
    assert reader.snapshot("all").ratings == before.ratings + 1
    return seconds


def measure(servers: Rig, shards: int, probes: int, seconds: float) -> None:
    topic = servers.fill(f"idle-{shards}", made_up_ratings(EVENTS, ITEMS))  # its own, as the probes add to it
    settings = servers.new_run(topic, shards)
    reader = Reader(settings)
    sender = Sender(settings.kafka)
    sender.reach()
    chance = random.Random(0)
    waits = []
    with servers.running(settings) as worker:
        worker.wait_until(published_by_now(reader), 120)
        assert reader.histograms("all") == topic.truth, "wrong histograms"
        time.sleep(SETTLE_SECONDS)
        commands = commands_a_second(servers, seconds)
        for probe in range(probes):
            time.sleep(chance.uniform(1, 2))  # so that a rating meets the worker's timers at any phase
            waits.append(seconds_to_board(settings, sender, reader, f"probe-{probe}"))
    report(str(shards), f"{commands:,.0f}", duration(statistics.median(waits)), duration(max(waits)), GOALS[shards])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shards", nargs="+", type=int, choices=GOALS, default=list(GOALS))
    parser.add_argument("--runs", type=int, default=9, help="single ratings to time")
    parser.add_argument("--seconds", type=float, default=10, help="for which commands are counted")
    options = parser.parse_args()
    report("Shards", "Redis commands/s", "One rating to the board, median", "Longest", "Goal")
    with rig() as servers:
        for shards in options.shards:
            measure(servers, shards, options.runs, options.seconds)


if __name__ == "__main__":
    main()
