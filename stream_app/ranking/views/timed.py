"""The sources of the boards with a window or a half-life, filled from the timeline."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from core.ageing import reach
from core.arrays import groups_of
from stream_app.ranking.items import EveryItem, Items, Numbers, SomeItems
from stream_app.ranking.views.sources import AgedCounts
from stream_app.settings import Ageing, Settings
from stream_app.store.keys import TOTALS
from stream_app.store.ratings.timed import TimedRatings

Changed = tuple[AgedCounts, Numbers]


class TimedSources:
    """Those over all ratings exist from the start, since a catalogue board may appear at any time."""

    def __init__(self, settings: Settings, items: Items, now: int) -> None:
        self._items = items
        self._levels = settings.scale.levels
        self._now = now
        self._next_step = 0.0
        self._ageing_of = cache(lambda board: settings.ranking_of(board).ageing)
        source = settings.input
        of_fixed = set(map(self._ageing_of, source.fixed_boards))
        patterns = [pattern for pattern in settings.boards if pattern not in source.fixed_boards]
        of_others = {settings.ranking.ageing, *map(self._ageing_of, patterns)} - {None}
        self._follows_named_boards = bool(source.templates and of_others)
        of_totals = of_fixed | of_others if source.catalog_templates else of_fixed
        self._sources = {(TOTALS, ageing): self._new(EveryItem(), ageing) for ageing in of_totals if ageing}
        ageings = of_totals | of_others if self._follows_named_boards else of_totals
        self.since = min((now - int(reach(*ageing)) for ageing in ageings if ageing), default=None)

    def source(self, board: str, ageing: Ageing) -> AgedCounts:
        """Of TOTALS, or of a board that ratings name."""
        if (board, ageing) not in self._sources:
            self._sources[board, ageing] = self._new(SomeItems(), ageing)
            self._next_step = 0
        return self._sources[board, ageing]

    def drop(self, boards: Collection[str]) -> None:
        self._sources = {key: source for key, source in self._sources.items() if key[0] not in boards}

    def add(self, ratings: TimedRatings) -> Iterator[Changed]:
        if self.since is None or not len(ratings):
            return
        numbers = self._items.numbers_of(ratings.items)
        of_totals = [source for (board, _), source in self._sources.items() if board == TOTALS]
        for sources, its_ratings in [(of_totals, ratings), *self._on_named_boards(ratings)]:
            cells = its_ratings.cells()
            changed = numbers[its_ratings.item[cells.rows]]
            runs = changed[np.diff(changed, prepend=-1) != 0]  # an item's ratings mostly come together
            for source in sources:
                source.add(changed, cells, its_ratings.time[cells.rows])
                yield source, runs

    def advance(self, now: int) -> Iterator[Changed]:
        self._now = now
        if now >= self._next_step:
            for source in self._sources.values():
                yield source, source.advance(now)
            self._next_step = min((source.next_step for source in self._sources.values()), default=math.inf)

    def _on_named_boards(self, ratings: TimedRatings) -> Iterator[tuple[list[AgedCounts], TimedRatings]]:
        rows_by_board = defaultdict(list)
        for vote, rows in groups_of(ratings.vote) if self._follows_named_boards else ():
            for board in ratings.boards[vote]:
                rows_by_board[board].append(rows)
        for board, parts in rows_by_board.items():
            if ageing := self._ageing_of(board):
                yield [self.source(board, ageing)], ratings.where(np.concatenate(parts))

    def _new(self, index: EveryItem | SomeItems, ageing: Ageing) -> AgedCounts:
        return AgedCounts(self._levels, index, ageing, self._now)
