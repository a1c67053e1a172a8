"""A file's ratings, counted by item."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.changes import WHOLE, column, weighted_shares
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


class Ratings(NamedTuple):
    """Those of a file that count, and its announcements."""

    rows: pl.DataFrame
    items: list[str]  # in order of their ids
    codes: NDArray[np.int32]  # each line's place among the items
    hidden: NDArray[np.int32]  # places among the items
    doubts: list[str]


def histograms_of(found: Scan, settings: Settings, board: str) -> Histograms:
    """A board as the service would hold it: hidden items left out, announced ones with no ratings."""
    ratings = _ratings_of(found, settings)
    rows = ratings.rows
    if board not in settings.input.fixed_boards:
        boards = judged(rows.select(column(rows, "boards")).to_series(), lambda filled: (filled or "").split("\0"))
        rows = rows.filter(boards.where(lambda names: board and board in names))
        if rows.is_empty():
            raise _nothing_on(f"the board {board}", found, settings)
    counts, shown = _counted(rows, ratings.codes, len(ratings.items), settings.scale.levels)
    shown[ratings.hidden] = False
    return Histograms(board, list(compress(ratings.items, shown)), counts[shown], ratings.doubts)


def histograms_by_board(
    found: Scan, settings: Settings, choose: Callable[[Iterable[str]], list[str]]
) -> list[Histograms]:
    """The same for each board that `choose` picks from the file's, at about the cost of one."""
    ratings = _ratings_of(found, settings)
    named = column(ratings.rows, "boards").cast(pl.String).fill_null("").str.split("\0").list.unique()
    on_named_boards = ratings.rows.with_columns(boards=named).explode("boards").filter(pl.col("boards") != "")
    by_board = {str(name): part for (name,), part in on_named_boards.partition_by("boards", as_dict=True).items()}
    by_board |= dict.fromkeys(settings.input.fixed_boards, ratings.rows)

    def counted(board: str) -> Histograms:
        rows = by_board[board]
        # Numbered afresh, so that a small board costs nothing for the items of the others.
        items, codes = np.unique(ratings.codes[rows["line"].to_numpy()], return_inverse=True)
        renumbered = rows.drop("line").with_row_index("line")
        counts, _ = _counted(renumbered, codes.astype(np.int32), len(items), settings.scale.levels)
        shown = ~np.isin(items, ratings.hidden)
        return Histograms(board, [ratings.items[item] for item in items[shown].tolist()], counts[shown], ratings.doubts)

    if not (chosen := choose(by_board)):
        raise _nothing_on("such a board", found, settings)
    return [counted(board) for board in chosen]


def _ratings_of(found: Scan, settings: Settings) -> Ratings:
    blend = settings.input.repeats == "blend"
    changes = found.changes.with_row_index("line")
    if "shares" in changes:
        changes = changes.with_columns(pl.col("shares").str.json_decode(pl.List(pl.Int16)))
    with ThreadPoolExecutor(1) as beside:
        coding = beside.submit(coded, changes["item"].fill_null(""))
        rows = standing(changes, found.now, settings.scale.levels if blend else None)
        items, codes = coding.result()
    return Ratings(
        rows, items, codes, codes[_hiding_lines(changes, found.now)], [] if blend else _replaced(found, rows)
    )


def _nothing_on(board: str, found: Scan, settings: Settings) -> BadInput:
    known = ", ".join(settings.input.boards)
    return BadInput(f"Nothing in {found.name} is on {board}. Check --board; input.boards is {known}.")


def _replaced(found: Scan, rows: pl.DataFrame) -> list[str]:
    """Edits are normal. But a column that is wrongly taken for the user or an id makes rows vanish the same way."""
    if (found.changes["action"] == "exclude").any():
        return []  # those rows are not lost by mistake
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
    """Each item's counts, and whether it is on the board. `codes` has the item of each line."""
    is_weighted = "weight" in rows
    weight = pl.col("weight").fill_null(WHOLE).cast(pl.Int64) if is_weighted else pl.lit(WHOLE)
    cells = np.zeros(items * (levels + 1), np.int64)  # in thousandths; a further level takes the rows that have none
    for part in rows.iter_slices(PART_ROWS):
        first_cells = np.multiply(codes.take(part["line"].to_numpy()), levels + 1, dtype=np.int64)
        weights = part.select(weight).to_series().to_numpy() if is_weighted else WHOLE
        np.add.at(cells, first_cells + part["level"].fill_null(levels).to_numpy(), weights)
    by_level = cells.reshape(-1, levels + 1)
    sums = by_level[:, :levels]
    if "shares" in rows:
        spread = rows.select("line", "shares", weight=weight).drop_nulls()
        weighed = weighted_shares(matrix(spread["shares"], levels), spread["weight"].to_numpy())
        np.add.at(sums, codes[spread["line"].to_numpy()], weighed)
    counts = sums / WHOLE
    if "counts" in rows:
        given = rows.select("line", "counts").drop_nulls()
        np.add.at(counts, codes[given["line"].to_numpy()], matrix(given["counts"], levels).astype(np.float64))
    is_on_board = np.count_nonzero(sums, axis=1) > 0
    if by_level[:, levels].any():
        is_on_board[codes[rows["line"].filter(rows["action"] == "announce").to_numpy()]] = True
    return counts, is_on_board


def matrix(lists: pl.Series, width: int) -> NDArray[np.generic]:
    return lists.list.to_array(width).to_numpy().reshape(-1, width)
