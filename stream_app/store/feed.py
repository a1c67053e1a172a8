"""The ranker's view of ingest: each shard's stream of changed histograms."""

import math
import secrets
from collections.abc import Iterator

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, whole_set
from stream_app.store.keys import ShardKeys

ENTRIES_A_READ = 32
QUIET_SECONDS = 1.0  # between two reads of every shard while no worker says that it has written


class FeedGap(Exception):
    """Changes were missed, or Redis went back in time. Load everything again."""


class BoardUpdate(msgspec.Struct, array_like=True):
    board: str
    counts: list[str]  # an item, its counts as JSON, the next item, and so on
    removed: list[str]


class Update(msgspec.Struct, array_like=True):
    """What one batch changed on one shard."""

    boards: list[BoardUpdate]
    hidden: list[tuple[str, bool]]


class Feed:
    """Starts at the feeds' ends, so open it before loading what they update."""

    def __init__(self, redis: Connection) -> None:
        self.redis = redis
        self.behind = False
        self._written: bytes | None = None
        self._read_at = -math.inf
        self._decode = msgspec.msgpack.Decoder(Update).decode
        self._cursors = {shard: self._read(shard, b"")[0] for shard in redis.shards}

    def updates(self, now: float) -> Iterator[Update]:
        with self.redis() as client:
            written = client.get(self.redis.control.written)
        if written == self._written and not self.behind and now < self._read_at + QUIET_SECONDS:
            return
        self._written = written
        self._read_at = now
        self.behind = False
        for shard, cursor in self._cursors.items():
            head, entries = self._read(shard, cursor)
            for entry_id, (previous, update) in entries:
                if previous != cursor:
                    raise FeedGap
                self._cursors[shard] = cursor = entry_id
                yield self._decode(update)
            if cursor != head and not entries:
                raise FeedGap
            self.behind |= cursor != head

    def boards(self) -> set[str]:
        """Every board that a rating has named."""
        return {name for shard in self.redis.shards for name in board_names(self.redis, shard)}

    def gone(self, board: str) -> set[str]:
        """Items that left the board, or would have been on it in another order of events."""
        return {item.decode() for shard in self.redis.shards for item in whole_set(self.redis, shard.gone + board)}

    def _read(self, shard: ShardKeys, cursor: bytes) -> tuple[bytes, list[tuple[bytes, list[bytes]]]]:
        head, entries = self.redis.run("feed", [shard.feed, shard.feed_head], cursor, ENTRIES_A_READ)
        return head, entries


def ring_ranker(redis: Connection) -> None:
    """Say that a feed has news, so that the ranker need not keep asking every shard."""
    with redis() as client:
        client.set(redis.control.written, secrets.token_hex(8))
