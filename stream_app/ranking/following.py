"""Keeps the views in step with Redis: loads what is stored, then follows the feed and the timeline."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from stream_app.ranking.items import Numbers
from stream_app.ranking.views.views import Views
from stream_app.store.counts import gone_items, keep_private, named_boards, place_all_counts, stored_counts
from stream_app.store.feed import BoardUpdate, Feed, Update
from stream_app.store.keys import TOTALS
from stream_app.store.overlap import read_each
from stream_app.store.products import CatalogHistory, catalog_history, stored_products
from stream_app.store.reader import Reader
from stream_app.store.timeline import Timeline
from stream_app.trust.watcher import Watcher, watched_since

PRODUCTS_A_STEP = 20_000


class Follower:
    """The timeline is followed from the start, while ingest catches up, as that saves reading its ratings back."""

    def __init__(self, reader: Reader, clock: Callable[[], float] = time.time) -> None:
        self.clock = clock  # in Unix seconds
        self._reader = reader
        self._redis = reader.redis
        self.views = Views(reader.redis.settings, self._now())
        since = self.views.timed.since
        if since is not None and self._redis.settings.alerts.enabled:
            since = min(since, watched_since(time.time()))
        self.timeline = Timeline(self._redis, since, stored=since is not None)
        self.watcher: Watcher | None = None
        self._feed = Feed(self._redis)
        self._history = CatalogHistory({}, {})

    @property
    def behind(self) -> bool:
        return self._feed.behind or self.timeline.behind

    def wait(self) -> None:
        """A step while nothing may be published yet."""
        self._feed = Feed(self._redis)  # opening it drops what nobody will read
        self._follow_timeline(time.monotonic())
        self.views.age(self._now())
        self.views.forget_notes()

    def load(self) -> None:
        views = self.views
        place_all_counts(self._redis)
        self.timeline.catch_up()
        if self._redis.settings.alerts.enabled:
            self._start_watching(time.time())
        self._feed = Feed(self._redis)
        self._hide([(item, True) for item in self._reader.hidden()])
        products: list[tuple[str, str]] = []
        for page in stored_products(self._redis) if self._redis.settings.catalog.topic else ():
            products += page
            if len(products) >= PRODUCTS_A_STEP:
                views.hear_products(products)
                products = []
        views.hear_products(products)
        for board, counts in stored_counts(self._redis, [TOTALS, *named_boards(self._redis)]):
            views.hear_counts(BoardUpdate(board, list(map(bytes.decode, chain.from_iterable(counts.items()))), []))
        for board in views:
            if view := views.get(board):
                view.note(views.ever_on(board))

    def follow(self, now: float) -> tuple[set[str], Numbers]:
        """Returns the boards that ingest has changed, and the items that were hidden or shown."""
        touched = self._follow_timeline(now)
        hidden: list[tuple[str, bool]] = []
        for update in self._feed.updates(now):
            touched |= self._hear(update)
            hidden += update.hidden
        return touched, self._hide(hidden)

    def age(self) -> set[str]:
        """Returns the boards that the passing of time has changed."""
        return self.views.age(self._now())

    def former_boards(self) -> set[str]:
        """Those that consumers may believe in after a loss of Redis, though they may be gone."""
        self._history = catalog_history(self._redis)
        return {*self._history.boards, *self._reader.retired_boards()}

    def former_items(self, boards: Sequence[str]) -> Iterator[tuple[str, Numbers]]:
        """Each board with the items that consumers may believe it has. Call `former_boards` first."""
        fixed = self._redis.settings.input.fixed_boards
        items = self.views.items
        for board, ids in read_each(lambda name: gone_items(self._redis, TOTALS if name in fixed else name), boards):
            ids += self._history.boards.pop(board, [])
            ids += items.ids_of(self.views.ever_on(board))
            ids += [parent for item in ids for parent in self._history.parents.get(item, ())]
            yield board, items.numbers_of(ids)

    def _start_watching(self, now: float) -> None:
        """Only once ingest has caught up, so that a backlog pays nothing for alerts."""
        if self.views.timed.since is None:
            self.timeline = Timeline(self._redis, watched_since(now), stored=False)
        self.watcher = Watcher(self._redis, now)

    def _follow_timeline(self, now: float) -> set[str]:
        touched = set()
        for news in self.timeline.read(now):
            touched |= self.views.hear_ratings(news.additions)
            if self.watcher:
                self.watcher.hear(self.views.under_parents(news.changes))
        return touched

    def _hear(self, update: Update) -> set[str]:
        touched = self.views.hear_products(update.products) | self.views.retire(update.retired)
        for change in update.boards:
            if not self.views.is_named(change.board):
                keep_private(self._redis, change.board)
            touched |= self.views.hear_counts(change)
        return touched

    def _hide(self, changes: list[tuple[str, bool]]) -> Numbers:
        latest = dict(changes)
        numbers = self.views.items.numbers_of(list(latest))
        self.views.items.hidden[numbers] = list(latest.values())
        return numbers

    def _now(self) -> int:
        return int(self.clock() * 1_000_000)
