"""The ranker over a `Store`, stepped by hand and with a clock that the test sets."""

import json
import secrets

from stream_app.ranking.following import Follower
from stream_app.ranking.term import Term
from stream_app.store import outbox
from stream_app.store.publisher import Publisher, hold_lease
from stream_app.store.status import RankerStatus
from tests.harness.store import RECORD_TIME_MS


class SteppedRanker:
    """Also a consumer of its events, who outlives a restart."""

    def __init__(self, store, now=RECORD_TIME_MS / 1000, **options):
        self.now = now
        self.lists = {}  # each board's, as last announced
        self.latest_requests = {}  # by board and item
        self.restart(store, **options)

    def restart(self, store, meanwhile=lambda follower: None):
        """`meanwhile` stands for the time in which ingest catches up."""
        self.store = store
        token = secrets.token_hex(4)
        with store.redis() as client:
            client.delete(store.redis.control.lease)
        assert hold_lease(store.redis, token, 600, RankerStatus("worker", 0, "live", 0, 0), take=True)
        follower = Follower(store.reader, lambda: self.now)
        meanwhile(follower)
        self.term = Term(store.reader, follower, Publisher(store.redis, token), self._deliver)
        return self

    def settle(self):
        self.term.settled_at = 0
        for _ in range(20_000):
            self.term.step(hurry=True)
            if self.term.settled_at:
                return self
        raise AssertionError("the ranker does not settle")

    def asked(self, board):
        asks = "item_needs_more_ratings"
        return {item for (on, item), event in self.latest_requests.items() if on == board and event["type"] == asks}

    def _deliver(self):
        while entries := outbox.oldest_entries(self.store.redis):
            for event in (json.loads(value) for entry in entries for _, value in entry.events):
                if event["type"] == "ranking_changed":
                    self.lists[event["board"]] = [row["item"] for row in event["top"]]
                elif "board" in event:
                    self.latest_requests[event["board"], event["item"]] = event
            outbox.drop_entries(self.store.redis, entries)
