"""Files as commands read them: under the options, with progress and notes on stderr."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from stream_app.cli.file_options import FileOptions, split
from stream_app.cli.view_options import CatalogOptions, ViewOptions
from stream_app.errors import BadInput
from stream_app.inputs.files import predictions
from stream_app.inputs.files.catalog import CatalogFile, CatalogReading, read_catalog
from stream_app.inputs.files.catalog_doubts import compare_items, rated_items
from stream_app.inputs.files.doubts import lookalikes
from stream_app.inputs.files.events import Events
from stream_app.inputs.files.histograms import FileBoards, Histograms, chosen_board
from stream_app.inputs.files.instant import instant_of
from stream_app.inputs.files.scan import Scan, Scanner
from stream_app.inputs.files.sources import Origin, Progress
from stream_app.inputs.files.trials import Trials, trials_of
from stream_app.inputs.problems import Problem
from stream_app.output import note, progress
from stream_app.ranking.patterns import matching_boards
from stream_app.settings import Settings


class Reporter:
    """Tells what reading has found: on stderr, unless a subclass says otherwise."""

    progress: Progress = staticmethod(progress)

    def used(self, layouts: Sequence[str], columns: dict[str, str]) -> None:
        """Where each field was found: in words, and by field."""
        for layout in layouts:
            note(layout)

    def skipped(self, lines: Sequence[str]) -> None:
        for line in lines:
            note(line)

    def doubt(self, text: str) -> None:
        note(f"Note: {text}")


STDERR = Reporter()


def read_histograms(
    files: Origin,
    settings: Settings,
    options: FileOptions,
    board: str | None = None,
    view: ViewOptions | None = None,
    reporter: Reporter = STDERR,
) -> Histograms:
    board = chosen_board(settings, board)
    boards = _boards_in(files, settings, options, board, view or ViewOptions(), reporter)
    return _with_notes(boards, [board], reporter)[0]


def read_boards(
    files: Origin, settings: Settings, options: FileOptions, pattern: str | None, view: ViewOptions
) -> list[Histograms]:
    pattern = chosen_board(settings, pattern)
    boards = _boards_in(files, settings, options, pattern, view, STDERR)
    if not (names := matching_boards(pattern, boards.names())):
        raise boards.nothing_on("such a board")
    return _with_notes(boards, names, STDERR)


def read_products(
    settings: Settings,
    options: FileOptions,
    view: CatalogOptions,
    board: str | None,
    reporter: Reporter = STDERR,
    *,
    with_records: bool = False,
) -> CatalogFile | None:
    """`settings` are those that `view` has been applied to."""
    if view.catalog is None:
        return None
    reading = CatalogReading(split(view.catalog_columns), board, options.skip_bad, with_records)
    found = read_catalog(view.catalog, options.applied_to(settings), reading, reporter.progress)
    reporter.used([found.layout], found.columns)
    _note_skipped(reporter, found.name, found.bad_rows, len(found.rejected))
    _note_doubts(reporter, found.doubts)
    return found


def read_events(files: Origin, settings: Settings, options: FileOptions, catalog: CatalogFile | None = None) -> Events:
    if options.counts:
        raise BadInput("--counts reads histograms, but a topic takes single ratings. Use pundit rank for this file.")
    changes = _scan(files, settings, options, as_given=True).changes
    if catalog:
        _note_doubts(STDERR, compare_items(rated_items(changes), catalog.products["item"], catalog.name))
    return Events(changes, settings)


def read_trials(files: Origin, settings: Settings, options: FileOptions) -> Trials:
    if options.counts:
        raise BadInput("Histograms do not say who rated what. Give a file of single ratings, without --counts.")
    return trials_of(_scan(files, settings, options, as_given=True, as_trials=True), settings.scale.levels)


def read_predictions(path: Path, settings: Settings, options: FileOptions) -> predictions.Predictions:
    return predictions.read_predictions(path, options.applied_to(settings).input.fields, progress)


def _boards_in(
    files: Origin, settings: Settings, options: FileOptions, board: str, view: ViewOptions, reporter: Reporter
) -> FileBoards:
    settings = view.applied_to(settings)
    at = None if view.at is None else instant_of(view.at, options.date_order or settings.input.date_order)
    catalog = read_products(settings, options, view, board, reporter)
    return FileBoards(
        _scan(files, settings, options, reporter), catalog.suggested(settings) if catalog else settings, catalog, at
    )


def _with_notes(boards: FileBoards, names: list[str], reporter: Reporter) -> list[Histograms]:
    chosen = list(map(boards.board, names))
    items = pl.Series([item for board in chosen for item in board.items], dtype=pl.String)
    _note_doubts(reporter, boards.doubts + lookalikes(items, "item"))
    return chosen


def _scan(
    files: Origin,
    settings: Settings,
    options: FileOptions,
    reporter: Reporter = STDERR,
    *,
    as_given: bool = False,
    as_trials: bool = False,
) -> Scan:
    reading = replace(options.reading(), as_trials=as_trials)
    found = Scanner(options.applied_to(settings), reading, as_given=as_given).scan(files, reporter.progress)
    reporter.used(found.layouts, found.columns)
    _note_skipped(reporter, found.name, found.bad_rows, found.tallies["rejected"])
    _note_doubts(reporter, found.doubts + (lookalikes(found.changes["item"], "item") if as_given else []))
    return found


def _note_skipped(reporter: Reporter, file: str, first: Iterable[tuple[str, Problem]], total: int) -> None:
    if total:
        lines = [f"Skipped {place}: {problem.message}" for place, problem in first]
        reporter.skipped([*lines, f"Skipped {total:,} bad {'row' if total == 1 else 'rows'} of {file}."])


def _note_doubts(reporter: Reporter, doubts: list[str]) -> None:
    for doubt in doubts:
        reporter.doubt(doubt)
