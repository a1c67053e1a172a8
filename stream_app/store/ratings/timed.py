"""Ratings with their times, as the timeline carries them. lua/lib/timeline.lua writes the same bytes.

part     MessagePack of [items, votes, records]. A vote is a level, or MessagePack as in encoding.py.
record   the rating's time (7 bytes, signed); 1 if it begins to count, or -1 if it ceases to (1); its rater's position
         (4); and the numbers of its item (2) and its vote (2) in the part, from 0. Big-endian.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from typing import NamedTuple, Self

import msgpack
import numpy as np
from numpy.typing import NDArray

from stream_app.changes import WHOLE
from stream_app.store.ratings.encoding import pack

RECORD = np.dtype([("time_and_sign", ">i8"), ("position", ">u4"), ("item", ">u2"), ("vote", ">u2")])

Ints = NDArray[np.int64]


class Cells(NamedTuple):
    """What ratings add to histograms. A rating that is spread over several levels has a cell for each."""

    rows: Ints  # of the ratings
    levels: Ints
    thousandths: Ints  # negative where the rating ceases to count


@dataclass(frozen=True)
class TimedRatings:
    items: list[str]  # one may occur several times
    shares: Ints  # vote × level: what each vote adds, in thousandths and with its weight
    boards: list[tuple[str, ...]]  # that each vote names
    # A row for each rating:
    item: Ints  # its place in `items`
    vote: Ints
    time: Ints  # microseconds since 1970; NO_TIME if it has none
    sign: Ints  # 1, or -1 if it ceases to count
    position: Ints

    def __len__(self) -> int:
        return len(self.time)

    def where(self, rows: NDArray[np.bool_] | Ints) -> Self:
        columns = {name: getattr(self, name)[rows] for name in ("item", "vote", "time", "sign", "position")}
        return replace(self, **columns)

    def cells(self) -> Cells:
        rows, levels = np.nonzero((self.shares > 0).take(self.vote, axis=0))
        return Cells(rows, levels, self.shares[self.vote[rows], levels] * self.sign[rows])


def new_ratings_part(items: Sequence[bytes], votes: Sequence[int | bytes], *columns: NDArray[np.integer]) -> bytes:
    """The columns are the ratings' times, positions, item numbers and vote numbers."""
    times, *others = columns
    records = np.empty(len(times), RECORD)
    records["time_and_sign"] = times << 8 | 1
    for name, column in zip(("position", "item", "vote"), others, strict=True):
        records[name] = column
    return pack([items, votes, records.tobytes()])


def timed_ratings(contents: Iterable[bytes], levels: int) -> TimedRatings:
    """All of these parts as one table."""
    items: list[str] = []
    vote_numbers: dict[int | bytes, int] = {}
    parts = [np.zeros(0, RECORD)]
    item_columns = [np.zeros(0, np.int64)]
    vote_columns = [np.zeros(0, np.int64)]
    for its_items, its_votes, data in msgpack.Unpacker(BytesIO(b"".join(contents)), raw=True):
        part = np.frombuffer(data, RECORD)
        renumbered = np.array([vote_numbers.setdefault(vote, len(vote_numbers)) for vote in its_votes], np.int64)
        parts.append(part)
        item_columns.append(part["item"] + np.int64(len(items)))
        vote_columns.append(renumbered.take(part["vote"]))
        items += map(bytes.decode, its_items)
    shares, boards = _opened(list(vote_numbers), levels)
    stamps = np.concatenate([part["time_and_sign"] for part in parts], dtype=np.int64)
    signs = stamps.astype(np.int8).astype(np.int64)
    positions = np.concatenate([part["position"] for part in parts], dtype=np.int64)
    item = np.concatenate(item_columns)
    return TimedRatings(items, shares, boards, item, np.concatenate(vote_columns), stamps >> 8, signs, positions)


def _opened(votes: Sequence[int | bytes], levels: int) -> tuple[Ints, list[tuple[str, ...]]]:
    shares = np.zeros((len(votes), levels), np.int64)
    weights = np.full(len(votes), WHOLE)
    boards: list[tuple[str, ...]] = [()] * len(votes)
    for number, vote in enumerate(votes):
        score = vote
        if isinstance(vote, bytes) and vote:  # a part may list a retraction, which no record uses
            score, boards[number], weights[number] = msgpack.unpackb(vote, use_list=False)
        if isinstance(score, int):
            shares[number, score] = WHOLE
        elif score:
            shares[number, : len(score)] = score
    return (shares * weights[:, None] + WHOLE // 2) // WHOLE, boards
