"""How good the first items of each ranking prove to be, on real ratings that the ranking has not seen.

    python -m benchmarks.shelf [DATA_FOLDER]

Each seed splits a file's ratings in two at random. One half ranks. The other judges: the figure is the mean, over the
first 10 or 50 items that have held-out ratings, of their mean held-out rating. It fails if the score misses its goal.
"""

import argparse
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.confidence import bayesian_average, mean
from benchmarks.parallel import on_all_cores
from benchmarks.timing import report
from stream_app.ranking.board import ItemBoard
from stream_app.settings import Ranking, Scale, Settings

LENGTHS = (10, 50)
SEEDS = range(1000, 2000)  # the score was chosen on seeds below 1000
LARGEST_SHORTFALL = 0.03  # of the score, from the best Bayesian average
AVERAGES = {f"Bayesian average, weight {weight}": weight for weight in (5, 10, 25)}
MODELS = {
    "`pundit`": Ranking(),
    "`pundit`, 41 ratings or more": Ranking(min_ratings=41),
    "`confidence`": Ranking(model="confidence"),
    "`score`": Ranking(model="score"),
}


class DataSet(NamedTuple):
    path: str
    scale: Scale
    columns: list[int]  # of the item and the rating
    separator: str = ","
    has_header: bool = True


DATA_SETS = {
    "MovieLens small": DataSet("ml-latest-small/ratings.csv", Scale(0.5, 5, 0.5), [1, 2]),
    # Its separator is "::", so every other column is empty.
    "MovieTweetings": DataSet("movietweetings-100k/ratings.dat", Scale(0, 10), [2, 4], ":", has_header=False),
    "InstEval": DataSet("insteval/InstEval.csv", Scale(1, 5), [2, 7]),
}


def read(data, folder):
    """The ids in order, and the histogram of each."""
    table = pl.read_csv(folder / data.path, separator=data.separator, has_header=data.has_header, infer_schema=False)
    items, ratings = table[:, data.columns]
    ids, rows = np.unique(items.to_list(), return_inverse=True)
    levels = np.searchsorted(data.scale.values, ratings.cast(float))
    counts = np.zeros((len(ids), data.scale.levels), int)
    np.add.at(counts, (rows, levels), 1)
    return ids, counts


def rankings(ids, counts, scale):
    """Each ranking's rows, best first. The models run as the service runs them, and ties go as they do on a board."""
    means = mean(counts)
    baselines = {"Plain mean": means} | {name: bayesian_average(counts, weight) for name, weight in AVERAGES.items()}
    orders = {name: np.lexsort((-counts.sum(axis=1), -means, -merit)) for name, merit in baselines.items()}
    for name, ranking in MODELS.items():
        board = ItemBoard("all", Settings(scale=scale, ranking=ranking))
        board.fill(ids.tolist(), counts)
        orders[name] = board.whole_ranking()
    return orders


def judge_half(ids, counts, scale, seed):
    """For each ranking, its figure at each length. NaN where it ranked too few items."""
    seen = np.random.default_rng(seed).binomial(counts, 0.5)
    is_seen = seen.any(axis=1)
    held_out = (counts - seen)[is_seen]
    figures = {}
    for name, order in rankings(ids[is_seen], seen[is_seen], scale).items():
        shelf = held_out[order][held_out[order].any(axis=1)]
        means = shelf @ scale.values / shelf.sum(axis=1)
        figures[name] = [means[:length].mean() if len(means) >= length else np.nan for length in LENGTHS]
    return figures


def judge(ids, counts, scale):
    """For each ranking, its figures, seed × length."""
    halves = on_all_cores(partial(judge_half, ids, counts, scale), SEEDS)
    return {name: np.array([figures[name] for figures in halves]) for name in halves[0]}


def shortfall(figures):
    """Seed × length: how far the score is behind the Bayesian average that is best over all seeds at that length."""
    averages = np.array([figures[name] for name in AVERAGES])
    return np.choose(averages.mean(axis=1).argmax(axis=0), averages) - figures["`score`"]


def cell(figures, places):
    return " / ".join("too few" if np.isnan(figure) else f"{figure:.{places}f}" for figure in figures)


def main(folder):
    results = [judge(*read(data, folder), data.scale) for data in DATA_SETS.values()]
    report(f"First {LENGTHS[0]} / first {LENGTHS[1]}, {len(SEEDS):,} halves", *DATA_SETS)
    print("|---" * (1 + len(DATA_SETS)) + "|")
    for name in results[0]:
        report(name, *(cell(figures[name].mean(axis=0), 2) for figures in results))
    shortfalls = np.array([shortfall(figures) for figures in results])
    behind = shortfalls.mean(axis=1)
    errors = shortfalls.std(axis=1, ddof=1) / np.sqrt(len(SEEDS))
    report("The best Bayesian average less `score`", *(cell(figures, 3) for figures in behind))
    report("The standard error of that", *(cell(figures, 3) for figures in errors))
    if not behind.max() <= LARGEST_SHORTFALL:
        sys.exit(f"The score is more than {LARGEST_SHORTFALL} behind the best Bayesian average.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("../shared/data"))
    folder = parser.parse_args().folder
    if missing := [data.path for data in DATA_SETS.values() if not (folder / data.path).is_file()]:
        parser.error(f"{folder} lacks {', '.join(missing)}. Give the folder that holds the data sets.")
    main(folder)
