"""The ranker's view of ingest: each shard's stream of changed histograms, products and visibilities."""

from collections.abc import Iterator

import msgspec

from stream_app.store.connection import Connection
from stream_app.store.streams import Bell, Stream


class BoardUpdate(msgspec.Struct, array_like=True):
    board: str  # or TOTALS
    counts: list[str]  # an item, its counts as JSON, the next item, and so on
    removed: list[str]


class Update(msgspec.Struct):
    """What one call changed on one shard."""

    boards: list[BoardUpdate] = []
    hidden: list[tuple[str, bool]] = []
    products: list[tuple[str, str]] = []  # an item and its record as JSON, which is empty if it was removed
    retired: list[str] = []


class Feed:
    """Starts at the feeds' ends, so open it before loading what they update."""

    def __init__(self, redis: Connection) -> None:
        self._bell = Bell(redis)
        self._decode = msgspec.msgpack.Decoder(Update).decode
        self._streams = [Stream(redis, shard, "feed") for shard in redis.shards]

    @property
    def behind(self) -> bool:
        return any(stream.behind for stream in self._streams)

    def updates(self, now: float) -> Iterator[Update]:
        if self._bell.has_rung(now) or self.behind:
            for stream in self._streams:
                yield from map(self._decode, stream.read())
