"""How many alerts real ratings raise as they are, and how many planted bursts are caught.

    python -m benchmarks.alerts [DATA_FOLDER]

Each trial plants one burst among the ratings of one item, at a random time after its 20th rating. The burst is caught
if exactly one new alert, leaning the right way, overlaps it. It fails if MovieTweetings misses a goal.
"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
import polars as pl

from benchmarks.parallel import on_all_cores
from benchmarks.timing import report
from core.bursts import DAY, HOUR, Timeline, find_bursts
from core.unusual import sums_of

TRIALS = 1000
PAST = 20  # ratings before a planted burst
LEAST_RATINGS = 30  # of an item that is a target
MOST_ALERTS = 3
LEAST_CAUGHT = 0.95


class Ratings(NamedTuple):
    table: pl.DataFrame  # item, second, and value from 0 to 1
    step: float  # between two values


class Plant(NamedTuple):
    ratings: int
    high: bool
    hours: tuple[float, float] = (1, 6)
    past: int | None = None  # the item has only its first so many ratings, and the burst comes a day later


PLANTS = {"15 low on a top item": Plant(15, high=False), "25 high on a poor item": Plant(25, high=True)}
HARDER = {
    "10 low on a top item": Plant(10, high=False),
    "9 low on a top item": Plant(9, high=False),
    "25 high over two days": Plant(25, high=True, hours=(48, 48)),
    "25 high over a week": Plant(25, high=True, hours=(168, 168)),
    "25 high after 5 ratings": Plant(25, high=True, past=5),
    "25 high after 2 ratings": Plant(25, high=True, past=2),
}


def movietweetings(folder: Path) -> Ratings:
    path = folder / "movietweetings-100k/ratings.dat"
    table = pl.read_csv(path, separator=":", has_header=False)  # its separator is "::", so every other column is empty
    return Ratings(table.select(item=pl.nth(2), second=pl.nth(6), value=pl.nth(4) / 10), 0.1)


def movielens(folder: Path) -> Ratings:
    table = pl.read_csv(folder / "ml-latest-small/ratings.csv")
    return Ratings(table.select(item="movieId", second="timestamp", value=(pl.col("rating") - 0.5) / 4.5), 1 / 9)


def made_up_shop(folder: Path, seed: int) -> Ratings:
    """MovieTweetings' items and times, with five stars as shops get them: mostly fives, and more ones than twos."""
    table = movietweetings(folder).table
    rng = np.random.default_rng(seed)
    _, items = np.unique(table["item"], return_inverse=True)
    shares = rng.dirichlet(15 * np.array([0.10, 0.05, 0.08, 0.17, 0.60]), items.max() + 1)
    levels = (rng.random((len(items), 1)) > shares.cumsum(axis=1)[items, :-1]).sum(axis=1)
    return Ratings(table.with_columns(value=levels / 4), 0.25)


def bursts_in(table: pl.DataFrame):
    table = table.sort("item", "second")
    return find_bursts(Timeline(table["item"].to_numpy(), table["second"].to_numpy(), sums_of(table["value"])))


def targets(ratings: Ratings, high: bool, chosen: Callable[[int], bool]) -> list[pl.DataFrame]:
    """The ratings of each item in the poorest or the best fifth."""
    means = ratings.table.group_by("item").agg(pl.len(), pl.mean("value")).filter(pl.col("len") >= LEAST_RATINGS)
    fifth = means.sort("value", "item", descending=not high).head(means.height // 5)
    return [ratings.table.filter(item=item).sort("second") for item in fifth["item"] if chosen(item)]


def trial(honest: pl.DataFrame, plant: Plant, step: float, end: int, rng) -> tuple[bool, bool, int]:
    """Whether the burst is caught, whether the alert covers all of it, and how many honest ratings that takes in."""
    honest = honest.head(plant.past) if plant.past else honest
    times = honest["second"]
    start = times[plant.past - 1] + DAY if plant.past else rng.integers(times[PAST - 1], end) + 1
    seconds = start + rng.integers(rng.uniform(*plant.hours) * HOUR, size=plant.ratings)
    off_the_end = step * (rng.random(plant.ratings) < 0.3)  # fakes are not all alike
    fakes = pl.DataFrame({"item": honest["item"][0], "second": seconds, "value": abs(plant.high - off_the_end)})
    alerts = [
        burst
        for burst in set(bursts_in(pl.concat([honest, fakes], how="vertical_relaxed"))) - set(bursts_in(honest))
        if burst.start <= seconds.max() and seconds.min() < burst.end and (burst.mean > burst.usual_mean) == plant.high
    ]
    if len(alerts) != 1:
        return False, False, 0
    covered = (alerts[0].start <= seconds) & (seconds < alerts[0].end)
    return True, covered.all(), alerts[0].ratings - covered.sum()


def all_trials(ratings: Ratings, count: int, seed: int, tuning: bool, plant: Plant) -> tuple[int, ...]:
    """The number of target items, and then the sums of the trials' results."""
    rng = np.random.default_rng(seed)
    end = ratings.table["second"].max()
    items = targets(ratings, plant.high, lambda item: (crc32(b"%d" % item) % 2 == 0) == tuning)
    trials = [trial(items[number % len(items)], plant, ratings.step, end, rng) for number in range(count)]
    return len(items), *np.sum(trials, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tuning", action="store_true", help="use the items and the seed that are kept for tuning")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=TRIALS)
    options = parser.parse_args()
    seed = 0 if options.tuning else options.seed
    data_sets = {
        "MovieTweetings": movietweetings(options.folder),
        "MovieLens small": movielens(options.folder),
        "Made-up shop": made_up_shop(options.folder, seed),
    }
    missed = False
    for name, ratings in data_sets.items():
        alerts = len(bursts_in(ratings.table))
        days = ratings.table.group_by("item", pl.col("second") // DAY).len().filter(pl.col("len") >= 10).height
        print(f"\n{name} as it is: {alerts} alerts. It has {days:,} days on which an item got ten ratings or more.\n")
        report("Burst", "Items", "Caught", "Covered whole, of those", "Honest ratings taken in, mean")
        plants = PLANTS | HARDER
        totals = on_all_cores(partial(all_trials, ratings, options.trials, seed, options.tuning), [*plants.values()])
        for label, (items, caught, covered, honest) in zip(plants, totals, strict=True):
            rest = (f"{covered / caught:.1%}", f"{honest / caught:.1f}") if caught else ("", "")
            report(label, str(items), f"{caught / options.trials:.1%}", *rest)
            if name == "MovieTweetings" and label in PLANTS:
                missed |= alerts > MOST_ALERTS or caught < LEAST_CAUGHT * options.trials
    if missed:
        sys.exit(
            f"The goal on MovieTweetings is at most {MOST_ALERTS} alerts, and {LEAST_CAUGHT:.0%} of bursts caught."
        )


if __name__ == "__main__":
    main()
