"""From pandas to Polars and back, with no need of pyarrow. Only a caller who gave a pandas frame imports this."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from pundit.errors import BadInput
from stream_app.inputs.files.tables import UnreadBlock, blocks_of


class PandasTable:
    """Only the columns that are read are converted. The levels of an index count as columns if they have names."""

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
        self._frame = frame.reset_index(levels) if levels else frame
        self.name = name
        self.columns = [str(column) for column in self._frame.columns]

    def blocks(self, wanted: Sequence[str]) -> Iterator[UnreadBlock]:
        frame = pl.DataFrame({name: self._converted(name) for name in wanted})
        return blocks_of(frame, self.name, first_row=0)

    def _converted(self, name: str) -> pl.Series:
        try:
            return _to_polars(self.column(name))
        except UnicodeEncodeError as error:
            raise BadInput(
                f"In {self.name}, the column {name} holds {error.object[:60]!a}, which is not valid Unicode: it has a "
                f"lone surrogate, {error.object[error.start]!a}. Read the data again in its right encoding."
            ) from None

    def column(self, name: str) -> pd.Series[Any]:
        if self.columns.count(name) > 1:
            raise BadInput(f"{self.name} has two columns called {name}. Rename one.")
        return self._frame.iloc[:, self.columns.index(name)]

    def board_like(self, board: pl.DataFrame, item_column: str) -> pd.DataFrame:
        """The board in pandas, with its items in the type of that column, so that the two can be merged."""
        result = pd.DataFrame({column.name: _to_pandas(column) for column in board})
        if item_column in self.columns:
            result["item"] = _ids_like(result["item"], self.column(item_column).dtype)
        return result


def _to_polars(column: pd.Series[Any]) -> pl.Series:
    kind = column.dtype
    if isinstance(kind, pd.CategoricalDtype):
        codes = pl.Series(column.cat.codes.to_numpy()).replace(-1, None)
        return _to_polars(kind.categories.to_series()).gather(codes)
    if isinstance(column.array, pd.arrays.ArrowExtensionArray):  # so pyarrow is there
        return pl.from_pandas(column)
    if kind.kind == "M":  # a time with no zone is in UTC
        return pl.Series(column.to_numpy("datetime64[us]"))
    if kind.kind not in "biuf":
        return _from_objects(column)
    if isinstance(kind, np.dtype):
        return pl.Series(column.to_numpy())
    numbers = pl.Series(column.to_numpy(kind.type, na_value=0))
    return numbers.scatter(np.flatnonzero(column.isna()), None)


def _from_objects(column: pd.Series[Any]) -> pl.Series:
    """Values of one type keep it. A mixture is read as the text that a CSV file would hold."""
    values = np.asarray(column.array, object)
    if pd.api.types.infer_dtype(values, skipna=False) == "string":  # which is much quicker than `isna`
        return pl.Series(values, dtype=pl.String)
    listed = np.where(pd.isna(values), np.array(None), values).tolist()
    if len(set(map(type, listed)) - {type(None)}) == 1:
        with suppress(TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
            if (typed := pl.Series(listed)).dtype != pl.Object:
                return typed
    return pl.Series([_text(value) for value in listed], dtype=pl.String)


def _text(value: object) -> str | None:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))  # so that 7.0 and 7 are one id
    return None if value is None else str(value)


def _to_pandas(column: pl.Series) -> pd.Series[Any]:
    if column.dtype == pl.String:
        return pd.Series(column.to_list(), dtype=str)
    if column.dtype == pl.List:
        return pd.Series(column.to_list(), dtype=object)
    return pd.Series(column.to_numpy())


def _ids_like(ids: pd.Series[Any], kind: Any) -> pd.Series[Any]:
    """They stay text if one does not fit, as a catalogue's may not."""
    if isinstance(kind, pd.CategoricalDtype):
        values = _ids_like(ids, kind.categories.dtype)
        return values.astype(kind) if values.isin(kind.categories).all() else values
    if kind.kind in "iuf":
        with suppress(TypeError, ValueError, OverflowError):
            numbers = list(map(int, ids.tolist()))
            if list(map(str, numbers)) == ids.tolist():  # 007 is not 7
                return pd.Series(numbers, dtype=kind)
    return ids
