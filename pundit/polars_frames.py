"""A caller's Polars frame as a table of ratings."""

from contextlib import suppress

import polars as pl

from stream_app.inputs.files.tables import Frame


class PolarsTable(Frame):
    first_row = 0  # as in frame.row(0)

    def board_like(self, board: pl.DataFrame, item_column: str) -> pl.DataFrame:
        """With its items in the type of that column, so that the two can be joined."""
        return board.with_columns(_ids_like(board["item"], self.types.get(item_column, pl.String())))


def _ids_like(ids: pl.Series, kind: pl.DataType) -> pl.Series:
    """They stay text if one does not fit, as a catalogue's may not."""
    with suppress(pl.exceptions.InvalidOperationError):
        if isinstance(kind, pl.Categorical | pl.Enum):
            return ids.cast(kind)
        if kind.is_numeric() and (ids.cast(pl.Int128).cast(pl.String) == ids).all():  # 007 is not 7
            return ids.cast(kind)
    return ids
