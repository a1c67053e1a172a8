"""Which ratings stand at the end of a file, counted by item. The store's Lua script decides the same way."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import compress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app import limits
from stream_app.errors import BadInput
from stream_app.inputs.changes import WHOLE
from stream_app.inputs.file_options import FileOptions
from stream_app.inputs.files.hashing import coded, may_repeat
from stream_app.inputs.files.scan import SPREAD, Scan, column, is_action, scan
from stream_app.inputs.values import apportion
from stream_app.output import note
from stream_app.settings import Settings

RATING = ("item", "user", "rater")  # what identifies one


@dataclass(frozen=True)
class Histograms:
    board: str
    items: list[str]  # in order of their ids
    counts: NDArray[np.float64]  # items × levels


def read_histograms(path: Path, settings: Settings, options: FileOptions, board: str | None = None) -> Histograms:
    """A board as the service would hold it: hidden items left out, announced ones with no ratings."""
    fixed, levels = settings.input.fixed_boards, settings.scale.levels
    if board is None and not fixed:
        raise BadInput("Every board in input.boards is a template. Name one with --board.")
    board = fixed[0] if board is None else board
    found = scan(path, settings, options)
    events = without_erased(found.events).with_row_index("row")
    with ThreadPoolExecutor(1) as beside:
        coding = beside.submit(coded, events["item"].fill_null(""))
        standing = _standing(events, found.now, levels if settings.input.repeats == "blend" else None)
        names, codes = coding.result()
    if settings.input.repeats == "latest":
        _note_replaced(found, events, standing)
    if board not in fixed:
        standing = standing.filter(column(standing, "boards").str.contains(f"\0{board}\0", literal=True))
        if standing.is_empty():
            known = ", ".join(settings.input.boards)
            raise BadInput(f"Nothing in {found.name} is on the board {board}. Check --board; input.boards is {known}.")
    counts, shown = _counted(standing, codes[standing["row"].to_numpy()], len(names), levels)
    if "action" in events:
        shown[codes[_hiding_rows(events, found.now)]] = False
    return Histograms(board, list(compress(names, shown)), counts[shown])


def _note_replaced(found: Scan, events: pl.DataFrame, standing: pl.DataFrame) -> None:
    """Edits are normal. But a column that is wrongly taken for the user or the id makes rows vanish the same way."""
    given, kept = (rows.height - rows["level"].null_count() for rows in (events, standing))
    if kept < given:
        raters = " or ".join(name for field in ("user", "id") if (name := found.columns.get(field))) or "user or id"
        note(f"Note: {given - kept:,} of {given:,} ratings gave way to a newer row with the same item and {raters}.")


def without_erased(events: pl.DataFrame) -> pl.DataFrame:
    if not {"action", "user"} <= set(events.columns):
        return events
    erased = events.filter(is_action(events, "erase_user"))["user"]
    return events.filter(~pl.col("user").is_in(erased.implode()).fill_null(False))


def in_time_order(events: pl.DataFrame, now: int) -> pl.DataFrame:
    return events.sort(pl.col("ts").fill_null(now), maintain_order=True) if "ts" in events.columns else events


def _hiding_rows(events: pl.DataFrame, now: int) -> NDArray[np.uint32]:
    newest = in_time_order(events.filter(is_action(events, "hide", "show")), now).unique("item", keep="last")
    return newest.filter(is_action(events, "hide"))["row"].to_numpy()


def _standing(events: pl.DataFrame, now: int, blend_levels: int | None) -> pl.DataFrame:
    """The announcements, and one row for each rating that counts."""
    events = events.filter(is_action(events, "rate", "retract", "announce")) if "action" in events else events
    kept = pl.selectors.by_name("row", "action", "level", "shares", "counts", "boards", require_all=False)
    standing = events.select(kept)
    user = column(events, "user")
    rater = pl.when(user.is_null()).then(column(events, "id")).alias("rater")
    if raters := [user] * ("user" in events) + [rater] * ("id" in events):
        identified = events.select(pl.any_horizontal(each.is_not_null() for each in raters)).to_series()
        contested = may_repeat(events.select("item", *raters)) & identified
        versions = in_time_order(events.filter(contested), now).with_columns(user, rater)
        if blend_levels:
            newest = _blended(versions, blend_levels)
        else:
            newest = versions.filter(versions.select(pl.struct("item", *raters).is_last_distinct()).to_series())
        standing = pl.concat([standing.filter(~contested), newest.select(kept)], how="diagonal")
    return standing.filter(~is_action(standing, "retract")) if "action" in standing else standing


def _blended(versions: pl.DataFrame, levels: int) -> pl.DataFrame:
    """For each rating, the mean of its newest trials since any retraction. `versions` is in time order."""
    id, ts, order = column(versions, "id"), column(versions, "ts"), pl.col("order")
    versions = versions.with_row_index("order").with_columns(retracts=is_action(versions, "retract"))
    trials = (
        versions.filter(order.cast(pl.Int64) > order.filter("retracts").max().over(RATING).cast(pl.Int64).fill_null(-1))
        .with_columns(id, timed=pl.when(id.is_null()).then(ts), alone=pl.when(id.is_null() & ts.is_null()).then(order))
        .unique([*RATING, "id", "timed", "alone"], keep="last")
        .sort("order")
        .filter(pl.int_range(pl.len()).reverse().over(RATING) < limits.BLEND_TRIALS)
        .with_columns(column(versions, "shares"))
    )
    share = [
        pl.col("shares").list.get(level).fill_null((pl.col("level") == level).cast(pl.Int16) * WHOLE).cast(pl.Int32)
        for level in range(levels)
    ]
    sums = [each.sum().alias(f"sum{level}") for level, each in enumerate(share)]
    ratings = trials.group_by(RATING).agg(*sums, pl.col("row").last(), column(trials, "boards").last())
    shares = list(map(cache(apportion), ratings.select(pl.col(r"^sum\d+$")).rows()))
    return ratings.with_columns(pl.Series("shares", shares, pl.List(pl.Int16)), level=pl.lit(SPREAD, pl.Int8))


def _counted(
    standing: pl.DataFrame, codes: NDArray[np.int32], items: int, levels: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each item's counts, and whether it has any row."""
    cells = np.multiply(codes, levels + 1, dtype=np.int64)
    cells += standing["level"].fill_null(SPREAD).to_numpy() + 1
    rows = np.bincount(cells, minlength=items * (levels + 1)).reshape(-1, levels + 1)
    counts = rows[:, 1:].astype(np.float64)
    for name, unit in (("shares", WHOLE), ("counts", 1)):
        if name in standing:
            given, sums = standing[name], np.zeros(counts.shape, np.int64)
            np.add.at(sums, codes[given.is_not_null().to_numpy()], matrix(given.drop_nulls(), levels))
            counts = (counts * unit + sums) / unit
    return counts, np.count_nonzero(rows, axis=1) > 0


def matrix(lists: pl.Series, width: int) -> NDArray[np.generic]:
    return lists.list.to_array(width).to_numpy().reshape(-1, width)
