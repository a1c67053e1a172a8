"""Dates and times as people and their programs' libraries spell them. What is not one raises `ValueError`."""

import calendar
import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Any

from stream_app.inputs.problems import Invalid

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MONTHS = [name.lower() for name in calendar.month_name[1:]]
SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<day>.{6,30}?)"
    r"(?:(?:,? | at |t)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?) ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)? ?(?P<zone>[+-]\d\d(?::?\d\d)?|[+-]\d(?::\d\d)?)?)?",
    re.ASCII,
)
# What follows an offset and adds nothing to it: Java's "[Europe/Paris]", and Go's " CET m=+0.000012"
AFTER_OFFSET = re.compile(r"(?:(?<=[\dz])\[[\w/+:-]+\]|(?<= [+-]\d{4}) [\w+-]+(?: m=[+-][\d.]+)?)$", re.ASCII)
# Java's Date.toString and Go's UnixDate, which put the year last: "tue nov 14 22:13:20 utc 2023"
YEAR_LAST = re.compile(r"[a-z]{3} (?P<day>[a-z]{3} \d\d?) (?P<time>[\d:]{8}) (?P<zone>\S+) (?P<year>\d{4})", re.ASCII)
# A zone's name in place of an offset, as Google Forms and e-mail write it: "2023/11/14 5:13:20 pm est"
ZONE_LAST = re.compile(r"(?P<moment>.*:[\d.]+(?: ?[ap]m)?) (?P<zone>[a-z]{3,4})", re.ASCII)
# Hours east of UTC. Names that large parts of the world use differently, such as CST, IST and BST, are left out.
ZONES = {"wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3, "hkt": 8, "sgt": 8, "jst": 9}
ZONES |= {"kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13, "utc": 0, "gmt": 0}
ZONES |= {"brt": -3, "est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}


def from_text(text: str, date_order: str | None) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if len(text) >= 100:
        raise ValueError
    text = AFTER_OFFSET.sub("", " ".join(text.lower().split()))
    if late := YEAR_LAST.fullmatch(text):
        text = f"{late['day']} {late['year']} {late['time']} {_offset(late['zone'])}"
    elif named := ZONE_LAST.fullmatch(text):
        text = f"{named['moment']} {_offset(named['zone'])}"
    if not (found := SPELLED.fullmatch(text)):
        raise ValueError
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    day = _day(found["day"], date_order)
    zone = re.sub(r"(?<=[+-])(?=\d\b)", "0", found["zone"] or "")  # Google Forms writes GMT+1
    return datetime.fromisoformat(f"{day}T{hour:02}:{found['rest'] or '00'}{zone}")


def from_parts(value: list[Any] | dict[Any, Any]) -> datetime:
    """A time that a JSON library wrote as a list or an object."""
    match value:
        case [int(year), int(month), int(day), *clock] if len(clock) <= 4:  # Jackson's LocalDate and LocalDateTime
            hour, minute, second, nano = [*clock, 0, 0, 0, 0][:4]
            if not all(type(part) is int for part in (hour, minute, second, nano)):
                raise ValueError
            return datetime(year, month, day, hour, minute, second, nano // 1000)
        case {"year": year, "month": month, "day": day} if len(value) == 3:  # Gson's LocalDate, and the next two
            return from_parts([year, month, day])
        case {"date": {"year": year, "month": month, "day": day}, "time": dict(clock)}:
            return from_parts([year, month, day, *(clock.get(part) for part in ("hour", "minute", "second", "nano"))])
        case {"dateTime": dict(local), "offset": {"totalSeconds": int(offset)}}:
            return from_parts(local) - timedelta(seconds=offset)
        case {"epochSecond": int(seconds), "nano": int(nanos)} | {"seconds": int(seconds), "nanos": int(nanos)}:
            return EPOCH + timedelta(seconds=seconds, microseconds=nanos // 1000)  # Java's Instant, field by field
        case {"seconds": int(seconds)} if len(value) == 1:  # Protobuf's Timestamp, of which Go leaves out a zero
            return EPOCH + timedelta(seconds=seconds)
        case {"Time": str(text), "Valid": bool()}:  # Go's sql.NullTime, which holds the zero time for none
            return datetime.fromisoformat(text)
    raise ValueError


def _offset(zone: str) -> str:
    if zone in ZONES:
        return f"{ZONES[zone]:+03}:00"
    if zone.isalpha():
        raise Invalid("ambiguous", f"the time zone {zone.upper()} is unknown or has several meanings; send an offset")
    return zone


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
