"""All boards that there are, and which of their rows each piece of news bears on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from stream_app import limits
from stream_app.inputs.catalog import CatalogMapper
from stream_app.ranking.items import EveryItem, Items, Numbers, SomeItems
from stream_app.ranking.views.catalog import LiveCatalog
from stream_app.ranking.views.memberships import Memberships
from stream_app.ranking.views.sources import Source, StoredCounts
from stream_app.ranking.views.timed import Changed, TimedSources
from stream_app.ranking.views.view import Kind, View
from stream_app.settings import Settings
from stream_app.store.feed import BoardUpdate
from stream_app.store.keys import TOTALS
from stream_app.store.ratings.timed import TimedRatings


class Views:
    """Each method that takes news returns the names of the boards that it touched. It reads no clock and no store.

    Of two boards with one name, a fixed one comes first, and then one of the catalogue.
    """

    def __init__(self, settings: Settings, now: int) -> None:
        self.items = Items()
        self.timed = TimedSources(settings, self.items, now)
        self.refused: set[str] = set()  # catalogue boards past the limit
        self.reserved: set[str] = set()  # boards whose places under the limit no other may take
        self.new_titles: dict[str, str | None] = {}  # for titles.py to take
        self.changed_parents: set[int] = set()  # for variants.py to take
        self.must_count_unlisted = bool(settings.catalog.topic)
        self._settings = settings
        self._mapper = CatalogMapper(settings)
        self._catalog = LiveCatalog(self.items) if settings.catalog.topic else None
        self._stored = {TOTALS: StoredCounts(settings.scale.levels, EveryItem())}
        self._named_items: dict[str, SomeItems] = {}  # of each board that ratings name
        self._memberships = Memberships()
        self._unindexed: set[str] = set()  # named boards with items that `_memberships` may lack
        self._views: dict[str, View] = {}
        self._drawing_on: dict[Source, dict[str, View]] = defaultdict(dict)  # apart from catalogue boards
        self._catalog_sources: set[Source] = set()
        self._catalog_boards = 0
        for name in settings.input.fixed_boards:
            self._open(name, "fixed")

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def get(self, board: str) -> View | None:
        return self._views.get(board)

    def is_named(self, board: str) -> bool:
        """Whether ratings have named it."""
        return board in self._stored

    def count_unlisted(self) -> int | None:
        """How many rated items the catalogue lacks."""
        self.must_count_unlisted = False
        return int(self._catalog.lacks(self._stored[TOTALS].rated()).sum()) if self._catalog else None

    def take_variants(self, most: int) -> dict[str, list[str]]:
        """Some of the changed parents, each with the variants that it has now."""
        numbers = np.array([self.changed_parents.pop() for _ in range(min(most, len(self.changed_parents)))], np.int64)
        parents = self.items.ids_of(numbers)
        found: dict[str, list[str]] = {parent: [] for parent in parents}
        if self._catalog:
            places, variants = self._catalog.variants_of(numbers)
            for place, variant in zip(places.tolist(), self.items.ids_of(variants), strict=True):
                found[parents[place]].append(variant)
        return found

    def under_parents(self, ratings: TimedRatings) -> TimedRatings:
        """With each variant's under its parent's name."""
        if not (self._catalog and self._settings.catalog.fields.parent):
            return ratings
        return replace(ratings, items=self.items.ids_of(self._catalog.rows_of(self.items.numbers_of(ratings.items))))

    def hear_counts(self, update: BoardUpdate) -> set[str]:
        board = update.board
        self.must_count_unlisted = self._catalog is not None
        touched = set()
        if board not in self._stored:
            self._named_items[board] = SomeItems()
            self._stored[board] = StoredCounts(self._settings.scale.levels, self._named_items[board])
            touched = self._settle(board)
        if board in self._named_items:
            self._unindexed.add(board)
        numbers = self.items.numbers_of(update.counts[::2] + update.removed)
        self._stored[board].hear(numbers, update.counts[1::2] + [""] * len(update.removed))
        # A board that ages may have got these items' ratings from the timeline before it had a view.
        view = self._views.get(board)
        source = view.source if view and view.kind == "named" else self._stored[board]
        return touched | self._note(source, numbers)

    def hear_ratings(self, ratings: TimedRatings) -> set[str]:
        return self._note_all(self.timed.add(ratings))

    def age(self, now: int) -> set[str]:
        return self._note_all(self.timed.advance(now))

    def hear_products(self, documents: Sequence[tuple[str, str]]) -> set[str]:
        if not (self._catalog and documents):
            return set()
        moved = self._catalog.update(self._mapper.of_documents(dict(documents)))
        self.must_count_unlisted = True
        self.new_titles |= moved.titles
        self.changed_parents.update(moved.parents.tolist())
        touched = set()
        for board, numbers in [*moved.left.items(), *self._catalog.by_board(moved.rows)]:
            touched |= self._settle(board)
            if (view := self._views.get(board)) and view.kind == "catalog":
                view.note(numbers)
                touched.add(board)
        if len(moved.rows):
            named = self._named_boards_with(np.append(moved.rows, moved.variants))
            for board in (*self._settings.input.fixed_boards, *named):
                self._views[board].note(moved.rows)
                touched.add(board)
        return touched | self.admit_refused()

    def admit_refused(self) -> set[str]:
        """Open as many of the refused boards as there are free places."""
        if not (self._catalog and self.refused and self._has_room()):
            return set()
        admitted = set()
        for board, numbers in self._catalog.by_board(np.arange(len(self.items))):
            if board in self.refused and self._has_room():
                self.refused.remove(board)
                admitted |= self._settle(board)
                self._views[board].note(numbers)
        return admitted

    def retire(self, boards: Collection[str]) -> set[str]:
        retired = self._named_items.keys() & boards
        for board in retired:
            del self._stored[board], self._named_items[board]
        if retired:
            self._memberships = Memberships()
            self._unindexed = set(self._named_items)
        self.timed.drop(retired)
        return set().union(*map(self._settle, retired))

    def forget_notes(self) -> None:
        """For a caller that will note every row before it asks for any."""
        for view in self._views.values():
            view.forget_notes()

    def ever_on(self, board: str) -> Numbers:
        """At least the items that are on the board or could have been, unless the catalogue makes it."""
        view = self._views.get(board)
        if view is None or view.kind == "catalog":
            return np.zeros(0, np.int64)
        if view.kind == "fixed":
            return np.arange(len(self.items))
        numbers = self._ever_rated_on(board)
        return np.union1d(numbers, self._catalog.rows_of(numbers)) if self._catalog else numbers

    def _named_boards_with(self, numbers: Numbers) -> list[str]:
        """The views that ratings name, and on which any of these items has ratings."""
        while self._unindexed:
            board = self._unindexed.pop()
            self._memberships.extend(board, self._ever_rated_on(board))
        return [
            board
            for board in self._memberships.boards_of(numbers)
            if self._views[board].kind == "named" and self._stored[board].of(numbers).present.any()
        ]

    def _ever_rated_on(self, board: str) -> Numbers:
        """Of a board that ratings name. Later items come last."""
        self._stored[board].parse()
        return self._named_items[board].numbers.astype(np.int64)

    def _settle(self, board: str) -> set[str]:
        """Open, replace or close the board, by what gives it its name now."""
        view = self._views.get(board)
        kind = self._kind_of(board, view)
        if kind == (view and view.kind):
            return set()
        if view:
            del self._views[board]
            self._drawing_on[view.source].pop(board, None)
            if not self._drawing_on[view.source]:
                del self._drawing_on[view.source]
            self._catalog_boards -= view.kind == "catalog"
        if kind:
            self._open(board, kind).note(self.ever_on(board))
        return {board}

    def _kind_of(self, board: str, view: View | None) -> Kind | None:
        if view and view.kind == "fixed":
            return "fixed"
        if not (self._catalog and self._catalog.has_board(board)):
            self.refused.discard(board)
        elif board not in self.refused:
            is_open = view is not None and view.kind == "catalog"
            if is_open or board in self.reserved or self._has_room():
                return "catalog"
            self.refused.add(board)
        return "named" if board in self._stored else None

    def _has_room(self) -> bool:
        return self._catalog_boards + len(self.reserved) < limits.BOARDS

    def _open(self, board: str, kind: Kind) -> View:
        stored = board if kind == "named" else TOTALS
        ageing = self._settings.ranking_of(board).ageing
        source = self.timed.source(stored, ageing) if ageing else self._stored[stored]
        view = self._views[board] = View(board, kind, source, self._catalog)
        if kind == "catalog":
            self.reserved.discard(board)
            self._catalog_boards += 1
            self._catalog_sources.add(source)
        else:
            self._drawing_on[source][board] = view
        return view

    def _note_all(self, changes: Iterable[Changed]) -> set[str]:
        return set().union(*(self._note(source, numbers) for source, numbers in changes))

    def _note(self, source: Source, numbers: Numbers) -> set[str]:
        """These items' own ratings have changed in the source."""
        if not len(numbers):
            return set()
        rows = self._catalog.rows_of(numbers) if self._catalog else numbers
        noted = [(view, rows) for view in self._drawing_on.get(source, {}).values()]
        if self._catalog and source in self._catalog_sources:
            on_boards = ((self._views.get(board), own) for board, own in self._catalog.by_board(rows))
            noted += [
                (view, own) for view, own in on_boards if view and view.kind == "catalog" and view.source is source
            ]
        for view, own in noted:
            view.note(own)
        return {view.name for view, _ in noted}
