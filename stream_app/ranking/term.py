"""One unbroken run of the ranker: load every board, then follow ingest and the clock, and publish what is news."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from itertools import batched

from stream_app.ranking.asking import Asking
from stream_app.ranking.board import snapshots
from stream_app.ranking.following import Follower
from stream_app.ranking.live import LiveBoard
from stream_app.ranking.live_boards import LiveBoards
from stream_app.ranking.titles import compare_titles, write_titles
from stream_app.ranking.turns import BOARDS_A_TURN, Turns
from stream_app.ranking.variants import note_stored_parents, write_variants
from stream_app.ranking.whole import PROMISED_LAG, WholeRankings
from stream_app.ranking.writer import Writer
from stream_app.store.publisher import DRAFT_ROWS, Draft, Publisher
from stream_app.store.reader import Reader

# Outbox depths, in events. Past the first, requests wait, so that a ranking change never queues behind a million
# of them. Past the second Kafka is taking nothing, and changes wait too rather than fill Redis.
OUTBOX_BUSY = 5_000
OUTBOX_FULL = 50_000
UNLISTED_SECONDS = 1.0  # between two counts of the items that the catalogue lacks


class Term:
    def __init__(self, reader: Reader, follower: Follower, publisher: Publisher, on_events: Callable[[], None]) -> None:
        self.publisher = publisher
        self.views = follower.views
        self.turns = Turns()
        self.settled_at = 0.0
        self.unlisted: int | None = None
        self._redis = reader.redis
        self._follower = follower
        self._writer = Writer(publisher, on_events)
        self._boards = LiveBoards(reader, follower, publisher, self.turns)
        self._asking = Asking()
        self._wholes = WholeRankings()
        self._count_unlisted_at = 0.0
        self._load()

    def step(self, *, hurry: bool = False, backlog: float = 0) -> bool:
        """Do a short piece of the work that is due, and return whether more is waiting.

        With `hurry`, whatever has changed is due at once. Even so, a step gives only `BOARDS_A_TURN` boards their turn.
        `backlog` is how many seconds ingest is behind. What is further out of date than promised anyway leaves it time.
        """
        began = time.time()
        self._follow()
        now = time.monotonic()
        max_wait = self._redis.settings.ranking.max_wait
        must_rest = backlog > max_wait and now < self.turns.rested_at
        due = [] if must_rest or self.publisher.outbox >= OUTBOX_FULL else self.turns.due(now, hurry, backlog)
        if due:
            self._refresh(due)
        has_requests = self._keep_requests()
        self._keep_whole_rankings(hurry, patient=backlog > PROMISED_LAG * max_wait)
        self._keep_catalog()
        is_watching = self._keep_alerts()
        self._writer.write(lambda draft, _: self._boards.drop_gone(draft, self._wholes))
        self._writer.check_fence_if_due()
        is_reading = self._follower.behind or bool(self.views.new_titles or self.views.changed_parents)
        is_waiting = self.turns or self._boards.gone or self._asking.boards or not self._wholes.settled
        if not (is_reading or is_waiting or is_watching or self.views.must_count_unlisted):
            self.settled_at = began
        more_to_rank = not self._wholes.settled if hurry else self._wholes.ready
        return is_reading or more_to_rank or has_requests or bool(due)

    def _load(self) -> None:
        staging = self._redis.control.staging
        self._writer.write(lambda draft, _: draft.free(staging))  # in case the last ranker stopped halfway
        self._boards.load()
        compare_titles(self._redis, self.views)
        note_stored_parents(self._redis, self.views)
        self._follow()
        for boards in batched(list(self.turns.changed), BOARDS_A_TURN, strict=False):
            self._refresh(boards)

    def _follow(self) -> None:
        now = time.monotonic()
        if self._boards.follow(now):
            self._asking.hear_of_ratings(now)

    def _refresh(self, boards: Sequence[LiveBoard]) -> None:
        started = time.monotonic()
        cpu_before = time.thread_time()
        self._boards.bring_up_to_date(boards)
        unwritten = deque(zip(boards, snapshots({live.board: live.depth for live in boards}), strict=True))

        def draft_some(draft: Draft, version: int) -> None:
            while unwritten and draft.rows < DRAFT_ROWS:
                live, snapshot = unwritten.popleft()
                live.refresh(draft, snapshot, version)
                self._wholes.note_refresh(live, started)

        while unwritten:
            self._writer.write(draft_some)
        self._asking.review_soon()
        self.turns.finish(boards, started, time.monotonic(), time.thread_time() - cpu_before)

    def _keep_requests(self) -> bool:
        """Returns whether more could be written at once."""
        self._asking.review(self._boards, time.time())
        now = time.monotonic()
        may_write = self._asking.is_due(now)
        if may_write and self.publisher.outbox < OUTBOX_BUSY:
            self._writer.write(self._asking.write)
            self._asking.rest_after(now, time.monotonic())
        elif may_write:
            self._writer.check_fence()
        if (demand := self.publisher.restatement) and self._is_restated():
            self._writer.write(lambda draft, _: draft.restated(demand))
            self.publisher.restatement = None
        return may_write and self.publisher.outbox < OUTBOX_BUSY

    def _is_restated(self) -> bool:
        is_unannounced = any(live.announced is None for live in self.turns.changed)
        return not (self._asking.urgent or self._boards.unopened or is_unannounced)

    def _keep_whole_rankings(self, hurry: bool, patient: bool) -> None:
        self._wholes.advance(time.monotonic(), hurry=hurry, patient=patient)
        if self._wholes.ready:
            self._writer.write(lambda draft, version: self._wholes.write(draft, version, time.monotonic()))

    def _keep_catalog(self) -> None:
        if self.views.new_titles:
            self._writer.write(lambda draft, _: write_titles(draft, self.views))
        elif self.views.changed_parents:
            self._writer.write(lambda draft, _: write_variants(draft, self.views))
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
        self._writer.write(lambda draft, version: watcher.step(draft, version, now))
        return not watcher.is_settled(now)
