"""How each board's first rows stood over time: a hash from the moment of a change, in milliseconds, to those rows.

A busy board changes every second, so older entries are thinned out. What is left is dense for the last minutes and
sparse for months ago, and its size does not depend on how busy the board is.
"""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec import Struct

from stream_app.events import Snapshot
from stream_app.settings import Settings
from stream_app.store.connection import Connection
from stream_app.store.publisher import Draft

MOST_ENTRIES = 160
THINNED_ENTRIES = 128
FIXED_BOARD_ROWS = 500
FILLED_BOARD_ROWS = 20  # of a board that a template makes, of which there may be thousands
MINUTE_MS = 60_000


class PastRow(Struct, array_like=True, gc=False):
    item: str
    ratings: int
    mean: float


class Entry(Struct, array_like=True):
    previous: int | None  # the moment of the change before this one, whether or not that is kept
    more: bool  # whether further items were ranked below the rows
    rows: list[PastRow]


class PastRanking(NamedTuple):
    at: float  # Unix seconds
    exact: bool  # whether it is known to have stood at the time that was asked for
    more: bool
    rows: list[PastRow]


def past_row(item: str, ratings: int, mean: float) -> PastRow:
    return PastRow(item, ratings, round(mean, 6))


class RankHistory:
    """The ranker's side, for one board."""

    def __init__(self, settings: Settings, board: str) -> None:
        self._board = board
        self._depth = FIXED_BOARD_ROWS if board in settings.input.fixed_boards else FILLED_BOARD_ROWS
        self.moments: list[int] = []  # of the stored entries: fill it from `moments_of` before the first record
        self._last: tuple[bool, list[PastRow]] | None = None

    def record(self, draft: Draft, snapshot: Snapshot, now: float) -> None:
        """Draft an entry if the first rows have changed."""
        rows = [past_row(row.item, row.ratings, row.mean) for row in snapshot.top[: self._depth]]
        more = snapshot.ranked > len(rows)
        if (more, rows) == self._last:
            return
        self._last = more, rows
        previous = self.moments[-1] if self.moments else None
        self.moments.append(max(round(now * 1000), (previous or 0) + 1))
        key = draft.keys.history + self._board
        draft.commands.append(["HSET", key, str(self.moments[-1]), msgspec.msgpack.encode(Entry(previous, more, rows))])
        draft.rows += 1
        if len(self.moments) > MOST_ENTRIES:
            kept = thinned(self.moments)
            draft.commands.append(["HDEL", key, *map(str, set(self.moments).difference(kept))])
            self.moments = kept


def thinned(moments: list[int]) -> list[int]:
    """The first, the last, and enough between them that each gap is short for its age."""
    tolerance = 0.01
    while len(moments) > THINNED_ENTRIES:
        kept = moments[:1]
        for moment, following in pairwise(moments[1:]):
            if following - kept[-1] > tolerance * (moments[-1] - following + MINUTE_MS):
                kept.append(moment)
        moments = [*kept, moments[-1]]
        tolerance *= 1.3
    return moments


def ranking_at(redis: Connection, board: str, when: float, item: str) -> PastRanking | None:
    """The last that is kept from no later than `when`. If all are later, the first that has the item, if any does."""
    with redis() as client:
        stored = {int(moment): entry for moment, entry in client.hgetall(redis.control.history + board).items()}
    moments = sorted(stored)
    decode = msgspec.msgpack.Decoder(Entry).decode
    if earlier := bisect_right(moments, when * 1000):
        moment = moments[earlier - 1]
        exact = earlier == len(moments) or decode(stored[moments[earlier]]).previous == moment
    elif moments:
        with_item = (moment for moment in moments if any(row.item == item for row in decode(stored[moment]).rows))
        moment = next(with_item, moments[0])
        exact = False
    else:
        return None
    entry = decode(stored[moment])
    return PastRanking(moment / 1000, exact, entry.more, entry.rows)


def moments_of(redis: Connection, board: str) -> list[int]:
    with redis() as client:
        return sorted(map(int, client.hkeys(redis.control.history + board)))
