"""The HTTP server over a real Redis, with boards published by hand so that each test knows every row."""

import http.client
import json
import time
from contextlib import ExitStack

import msgspec
import pytest

from stream_app.events import RankingChanged, Row, Snapshot
from stream_app.settings import Http, Redis, Settings
from stream_app.store.connection import Connection
from stream_app.store.publisher import Draft, Publisher, hold_lease
from stream_app.store.status import RankerStatus
from stream_app.web.server import serve_in_thread

AT = "2027-01-02T10:00:00.000Z"


class Site:
    def __init__(self, server, stack):
        self.server, self.stack = server, stack
        self.settings = Settings(redis=Redis(server.url))
        self.redis = Connection(self.settings)
        self.lease(600)
        self.publisher = Publisher(self.redis, "token")
        self.version = 1000

    def lease(self, seconds):
        hold_lease(self.redis, "token", seconds, RankerStatus("w1", time.time(), "live", 3, 0.25), take=True)

    def serve(self, probe=None, **http):
        settings = msgspec.structs.replace(self.settings, http=Http(**{"port": 0} | http))
        self.port = self.stack.enter_context(serve_in_thread(settings, probe))

    def publish(self, items, board="all", missing=None, times=1):
        """Announce a board with these items in this order, and return its version."""
        rows = [Row(rank, item, 0.5, 4, 50, [0, 0, 0, 50, 0], (3.9, 4.1), None) for rank, item in enumerate(items, 1)]
        draft = Draft(self.redis)
        for _ in range(times):
            self.version += 1
            event = RankingChanged(f"id{self.version}", "pundit", board, self.version, AT, "pundit", 2, rows, [])
            draft.announcement(board, items, msgspec.json.encode(event))
        totals = len(rows), len(rows), 50 * len(rows)
        draft.snapshot(
            Snapshot(board, self.version, AT, "pundit", 2, 2, [1, 2, 3, 4, 5], 41, 41, *totals, rows, []), True
        )
        draft.requests(board, missing or {}, {}, [])
        self.publisher.publish(draft, self.version)
        return self.version

    def open(self, path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=15)
        self.stack.callback(connection.close)
        connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
        return connection.getresponse()

    def get(self, path, expect=200, **headers):
        response = self.open(path, **headers)
        body = response.read().decode()
        assert response.status == expect, body
        return json.loads(body) if "json" in response.headers["Content-Type"] else body

    def lookup(self, items, board="all", expect=200):
        return self.get(f"/api/boards/{board}/lookup", expect, method="POST", body=json.dumps({"items": items}))

    def until(self, condition):
        deadline = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def calls(self, command):
        with self.redis() as client:
            return client.info("commandstats").get(f"cmdstat_{command}", {"calls": 0})["calls"]


@pytest.fixture
def site(own_redis):
    with ExitStack() as stack:
        yield Site(own_redis, stack)
