"""PostgreSQL's log leaves out a large value that an update did not change. Debezium sends a placeholder for it."""

from base64 import b64encode
from collections.abc import Iterable

import polars as pl

from stream_app.inputs.columns import Column, judged, problem_at
from stream_app.inputs.problems import Problem, Problems
from stream_app.series import Mask

UNAVAILABLE = "__debezium_unavailable_value"
_BYTES = UNAVAILABLE.encode()
_SPELLINGS = (
    UNAVAILABLE,  # text, json, jsonb and xml
    [UNAVAILABLE],  # text[]
    list(_BYTES),  # int[] and bigint[]
    ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],  # uuid[]: Java's UUID.nameUUIDFromBytes
    {UNAVAILABLE: UNAVAILABLE},  # hstore
    f'{{"{UNAVAILABLE}":"{UNAVAILABLE}"}}',
    _BYTES,  # bytea
    b64encode(_BYTES).decode(),
)
_TEXTS = [spelling for spelling in _SPELLINGS if isinstance(spelling, str)]
LEFT_OUT = Problem(
    "missing_field",
    "Debezium left out a large unchanged column that the settings read; set the table's REPLICA IDENTITY to FULL",
)


def is_unavailable(value: object) -> bool:
    """Whether a column holds the placeholder, which says only that its value is as before."""
    return value in _SPELLINGS


def left_out(columns: Iterable[Column], rows: Mask) -> Problems:
    """Those of the rows that have the placeholder in any of the columns."""
    problems: Problems = {}
    for column in filter(_may_hold_it, columns):
        problems |= problem_at(rows & judged(column, is_unavailable).among(True), LEFT_OUT)
    return problems


def _may_hold_it(column: Column) -> bool:
    """Most columns hold only numbers and text, and are quickly cleared."""
    if isinstance(column, pl.Series):
        return column.is_in(_TEXTS).any() if column.dtype == pl.String else column.dtype.is_nested()
    try:
        return not {*_TEXTS, _BYTES}.isdisjoint(column)
    except TypeError:  # a list or an object
        return True
