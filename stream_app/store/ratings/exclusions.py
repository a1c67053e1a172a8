"""The bytes of an exclusion or inclusion. lua/write_exclusions.lua reads the same ones.

target   "u" and a user's digest; or "p", the times from and to (7 bytes each, signed), and an item
state    a stamp, then 1 if the target is excluded or 0 if it is included
"""

from collections.abc import Iterable
from typing import NamedTuple, Self

from stream_app.store.ratings.encoding import USER, digest

OF_USER = b"u"
OF_PERIOD = b"p"


class Period(NamedTuple):
    """An item's ratings with start <= time < end, in microseconds."""

    item: str
    start: int
    end: int


class Exclusion(NamedTuple):
    target: bytes
    state: bytes

    @classmethod
    def of(cls, target: str | Period, stamp: bytes, *, excluded: bool) -> Self:
        """The target is a user's id, or a period."""
        state = stamp + bytes([excluded])
        if isinstance(target, str):
            return cls(OF_USER + digest(target, USER), state)
        times = target.start.to_bytes(7, signed=True) + target.end.to_bytes(7, signed=True)
        return cls(OF_PERIOD + times + target.item.encode(), state)

    @property
    def user(self) -> bytes | None:
        """The digest."""
        return self.target[1:] if self.target.startswith(OF_USER) else None

    @property
    def period(self) -> Period | None:
        if not self.target.startswith(OF_PERIOD):
            return None
        return Period(self.target[15:].decode(), _time(self.target[1:8]), _time(self.target[8:15]))

    @property
    def time(self) -> int:
        return _time(self.state[:7])

    @property
    def is_in_force(self) -> bool:
        return self.state[-1] == 1


def spans(periods: Iterable[Period]) -> list[Period]:
    """For each item, the shortest period that holds all of its own."""
    by_item: dict[str, Period] = {}
    for period in periods:
        known = by_item.get(period.item, period)
        by_item[period.item] = Period(period.item, min(known.start, period.start), max(known.end, period.end))
    return list(by_item.values())


def bounds_in(stored: bytes) -> list[tuple[int, int]]:
    """The times from and to of periods that are stored one after another."""
    return [(_time(stored[at : at + 7]), _time(stored[at + 7 : at + 14])) for at in range(0, len(stored), 14)]


def _time(stored: bytes) -> int:
    return int.from_bytes(stored, signed=True)
