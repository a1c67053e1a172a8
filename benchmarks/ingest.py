"""One worker, with its ranker and Redis's append-only file on, against Kafka Streams on the same events."""

import argparse
from itertools import product
from typing import NamedTuple

from benchmarks.meters import Run
from benchmarks.peers.kafka_streams import STORES, Tuning, time_streams
from benchmarks.ratings import made_up_ratings
from benchmarks.rig import Rig, WorkerRun, rig
from benchmarks.timing import report


class Case(NamedTuple):
    events_an_item: int = 50
    keyed: bool = True
    share_of_first_item: float = 0
    goal: str = "2x"
    stores: tuple[str, ...] = ("memory",)  # the faster one, which saves minutes


CASES = {
    "usual": Case(goal="3x, with 0.33 of the CPU", stores=STORES),
    "unkeyed": Case(keyed=False),
    "many-items": Case(events_an_item=5),
    "hot-item": Case(share_of_first_item=0.2),
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--runs", type=int, default=3, help="of the worker")
    streams = parser.add_argument_group("Kafka Streams", "Every combination runs, and the fastest is the yardstick.")
    streams.add_argument("--streams-runs", type=int, default=1, help="0 leaves it out")
    streams.add_argument("--stores", nargs="+", choices=STORES, help="default: both for `usual`, else memory")
    streams.add_argument("--threads", nargs="+", type=int, default=[Tuning.threads])
    streams.add_argument("--commit-ms", nargs="+", type=int, default=[Tuning.commit_ms])
    streams.add_argument("--cache-votes", nargs="+", type=int, choices=[0, 1], default=[Tuning.cache_votes])
    return parser.parse_args()


def measure(servers: Rig, name: str, options: argparse.Namespace) -> None:
    case = CASES[name]
    items = options.events // case.events_an_item
    on_first_item = round(options.events * case.share_of_first_item)
    ratings = made_up_ratings(options.events, items, on_first_item=on_first_item)
    topic = servers.fill(name, ratings, key="<item>" if case.keyed else None)
    choices = product(options.stores or case.stores, options.threads, options.commit_ms, options.cache_votes)
    tunings = [Tuning(*choice) for choice in choices]

    ours: list[WorkerRun] = []
    theirs: dict[Tuning, list[Run]] = {}
    for turn in range(max(options.runs, options.streams_runs)):  # in turns, so that a noisy minute falls on both
        if turn < options.runs:
            ours.append(servers.ingest(servers.new_run(topic), topic))
        if turn < options.streams_runs:
            for tuning in tunings:
                theirs.setdefault(tuning, []).append(time_streams(servers, topic, tuning, case.keyed))

    busiest = max(map(sum, topic.truth.values()))
    print(f"\n{name}: {topic.events:,} events on {len(topic.truth):,} items, the busiest with {busiest:,} ratings\n")
    report("Engine", "Events/s", "Range", "Engine µs an event", "Redis µs", "Broker µs")
    for engine, runs in ({"Pundit Stream": ours} | theirs).items():
        if runs:
            report_engine(str(engine), runs)
    if ours:
        report_goals(WorkerRun.median(ours), [Run.median(runs) for runs in theirs.values()], case.goal)


def report_engine(engine: str, runs: list[Run]) -> None:
    run = Run.median(runs)
    rates = [each.rate for each in runs]
    costs = (f"{cost:.2f}" for cost in (run.engine_cpu, run.redis_cpu, run.broker_cpu))
    report(engine, f"{run.rate:,.0f}", f"{min(rates):,.0f} to {max(rates):,.0f}", *costs)


def report_goals(ours: WorkerRun, theirs: list[Run], goal: str) -> None:
    print()
    if theirs:
        fastest = max(theirs, key=lambda run: run.rate)
        speed = ours.rate / fastest.rate
        print(f"Ours is {speed:.2f}x the fastest, with {ours.cpu / fastest.cpu:.2f} of its CPU. Goal: {goal}.")
    print(f"Longest Lua call: {ours.longest_call_ms:.0f} ms. Goal: 25 ms.")
    print(f"The outbox was empty {ours.drain_seconds:.1f} s after the board.", flush=True)


def main() -> None:
    options = parse_options()
    print("Our CPU counts Redis and its forks. The broker's is shown, and counted for neither engine.")
    with rig() as servers:
        for name in options.cases:
            measure(servers, name, options)


if __name__ == "__main__":
    main()
