"""The experiments of Liu et al. (2017), on a user's own ratings."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from stream_app.cli.file_options import FORMS, FileOptions, Files
from stream_app.cli.options import Board, Json, RankingOptions, grouped
from stream_app.cli.parameters import Argument, Option
from stream_app.cli.view_options import ViewOptions, refuse_without_file
from stream_app.errors import BadInput
from stream_app.output import note, print_json, print_table, progress, say
from stream_app.settings import Settings
from stream_app.studies.plots import check_plot

if TYPE_CHECKING:
    from collections.abc import Sequence

    from core.arrays import Floats
    from stream_app.studies.calibrate import Calibration
    from stream_app.studies.compare import Comparison

Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the figures into a .png, .svg or .pdf file.")]
Seed = Annotated[int, Option(min=0, help="Of the random draws.")]


@grouped
def compare(
    files: Files,
    reading: FileOptions,
    view: ViewOptions,
    ranking: RankingOptions,
    board: Board = None,
    samples: Annotated[int | None, Option(min=1, max=10**7, help="The most Monte Carlo samples to try.")] = None,
    runs: Annotated[int, Option(min=1, max=1000, help="Monte Carlo runs to average.")] = 5,
    seed: Seed = 0,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Compare Pundit with ranking by mean, and with Monte Carlo."""
    from stream_app.cli.reading import read_histograms
    from stream_app.studies.compare import compare

    check_plot(plot)
    settings = ranking.settings()
    found = read_histograms(files, settings, reading, board, view)
    rules = settings.ranking_of(found.board)
    with progress("Comparing"):
        report = compare(found.items, found.counts, settings.scale.values, rules, samples=samples, runs=runs, seed=seed)
    if plot:
        from stream_app.studies.plots.paper import plot_comparison

        plot_comparison(report, plot)
    (print_json if json else _print_comparison)(report)


@grouped
def calibrate(
    reading: FileOptions,
    view: ViewOptions,
    ranking: RankingOptions,
    files: Annotated[list[Path] | None, Argument(metavar="FILE", help=f"{FORMS} Default: the live board.")] = None,
    board: Board = None,
    m_min: Annotated[int, Option(min=1, max=10**6, help="The smallest number of ratings to fit over.")] = 50,
    m_max: Annotated[int, Option(min=1, max=10**6, help="The largest.")] = 500,
    seed: Seed = 0,
    plot: Plot = None,
    json: Json = False,
) -> None:
    """Fit c to your ratings, and show how many ratings each epsilon requires.

    Items with more than 500 ratings stand for the truth; --min-ratings moves that bar.
    """
    from stream_app.studies.calibrate import PAPER_MIN_RATINGS, calibrate

    check_plot(plot)
    if m_min > m_max:
        raise BadInput(f"--m-min {m_min} is above --m-max {m_max}.")
    settings = ranking.settings()
    if not files:
        refuse_without_file(reading, view, ranking)
    name, counts, values = _from_file(files, settings, reading, board, view) if files else _from_redis(settings, board)
    with progress("Calibrating"):
        report = calibrate(
            counts, values, settings.ranking_of(name), min_ratings=ranking.min_ratings, span=(m_min, m_max), seed=seed
        )
    if report.min_ratings < PAPER_MIN_RATINGS:
        note(f"Items with as few as {report.min_ratings:,} ratings were used. They miss rare levels, so c may run low.")
    if plot:
        from stream_app.studies.plots.paper import plot_calibration

        plot_calibration(report, plot)
    (print_json if json else _print_calibration)(report)


def _from_file(
    files: list[Path], settings: Settings, reading: FileOptions, board: str | None, view: ViewOptions
) -> tuple[str, Floats, Sequence[float]]:
    from stream_app.cli.reading import read_histograms

    found = read_histograms(files, settings, reading, board, view)
    return found.board, found.counts, settings.scale.values


def _from_redis(settings: Settings, board: str | None) -> tuple[str, Floats, Sequence[float]]:
    import numpy as np

    from stream_app.cli.boards import published
    from stream_app.store.reader import Reader

    reader = Reader(settings)
    snapshot = published(reader, board)
    counts = [histogram for _, histogram in sorted(reader.histograms(snapshot.board).items())]
    return snapshot.board, np.array(counts, float).reshape(-1, len(snapshot.scale)), snapshot.scale


def _print_comparison(report: Comparison) -> None:
    say(f"{report.items:,} items with at least {report.min_ratings:,} ratings, k = {report.k}.")
    say("F* is the distance from Pundit's first n: 0 is the same list, 1 has no item in common.")
    say()
    lengths = [f"F* n={n}" for n in report.methods[0].footrule]
    rows = [
        (
            method.name,
            f"{method.seconds * 1000:,.1f}",
            *(f"{distance:.3f}" for distance in method.footrule.values()),
            ("" if method.largest_error is None else f"{method.largest_error:.2g}")
            + (f" ({method.undefined:,} NaN)" if method.undefined else ""),
        )
        for method in report.methods
    ]
    print_table(["Method", "ms", *lengths, "Largest error"], rows, left=["Method"])
    say()
    rows = [
        (f"{run.samples:,}", f"{run.seconds * 1000:,.1f}", f"{run.footrule:.3f}", f"{run.largest_error:.3f}")
        for run in report.monte_carlo
    ]
    print_table(["Monte Carlo samples", "ms", f"F* n={report.n}", "Largest error"], rows)


def _print_calibration(report: Calibration) -> None:
    span = f"m = {report.curve[0].ratings:,} to {report.curve[-1].ratings:,}"
    say(f"c = {report.c:g}, fitted over {span} on {report.items:,} items with at least {report.min_ratings:,} ratings.")
    say("F* is how far their list lies from the true one at the required count: 0 is the same, 1 shares no item.")
    say()
    rows = [
        (
            f"{target.epsilon:g}",
            f"{target.required:,}",
            f"{target.exact:,}",
            f"{target.predicted_error:.3g}",
            "none to check" if target.subsampled_error is None else f"{target.subsampled_error:.3g}",
            f"{target.list_error:.2f} ± {target.list_error_se:.2f}",
        )
        for target in report.targets
    ]
    print_table(["Epsilon", "Required", "Exactly", "Predicted KL", "Subsampled KL", f"F* of first {report.n}"], rows)
    say()
    say(f"Put this in pundit.toml to ask for {report.required:,} ratings an item:")
    for line in ("", "[ranking]", f"c = {report.c}", f"epsilon = {report.epsilon}"):
        say(line)
