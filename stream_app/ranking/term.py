"""One unbroken run of the ranker: load every board, then follow ingest and the clock, and publish what is news."""

import heapq
import time
from collections.abc import Callable, Iterable
from itertools import islice

from core.board import refresh_all
from stream_app.ranking.asking import Asking
from stream_app.ranking.board import next_version
from stream_app.ranking.calendar import Calendar
from stream_app.ranking.following import Follower
from stream_app.ranking.live import LiveBoard
from stream_app.ranking.titles import compare_titles, write_titles
from stream_app.ranking.variants import note_stored_parents, write_variants
from stream_app.ranking.whole import PROMISED_LAG, WholeRankings
from stream_app.store.publisher import DRAFT_ROWS, Draft, Publisher
from stream_app.store.rank_history import RankHistory
from stream_app.store.reader import Reader

# Outbox depths, in events. Past the first, requests wait, so that a ranking change never queues behind a million
# of them. Past the second Kafka is taking nothing, and changes wait too rather than fill Redis.
OUTBOX_BUSY, OUTBOX_FULL = 5_000, 50_000
FENCE_SECONDS = 0.5
DELIVERY_SECONDS = 0.25  # of max_wait, left for ingest before a refresh and the relay after it
TAKE_AT = 10_000  # changed items of a board; past it, taking them now keeps the refresh itself short
BOARDS_A_STEP = 50  # enough to share the cost of a refresh, and few enough that each shows what has just come
BACKLOG_SHARE = 0.1  # of the time, for refreshes while ingest has a backlog
UNLISTED_SECONDS = 1.0  # between two counts of the items that the catalogue lacks


class Term:
    def __init__(self, reader: Reader, follower: Follower, publisher: Publisher, on_events: Callable[[], None]) -> None:
        self.reader = reader
        self.publisher = publisher
        self.views = follower.views
        self.refreshes = 0
        self.refresh_seconds = 0.0
        self.settled_at = 0.0
        self.unlisted: int | None = None
        self._settings = reader.redis.settings
        self._follower = follower
        self._on_events = on_events
        self._boards: dict[str, LiveBoard] = {}
        self._histories: dict[str, RankHistory] = {}
        self._changed: set[LiveBoard] = set()
        self._aged: dict[LiveBoard, None] = {}  # changed by time alone; many do at once, so they take turns
        self._gone: set[LiveBoard] = set()
        self._inherited = {board: list[str]() for board in reader.boards()} | publisher.announced()
        self._unopened: set[str] = set()  # boards that wait for the timeline
        self._calendar = Calendar(self._settings.input)
        self._asking = Asking()
        self._wholes = WholeRankings()
        self._checked_at = 0.0
        self._rested_at = 0.0
        self._count_unlisted_at = 0.0
        self._load()

    def step(self, *, hurry: bool = False, backlog: float = 0) -> bool:
        """Do what is due, or with `hurry` whatever has changed. Returns whether more is waiting.

        `backlog` is how many seconds ingest is behind. What is further out of date than promised anyway leaves it time.
        """
        began = time.time()
        self._follow()
        now = time.monotonic()
        max_wait = self._settings.ranking.max_wait
        may_refresh = self.publisher.outbox < OUTBOX_FULL and not (backlog > max_wait and now < self._rested_at)
        due = self._due(now, hurry) if may_refresh else []
        self._refresh(due)
        has_requests = self._keep_requests()
        self._keep_whole_rankings(hurry, patient=backlog > PROMISED_LAG * max_wait)
        self._keep_catalog()
        is_watching = self._keep_alerts()
        self._drop_gone_boards()
        if time.monotonic() > self._checked_at + FENCE_SECONDS:
            self._write(_nothing)
        is_reading = self._follower.behind or bool(self.views.new_titles or self.views.changed_parents)
        is_waiting = self._changed or self._aged or self._gone or self._asking.boards or not self._wholes.settled
        if not (is_reading or is_waiting or is_watching or self.views.must_count_unlisted):
            self.settled_at = began
        more_to_rank = not self._wholes.settled if hurry else self._wholes.ready
        return is_reading or more_to_rank or has_requests or bool(due)

    def _load(self) -> None:
        self._write(lambda draft, _: draft.free(self.reader.keys.staging))  # in case the last ranker stopped halfway
        self.views.reserved = set(self._inherited)
        self._follower.load()
        self.views.reserved.clear()
        self.views.admit_refused()
        compare_titles(self.reader.redis, self.views)
        note_stored_parents(self.reader.redis, self.views)
        self._calendar.turn(self._follower.clock())
        former = self._follower.former_boards() if self.publisher.restatement else ()
        self._touch({*self.views, *self._inherited, *former}, time.monotonic())
        self._follow()
        self._refresh(list(self._changed))

    def _follow(self) -> None:
        now = time.monotonic()
        touched, toggled = self._follower.follow(now)
        if touched:
            self._asking.hear_of_ratings(now)
        if len(toggled):
            touched |= {name for name, live in self._boards.items() if live.set_hidden(toggled)}
        if self._calendar.turn(self._follower.clock()):
            touched |= {name for name, live in self._boards.items() if live.board.asks != self._asks(name)}
        if self._unopened and self._follower.timeline.loaded:
            touched |= self._unopened
            self._unopened = set()
        self._touch(touched, now)
        self._aged |= dict.fromkeys(self._boards[name] for name in self._follower.age() if name in self._boards)

    def _touch(self, names: Iterable[str], now: float) -> None:
        for name in names:
            view = self.views.get(name)
            if not (live := self._boards.get(name) or self._open(name)):
                if view and view.waiting > 2 * len(self.views.items):
                    view.note(view.changed_rows().numbers)  # each only once
                continue
            live.debounce.touch(now)
            self._changed.add(live)
            if view and view.waiting >= TAKE_AT:
                live.follow(view)

    def _open(self, name: str) -> LiveBoard | None:
        """With what an earlier ranker published of it. A board that ages keeps that until all its ratings are read."""
        view = self.views.get(name)
        if view and not self._follower.timeline.loaded and self._settings.ranking_of(name).ageing:
            self._unopened.add(name)
            return None
        by_catalog = view is not None and view.kind == "catalog"
        live = self._boards[name] = LiveBoard(name, self._settings, self.views.items, by_catalog=by_catalog)
        self._histories[name] = RankHistory(self.reader.redis, name)
        if name in self._inherited:
            live.announced = self._inherited.pop(name)
            live.published = self.reader.snapshot(name)
            live.whole_header = self.reader.whole_header(name)
            for requests in self.publisher.open_requests(name):
                live.requests.restore(requests)
        if self.publisher.restatement:
            live.follow(view)
            if live.board.ranking.requests:
                live.board.slots_by_number(self._follower.former_items(name))
            live.requests.restate()
            live.announced = None
        return live

    def _asks(self, name: str) -> bool:
        view = self.views.get(name)
        is_over = view is not None and view.kind == "named" and self._calendar.is_over(name)
        return self._boards[name].board.ranking.requests and not is_over

    def _due(self, now: float, hurry: bool) -> list[LiveBoard]:
        lead = self.refresh_seconds + DELIVERY_SECONDS
        due = [live for live in self._changed if hurry or live.debounce.due(now, lead)]
        longest_waiting = heapq.nsmallest(BOARDS_A_STEP, due, key=lambda live: live.debounce.waiting_since)
        turns = 1 if due else BOARDS_A_STEP  # never none, or busy boards would keep the quiet ones from ageing
        return list({*longest_waiting, *islice(self._aged, turns)})

    def _refresh(self, boards: list[LiveBoard]) -> None:
        if not boards:
            return
        started = time.monotonic()
        cpu_before = time.thread_time()
        for live in boards:
            view = self.views.get(live.board.name)
            live.follow(view)
            live.board.asks = self._asks(live.board.name)
            self._aged.pop(live, None)
            (self._gone.discard if view else self._gone.add)(live)
        refresh_all([live.board.engine for live in boards])
        draft = Draft(self.reader.redis)
        version = next_version(self.publisher.version)
        for live in boards:
            live.refresh(draft, version)
            if live.published:
                self._histories[live.board.name].record(draft, live.published, time.time())
            self._wholes.note_refresh(live, started)
            if draft.rows >= DRAFT_ROWS:
                self._publish(draft, version)
                draft = Draft(self.reader.redis)
        self._publish(draft, version)
        self._changed.difference_update(boards)
        self._asking.review_soon()
        self.refreshes += 1
        self.refresh_seconds = time.monotonic() - started
        self._rested_at = started + (time.thread_time() - cpu_before) / BACKLOG_SHARE

    def _keep_requests(self) -> bool:
        """Returns whether more could be written at once."""
        self._asking.review(self._boards.values(), time.time())
        now = time.monotonic()
        may_write = self._asking.is_due(now)
        if may_write and self.publisher.outbox < OUTBOX_BUSY:
            self._write(self._asking.write)
            self._asking.rest_after(now, time.monotonic())
        elif may_write:
            self._write(_nothing)
        is_restated = not (
            self._asking.urgent or self._unopened or any(live.announced is None for live in self._changed)
        )
        if (demand := self.publisher.restatement) and is_restated:
            self._write(lambda draft, _: draft.restated(demand))
            self.publisher.restatement = None
        return may_write and self.publisher.outbox < OUTBOX_BUSY

    def _keep_whole_rankings(self, hurry: bool, patient: bool) -> None:
        self._wholes.advance(time.monotonic(), hurry=hurry, patient=patient)
        if self._wholes.ready:
            self._write(lambda draft, version: self._wholes.write(draft, version, time.monotonic()))

    def _keep_catalog(self) -> None:
        if self.views.new_titles:
            self._write(lambda draft, _: write_titles(draft, self.views))
        elif self.views.changed_parents:
            self._write(lambda draft, _: write_variants(draft, self.views))
        if self.views.must_count_unlisted and time.monotonic() >= self._count_unlisted_at:
            self.unlisted = self.views.count_unlisted()
            self._count_unlisted_at = time.monotonic() + UNLISTED_SECONDS

    def _keep_alerts(self) -> bool:
        """Returns whether there are changes that have yet to be looked at."""
        if not (watcher := self._follower.watcher):
            return False
        if self.views.changed_parents:  # the watcher reads the variants from Redis
            return True
        now = time.time()
        draft = Draft(self.reader.redis)
        version = next_version(self.publisher.version)
        watcher.step(draft, version, now)
        if draft.commands:
            self._publish(draft, version)
        return not watcher.is_settled(now)

    def _drop_gone_boards(self) -> None:
        """Once each has been announced as empty, and its requests are closed."""
        draft = Draft(self.reader.redis)
        for live in self._gone - self._changed:
            if draft.rows < DRAFT_ROWS and live.requests.settled and self._wholes.release(live):
                draft.drop_board(live.board.name)
                self._gone.remove(live)
                del self._boards[live.board.name], self._histories[live.board.name]
        if draft.commands:
            self._publish(draft, self.publisher.version)

    def _write(self, compose: Callable[[Draft, int], None]) -> None:
        """Publish what it drafts under the next version."""
        draft = Draft(self.reader.redis)
        version = next_version(self.publisher.version)
        compose(draft, version)
        self._publish(draft, version)

    def _publish(self, draft: Draft, version: int) -> None:
        self.publisher.publish(draft, version)
        self._checked_at = time.monotonic()
        if self.publisher.outbox:
            self._on_events()


def _nothing(draft: Draft, version: int) -> None:
    """Publishing an empty draft checks the fence, and tells the outbox's depth."""
