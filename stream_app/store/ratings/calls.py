"""Versions, packed into the calls of lua/write_ratings.lua.

Redis is one thread and Lua is slow, so what can be done for whole columns is done here: sorting by page, laying out the
entries, counting them as if each were new, and making the index's notes.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_app.series import Mask
from stream_app.store.ratings.encoding import (
    DETAILED,
    DIGEST_BYTES,
    HAS_NAME,
    HAS_TRIAL,
    INDEX_PARTS,
    NO_TIME,
    PLAIN_BYTES,
    Kind,
    pack,
)
from stream_app.store.ratings.timed import new_ratings_part
from stream_app.store.ratings.versions import Versions

Rows = NDArray[np.intp]
Bytes = NDArray[np.uint8]  # a row for each entry or note

RATER = np.dtype([("position", ">u4"), ("tag", "V4"), ("rest", "V4")])
STAMP = np.dtype([("time_and_more", ">i8"), ("rest", "V12")])
WORDS = np.dtype([("high", "u8"), ("low", "u4")])  # of a digest
# NumPy is slow to compare with an enum's members.
REVIEW, ROW, OF_USER = np.array([Kind.REVIEW, Kind.ROW, Kind.OF_USER], np.uint8)
STORED_KINDS = np.array([Kind.UNNAMED, Kind.REVIEW, Kind.FORMER_REVIEW, Kind.ROW, Kind.UNNAMED, Kind.REVIEW], np.uint8)
END_OF_NOTE = 0xFF
ROW_IN_NOTE = b"\xfe"
ITEM_COST, NAME_COST = 4, 1  # what an item, and a review or a row, add to Redis's work, in plain entries


class Call(NamedTuple):
    rows: Rows  # of the sorted versions, in the order of the call's entries
    arguments: list[bytes]


class Calls:
    """Much of Redis's work is for each page, so the versions are put in the order of their pages."""

    def __init__(self, versions: Versions) -> None:
        items = versions.items.rechunk()
        positions = versions.fields["rater"].view(RATER)["position"].astype(np.uint32)
        # By 32 bits of the item's hash. Two items that share those come in several runs, which only costs time.
        self._order = np.argsort(items.hash().to_numpy() << np.uint64(32) | positions)
        runs = items[self._order].rle().struct.unnest()
        self._items = np.array(runs["value"].cast(pl.Binary).to_list(), object)
        self._item_numbers = np.repeat(np.arange(len(self._items)), runs["len"].to_numpy())
        self._fields = versions.fields
        self._votes = np.array(versions.votes, object)
        self._is_likely_first = self._likely_firsts(positions.take(self._order))

    def cut(self, most_cost: int) -> Iterator[Call]:
        kinds = self._fields["kind"].take(self._order)
        is_named = (kinds == REVIEW) | (kinds == ROW)
        costs = np.cumsum(1 + NAME_COST * is_named) + ITEM_COST * self._item_numbers
        for rows in np.split(np.arange(len(costs)), np.flatnonzero(np.diff(costs // most_cost)) + 1):
            yield self._first_try(rows)

    def halves_of(self, call: Call) -> list[Call]:
        return [self._first_try(rows) for rows in np.array_split(np.sort(call.rows), 2)]

    def rest_of(self, call: Call, left: Sequence[int]) -> Call:
        """A call for the entries that the script had no time to merge. It counts them from 1."""
        return self._call(call.rows[:0], call.rows[np.subtract(left, 1)])

    def _first_try(self, rows: Rows) -> Call:
        is_likely_first = self._is_likely_first[rows]
        return self._call(rows[is_likely_first], rows[~is_likely_first])

    def _call(self, firsts: Rows, to_merge: Rows) -> Call:
        rows = np.concatenate([firsts, to_merge])
        likely = slice(len(firsts))
        fields = self._fields.take(self._order[rows])
        items, item_numbers = _renumbered(self._items, self._item_numbers[rows])
        votes, vote_numbers = _renumbered(self._votes, fields["vote"])
        text, sizes = _entries(fields, votes, vote_numbers)
        kinds = fields["kind"]
        is_row = kinds == ROW
        users = np.where(is_row, fields["name"], fields["rater"])
        cells = (item_numbers * len(votes) + vote_numbers)[likely].astype(np.int32)
        pairs, repeats = np.unique(cells, return_counts=True)
        listed_votes = [vote[0] if len(vote) == 1 else vote for vote in votes]
        times = fields["stamp"][likely].view(STAMP)["time_and_more"] >> 8
        positions = fields["rater"][likely].view(RATER)["position"]
        timeline = new_ratings_part(items, listed_votes, times, positions, item_numbers[likely], vote_numbers[likely])
        rest = {  # Lua counts from 1
            "items": items,
            "run_ends": np.cumsum(np.bincount(item_numbers[likely])).tolist(),
            "items_to_merge": (item_numbers[len(firsts) :] + 1).tolist(),
            "votes": listed_votes,
            "latest_time": int(times.max(initial=NO_TIME)),
            "counts": [(pairs // len(votes) + 1).tolist(), (pairs % len(votes) + 1).tolist(), repeats.tolist()],
            "notes": _notes(fields[likely], users[likely], item_numbers[likely], items),
            "has_reviews": bool(REVIEW in kinds),
            "has_rows": bool(is_row.any()),
        }
        starts = np.concatenate([[1], 1 + np.cumsum(sizes)]).astype("<u4")
        is_named = rest["has_reviews"] or rest["has_rows"]
        keys = np.where(is_row, fields["rater"], fields["name"]).tobytes() if is_named else b""
        return Call(rows, [text, starts.tobytes(), kinds.tobytes(), users.tobytes(), keys, timeline, pack(rest)])

    def _likely_firsts(self, positions: NDArray[np.uint32]) -> Mask:
        """Ratings, but not a second one in a row from the same rater."""
        repeats = (positions[1:] == positions[:-1]) & (self._item_numbers[1:] == self._item_numbers[:-1])
        is_likely_first: Mask = (self._fields["vote"] != 0).take(self._order)
        is_likely_first[1:] &= ~repeats
        return is_likely_first


def _renumbered(values: NDArray[np.object_], numbers: NDArray[np.integer]) -> tuple[list[bytes], Rows]:
    """The values that these numbers stand for, each once and in order, and each number's place among those."""
    lowest = numbers.min()
    above_lowest = (numbers - lowest).astype(np.intp)
    is_used = np.bincount(above_lowest) > 0
    return values[lowest + np.flatnonzero(is_used)].tolist(), (np.cumsum(is_used) - 1).take(above_lowest)


def _entries(fields: NDArray[np.void], votes: Sequence[bytes], vote_numbers: Rows) -> tuple[bytes, Rows]:
    """As encoding.py describes them, and the size of each."""
    has_name = _is_given(fields["name"])
    has_trial = _is_given(fields["trial"])
    details = STORED_KINDS.take(fields["kind"]) | has_name * np.uint8(HAS_NAME) | has_trial * np.uint8(HAS_TRIAL)
    levels = np.array([vote[0] if len(vote) == 1 else DETAILED for vote in votes], np.uint8)
    leads = np.where(details, DETAILED | details, levels.take(vote_numbers))
    heads = _bytes(fields)[:, :PLAIN_BYTES].copy()
    heads[:, DIGEST_BYTES] = leads
    sized_votes, vote_sizes = _padded([len(vote).to_bytes(2) + vote for vote in votes], vote_numbers)
    return _joined(
        (heads, PLAIN_BYTES),
        (sized_votes, vote_sizes * (leads >= DETAILED)),
        (_bytes(fields["name"]), DIGEST_BYTES * has_name),
        (_bytes(fields["trial"]), DIGEST_BYTES * has_trial),
    )


def _notes(
    fields: NDArray[np.void], users: NDArray[np.void], item_numbers: Rows, items: Sequence[bytes]
) -> list[bytes]:
    """For each part of the index, as lua/lib/index.lua describes them. A user leads to an item, or to a row."""
    kinds = fields["kind"]
    is_row = kinds == ROW
    has_user = (kinds == OF_USER) | (is_row & _is_given(users))
    reviews = np.flatnonzero(kinds == REVIEW)
    has_user[reviews] = users[reviews].view(f"S{DIGEST_BYTES}") != fields["name"][reviews].view(f"S{DIGEST_BYTES}")
    parts = _bytes(users)[:, 3] % INDEX_PARTS
    noted = np.flatnonzero(has_user)
    order = noted[np.argsort(parts[noted], kind="stable")]
    targets = np.where(is_row[order], len(items), item_numbers[order])
    text, sizes = _joined(
        (_bytes(users.view(RATER)["tag"].take(order)), RATER["tag"].itemsize),
        _padded([*items, ROW_IN_NOTE], targets),
        (_bytes(fields["rater"].take(order)), DIGEST_BYTES * is_row[order]),
        (np.full((len(order), 1), END_OF_NOTE, np.uint8), 1),
    )
    ends = np.cumsum(np.bincount(parts[order], sizes, INDEX_PARTS)).astype(int).tolist()
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _joined(*pieces: tuple[Bytes, NDArray[np.integer] | int]) -> tuple[bytes, Rows]:
    """Row after row, so many bytes of each piece. Also returns the size of each row."""
    used = [(data, sizes) for data, sizes in pieces if np.count_nonzero(sizes)]
    whole = np.concatenate([data for data, _ in used], axis=1)
    row_sizes = np.zeros(len(whole), np.intp)
    for _, sizes in used:
        row_sizes += sizes
    if row_sizes.sum() < whole.size:
        kept = [np.arange(data.shape[1]) < np.broadcast_to(sizes, len(whole))[:, None] for data, sizes in used]
        whole = whole[np.concatenate(kept, axis=1)]
    return whole.tobytes(), row_sizes


def _padded(values: Sequence[bytes], numbers: Rows) -> tuple[Bytes, Rows]:
    """The value that each number stands for, and its size."""
    sizes = np.fromiter(map(len, values), np.intp, len(values)).take(numbers)
    return _bytes(np.array(values, f"S{sizes.max(initial=1)}").take(numbers)), sizes


def _bytes(column: NDArray[np.generic]) -> Bytes:
    return column[:, None].view(np.uint8)


def _is_given(digests: NDArray[np.void]) -> Mask:
    words = digests.view(WORDS)
    is_given: Mask = (words["high"] | words["low"]) != 0
    return is_given
