"""Times as people write them, to microseconds since 1970."""

import calendar
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

from stream_app import limits
from stream_app.inputs.changes import Invalid
from stream_app.inputs.values import NUMBER, quoted

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
MICROSECOND = timedelta(microseconds=1)
SECONDS_BELOW, MILLISECONDS_BELOW = 10**11, 10**14  # a Unix time's size tells its unit
EARLIEST, LATEST = 2 - 2**53, 2**53 - 2  # Lua's numbers are doubles
FUTURE = limits.FUTURE_SECONDS * 10**6

_from_iso = datetime.fromisoformat

MONTHS = [name.lower() for name in calendar.month_name[1:]]
SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.{6,30}?)"
    r"(?:(?:,? | at |t)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)? ?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?",
    re.ASCII,
)


def event_time(value: object, stamp: int, now: int, date_order: str | None = None) -> int:
    """An event's time: its own, else `stamp`, its record's (0 if unknown). One far ahead would beat all later edits."""
    if type(value) is int and value >= 0:  # the commonest case of `to_time`; the bound on the future is the tighter
        ts = value * (1_000_000 if value < SECONDS_BELOW else 1_000 if value < MILLISECONDS_BELOW else 1)
    else:
        ts = stamp if value is None or value == "" else to_time(value, date_order)
    if (ts > stamp > 0 and ts - stamp > FUTURE) or (ts > now and ts - now > FUTURE):  # comparing is faster than adding
        raise Invalid("bad_time", "the time lies over a day in the future; check input.fields.ts and the clocks")
    return ts


def to_time(value: object, date_order: str | None = None) -> int:
    """Microseconds, from a Unix time, ISO 8601 or another spelling of a date. No zone means UTC."""
    try:
        if type(value) is str and (value[4:5] == "-" or not NUMBER.fullmatch(value.strip())):
            try:
                moment = _from_iso(value)
            except ValueError:
                moment = _spelled(value, date_order)
        elif isinstance(value, date):
            moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
        else:
            moment = EPOCH + _unix_time(value) * MICROSECOND
        ts = (moment - (EPOCH if moment.tzinfo else NAIVE_EPOCH)) // MICROSECOND
    except (ValueError, ArithmeticError):
        message = f"the time is {quoted(value)}, not a date or a Unix time; check input.fields.ts"
        raise Invalid("bad_time", message) from None
    if not EARLIEST <= ts <= LATEST:
        raise Invalid("bad_time", f"the time {quoted(value)} lies outside the years 1685 to 2254")
    return ts


def as_datetime(ts: int) -> datetime:
    return EPOCH + ts * MICROSECOND


def _unix_time(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        raise ValueError
    number = Decimal(str(value).replace(",", "."))
    return round(number * (10**6 if abs(number) < SECONDS_BELOW else 10**3 if abs(number) < MILLISECONDS_BELOW else 1))


def _spelled(text: str, date_order: str | None) -> datetime:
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
    return "dmy" if first > 12 else "mdy" if second > 12 else None


def _month(text: str) -> int:
    return (
        int(text) if text.isdigit() else [len(text) > 2 and month.startswith(text) for month in MONTHS].index(True) + 1
    )
