"""Polars series as NumPy masks and numbers.

Most methods of a series run a whole query, which takes about as long for ten rows as for ten thousand. A worker under
light traffic spends most of its time on that, so these ask Polars for as little as they can.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def nulls(height: int, dtype: Any = pl.Null) -> pl.Series:
    return pl.Series([None], dtype=dtype).new_from_index(0, height)


def present(column: pl.Series) -> Mask:
    if column.null_count() in (0, len(column)):
        return np.full(len(column), not column.has_nulls())
    return column.is_not_null().to_numpy()


def only(column: pl.Series, rows: Mask) -> pl.Series:
    """With null in all other rows."""
    if column.null_count() == len(column) or rows.all():
        return column
    return column.zip_with(pl.Series(rows), nulls(1, column.dtype))


def integers(column: pl.Series, default: int) -> NDArray[Any]:
    """With `default` for a null."""
    return (column.fill_null(default) if column.has_nulls() else column).to_numpy()
