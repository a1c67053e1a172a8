"""Times as people write them, to microseconds since 1970."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app import limits
from stream_app.inputs.columns import Column, Mask, judged, nulls, only, part, present, typed
from stream_app.inputs.problems import Invalid, Problems
from stream_app.inputs.values import NUMBER, quoted

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
MICROSECOND = timedelta(microseconds=1)
SECOND = 10**6
DAY = 86_400 * SECOND
DAYS_BELOW = 10**5
SECONDS_BELOW = 10**11
MILLISECONDS_BELOW = 10**14
UNITS = {SECONDS_BELOW: SECOND, MILLISECONDS_BELOW: 1000}  # of Unix times below each size; else microseconds
LATEST = 2**53 - 2  # Lua's numbers are doubles
EARLIEST = -LATEST
FUTURE = limits.FUTURE_SECONDS * SECOND

ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,9})?(Z|[+-][01][0-9]:[0-9]{2})?)?$"
ISO_FORMATS = ("%FT%T%.f%#z", "%FT%T%.f", "%F %T%.f%#z", "%F %T%.f", "%F")
MONTHS = [name.lower() for name in calendar.month_name[1:]]
SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.{6,30}?)"
    r"(?:(?:,? | at |t)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)? ?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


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


def too_late(ts: NDArray[np.int64], stamps: NDArray[np.int64] | int, now: int) -> Mask:
    """Over a day past its record's time (0 if unknown) or the present. Such a time would beat all later edits."""
    return ts > np.where(stamps > 0, np.minimum(stamps, now), now) + FUTURE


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
    in_range = ts.is_between(EARLIEST, LATEST)
    return ts if in_range.all() else ts.set(~in_range, None)


def _unit(size: Decimal | int) -> int:
    """The microseconds in a Unix time's unit, which its size tells."""
    return next((unit for limit, unit in UNITS.items() if size < limit), 1)


def _from_unix(numbers: pl.Series) -> pl.Series:
    if numbers.null_count() == len(numbers):
        return numbers
    least = cast(int, numbers.min())
    most = cast(int, numbers.max())
    if least >= 0 and _unit(least) == _unit(most):
        return numbers * _unit(most)
    sizes = numbers.clip(EARLIEST - 1, LATEST + 1).abs().fill_null(0).to_numpy()
    return numbers * pl.Series(np.select([sizes < limit for limit in UNITS], list(UNITS.values()), 1))


def _time(value: object, date_order: str | None) -> int:
    """Microseconds, from a Unix time, ISO 8601 or another spelling of a date. No zone means UTC."""
    try:
        if isinstance(value, date):
            ts = _microseconds(value)
        elif type(value) is str and (value[4:5] == "-" or not NUMBER.fullmatch(value.strip())):
            ts = _microseconds(_written(value, date_order))
        else:
            ts = _unix_time(value)
    except (ValueError, ArithmeticError):
        message = f"the time is {quoted(value)}, not a date or a Unix time; check input.fields.ts"
        raise Invalid("bad_time", message) from None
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
    return round(number * _unit(abs(number)))


def _written(text: str, date_order: str | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    found = SPELLED.fullmatch(" ".join(text.lower().split())) if len(text) < 100 else None
    if not found:
        raise ValueError
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    day = _day(found["day"], date_order)
    return datetime.fromisoformat(f"{day}T{hour:02}:{found['rest'] or '00'}{found['zone'] or ''}")


@lru_cache(maxsize=65536)
def _day(text: str, date_order: str | None) -> date:
    first, second, last = re.split(r"[ ,./-]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if len(first) == 4 and first.isdigit():
        return date(int(first), _month(second), int(last))
    if first.isdigit() and second.isdigit():
        # Dots are day first wherever they are used.
        order = date_order or ("dmy" if "." in text or first == second else order_shown(int(first), int(second)))
        if not order:
            raise Invalid(
                "ambiguous",
                f"the date {text} could be day or month first; set input.date_order (--date-order) to dmy or mdy",
            )
    else:
        order = "dmy" if first.isdigit() else "mdy"
    day, month = (first, second) if order == "dmy" else (second, first)
    year = datetime.strptime(last, "%y" if len(last) == 2 else "%Y").year
    return date(year, _month(month), int(day))


def order_shown(first: int, second: int) -> str | None:
    """The order of day and month, if a number above 12 gives it away."""
    if first > 12:
        return "dmy"
    return "mdy" if second > 12 else None


def _month(text: str) -> int:
    if text.isdigit():
        return int(text)
    return [len(text) > 2 and month.startswith(text) for month in MONTHS].index(True) + 1
