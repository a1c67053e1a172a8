"""Times as people write them, to microseconds since 1970."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app import limits
from stream_app.errors import BadInput
from stream_app.inputs.columns import Column, judged, part, typed
from stream_app.inputs.paths import opened
from stream_app.inputs.problems import Invalid, Problems
from stream_app.inputs.time_spellings import EPOCH, from_parts, from_text
from stream_app.inputs.values import NUMBER, quoted
from stream_app.series import Mask, nulls, only, present

NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
MICROSECOND = timedelta(microseconds=1)
SECOND = 10**6
DAY = 86_400 * SECOND
DAYS_BELOW = 10**5
SECONDS_BELOW = 10**11
MILLISECONDS_BELOW = 10**14
MICROSECONDS_BELOW = 10**17  # above it, nanoseconds
UNITS = {SECONDS_BELOW: SECOND, MILLISECONDS_BELOW: 1000, MICROSECONDS_BELOW: 1}  # of Unix times below each size
ZERO_TIME = -62_135_596_800 * SECOND  # the start of the year 1, which Go and .NET write for no time
ZERO_TIME_WRAPPED = -6_795_364_578_871_346  # what Go's UnixNano makes of it, as it overflows
LATEST = 2**53 - 2  # Lua's numbers are doubles
EARLIEST = -LATEST
FUTURE = limits.FUTURE_SECONDS * SECOND

ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?(Z|[+-][01][0-9]:[0-9]{2})?)?$"
ISO_FORMATS = ("%+", "%FT%T%.f", "%F %T%.f", "%F")  # the first is RFC 3339, which has a zone
DATE_IN_DIGITS = re.compile(r"[0-9]{4,8}")  # such as 2024 or 20240131, which as Unix times would lie before 1974


def times(column: Column, date_order: str | None) -> tuple[pl.Series, Problems]:
    """Null where there is none. Times seldom repeat, so Polars reads the forms that it can."""
    column = typed(column)
    ts = nulls(len(column), pl.Int64)
    if isinstance(column, pl.Series):
        if column.null_count() < len(column):
            ts = _read_by_polars(column)
        if ts.null_count() == column.null_count():
            return ts, {}
    rest = judged(part(column, ~present(ts)), lambda value: None if value in (None, "") else _time(value, date_order))
    return ts.fill_null(rest.series(pl.Int64)), rest.problems()


def time_of_option(option: str, given: object, date_order: str | None) -> int:
    """A time that a person typed, in any form that a rating's time may have."""
    time: int | None = times([given], date_order)[0].item()
    if time is None or DATE_IN_DIGITS.fullmatch(str(given).strip()):
        raise BadInput(f"{option} {given} is not a clear date or time. Write 2024-05-31 or 2024-05-31T18:00Z.")
    return time


def too_late(ts: NDArray[np.int64], stamps: NDArray[np.int64] | int, now: int) -> Mask:
    """Over a day past its record's time (0 if unknown) or the present. Such a time would beat all later edits."""
    return np.asarray(ts > np.where(stamps > 0, np.minimum(stamps, now), now) + FUTURE)


def with_days(ts: pl.Series) -> pl.Series:
    """Without its schema, Debezium's date is a number of days, which has passed for seconds."""
    return (ts // SECOND * DAY).zip_with(ts.is_between(1, DAYS_BELOW * SECOND - 1), ts)


def _read_by_polars(column: pl.Series) -> pl.Series:
    """Timestamps, whole Unix times and strict ISO 8601, if in range. Null for anything else."""
    ts = nulls(len(column), pl.Int64)
    if isinstance(column.dtype, pl.Datetime):
        ts = column.dt.epoch("us")
    elif column.dtype == pl.String or column.dtype.is_integer():
        ts = _from_unix(column.cast(pl.Int64, strict=False))
    if column.dtype == pl.String and ts.null_count() > column.null_count():
        strict = column.str.contains(ISO).fill_null(False).to_numpy()
        for form in ISO_FORMATS:
            if (left := strict & ~present(ts)).any():
                read = only(column, left).str.to_datetime(form, time_unit="us", strict=False, cache=False)
                ts = ts.fill_null(read.dt.epoch("us"))
    in_range = (ts >= EARLIEST) & (ts <= LATEST)
    return ts if in_range.all() else ts.set(~in_range, None)


def _unit(size: Decimal | int) -> int | None:
    """The microseconds in a Unix time's unit, which its size tells. None for nanoseconds."""
    return next((unit for limit, unit in UNITS.items() if size < limit), None)


def _from_unix(numbers: pl.Series) -> pl.Series:
    """Null for nanoseconds before 1970, which may be a zero time."""
    if numbers.null_count() == len(numbers):
        return numbers
    least = cast(int, numbers.min())
    unit = _unit(cast(int, numbers.max()))
    if least >= 0 and _unit(least) == unit:
        return numbers * unit if unit else numbers // 1000
    sizes = numbers.clip(-MICROSECONDS_BELOW, MICROSECONDS_BELOW).abs().fill_null(0).to_numpy()
    units = pl.Series(np.select([sizes < limit for limit in UNITS], list(UNITS.values()), 1))
    return (numbers // 1000).zip_with(numbers >= MICROSECONDS_BELOW, numbers * units)


def _time(value: object, date_order: str | None) -> int | None:
    """Microseconds, from a Unix time, ISO 8601 or another spelling of a date. No zone means UTC."""
    given = value
    if type(value) is str and value.startswith(("[", "{")):  # a list or an object, in a file's cell
        with suppress(Invalid):
            given = opened(value)
    try:
        if isinstance(given, date):
            ts = _microseconds(given)
        elif isinstance(given, list | dict):
            ts = _microseconds(from_parts(given))
        elif type(given) is str and (given[4:5] == "-" or not NUMBER.fullmatch(given.strip())):
            ts = _microseconds(from_text(given, date_order))
        else:
            ts = _unix_time(given)
    except ValueError, ArithmeticError:
        message = f"the time is {quoted(value)}, not a date or a Unix time; check input.fields.ts"
        raise Invalid("bad_time", message) from None
    if ts in (ZERO_TIME, ZERO_TIME_WRAPPED):
        return None
    if not EARLIEST <= ts <= LATEST:
        raise Invalid("bad_time", f"the time {quoted(value)} lies outside the years 1685 to 2254")
    return ts


def as_datetime(ts: int) -> datetime:
    return EPOCH + ts * MICROSECOND


def _microseconds(day: date) -> int:
    moment = day if isinstance(day, datetime) else datetime(day.year, day.month, day.day)
    return (moment - (EPOCH if moment.tzinfo else NAIVE_EPOCH)) // MICROSECOND


def _unix_time(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError
    number = Decimal(str(value).replace(",", "."))
    unit = _unit(abs(number))
    return round(number * unit) if unit else int(number) // 1000
