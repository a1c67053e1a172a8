"""One version of a board from its first row to its last: the snapshot's fresh rows, then the whole ranking's others."""

import copy
import math
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from stream_app.errors import Outage
from stream_app.events import Row, Snapshot
from stream_app.store.connection import Connection
from stream_app.store.status import ItemScore, RankedItem, WholeHeader
from stream_app.store.whole_format import Columns, Floats, Places
from stream_app.store.whole_ranking import CopiedRanking, WholeRanking

UNRANKED = 0

# The columns that rows and ranked items begin with: rank, item, probability, mean, ratings and counts
type _Figures = tuple[range, list[str], list[float | None], list[float | None], list[int], list[list[float]]]


class Listing:
    """The whole ranking is the older of the two, so the snapshot's items and those hidden since are passed over."""

    def __init__(self, snapshot: Snapshot, whole: WholeRanking | None, withdrawn: Sequence[str] = ()) -> None:
        self.snapshot = snapshot
        self.whole = whole
        self._fresh = {row.item: row for row in snapshot.top}
        self._withdrawn = set(withdrawn)
        self._passed_over: Places = np.zeros(0, np.int64)  # sorted
        self._older_ranked = 0  # how many of the whole ranking's places may follow the fresh rows
        if whole and self.continues:
            self._older_ranked = whole.header.ranked
            places, _ = whole.find(list(self._fresh.keys() | self._withdrawn))
            self._passed_over = np.sort(places[places < self._older_ranked])
        self.total = len(snapshot.top) + self._older_ranked - len(self._passed_over)

    @property
    def continues(self) -> bool:
        """Whether more items are ranked than the snapshot has rows."""
        return self.snapshot.ranked > len(self.snapshot.top)

    def reading(self, whole: WholeRanking) -> Listing:
        """The same listing, from another copy of its whole ranking."""
        twin = copy.copy(self)
        twin.whole = whole
        return twin

    def rows(self, offset: int, limit: int) -> list[Row]:
        end = min(offset + limit, self.total)
        return self.snapshot.top[offset:end] + self.older_rows(offset, end)

    def older_rows(self, offset: int, end: int) -> list[Row]:
        """Those rows from `offset` up to `end` that the snapshot lacks."""
        from core.means import mean_uncertainty  # nothing else here may need `core`, for the sake of pundit.Client

        if max(offset, len(self.snapshot.top)) >= end:
            return []
        if not (found := self._older(offset, end + 1)):  # the last row, too, tells of the next one
            return []
        means = mean_uncertainty(found.counts, self.snapshot.scale)
        intervals = zip(means.low.round(6).tolist(), means.high.round(6).tolist(), strict=True)
        next_higher = [*means.next_higher.round(6).tolist(), None]
        return list(map(Row, *self._figures(found, offset, end), intervals, next_higher, found.scores.tolist()))

    def ranked_items(self, offset: int, limit: int) -> list[RankedItem]:
        """The same as `rows`, without how sure their means are."""
        end = offset + limit
        items = msgspec.convert(self.snapshot.top[offset:end], list[RankedItem], from_attributes=True)
        if found := self._older(offset, end):
            items += map(RankedItem, *self._figures(found, offset, end), found.scores.tolist())
        return items

    def offset_around(self, item: str, limit: int) -> int | None:
        """Of a full page with the item as near to its middle as can be. None if the item is not ranked."""
        if item not in self._fresh and not self._older_ranked:
            return None
        (found,) = self.lookup([item])
        if found is None or found.rank is None:
            return None
        return max(0, min(found.rank - 1 - (limit - 1) // 2, self.total - limit))

    def lookup(self, items: Sequence[str]) -> list[ItemScore | None]:
        """In the order asked, with the ranks that `rows` gives, and None for an item that is not on the board."""
        found = self._older_scores(list(set(items) - self._fresh.keys() - self._withdrawn))
        for item in self._fresh.keys() & items:
            row = self._fresh[item]
            found[item] = ItemScore(item, row.rank, row.score, row.mean, row.ratings, row.counts, row.title)
        return list(map(found.get, items))

    def histograms(self) -> Iterator[tuple[str, list[float]]]:
        """Of every item. One that comes twice has its fresher counts last."""
        if self.whole:
            found = CopiedRanking(self.whole).columns(np.arange(self.whole.header.items))
            yield from zip(found.items, _plain(found.counts), strict=True)
        yield from ((row.item, row.counts) for row in self.snapshot.top)

    def _older(self, offset: int, end: int) -> Columns | None:
        """What the whole ranking has for those offsets that lie past the snapshot's rows."""
        offsets = range(max(offset, len(self.snapshot.top)), min(end, self.total))
        if self.whole is None or not offsets:
            return None
        return self.whole.columns(self._places_at(np.arange(offsets.start, offsets.stop)))

    def _figures(self, found: Columns, offset: int, end: int) -> _Figures:
        ranks = range(max(offset, len(self.snapshot.top)) + 1, end + 1)
        counts = found.counts
        return ranks, found.items, _or_none(found.probabilities), self._means(counts), _ratings(counts), _plain(counts)

    def _older_scores(self, items: list[str]) -> dict[str, ItemScore]:
        if not items or self.snapshot.items == len(self.snapshot.top):
            return {}
        if self.whole is None:
            board = self.snapshot.board
            raise Outage(f"The board {board} has only its first rows so far. Try again once a worker has ranked it.")
        places, found = self.whole.find(items)
        ranks = [None if rank == UNRANKED else rank for rank in self._ranks_of(places).tolist()]
        counts = found.counts
        columns = ranks, found.scores.tolist(), self._means(counts), _ratings(counts), _plain(counts)
        return dict(zip(found.items, map(ItemScore, found.items, *columns), strict=True))

    def _ranks_of(self, places: Places) -> Places:
        ranks = len(self.snapshot.top) + 1 + places - np.searchsorted(self._passed_over, places)
        return np.where(places < self._older_ranked, ranks, UNRANKED)

    def _places_at(self, offsets: Places) -> Places:
        """The inverse of `_ranks_of`, for offsets past the fresh rows."""
        kept_before = offsets - len(self.snapshot.top)
        kept_before_each_passed = self._passed_over - np.arange(len(self._passed_over))
        return kept_before + np.searchsorted(kept_before_each_passed, kept_before, side="right")

    def _means(self, counts: Floats) -> list[float | None]:
        ratings = counts.sum(axis=1)
        return _or_none((counts @ self.snapshot.scale / np.where(ratings > 0, ratings, np.nan)).round(12))


def read_listing(redis: Connection, board: str) -> Listing | None:
    keys = redis.control
    with redis() as client:  # in one command, since the ranker changes them together
        snapshot, stored_header, withdrawn = client.mget(keys.top + board, keys.whole + board, keys.withdrawn + board)
    if not snapshot:
        return None
    header = WholeHeader.decode(stored_header)
    whole = WholeRanking(redis, header) if header else None
    return Listing(msgspec.json.decode(snapshot, type=Snapshot), whole, msgspec.json.decode(withdrawn or b"[]"))


def _or_none(numbers: Floats) -> list[float | None]:
    return [None if math.isnan(number) else number for number in numbers.tolist()]


def _ratings(counts: Floats) -> list[int]:
    """Counts are stored in thousandths, so their sum is exact at three places."""
    ratings: list[int] = np.rint(counts.sum(axis=1).round(3)).astype(np.int64).tolist()
    return ratings


def _plain(counts: Floats) -> list[list[float]]:
    """Whole numbers are written without a decimal point, as in a snapshot."""
    whole = counts.astype(np.int64)
    rows: list[list[float]] = (whole if (whole == counts).all() else counts).tolist()
    return rows
