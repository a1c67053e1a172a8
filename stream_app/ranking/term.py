"""One unbroken run of the ranker: load every board, then follow the feed and publish what is news."""

import math
import time
from collections.abc import Callable

from core.board import refresh_all
from stream_app.ranking.board import next_version
from stream_app.ranking.live import LiveBoard
from stream_app.ranking.whole import WholeRankings
from stream_app.store.counts import gone_items, named_boards
from stream_app.store.feed import Feed
from stream_app.store.keys import TOTALS
from stream_app.store.publisher import DRAFT_ROWS, Draft, Publisher
from stream_app.store.reader import Reader

REQUESTS_A_STEP = 1000
# Outbox depths, in events. Past the first, requests wait, so that a ranking change never queues behind a million
# of them. Past the second Kafka is taking nothing, and changes wait too rather than fill Redis.
OUTBOX_BUSY, OUTBOX_FULL = 5_000, 50_000
UPDATE_SHARE = 0.1  # of the time, for rescoring open requests while ratings arrive: it competes with them for Redis
QUIET_SECONDS = 0.1
FENCE_SECONDS = 0.5
DELIVERY_SECONDS = 0.25  # of max_wait, left for ingest before a refresh and the relay after it


class Term:
    def __init__(self, reader: Reader, publisher: Publisher, on_events: Callable[[], None]) -> None:
        self.reader, self.publisher, self._on_events = reader, publisher, on_events
        self.settings = reader.redis.settings
        self.refreshes, self.refresh_seconds, self.settled_at = 0, 0.0, 0.0
        self._feed = Feed(reader.redis)
        self._hidden = reader.hidden()
        self._boards: dict[str, LiveBoard] = {}
        self._changed: set[LiveBoard] = set()
        self._asking: dict[LiveBoard, None] = {}  # boards with a pass of requests under way, in turn
        self._wholes = WholeRankings()
        self._review_at = 0.0
        self._checked_at = self._heard_at = self._next_update_at = 0.0
        self._load()

    def step(self, *, hurry: bool = False) -> bool:
        """Do what is due, or with `hurry` whatever has changed. Returns whether more is waiting."""
        began = time.time()
        self._follow_feed()
        now = time.monotonic()
        due = [
            live for live in self._changed if hurry or live.debounce.due(now, self.refresh_seconds + DELIVERY_SECONDS)
        ]
        if due and self.publisher.outbox < OUTBOX_FULL:
            self._refresh(due)
        self._review_requests()
        urgent = any(live.requests.urgent for live in self._asking)
        may_ask = bool(self._asking) and (urgent or now >= min(self._next_update_at, self._heard_at + QUIET_SECONDS))
        if may_ask and self.publisher.outbox < OUTBOX_BUSY:
            self._write_requests()
        elif may_ask or now > self._checked_at + FENCE_SECONDS:
            self._publish(Draft(self.reader.redis), self.publisher.version)
        if self.publisher.restatement and not urgent:
            self._finish_restatement(self.publisher.restatement)
        self._keep_whole_rankings(hurry)
        if self._wholes.settled and not (self._feed.behind or self._changed or self._asking):
            self.settled_at = began
        more_to_rank = not self._wholes.settled if hurry else self._wholes.ready
        return self._feed.behind or more_to_rank or (may_ask and self.publisher.outbox < OUTBOX_BUSY)

    def _load(self) -> None:
        draft = Draft(self.reader.redis)
        draft.free(self.reader.keys.staging)  # in case the last ranker stopped halfway
        self._publish(draft, self.publisher.version)
        announced = self.publisher.announced()
        for name in {*self.settings.input.fixed_boards, *named_boards(self.reader.redis), *self.reader.boards()}:
            live = self._board(name)
            live.published, live.announced = self.reader.snapshot(name), announced.get(name, [])
            live.whole_header = self.reader.whole_header(name)
            for page in self.reader.histogram_pages(name):
                live.load(dict(zip(page, map(bytes.decode, page.values()), strict=True)))
            for requests in self.publisher.open_requests(name):
                live.requests.restore(requests)
            if self.publisher.restatement:
                live.board.slots_of(
                    gone_items(self.reader.redis, TOTALS if name in self.settings.input.fixed_boards else name)
                )
                live.requests.restate()
                live.announced = None
        self._follow_feed()
        self._refresh(list(self._boards.values()))

    def _board(self, name: str) -> LiveBoard:
        if name not in self._boards:
            self._boards[name] = LiveBoard(name, self.settings, self._hidden)
        return self._boards[name]

    def _follow_feed(self) -> None:
        now = time.monotonic()
        for update in self._feed.updates(now):
            self._heard_at = now
            for item, hidden in update.hidden:
                (self._hidden.add if hidden else self._hidden.discard)(item)
                for live in self._boards.values():
                    if item in live.board:
                        live.set_hidden(item, hidden, now)
                        self._changed.add(live)
            for change in update.boards:
                for name in self.settings.input.fixed_boards if change.board == TOTALS else [change.board]:
                    live = self._board(name)
                    live.hear(change, now)
                    self._changed.add(live)

    def _refresh(self, boards: list[LiveBoard]) -> None:
        started = time.monotonic()
        for live in boards:
            live.absorb()
        refresh_all([live.board.engine for live in boards])
        draft, version = Draft(self.reader.redis), next_version(self.publisher.version)
        for live in boards:
            live.refresh(draft, version)
            self._wholes.note_refresh(live, started)
            if draft.rows >= DRAFT_ROWS:
                self._publish(draft, version)
                draft = Draft(self.reader.redis)
        self._publish(draft, version)
        self._changed.difference_update(boards)
        self._review_at = 0
        self.refreshes, self.refresh_seconds = self.refreshes + 1, time.monotonic() - started

    def _keep_whole_rankings(self, hurry: bool) -> None:
        self._wholes.advance(time.monotonic(), hurry=hurry)
        if self._wholes.ready:
            draft = Draft(self.reader.redis)
            version = next_version(self.publisher.version)
            self._wholes.write(draft, version, time.monotonic())
            self._publish(draft, version)

    def _review_requests(self) -> None:
        now = time.time()
        if now < self._review_at:
            return
        for live in self._boards.values():
            if live.requests.review_at <= now and not live.requests.urgent:
                live.requests.review(now)
                if len(live.requests.queue):
                    self._asking[live] = None
        self._review_at = min((live.requests.review_at for live in self._boards.values()), default=math.inf)

    def _write_requests(self) -> None:
        draft, version, room = Draft(self.reader.redis), next_version(self.publisher.version), REQUESTS_A_STEP
        started = time.monotonic()
        for live in sorted(self._asking, key=lambda live: not live.requests.urgent):
            taken = min(room, len(live.requests.queue))
            live.requests.write(draft, taken, version, time.time())
            del self._asking[live]
            if len(live.requests.queue):
                self._asking[live] = None
            if (room := room - taken - 10) <= 0:  # a board's own commands cost about ten rows
                break
        self._publish(draft, version)
        self._next_update_at = started + (time.monotonic() - started) / UPDATE_SHARE

    def _finish_restatement(self, demand: str) -> None:
        draft = Draft(self.reader.redis)
        draft.restated(demand)
        self._publish(draft, self.publisher.version)
        self.publisher.restatement = None

    def _publish(self, draft: Draft, version: int) -> None:
        self.publisher.publish(draft, version)
        self._checked_at = time.monotonic()
        if self.publisher.outbox:
            self._on_events()
