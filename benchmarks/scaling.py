"""Time and memory of one worker as events, items and boards grow tenfold, and commands on the largest board."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from msgspec import structs

from benchmarks.rig import OWN_JSON, histograms_of, made_up_ratings, rig
from benchmarks.timing import duration, race, report
from stream_app.settings import Settings, environment_for

WITH_BOARD = OWN_JSON[:-1] + ',"c":<category>}'
SIZES = [  # events, items, templated boards
    (1_000_000, 100_000, 100),
    (1_000_000, 100_000, 1000),
    (1_000_000, 100_000, 0),
    (10_000_000, 100_000, 0),
    (10_000_000, 1_000_000, 0),
]


def time_commands(settings: Settings, folder: Path) -> None:
    def run(*command: str, settings: Settings = settings) -> None:
        subprocess.run(command, env=environment_for(settings), cwd=folder, stdout=subprocess.DEVNULL, check=True)

    pundit = str(Path(sys.executable).with_name("pundit"))
    quick = ["--help", "top", "top --json", "item i0000007", "needs", "status"]
    commands = [partial(run, pundit, *words.split()) for words in quick]
    baseline, *seconds = race(partial(run, sys.executable, "-c", "import redis"), *commands, runs=15)
    report("Command", "Time", "Against import redis")
    for words, taken in zip(quick, seconds, strict=True):
        report(f"pundit {words}", duration(taken), f"{taken / baseline:.2f}x")
    restored = structs.replace(settings, namespace="restored")
    for words, where in ("audit", settings), ("export backup", settings), ("import backup", restored):
        report(f"pundit {words}", duration(*race(partial(run, pundit, *words.split(), settings=where), runs=1)), "")


def main() -> None:
    report("Events", "Items", "Boards", "Time", "Worker peak", "Redis", "Bytes a rating", "Longest Lua call")
    with rig() as servers:
        for number, (events, items, boards) in enumerate(SIZES):
            ratings = made_up_ratings(events, items, boards or 1, seed=7)
            truth = histograms_of(ratings)
            servers.fill(f"size-{number}", ratings, WITH_BOARD if boards else OWN_JSON)
            settings = servers.settings(f"size-{number}", input={"boards": ["all", "c:{c}"] if boards else ["all"]})
            run = servers.ingest(settings, events, truth)
            sizes = f"{events:,}", f"{items:,}", f"{boards + 1:,}", duration(events / run.rate)
            memory = f"{run.peak_bytes / 1e6:,.0f} MB", f"{run.redis_bytes / 1e6:,.0f} MB"
            each = run.redis_bytes / sum(map(sum, truth.values()))
            report(*sizes, *memory, f"{each:.0f}", f"{run.longest_call_ms:.0f} ms")
        print()
        time_commands(settings, servers.folder)


if __name__ == "__main__":
    main()
