"""The ranker's side of alerts: it hands changes to the lookout on another thread, and drafts what that finds."""

from collections import deque
from concurrent.futures import Future
from functools import partial

from msgspec.structs import replace

from core.bursts import DAY
from stream_app.store.alerts import read_alerts
from stream_app.store.connection import Connection
from stream_app.store.publisher import DRAFT_ROWS, Draft
from stream_app.store.ratings.timed import TimedRatings
from stream_app.threads import in_daemon_thread
from stream_app.trust.alerts import SECOND, alert_of
from stream_app.trust.book import Book
from stream_app.trust.lookout import Finding, Lookout

STEP_SECONDS = 0.08  # at least, from one of the lookout's steps to the next


def watched_since(now: float) -> int:
    """The time of the oldest rating that can raise an alert, in microseconds."""
    return round((now - DAY) * SECOND)


class Watcher:
    """Make it once the timeline is being followed, so that no rating falls between that and the stored ones."""

    def __init__(self, redis: Connection, now: float) -> None:
        self._scale = redis.settings.scale
        self._lookout = Lookout(redis, now)
        self._book = Book(redis.settings, read_alerts(redis))
        self._heard: list[TimedRatings] = []
        self._looking: Future[list[Finding]] | None = None
        self._findings: deque[Finding] = deque()
        self._next_step_at = now

    def hear(self, changes: TimedRatings) -> None:
        if len(changes):
            self._heard.append(changes)

    def is_settled(self, now: float) -> bool:
        """Also while the lookout rests, since a backlog of close looks may take minutes."""
        return not (self._heard or self._looking or self._findings or self._lookout.is_due(now))

    def step(self, draft: Draft, version: int, now: float) -> None:
        """Draft the alerts that are new or wider, if any. It never waits."""
        if self._looking and self._looking.done():
            self._findings += self._looking.result()
            self._looking = None
        while self._findings and draft.rows < DRAFT_ROWS:
            self._record(draft, self._findings.popleft())
        self._book.send_due(draft, version, now)
        if not self._looking and now >= self._next_step_at and (self._heard or self._lookout.is_due(now)):
            step = partial(self._lookout.step, self._heard, self._book.alerted_items(now - DAY), now)
            self._looking = in_daemon_thread(step, "lookout")
            self._heard = []
            self._next_step_at = now + STEP_SECONDS

    def _record(self, draft: Draft, finding: Finding) -> None:
        item, burst, running = finding
        found = alert_of(item, burst, self._scale)
        if not (known := self._book.alert_like(found)):
            return self._book.put(draft, found)
        wider = alert_of(item, running.widened(burst, known.start, known.end), self._scale)
        if wider.start < known.start or wider.end > known.end or wider.ratings > known.ratings:
            self._book.put(draft, replace(wider, id=known.id))
