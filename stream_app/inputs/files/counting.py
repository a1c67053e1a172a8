"""Ratings to each item's own histogram."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from core.arrays import Flags, Floats
from stream_app.changes import WHOLE, weighted_shares
from stream_app.inputs.files.hashing import PART_ROWS

Codes = NDArray[np.int32]  # items, by their places among all of the file's


class Counts(NamedTuple):
    codes: Codes  # rising
    counts: Floats  # item × level
    present: Flags  # whether it has ratings, or was announced


def count_every_item(rows: pl.DataFrame, codes: Codes, items: int, levels: int) -> Counts:
    """`rows` are those that stand, perhaps `aged`. `codes` has the item of each line."""
    is_aged = "age_weight" in rows
    weight = pl.col("weight").fill_null(WHOLE).cast(pl.Int64) if "weight" in rows else pl.lit(WHOLE, pl.Int64)
    age_weight = pl.col("age_weight") if is_aged else pl.lit(1.0)
    cells = np.zeros(items * (levels + 1))  # in thousandths; a further level takes the rows that have none
    for part in rows.iter_slices(PART_ROWS):
        first_cells = np.multiply(codes.take(part["line"].to_numpy()), levels + 1, dtype=np.int64)
        amounts = part.with_columns(amount=weight * age_weight)["amount"].to_numpy()
        np.add.at(cells, first_cells + part["level"].fill_null(levels).to_numpy(), amounts)
    by_level = cells.reshape(-1, levels + 1)
    sums = by_level[:, :levels]
    if "shares" in rows:
        spread = rows.select("line", "shares", weight=weight, age_weight=age_weight).drop_nulls()
        weighed = weighted_shares(matrix(spread["shares"], levels), spread["weight"].to_numpy())
        np.add.at(sums, codes[spread["line"].to_numpy()], weighed * spread.select("age_weight").to_numpy())
    if "counts" in rows:
        given = rows.select("line", "counts", amount=age_weight * WHOLE).drop_nulls()
        amounts = matrix(given["counts"], levels).astype(np.float64) * given.select("amount").to_numpy()
        np.add.at(sums, codes[given["line"].to_numpy()], amounts)
    thousandths = np.floor(sums + 0.5)
    present = np.count_nonzero(thousandths, axis=1) > 0
    if not is_aged and by_level[:, levels].any():
        present[codes[rows["line"].filter(rows["action"] == "announce").to_numpy()]] = True
    return Counts(np.arange(items, dtype=np.int32), thousandths / WHOLE, present)


def count_own_items(rows: pl.DataFrame, codes: Codes, levels: int) -> Counts:
    """The same for the items of these rows, so that a small board costs nothing for the items of the others."""
    own, places = np.unique(codes[rows["line"].to_numpy()], return_inverse=True)
    renumbered = rows.drop("line").with_row_index("line")
    return count_every_item(renumbered, places.astype(np.int32), len(own), levels)._replace(codes=own)


def under_parents(own: Counts, parents: Codes) -> Counts:
    """With each variant's counts moved to its parent. In `parents`, any other item stands for itself."""
    codes, places = np.unique(parents[own.codes], return_inverse=True)
    counts = np.zeros((len(codes), own.counts.shape[1]))
    np.add.at(counts, places, own.counts)
    return Counts(codes, counts.round(3), np.bincount(places, own.present, len(codes)) > 0)


def matrix(lists: pl.Series, width: int) -> NDArray[np.generic]:
    return lists.list.to_array(width).to_numpy().reshape(-1, width)
