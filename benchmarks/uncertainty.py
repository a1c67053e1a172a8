"""`evaluate` against the Monte Carlo of Jasberg and Sizov (2017), and the time of the four study commands."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from benchmarks.timing import duration, race, report
from core.uncertainty.fits import Floats, Gaussians
from stream_app.cli.file_options import FileOptions
from stream_app.cli.reading import read_predictions, read_trials
from stream_app.settings import Settings
from stream_app.studies.evaluate import Evaluation, evaluate
from stream_app.studies.pairs import Pairs
from stream_app.studies.predictions import lined_up

PAIRS, TRIALS, ROUNDS = 100_000, 3, 10_000
SYSTEMS = {"good": 0.30, "close": 0.302}  # each one's distance from the users' true means
LEVELS = [f"n{level}" for level in range(1, 6)]


def write_study(folder: Path, pairs: int) -> list[Path]:
    """A file of re-ratings, then one of predictions for each system."""
    rng, paths = np.random.default_rng(0), [folder / f"{name}.csv" for name in ("ratings", *SYSTEMS)]
    users, items = np.divmod(np.arange(pairs), 50)  # user 0 would mean no user
    ids, means = pl.DataFrame({"user": users + 1, "item": items}), rng.uniform(1.5, 4.5, pairs)
    rounds = np.clip(np.rint(rng.normal(means, rng.uniform(0.3, 1, pairs), (TRIALS, pairs))), 1, 5).astype(int)
    pl.concat(ids.with_columns(rating=ratings) for ratings in rounds).write_csv(paths[0])
    for path, distance in zip(paths[1:], SYSTEMS.values(), strict=True):
        ids.with_columns(prediction=rng.normal(means, distance).round(4)).write_csv(path)
    return paths


def write_histograms(folder: Path, items: int) -> Path:
    rng, path = np.random.default_rng(0), folder / "histograms.csv"
    counts = rng.multinomial(2000, rng.dirichlet([1, 2, 5, 9, 8], items))
    pl.DataFrame(counts, LEVELS).with_row_index("item").write_csv(path)
    return path


def monte_carlo(fits: Gaussians, predictions: dict[str, Floats]) -> dict[str, Floats]:
    """Each system's RMSE in each round. All are scored on one draw, in buffers that stay in the cache."""
    rng, biases = np.random.default_rng(0), [predicted - fits.mu for predicted in predictions.values()]
    noise, errors = np.empty((2, len(fits)))
    squares = np.empty((len(biases), ROUNDS))
    for round in range(ROUNDS):
        rng.standard_normal(out=noise)
        noise *= fits.sigma
        for system, bias in enumerate(biases):
            np.subtract(bias, noise, out=errors)
            squares[system, round] = np.einsum("i,i", errors, errors)
    return dict(zip(predictions, np.sqrt(squares / len(fits)), strict=True))


def check(closed: Evaluation, drawn: dict[str, Floats]) -> None:
    """To four of the simulation's standard errors."""
    for system in closed.systems:
        draws, allowed = drawn[system.name], 4 * system.rmse_sd / ROUNDS**0.5
        assert abs(system.rmse_mean - draws.mean()) < allowed
        assert abs(system.rmse_sd - draws.std()) < allowed / 2**0.5
    for order in closed.pairs:
        better, worse = drawn[order.better], drawn[order.worse]
        for error, rival in ((order.error_paired, worse), (order.error_independent, np.roll(worse, 1))):
            assert abs(error - np.mean(better > rival)) <= 4 * (error * (1 - error) / ROUNDS) ** 0.5


def pundit(*arguments: object) -> bytes:
    command = [sys.executable, "-m", "stream_app", *map(str, arguments), "--json"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def against_monte_carlo(folder: Path) -> None:
    paths, settings = write_study(folder, PAIRS), Settings()
    trials = read_trials(paths[0], settings, FileOptions())
    pairs = Pairs(trials, settings.scale.values)
    read = {path.stem: read_predictions(path, settings, FileOptions()) for path in paths[1:]}
    predictions = {name: lined_up(pairs, name, found)[0] for name, found in read.items()}
    fits, closed, printed, drawn = pairs.best_fits(None), [], [], []

    def fit_and_evaluate() -> None:
        fresh = Pairs(trials, settings.scale.values)
        closed.append(evaluate(fresh, np.ones(PAIRS, bool), predictions, sigma=None, seed=0)[0])

    in_memory, command = race(fit_and_evaluate, lambda: printed.append(pundit("evaluate", *paths)), runs=3)
    (sampled,) = race(lambda: drawn.append(monte_carlo(fits, predictions)), runs=1)  # long enough to be steady
    for result in (closed[0], msgspec.json.decode(printed[0], type=Evaluation)):
        check(result, drawn[0])
    report(f"`evaluate`, {PAIRS:,} pairs, {len(SYSTEMS)} systems", "Ours", f"{ROUNDS:,} rounds in NumPy", "Ratio")
    report("---", "---", "---", "---")
    for work, seconds in (("Fits and the whole report", in_memory), ("With start-up and reading the files", command)):
        report(work, duration(seconds), duration(sampled), f"{sampled / seconds:.0f}×")


def commands(folder: Path) -> None:
    report("Command", "Input", "Time")
    report("---", "---", "---")
    for size in (1_000, 100_000):
        histograms = [write_histograms(folder, size), "--counts", ",".join(LEVELS)]
        study = write_study(folder, size)
        inputs = {"compare": histograms, "calibrate": histograms, "noise": study[:1], "evaluate": study}
        times = race(*(partial(pundit, name, *arguments) for name, arguments in inputs.items()), runs=3)
        for name, seconds in zip(inputs, times, strict=True):
            unit = "items" if inputs[name] is histograms else f"pairs, {TRIALS} trials each"
            report(f"`pundit {name} --json`", f"{size:,} {unit}", duration(seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        against_monte_carlo(Path(scratch))
        print()
        commands(Path(scratch))
