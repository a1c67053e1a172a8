"""All of the ranker's boards. Each is opened when it first changes, follows its view, and is dropped once gone."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from stream_app.ranking.calendar import Calendar
from stream_app.ranking.following import Follower
from stream_app.ranking.live import LiveBoard, follow_views
from stream_app.ranking.turns import Turns
from stream_app.ranking.whole import WholeRankings
from stream_app.store.overlap import read_each, scan_each
from stream_app.store.publisher import DRAFT_ROWS, Draft, Publisher
from stream_app.store.rank_history import moments_of
from stream_app.store.reader import Reader

TAKE_AT = 10_000  # changed items of a board; past it, taking them now keeps the refresh itself short


class LiveBoards:
    """It tells `turns` which boards have changed."""

    def __init__(self, reader: Reader, follower: Follower, publisher: Publisher, turns: Turns) -> None:
        self.unopened: set[str] = set()  # boards that wait for the timeline
        self.gone: set[LiveBoard] = set()
        self._reader = reader
        self._follower = follower
        self._publisher = publisher
        self._turns = turns
        self._views = follower.views
        self._settings = reader.redis.settings
        self._calendar = Calendar(self._settings.input)
        self._boards: dict[str, LiveBoard] = {}
        self._inherited = {board: list[str]() for board in reader.boards()} | publisher.announced()

    def __iter__(self) -> Iterator[LiveBoard]:
        return iter(self._boards.values())

    def load(self) -> None:
        """Open every board that there is, or that an earlier ranker left."""
        self._views.reserved = set(self._inherited)
        self._follower.load()
        self._views.reserved.clear()
        self._views.admit_refused()
        self._calendar.turn(self._follower.clock())
        former = self._follower.former_boards() if self._publisher.restatement else ()
        self._touch({*self._views, *self._inherited, *former}, time.monotonic())

    def follow(self, now: float) -> bool:
        """Hear of ingest and of the clock. Returns whether ingest has changed any board."""
        touched, toggled = self._follower.follow(now)
        has_news = bool(touched)
        if len(toggled):
            touched |= {name for name, live in self._boards.items() if live.set_hidden(toggled)}
        if self._calendar.turn(self._follower.clock()):
            touched |= {name for name, live in self._boards.items() if live.board.asks != self._asks(name)}
        if self.unopened and self._follower.timeline.loaded:
            touched |= self.unopened
            self.unopened = set()
        self._touch(touched, now)
        self._turns.note_ageing(self._boards[name] for name in self._follower.age() if name in self._boards)
        return has_news

    def bring_up_to_date(self, boards: Sequence[LiveBoard]) -> None:
        """Before their refresh."""
        follow_views(boards, self._views)
        for live in boards:
            live.board.asks = self._asks(live.board.name)
            (self.gone.discard if live.view else self.gone.add)(live)

    def drop_gone(self, draft: Draft, wholes: WholeRankings) -> None:
        """Once each has been announced as empty, and its requests are closed."""
        for live in self.gone - self._turns.changed:
            if draft.rows < DRAFT_ROWS and live.requests.settled and wholes.release(live):
                draft.drop_board(live.board.name)
                self.gone.remove(live)
                del self._boards[live.board.name]

    def _touch(self, names: set[str], now: float) -> None:
        self._open(names.difference(self._boards))
        for name in names:
            view = self._views.get(name)
            if live := self._boards.get(name):
                self._turns.note_change(live, now)
                if view and view.waiting >= TAKE_AT:
                    follow_views([live], self._views)
            elif view and view.waiting > 2 * len(self._views.items):
                view.forget_repeats()

    def _open(self, names: Iterable[str]) -> None:
        """Open these boards. One that ages keeps what was published of it until all its ratings are read."""
        opened = []
        for name in names:
            view = self._views.get(name)
            if view and not self._follower.timeline.loaded and self._settings.ranking_of(name).ageing:
                self.unopened.add(name)
            else:
                by_catalog = view is not None and view.kind == "catalog"
                self._boards[name] = LiveBoard(name, self._settings, self._views.items, by_catalog=by_catalog)
                opened.append(name)
        if not opened:
            return
        for name, moments in read_each(partial(moments_of, self._reader.redis), opened):
            self._boards[name].history.moments = moments
        self._inherit([name for name in opened if name in self._inherited])
        if self._publisher.restatement:
            self._restate([self._boards[name] for name in opened])

    def _inherit(self, names: Sequence[str]) -> None:
        """Take over what an earlier ranker published."""
        for name in names:
            self._boards[name].announced = self._inherited.pop(name)
        for name, snapshot in read_each(self._reader.snapshot, names):
            self._boards[name].published = snapshot
        for name, header in read_each(self._reader.whole_header, names):
            self._boards[name].whole_header = header
        for name, requests in scan_each(self._publisher.open_requests, names):
            self._boards[name].requests.restore(requests)

    def _restate(self, boards: Sequence[LiveBoard]) -> None:
        """Consumers may believe anything of these, so all will be told again."""
        for live in boards:
            follow_views([live], self._views)
        asking = [live.board.name for live in boards if live.board.ranking.requests]
        for name, numbers in self._follower.former_items(asking):
            self._boards[name].board.slots_by_number(numbers)
        for live in boards:
            live.requests.restate()
            live.announced = None

    def _asks(self, name: str) -> bool:
        view = self._views.get(name)
        is_over = view is not None and view.kind == "named" and self._calendar.is_over(name)
        return self._boards[name].board.ranking.requests and not is_over
