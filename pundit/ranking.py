"""`pundit rank` as a function: from a frame or files to a frame."""

import logging
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pundit.config import Config, tables_of
from pundit.errors import DataWarning, as_python_errors, require_counts
from pundit.keywords import options_from, require_known, reworded
from pundit.own_core import own_core
from pundit.polars_frames import PolarsTable
from stream_app.cli.file_options import FileOptions
from stream_app.cli.options import RankingOptions
from stream_app.cli.view_options import ViewOptions
from stream_app.inputs.files.doubts import Routine
from stream_app.inputs.files.sources import no_progress
from stream_app.series import nulls
from stream_app.settings import settings_from

with own_core():
    from stream_app.cli.reading import Reporter, read_histograms
    from stream_app.ranking.board import ItemBoard, TopColumns

if TYPE_CHECKING:
    import pandas as pd

    from pundit.pandas_frames import PandasTable

type File = str | os.PathLike[str]
type Ratings = pl.DataFrame | pl.LazyFrame | File | Sequence[File]

log = logging.getLogger("pundit")


@overload
def rank(
    ratings: Ratings, *, board: str | None = None, n: int | None = None, config: Config | None = None, **options: Any
) -> pl.DataFrame: ...
@overload
def rank(
    ratings: pd.DataFrame,
    *,
    board: str | None = None,
    n: int | None = None,
    config: Config | None = None,
    **options: Any,
) -> pd.DataFrame: ...
def rank(
    ratings: Ratings | pd.DataFrame,
    *,
    board: str | None = None,
    n: int | None = None,
    config: Config | None = None,
    **options: Any,
) -> pl.DataFrame | pd.DataFrame:
    """Rank as the service would. Returns a row for each ranked item, best first, or for the first `n`.

    `ratings` is a pandas or Polars frame, a path, or several paths. The result is in pandas only if they were.
    `options` are those that `pundit rank --help` lists, as in `scale="0.5:5:0.5", model="score", skip_bad=True`.
    `config` holds settings, or names a TOML file of them. No other file and no environment variable is read.
    """
    require_known(options)
    require_counts(n=n or 0)
    origin = _origin(ratings, "the frame")
    if options.get("catalog") is not None:
        options["catalog"] = _origin(options["catalog"], "the catalogue")
    notes = _Notes()
    with as_python_errors(reworded):
        settings = settings_from(tables_of(config), options_from(RankingOptions, options).flags())
        reading = options_from(FileOptions, options)
        found = read_histograms(origin, settings, reading, board, options_from(ViewOptions, options), notes)
    ranked = ItemBoard(found.board, settings, by_catalog=found.by_catalog)
    ranked.fill(found.items, found.counts)
    if found.items and not ranked.engine.ranked:
        notes.doubt(
            f"No item has the {ranked.min_ratings:,} ratings that it takes to be ranked. "
            "Lower --min-ratings, or give --model 'score'."
        )
    for doubt in notes.doubts:
        warnings.warn(reworded(doubt), DataWarning, stacklevel=2)

    table = _as_table(ranked.top(1 + (len(found.items) if n is None else n)), found.titles)[:n]
    return table if isinstance(origin, list) else origin.board_like(table, notes.columns.get("item", ""))


@dataclass
class _Notes(Reporter):
    """Logs what is routine, and keeps the rest until it can be warned of from the caller's line."""

    doubts: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    progress = staticmethod(no_progress)

    def used(self, layouts: Sequence[str], columns: dict[str, str]) -> None:
        self.columns = columns  # the ratings are read last
        for layout in layouts:
            log.info("%s", layout)

    def skipped(self, lines: Sequence[str]) -> None:
        self.doubts.append("\n".join(lines))

    def doubt(self, text: str) -> None:
        if isinstance(text, Routine):
            log.info("%s", reworded(text))
        else:
            self.doubts.append(text)


def _origin(data: object, name: str) -> PolarsTable | PandasTable | list[Path]:
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return PolarsTable(name, data.lazy())
    if (pandas := sys.modules.get("pandas")) and isinstance(data, pandas.DataFrame):
        from pundit.pandas_frames import PandasTable

        return PandasTable(name, data)
    paths = data if isinstance(data, list | tuple) and data else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return [Path(path).expanduser() for path in paths]  # type: ignore[arg-type]
    raise TypeError(f"Expected a pandas or Polars DataFrame, a path or a list of paths, not {type(data).__name__}.")


def _as_table(top: TopColumns, titles: Mapping[str, str] | None) -> pl.DataFrame:
    def padded(numbers: NDArray[np.float64] | None) -> pl.Series:
        column = pl.Series(values=numbers, dtype=pl.Float64)
        return column.append(nulls(len(top.items) - len(column), pl.Float64))

    titled = {} if titles is None else {"title": pl.Series(list(map(titles.get, top.items)), dtype=pl.String)}
    return pl.DataFrame(
        {
            "rank": range(1, len(top.items) + 1),
            "item": pl.Series(top.items, dtype=pl.String),
            **titled,
            "score": top.score,
            "probability": padded(top.probability),
            "mean": top.mean,
            "ratings": top.ratings,
            "counts": pl.Series(top.counts).arr.to_list(),
            "mean_low": top.mean_low,
            "mean_high": top.mean_high,
            "next_mean_higher": padded(top.next_mean_higher),
        }
    )
