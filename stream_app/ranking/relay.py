"""Carries events from the outbox to Kafka. An entry is dropped only once the broker has it."""

import logging
import threading

from stream_app.errors import Outage
from stream_app.kafka.sending import Sender
from stream_app.ranking.lease import Lease
from stream_app.store import outbox

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, lease: Lease) -> None:
        self.lease, kafka = lease, lease.redis.settings.kafka
        self.wake = threading.Event()
        self.problem: str | None = None
        self._sender = Sender(kafka)
        self._topics = {"changes": kafka.changes_topic, "requests": kafka.requests_topic}

    def run(self, done: threading.Event) -> None:
        while True:
            last_round = done.is_set()
            self.wake.clear()
            try:
                while self.lease.token and self._deliver():
                    pass
                self.problem = None
            except Outage as outage:
                if not self.problem:
                    log.warning("Events wait in the outbox. %s", outage)
                self.problem = str(outage)
                done.wait(1)
            if last_round:
                return
            self.wake.wait(1)

    def _deliver(self) -> bool:
        # After a failure, one at a time: an entry that Kafka keeps refusing must not have its neighbours repeated.
        entries = outbox.oldest_entries(self.lease.redis, 1 if self.problem else outbox.ENTRIES_A_READ)
        for entry in entries:
            self._sender.send_all(self._topics[entry.destination], entry.events)
        if entries:
            self._sender.flush()
            outbox.drop_entries(self.lease.redis, entries)
        return bool(entries)
