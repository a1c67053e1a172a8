"""The limit on boards. A rating that names a board past it still counts on its other boards."""

from collections.abc import Collection

import polars as pl


def new_boards(changes: pl.DataFrame, admitted: Collection[str]) -> list[str]:
    """Those that the changes name and that are not known to be within the limit, in the order of the log."""
    if "boards" not in changes.columns:
        return []
    named = changes["boards"].drop_nulls().unique(maintain_order=True).str.split("\0").explode()
    return [board for board in named.unique(maintain_order=True) if board and board not in admitted]


def without_boards(changes: pl.DataFrame, refused: set[str]) -> pl.DataFrame:
    kept = pl.col("boards").str.split("\0").list.filter(~pl.element().is_in(refused))
    return changes.with_columns(kept.list.join("\0")) if refused else changes
