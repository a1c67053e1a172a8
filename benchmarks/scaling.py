"""Time and memory of one worker as events, items and boards grow tenfold, and commands on the largest board."""

import argparse
import subprocess
import sys
from functools import partial
from pathlib import Path

from msgspec import structs

from benchmarks.ratings import OWN_JSON, PAST_YEARS, made_up_ratings
from benchmarks.rig import Rig, Topic, WorkerRun, rig
from benchmarks.timing import duration, race, report
from stream_app.settings import Settings, environment_for

CASES = ["events", "boards", "memory", "commands"]
WITH_BOARDS = OWN_JSON[:-1] + ',"c":<category>,"d":<department>}'
TEMPLATES = {100: "d:{d}", 1000: "c:{c}"}  # by the number of boards that each gives
BYTES_GOALS = {100: 56, 10: 80}  # by the events an item


def bytes_a_rating(topic: Topic, run: WorkerRun) -> float:
    return run.stored_bytes / sum(map(sum, topic.truth.values()))


def report_size(topic: Topic, period: str, boards: int, run: WorkerRun, goal: str = "") -> None:
    sizes = f"{topic.events:,}", f"{len(topic.truth):,}", f"{boards:,}", period, duration(topic.events / run.rate)
    memory = f"{run.peak_bytes / 1e6:,.0f} MB", f"{run.stored_bytes / 1e6:,.0f} MB", f"{bytes_a_rating(topic, run):.1f}"
    report(*sizes, *memory, f"{run.longest_call_ms:.0f} ms", goal)


def grow_events(servers: Rig, events: int, turns: int) -> None:
    small, large = (servers.fill(f"recent-{n}", made_up_ratings(n, events // 100)) for n in (events // 10, events))
    runs = [[servers.ingest(servers.new_run(topic), topic) for topic in (small, large)] for _ in range(turns)]
    small_run, large_run = map(WorkerRun.median, zip(*runs, strict=True))
    growth = 10 * small_run.rate / large_run.rate
    report_size(small, "last days", 1, small_run)
    report_size(large, "last days", 1, large_run, f"{growth:.1f}x the time, of at most 11x")


def grow_boards(servers: Rig, events: int) -> None:
    topic = servers.fill("boards", made_up_ratings(events // 10, events // 100), WITH_BOARDS)
    for boards, template in TEMPLATES.items():
        settings = servers.new_run(topic, input={"boards": ["all", template]})
        report_size(topic, "last days", boards + 1, servers.ingest(settings, topic))


def weigh(servers: Rig, events: int, events_an_item: int) -> Settings:
    """Returns the settings of the run, whose Redis stays up until the next one."""
    topic = servers.fill(f"past-{events_an_item}", made_up_ratings(events, events // events_an_item, PAST_YEARS))
    settings = servers.new_run(topic)
    goal = f"at most {BYTES_GOALS[events_an_item]} bytes a rating"
    report_size(topic, "past years", 1, servers.ingest(settings, topic), goal)
    return settings


def time_commands(settings: Settings, folder: Path) -> None:
    def run(*command: str, settings: Settings = settings) -> None:
        subprocess.run(command, env=environment_for(settings), cwd=folder, stdout=subprocess.DEVNULL, check=True)

    pundit = str(Path(sys.executable).with_name("pundit"))
    quick = ["--help", "top", "top --json", "item i0000007", "needs", "status"]
    commands = [partial(run, pundit, *words.split()) for words in quick]
    baseline, *seconds = race(partial(run, sys.executable, "-c", "import redis"), *commands, runs=7)
    report("Command", "Time", "Against import redis")
    for words, taken in zip(quick, seconds, strict=True):
        report(f"pundit {words}", duration(taken), f"{taken / baseline:.2f}x")
    restored = structs.replace(settings, namespace="restored")
    for words, where in ("audit", settings), ("export backup", settings), ("import backup", restored):
        report(f"pundit {words}", duration(*race(partial(run, pundit, *words.split(), settings=where), runs=1)), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000, help="of the largest topics")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--runs", type=int, default=1, help="of the case `events`; the others run once")
    options = parser.parse_args()
    print("Redis's size leaves out the append-only file's buffer and Lua's garbage, which pass.")
    print("The goal for the longest Lua call is 25 ms.\n")
    sizes = "Events", "Items", "Boards", "Rated in"
    report(*sizes, "Time", "Worker peak", "Redis", "Bytes a rating", "Longest Lua call", "Goal")
    with rig() as servers:
        if "events" in options.cases:
            grow_events(servers, options.events, options.runs)
        if "boards" in options.cases:
            grow_boards(servers, options.events)
        if "memory" in options.cases:
            weigh(servers, options.events, events_an_item=100)
        if {"memory", "commands"} & set(options.cases):
            largest = weigh(servers, options.events, events_an_item=10)
        if "commands" in options.cases:
            print()
            time_commands(largest, servers.folder)


if __name__ == "__main__":
    main()
