"""Columns of values as they were read, and how a rule for single values is applied to one."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from itertools import count
from types import NoneType
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.series import Mask, nulls, only

Column = pl.Series | list[Any]  # a list may mix types, as JSON does


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct values, and each row's place among them. A value may be a `Problem`."""

    values: list[Any]
    places: NDArray[np.integer]

    def judged(self, rule: Callable[[Any], object]) -> Distinct:
        """The rule's result for each value, or its objection."""
        results = []
        for value in self.values:
            try:
                results.append(rule(value))
            except Invalid as error:
                results.append(error.problem)
        return Distinct(results, self.places)

    def where(self, test: Callable[[Any], object]) -> Mask:
        passes = [bool(test(value)) for value in self.values]
        if len(set(passes)) == 1:
            return np.full(len(self.places), passes[0])
        return np.asarray(np.take(passes, self.places), bool)

    def among(self, *values: object) -> Mask:
        return self.where(values.__contains__)

    def series(self, dtype: Any) -> pl.Series:
        """With null for a problem."""
        values = pl.Series([None if type(value) is Problem else value for value in self.values], dtype=dtype)
        return values.new_from_index(0, len(self.places)) if len(values) == 1 else values[self.places]

    def problems(self, rows: Mask | bool = True) -> Problems:
        if Problem not in map(type, self.values):
            return {}
        bad = np.flatnonzero(self.where(lambda value: type(value) is Problem) & rows)
        return dict(zip(bad.tolist(), map(self.values.__getitem__, self.places[bad].tolist()), strict=True))


def judged(column: Column | pl.DataFrame, rule: Callable[[Any], object]) -> Distinct:
    """Apply a rule once to each distinct value of a column, or to each distinct row of a frame."""
    return _distinct(column).judged(rule)


def _distinct(column: Column | pl.DataFrame) -> Distinct:
    if isinstance(column, list):
        if set(map(type, column)) - {str, NoneType} in (set(), {int}, {float}, {bool}):
            return Distinct(*numbered(column))
        keys, places = numbered(map(repr, column))  # which tells 1 from 1.0 and True, and works on lists
        rows = np.empty(len(keys), np.intp)
        rows[places] = np.arange(len(places))
        return Distinct([column[row] for row in rows.tolist()], places)
    if isinstance(column, pl.Series) and column.null_count() == len(column):
        return Distinct([None], np.zeros(len(column), np.uint8))
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        texts = column.head(2000).unique().drop_nulls()  # the first rows mostly show every value
        codes = column.cast(pl.Enum(texts), strict=False).to_physical()
        if not codes.has_nulls():
            return Distinct(texts.to_list(), codes.to_numpy())
    if isinstance(column, pl.Series) and column.dtype in (pl.Int64, pl.Float64) and not column.has_nulls():
        numbers = column.to_numpy()
        seen = np.unique(numbers[:2000])  # likewise
        places = seen.searchsorted(numbers).astype(np.uint32)
        if np.array_equal(seen.take(places, mode="clip"), numbers):
            return Distinct(seen.tolist(), places)
    frame = column.rename("value").to_frame() if isinstance(column, pl.Series) else column
    first_alike = frame.with_row_index().select(pl.first("index").over(frame.columns)).to_series().to_numpy()
    rows = np.flatnonzero(first_alike == np.arange(len(frame)))
    place_of = np.empty(len(frame), np.uint32)
    place_of[rows] = np.arange(len(rows))
    values = column[rows].to_list() if isinstance(column, pl.Series) else column[rows].rows()
    return Distinct(values, place_of.take(first_alike))


def numbered(keys: Iterable[Hashable]) -> tuple[list[Any], NDArray[np.uint32]]:
    """The distinct keys, and each key's place among them."""
    place_of: dict[Hashable, int] = defaultdict(count().__next__)
    places = np.fromiter(map(place_of.__getitem__, keys), np.uint32)
    return list(place_of), places


def typed(column: Column) -> Column:
    """A list that holds only text, or only whole numbers, as a series."""
    if isinstance(column, pl.Series):
        return column
    types = set(map(type, column)) - {NoneType}
    if types <= {str}:
        return pl.Series(column, dtype=pl.String)
    if types == {int}:
        numbers = pl.Series(column, dtype=pl.Int64, strict=False)
        if not numbers.has_nulls() or numbers.null_count() == column.count(None):  # else some are too large
            return numbers
    return column


def part(column: Column, rows: Mask) -> Column:
    """With null in all other rows."""
    if not rows.any():
        return nulls(len(column))
    if isinstance(column, pl.Series):
        return only(column, rows)
    if rows.all():
        return column
    return [value if kept else None for value, kept in zip(column, rows.tolist(), strict=True)]


def problem_at(rows: Mask, problem: Problem) -> Problems:
    return dict.fromkeys(np.flatnonzero(rows).tolist(), problem)
