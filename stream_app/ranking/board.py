"""A board by item id, and its snapshot. The ranker and `pundit rank` both compute theirs here."""

import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from core import Board, required_ratings, score
from core.arrays import Floats, Ints, ratings_in
from core.board import refresh_all
from core.means import mean_uncertainty
from core.required import default_c
from stream_app.events import Row, Snapshot
from stream_app.ranking.items import Items, Numbers, Slots, SomeItems
from stream_app.settings import Settings

CLOSEST = 3


class TopColumns(NamedTuple):
    """A board's first rows, rounded as they are published."""

    items: list[str]
    score: Floats
    probability: Floats | None
    mean: Floats
    ratings: Ints
    counts: Floats
    mean_low: Floats
    mean_high: Floats
    next_mean_higher: Floats  # one shorter


class ItemBoard:
    """Each item keeps one slot of the arrays, also after it leaves the board."""

    def __init__(self, name: str, settings: Settings, items: Items | None = None, *, by_catalog: bool = False) -> None:
        self.name = name
        self.values = settings.scale.values
        self.ranking = ranking = settings.ranking_of(name, by_catalog=by_catalog)
        self.asks = ranking.requests
        self.c = ranking.c or default_c(len(self.values))
        self.required = required_ratings(ranking.epsilon, self.c)
        self.min_ratings = ranking.min_ratings or (self.required if ranking.model == "pundit" else 1)
        self.engine = Board(self.values, k=ranking.k, min_ratings=self.min_ratings, model=ranking.model)
        self.items = Items() if items is None else items
        self.index = SomeItems()
        self.ids: list[str] = []
        self.present = np.zeros(0, bool)
        self.hidden = np.zeros(0, bool)
        self.has_catalog = bool(settings.catalog.topic)
        self._by_id: Slots = np.zeros(0, np.int64)  # as of the last whole ranking
        self._withheld: dict[int, NDArray[np.float64]] = {}  # hidden items' counts, which the engine sees as zeros

    @property
    def shown(self) -> NDArray[np.bool_]:
        return self.present & ~self.hidden

    def slots_of(self, items: Sequence[str]) -> Slots:
        return self.slots_by_number(self.items.numbers_of(items))

    def slots_by_number(self, numbers: Numbers) -> Slots:
        """New items get slots too."""
        slots = self.index.slots_of(numbers)
        if len(self.index.numbers) > len(self.ids):
            self._append(self.items.ids_of(self.index.numbers_at(np.arange(len(self.ids), len(self.index.numbers)))))
        return slots

    def fill(self, items: Sequence[str], counts: ArrayLike) -> None:
        """Load a board that will not change, without the cost of an index."""
        self.put(self._append(items), counts)

    def put(self, slots: Slots, counts: ArrayLike) -> None:
        rows = np.asarray(counts, np.float64).reshape(len(slots), len(self.values))
        self.present[slots] = True
        if self._withheld:
            hidden = self.hidden[slots]
            self._withheld.update(zip(slots[hidden].tolist(), rows[hidden], strict=True))
            slots = slots[~hidden]
            rows = rows[~hidden]
        self.engine.update(slots, rows)

    def remove(self, slots: Slots) -> None:
        self.put(slots, np.zeros((len(slots), len(self.values))))
        self.present[slots] = False

    def set_hidden(self, slot: int, hidden: bool) -> None:
        if hidden and not self.hidden[slot]:
            self._withheld[slot] = self.engine.counts[slot].copy()
            self.engine.update(np.array([slot]), np.zeros((1, len(self.values))))
        elif not hidden and self.hidden[slot]:
            self.engine.update(np.array([slot]), self._withheld.pop(slot)[None])
        self.hidden[slot] = hidden

    def ratings_of(self, slots: Slots) -> NDArray[np.int64]:
        ratings = self.engine.totals[slots]
        for i in np.flatnonzero(self.hidden[slots]).tolist():
            ratings[i] = ratings_in(self._withheld[slots[i]])
        return ratings

    def whole_ranking(self) -> Slots:
        """The slots of all ranked items, best first. It begins with the snapshot's rows."""
        if len(self._by_id) != len(self.ids):
            self._by_id = in_id_order(pl.Series(self.ids, dtype=pl.String), self._by_id)
        return self.engine.whole_ranking(self._by_id)

    def top(self, depth: int) -> TopColumns:
        return tops({self: depth})[0]

    def snapshot(self, depth: int, version: int) -> Snapshot:
        return msgspec.structs.replace(snapshots({self: depth})[0], version=version)

    def snapshot_of_top(self, top: TopColumns, depth: int) -> Snapshot:
        """Its version is 0, for whoever publishes it to set."""
        ranking, engine = self.ranking, self.engine
        return Snapshot(
            board=self.name,
            version=0,
            at=timestamp(),
            model=ranking.model,
            k=ranking.k,
            n=ranking.n,
            scale=list(self.values),
            required=self.required,
            min_ratings=self.min_ratings,
            items=int(np.count_nonzero(self.shown)),
            ranked=engine.ranked,
            ratings=engine.ratings,
            top=self._rows(top, depth),
            closest=[] if engine.ranked else self._closest(),
            window=ranking.window or None,
            half_life=ranking.half_life or None,
            catalog=self.has_catalog,
            requests=self.asks,
        )

    def _append(self, items: Sequence[str]) -> Slots:
        slots = np.arange(len(self.ids), len(self.ids) + len(items))
        self.ids += items
        self.present, self.hidden = (
            np.append(flags, np.zeros(len(items), bool)) for flags in (self.present, self.hidden)
        )
        self.engine.update(slots[-1:], np.zeros((len(slots[-1:]), len(self.values))))  # makes it as long as `ids`
        return slots

    def _rows(self, top: TopColumns, depth: int) -> list[Row]:
        whole = top.counts.astype(np.int64)
        columns = (
            range(1, depth + 1),
            top.items,
            repeat(None) if top.probability is None else top.probability.tolist(),
            top.mean.tolist(),
            top.ratings.tolist(),
            (whole if (whole == top.counts).all() else top.counts).tolist(),
            zip(top.mean_low.tolist(), top.mean_high.tolist(), strict=True),
            [*top.next_mean_higher.tolist(), None],
            top.score.tolist(),
            map(self.items.titles.get, top.items),
        )
        return list(map(Row, *columns))

    def _closest(self) -> list[tuple[str, int]]:
        totals = self.engine.totals
        slots = np.flatnonzero(self.shown)
        most = slots[np.argpartition(-totals[slots], CLOSEST)[:CLOSEST]] if len(slots) > CLOSEST else slots
        return sorted(((self.ids[slot], int(totals[slot])) for slot in most), key=lambda pair: (-pair[1], pair[0]))


def tops(depths: Mapping[ItemBoard, int]) -> list[TopColumns]:
    """The first rows of boards with one scale. Worked out together, they cost far less than one by one."""
    boards = list(depths)
    values = boards[0].values
    refresh_all(board.engine for board in boards)
    leaders = [board.engine.top(depth, board.ids) for board, depth in depths.items()]
    sizes = [len(top.slots) for top in leaders]
    counts = np.concatenate([board.engine.counts[top.slots] for board, top in zip(boards, leaders, strict=True)])
    scores = score.scores(counts.T, values, np.repeat([board.engine.mean for board in boards], sizes))
    means = np.concatenate([top.mean for top in leaders]).round(12)
    uncertainty = mean_uncertainty(counts, values)
    low = uncertainty.low.round(6)
    high = uncertainty.high.round(6)
    next_higher = uncertainty.next_higher.round(6)
    counts = counts.round(3)
    spans = (slice(*ends) for ends in pairwise(accumulate(sizes, initial=0)))
    return [
        TopColumns(
            items=[board.ids[slot] for slot in top.slots.tolist()],
            score=scores[rows],
            probability=None if top.probability is None else top.probability.round(12),
            mean=means[rows],
            ratings=top.ratings,
            counts=counts[rows],
            mean_low=low[rows],
            mean_high=high[rows],
            next_mean_higher=next_higher[rows][: len(top.slots) - 1],
        )
        for board, top, rows in zip(boards, leaders, spans, strict=True)
    ]


def snapshots(depths: Mapping[ItemBoard, int]) -> list[Snapshot]:
    """Of boards with one scale, each to its depth."""
    with_next = tops({board: depth + 1 for board, depth in depths.items()})  # the last row, too, has a next one
    return [board.snapshot_of_top(top, depth) for (board, depth), top in zip(depths.items(), with_next, strict=True)]


def in_id_order(ids: pl.Series, known: Slots) -> Slots:
    """All slots in the order of their ids, given that order from before some were added. Only those are sorted."""
    added = len(known) + ids[len(known) :].arg_sort().to_numpy().astype(np.int64)
    places = ids.gather(known).search_sorted(ids.gather(added))
    return np.insert(known, places.to_numpy().astype(np.int64), added)


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def next_version(last: int = 0) -> int:
    """The clock keeps versions rising when Redis has forgotten the last one."""
    return max(last + 1, time.time_ns() // 1_000_000)


def snapshot_of(
    name: str,
    items: Sequence[str],
    counts: ArrayLike,
    settings: Settings,
    titles: Mapping[str, str] | None = None,
    *,
    by_catalog: bool = False,
) -> Snapshot:
    """The first n rows of a board with these histograms. It has a catalogue if it has `titles`, however few."""
    board = ItemBoard(name, settings, by_catalog=by_catalog)
    board.has_catalog = titles is not None
    board.items.titles.update(titles or {})
    board.fill(items, counts)
    return board.snapshot(board.ranking.n, next_version())
