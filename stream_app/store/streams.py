"""Following a stream that every shard keeps for the ranker, without missing an entry."""

import math
import secrets
from collections.abc import Iterator

from stream_app.store.connection import Connection
from stream_app.store.keys import ShardKeys

ENTRIES_A_READ = 32
QUIET_SECONDS = 1.0  # between two reads of every shard while no worker says that it has written


class FeedGap(Exception):
    """Changes were missed, or Redis went back in time. Load everything again."""


class Stream:
    """One shard's, from its end. What has been read is dropped from it, so there can be only one follower."""

    def __init__(self, redis: Connection, shard: ShardKeys, name: str) -> None:
        self.behind = False
        self._redis = redis
        self._keys = shard.stream(name)
        self.cursor: bytes = redis.run("feed", self._keys, b"", ENTRIES_A_READ)[0]
        self._dropped_to = self.cursor

    def read(self) -> Iterator[bytes]:
        """Some of the new entries. The cursor moves to each as it is given."""
        with self._redis() as client:
            if self.cursor == self._dropped_to == (client.get(self._keys[1]) or b"0-0"):
                return
        head, entries = self._redis.run("feed", self._keys, self.cursor, ENTRIES_A_READ)
        self._dropped_to = self.cursor
        if self.cursor != head and not entries:
            raise FeedGap
        for entry_id, (previous, content) in entries:
            if previous != self.cursor:
                raise FeedGap
            self.cursor = entry_id
            yield content
        self.behind = self.cursor != head


class Bell:
    """Says when the streams are worth reading, so that the ranker need not keep asking every shard."""

    def __init__(self, redis: Connection) -> None:
        self._redis = redis
        self._written: bytes | None = None
        self._heard_at = -math.inf

    def has_rung(self, now: float) -> bool:
        with self._redis() as client:
            written = client.get(self._redis.control.written)
        if written == self._written and now < self._heard_at + QUIET_SECONDS:
            return False
        self._written = written
        self._heard_at = now
        return True


def ring_ranker(redis: Connection) -> None:
    with redis() as client:
        client.set(redis.control.written, secrets.token_hex(8))
