"""A file's ratings, counted by item."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import WHOLE, column
from stream_app.errors import BadInput
from stream_app.inputs.columns import judged
from stream_app.inputs.files.hashing import PART_ROWS, coded
from stream_app.inputs.files.scan import Scan
from stream_app.inputs.files.standing import erased_users, in_time_order, standing, without
from stream_app.settings import Settings


@dataclass(frozen=True)
class Histograms:
    board: str
    items: list[str]  # in order of their ids
    counts: NDArray[np.float64]  # items × levels
    doubts: list[str]


def chosen_board(settings: Settings, board: str | None) -> str:
    if board is not None:
        return board
    if not settings.input.fixed_boards:
        raise BadInput("Every board in input.boards is a template. Name one with --board.")
    return settings.input.fixed_boards[0]


def histograms_of(found: Scan, settings: Settings, board: str) -> Histograms:
    """A board as the service would hold it: hidden items left out, announced ones with no ratings."""
    levels = settings.scale.levels
    blend = settings.input.repeats == "blend"
    changes = found.changes.with_row_index("line")
    if "shares" in changes:
        changes = changes.with_columns(pl.col("shares").str.json_decode(pl.List(pl.Int16)))
    with ThreadPoolExecutor(1) as beside:
        coding = beside.submit(coded, changes["item"].fill_null(""))
        rows = standing(changes, found.now, levels if blend else None)
        names, codes = coding.result()
    doubts = [] if blend else _replaced(found, rows)
    if board not in settings.input.fixed_boards:
        boards = judged(rows.select(column(rows, "boards")).to_series(), lambda filled: (filled or "").split("\0"))
        rows = rows.filter(boards.where(lambda names: board and board in names))
        if rows.is_empty():
            known = ", ".join(settings.input.boards)
            raise BadInput(f"Nothing in {found.name} is on the board {board}. Check --board; input.boards is {known}.")
    counts, shown = _counted(rows, codes, len(names), levels)
    shown[codes[_hiding_lines(changes, found.now)]] = False
    return Histograms(board, list(compress(names, shown)), counts[shown], doubts)


def _replaced(found: Scan, rows: pl.DataFrame) -> list[str]:
    """Edits are normal. But a column that is wrongly taken for the user or an id makes rows vanish the same way."""
    given = int((without(found.changes, erased_users(found.changes))["action"] == "rate").sum())
    lost = given - int((rows["action"] == "rate").sum())
    if not lost:
        return []
    raters = " or ".join(found.columns[field] for field in ("user", "review_id", "id") if field in found.columns)
    return [f"{lost:,} of {given:,} ratings gave way to a newer row with the same item and {raters or 'user or id'}."]


def _hiding_lines(changes: pl.DataFrame, now: int) -> NDArray[np.uint32]:
    moderation = in_time_order(changes.filter(pl.col("action").is_in(["hide", "show"])), now)
    return moderation.unique("item", keep="last").filter(action="hide")["line"].to_numpy()


def _counted(
    rows: pl.DataFrame, codes: NDArray[np.int32], items: int, levels: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each item's counts, and whether it has any row. `codes` has the item of each line."""
    cells = np.zeros(items * (levels + 1), np.int64)  # a further level takes the rows that have none
    for part in rows.select("line", pl.col("level").fill_null(levels)).iter_slices(PART_ROWS):
        first_cells = np.multiply(codes.take(part["line"].to_numpy()), levels + 1, dtype=np.int64)
        np.add.at(cells, first_cells + part["level"].to_numpy(), 1)
    by_level = cells.reshape(-1, levels + 1)
    counts = by_level[:, :levels].astype(np.float64)
    for name, unit in (("shares", WHOLE), ("counts", 1)):
        if name in rows:
            sums = np.zeros(counts.shape, np.int64)
            given = rows.select("line", name).drop_nulls()
            np.add.at(sums, codes[given["line"].to_numpy()], matrix(given[name], levels))
            counts = (counts * unit + sums) / unit
    return counts, np.count_nonzero(by_level, axis=1) > 0


def matrix(lists: pl.Series, width: int) -> NDArray[np.generic]:
    return lists.list.to_array(width).to_numpy().reshape(-1, width)
