"""Lengths of time as people write them."""

import re

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
LONGEST_DAYS = 36_500


def seconds_in(duration: str) -> int:
    """
    >>> seconds_in("30d"), seconds_in("1.5h"), seconds_in("20 s")
    (2592000, 5400, 20)
    """
    written = re.fullmatch(r"(\d{1,10}(?:\.\d+)?) ?([smhdw])", duration.strip(), re.ASCII)
    seconds = round(float(written[1]) * SECONDS[written[2]]) if written else 0
    if not 1 <= seconds <= LONGEST_DAYS * SECONDS["d"]:
        raise ValueError(f"{duration!r} is not a length of time from 1s to {LONGEST_DAYS}d, such as 30d, 12h or 15m")
    return seconds
