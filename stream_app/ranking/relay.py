"""Carries events from the outbox to Kafka. An entry is dropped only once the broker has it."""

import logging
import threading

from stream_app.errors import Outage
from stream_app.kafka.provenance import source_headers
from stream_app.kafka.sending import Sender
from stream_app.ranking.lease import Lease
from stream_app.store import outbox
from stream_app.store.bookmarks import ratings_topic_id
from stream_app.store.layout import demand_restatement

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, lease: Lease) -> None:
        self.lease, kafka = lease, lease.redis.settings.kafka
        self.wake = threading.Event()
        self.problem: Outage | None = None
        self._sender = Sender(kafka)
        self._sent_under: str | None = None  # the lease's token, until it is known to have outlasted the sending
        self._topics = {"changes": kafka.changes_topic, "requests": kafka.requests_topic, "alerts": kafka.alerts_topic}

    def run(self, done: threading.Event) -> None:
        while True:
            last_round = done.is_set()
            self.wake.clear()
            try:
                self._make_amends()
                while (token := self.lease.token) and self._deliver(token):
                    pass
                self.problem = None
            except Outage as outage:
                if not self.problem:
                    log.warning("Events wait in the outbox. %s", outage)
                self.problem = outage
                done.wait(1)
            if last_round:
                return
            self.wake.wait(1)

    def _deliver(self, token: str) -> bool:
        redis = self.lease.redis
        # After a failure, one at a time: an entry that Kafka keeps refusing must not have its neighbours repeated.
        entries = outbox.oldest_entries(redis, 1 if self.problem else outbox.ENTRIES_A_READ)
        if not entries:
            return False
        headers = source_headers(redis.settings, ratings_topic_id(redis))
        self._sent_under = token
        for entry in entries:
            if topic := self._topics[entry.destination]:  # the alerts topic may have been unset since
                for key, event in entry.events:
                    self._sender.send(topic, key, event, headers=headers)
        self._sender.flush()
        self._make_amends()
        outbox.drop_entries(redis, entries)
        return True

    def _make_amends(self) -> None:
        """Events sent after the lease was lost may lie behind the next ranker's, and compaction keeps a key's last."""
        if self._sent_under and not self.lease.confirm(self._sent_under):
            log.warning("This worker lost the lease while it sent events, so the ranker will restate.")
            demand_restatement(self.lease.redis)
        self._sent_under = None
