"""The one way by which the ranker's drafts reach Redis."""

import time
from collections.abc import Callable

from stream_app.ranking.board import next_version
from stream_app.store.publisher import Draft, Publisher

FENCE_SECONDS = 0.5  # the longest that a ranker with nothing to write goes without checking its fence


class Writer:
    """`on_events` hears whenever events wait in the outbox."""

    def __init__(self, publisher: Publisher, on_events: Callable[[], None]) -> None:
        self._publisher = publisher
        self._on_events = on_events
        self._checked_at = 0.0

    def write(self, compose: Callable[[Draft, int], None]) -> None:
        """Publish what it drafts, if anything, under the next version."""
        draft = Draft(self._publisher.redis)
        version = next_version(self._publisher.version)
        compose(draft, version)
        if draft.commands:
            self._publish(draft, version)

    def check_fence(self) -> None:
        """This also brings the outbox's depth up to date."""
        self._publish(Draft(self._publisher.redis), self._publisher.version)

    def check_fence_if_due(self) -> None:
        if time.monotonic() > self._checked_at + FENCE_SECONDS:
            self.check_fence()

    def _publish(self, draft: Draft, version: int) -> None:
        self._publisher.publish(draft, version)
        self._checked_at = time.monotonic()
        if self._publisher.outbox:
            self._on_events()
