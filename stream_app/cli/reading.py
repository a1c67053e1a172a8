"""Files as commands read them: under the options, with progress and notes on stderr."""

from collections.abc import Callable, Iterable
from pathlib import Path

import polars as pl

from stream_app.cli.file_options import FileOptions
from stream_app.errors import BadInput
from stream_app.inputs.files import predictions
from stream_app.inputs.files.doubts import lookalikes
from stream_app.inputs.files.events import Events
from stream_app.inputs.files.histograms import Histograms, chosen_board, histograms_by_board, histograms_of
from stream_app.inputs.files.scan import Scan, Scanner
from stream_app.inputs.files.sources import Origin
from stream_app.inputs.files.trials import Trials, trials_of
from stream_app.output import note, progress
from stream_app.settings import Settings


def read_histograms(files: Origin, settings: Settings, options: FileOptions, board: str | None = None) -> Histograms:
    board = chosen_board(settings, board)
    histograms = histograms_of(_scan(files, settings, options), settings, board)
    _note_doubts(histograms.doubts + lookalikes(pl.Series(histograms.items, dtype=pl.String), "item"))
    return histograms


def read_boards(
    files: Origin, settings: Settings, options: FileOptions, choose: Callable[[Iterable[str]], list[str]]
) -> list[Histograms]:
    boards = histograms_by_board(_scan(files, settings, options), settings, choose)
    items = pl.Series([item for board in boards for item in board.items], dtype=pl.String)
    _note_doubts(boards[0].doubts + lookalikes(items, "item"))
    return boards


def read_events(files: Origin, settings: Settings, options: FileOptions) -> Events:
    if options.counts:
        raise BadInput("--counts reads histograms, but a topic takes single ratings. Use pundit rank for this file.")
    return Events(_scan(files, settings, options, as_given=True).changes, settings)


def read_trials(files: Origin, settings: Settings, options: FileOptions) -> Trials:
    if options.counts:
        raise BadInput("Histograms do not say who rated what. Give a file of single ratings, without --counts.")
    return trials_of(_scan(files, settings, options, as_given=True), settings.scale.levels)


def read_predictions(path: Path, settings: Settings, options: FileOptions) -> predictions.Predictions:
    return predictions.read_predictions(path, options.applied_to(settings).input.fields, progress)


def _scan(files: Origin, settings: Settings, options: FileOptions, *, as_given: bool = False) -> Scan:
    found = Scanner(options.applied_to(settings), options.reading(), as_given=as_given).scan(files, progress)
    for layout in found.layouts:
        note(layout)
    for place, problem in found.bad_rows:
        note(f"Skipped {place}: {problem.message}")
    if total := found.tallies["rejected"]:
        note(f"Skipped {total:,} bad {'row' if total == 1 else 'rows'} of {found.name}.")
    _note_doubts(found.doubts + (lookalikes(found.changes["item"], "item") if as_given else []))
    return found


def _note_doubts(doubts: list[str]) -> None:
    for doubt in doubts:
        note(f"Note: {doubt}")
