"""The ranker that every worker carries, and that ranks while it holds the lease."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import closing

from stream_app.errors import Outage
from stream_app.kafka.reading import offset_ranges, open_consumer
from stream_app.ranking.following import Follower
from stream_app.ranking.lease import Lease
from stream_app.ranking.relay import Relay
from stream_app.ranking.term import Term
from stream_app.settings import Settings
from stream_app.store.layout import demand_restatement, ensure_layout
from stream_app.store.publisher import Fenced, Publisher
from stream_app.store.reader import Reader
from stream_app.store.status import RankerState, RankerStatus
from stream_app.store.streams import FeedGap

POLL_SECONDS = 0.02
PARTING_SECONDS = 2.0
log = logging.getLogger(__name__)


class Ranker:
    """Runs on threads of its own, so ingest never waits for it. `on_bug` hears of what it cannot handle."""

    def __init__(self, settings: Settings, worker: str, on_bug: Callable[[BaseException], None]) -> None:
        self.settings, self._worker, self._on_bug = settings, worker, on_bug
        self.reader = Reader(settings)
        self.lease = Lease(self.reader.redis, self._status)
        self.relay = Relay(self.lease)
        self.backlog = 0.0  # seconds of work that this worker's ingest has before it
        self._state: RankerState = "catching up"
        self._term: Term | None = None
        self._version = 0
        self._jobs: list[tuple[threading.Thread, threading.Event]] = []

    def start(self) -> None:
        for job in (self._run, self.relay.run, self.lease.keep):
            done = threading.Event()
            thread = threading.Thread(target=self._guarded, args=(job, done), name=job.__qualname__, daemon=True)
            thread.start()
            self._jobs.append((thread, done))

    def stop(self) -> None:
        """Publish what has changed, deliver it, and give up the lease. The next ranker does what is left."""
        for thread, done in self._jobs:
            done.set()
            self.relay.wake.set()
            thread.join(PARTING_SECONDS)

    def _guarded(self, job: Callable[[threading.Event], None], done: threading.Event) -> None:
        try:
            job(done)
        except BaseException as error:
            self._on_bug(error)

    def _run(self, done: threading.Event) -> None:
        while not done.wait(0.1):
            try:
                if token := self.lease.token:
                    self._serve(token, done)
            except Fenced, FeedGap:
                log.warning("The ranker lost its lease or its place in Redis, and starts over.")
            except Outage as outage:
                log.debug("The ranker waits: %s", outage)
                if not self._term:  # else this is the first failure, after which a failover may well be over
                    done.wait(1)
            finally:
                self._version = self._term.publisher.version if self._term else self._version
                self._state, self._term = "catching up", None

    def _serve(self, token: str, done: threading.Event) -> None:
        follower = Follower(self.reader)
        if not self._catch_up(token, follower, done):
            return
        self._state = "loading"
        ensure_layout(self.reader.redis)
        publisher = Publisher(self.reader.redis, token)
        if publisher.version < self._version:  # Redis lost writes of ours, though perhaps no ratings
            demand_restatement(self.reader.redis)
            publisher = Publisher(self.reader.redis, token)
            publisher.version = self._version
        self._term = term = Term(self.reader, follower, publisher, self.relay.wake.set)
        self._state = "live"
        log.info("This worker is the ranker.")
        while not done.wait(0 if term.step(backlog=self.backlog) else POLL_SECONDS):
            pass
        deadline = time.monotonic() + PARTING_SECONDS / 2
        while term.step(hurry=True) and time.monotonic() < deadline:
            pass

    def _catch_up(self, token: str, follower: Follower, done: threading.Event) -> bool:
        """Wait until Redis holds all that Kafka holds now, so that history is not published as news."""
        with closing(open_consumer(self.settings.kafka, self.settings.group_id)) as consumer:
            ends = {
                f"{topic}:{partition}": end
                for topic in self.settings.input_topics
                for partition, (_, end) in offset_ranges(consumer, topic).items()
            }
        while self.lease.token == token:
            offsets = self.reader.offsets()
            if all(offsets.get(partition, -1) >= end for partition, end in ends.items()):
                return True
            follower.wait()
            if done.wait(0 if follower.behind else 0.05):
                break
        return False

    def _status(self) -> RankerStatus:
        status = RankerStatus(self._worker, time.time(), self._state, refreshes=0, refresh_seconds=0)
        if term := self._term:
            status.refreshes = term.turns.refreshes
            status.refresh_seconds = term.turns.refresh_seconds
            status.settled_at = term.settled_at
            status.unlisted = term.unlisted
            status.boards_refused = len(term.views.refused)
        return status
