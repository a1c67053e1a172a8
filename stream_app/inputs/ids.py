"""Ids are text: of items, users, reviews and events."""

import math
from collections.abc import Sequence
from decimal import Decimal
from uuid import UUID

import polars as pl

from stream_app import limits
from stream_app.inputs.columns import Column, judged, problem_at, typed
from stream_app.inputs.problems import Invalid, Problem, Problems
from stream_app.inputs.unavailable import LEFT_OUT, UNAVAILABLE
from stream_app.inputs.values import CONNECT_DECIMAL, connect_decimal
from stream_app.series import nulls, only


def ids(column: Column, field: str) -> tuple[pl.Series, Problems]:
    """Null where there is none. The number 7, or 7.0, is the id "7"."""
    column = typed(column)
    if isinstance(column, pl.Series) and column.null_count() == len(column):
        return nulls(len(column), pl.String), {}
    if isinstance(column, pl.Series) and (column.dtype == pl.String or column.dtype.is_integer()):
        text = column.cast(pl.String)
        problems = {}
    else:
        spelled = judged(column, lambda value: _text(value, field))
        text = spelled.series(pl.String)
        problems = spelled.problems()
    sizes = text.str.len_bytes().to_numpy()  # NaN for a null
    too_long = Problem("bad_id", f"the {field} is longer than {limits.ID_BYTES} bytes; check input.fields.{field}")
    problems |= problem_at(sizes > limits.ID_BYTES, too_long)
    if len(UNAVAILABLE) in sizes:
        problems |= problem_at(text.eq_missing(UNAVAILABLE).to_numpy(), LEFT_OUT)
    return only(text, sizes != 0), problems


def _text(value: object, field: str) -> str | None:
    if isinstance(value, dict) and value.keys() == CONNECT_DECIMAL:
        number = connect_decimal(value["value"], value["scale"])
        value = value if number is None else number
    if value is None or isinstance(value, str):
        return value
    if type(value) is int or isinstance(value, UUID):
        return str(value)
    if isinstance(value, float) and math.isnan(value):  # which is how pandas and Spark write null
        return None
    if isinstance(value, float) and abs(value) >= 2**53:
        fix = "write it as text, or as a whole number with no point or exponent"
        raise Invalid("bad_id", f"the {field} is a floating-point number too large to be exact; {fix}")
    if isinstance(value, float | Decimal) and -1e200 < value < 1e200 and value == int(value):
        return str(int(value))
    raise Invalid("bad_id", f"the {field} must be text or a whole number; check input.fields.{field}")


def without_nobody(users: pl.Series, nobody: Sequence[str | int]) -> pl.Series:
    """With null for the users that mean "no user", in any letter case."""
    if not nobody or users.null_count() == len(users):
        return users
    names = list(map(str, nobody))
    if str(users.max()) < "A":  # as with numeric ids, which leaves few names that could match
        names = [name for name in names if name < "A"]
    if all(name.lower() == name.upper() for name in names):
        is_nobody = users.is_in(names)  # in a sixth of a pattern's time
    else:
        is_nobody = users.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, names))})$")
    return only(users, ~is_nobody.fill_null(False).to_numpy())
