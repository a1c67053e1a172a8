"""Ratings with their times: those that count now, and each change of that as it happens.

Redis keeps no counts by period, which would cost ingest a command for nearly every rating. Each call of ingest appends
its ratings to a stream instead, in one command, and the ranker sums them by period in memory.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_app.store.connection import Connection
from stream_app.store.keys import ShardKeys, shard_of
from stream_app.store.layout import Layout
from stream_app.store.ratings.encoding import NO_TIME, pack
from stream_app.store.ratings.shard_writer import script_settings
from stream_app.store.ratings.timed import TimedRatings, timed_ratings
from stream_app.store.streams import Bell, FeedGap, Stream

ITEMS_A_CALL = 1000
POSITIONS = 2**32  # of raters; see lua/lib/pages.lua
ALL_TIME = NO_TIME + 1  # as `since`: every rating that has a time

Paths = list[bytes]  # a stack of an item's pages that are still to be read


class Scanned(NamedTuple):
    """What one call of scan_ratings.lua read."""

    head: bytes  # the timeline's last entry at that instant
    content: bytes
    left: dict[str, Paths]  # of the items that it got to


class News(NamedTuple):
    changes: TimedRatings  # what ingest has changed, whether or not the stored ratings have all been read
    additions: TimedRatings  # with `stored`, these sum to all ratings that count, once the timeline is `loaded`


def ratings_of_items(redis: Connection, layout: Layout, items: Sequence[str], since: int = NO_TIME) -> TimedRatings:
    """Those that count, read in short calls. One with no time is among them only if `since` is left out."""
    by_shard: dict[int, list[tuple[str, Paths]]] = {}
    for item in items:
        by_shard.setdefault(shard_of(item.encode(), layout.shards), []).append((item, [b""]))
    contents = []
    for number, tasks in by_shard.items():
        while tasks:
            scanned = _scan(redis, layout, ShardKeys(redis.settings.namespace, number), since, tasks[:ITEMS_A_CALL])
            contents.append(scanned.content)
            tasks[: len(scanned.left)] = [(item, paths) for item, paths in scanned.left.items() if paths]
    return timed_ratings(contents, len(layout.scale))


class Timeline:
    """Follows the ratings from the time `since` on, or none for None. With `stored` it also reads the stored ones."""

    def __init__(self, redis: Connection, since: int | None, *, stored: bool) -> None:
        self._bell = Bell(redis)
        with redis() as client:
            for shard in redis.shards if since is None else ():
                client.delete(shard.timeline_since, *shard.stream("timeline"))
        self._shards = [] if since is None else [ShardTimeline(redis, each, since, stored) for each in redis.shards]

    @property
    def loaded(self) -> bool:
        """Whether the stored ratings have been read, and since then the streams to their ends."""
        return all(shard.loaded for shard in self._shards)

    @property
    def behind(self) -> bool:
        return not self.loaded or any(shard.stream.behind for shard in self._shards)

    def catch_up(self) -> None:
        """Count as not loaded until the streams have been read to their ends once more."""
        for shard in self._shards:
            shard.loaded = False

    def read(self, now: float) -> Iterator[News]:
        """A short step, on each shard."""
        if self._shards and (self._bell.has_rung(now) or self.behind):
            for shard in self._shards:
                yield from shard.read()


class ShardTimeline:
    """A scan and the stream overlap, and no change may count twice or not at all.

    So a change is left out while the scan has yet to read its page: the scan will see its effect. A scan says which
    entry of the stream was the last at that instant, and takes effect once the stream has been followed that far.
    """

    def __init__(self, redis: Connection, shard: ShardKeys, since: int, stored: bool) -> None:
        self._redis = redis
        self._shard = shard
        self._since = max(since, ALL_TIME)
        self._levels = redis.settings.scale.levels
        self._scanned: Scanned | None = None
        with redis() as client:
            client.set(shard.timeline_since, self._since)
        self.stream = Stream(redis, shard, "timeline")
        self.unread: dict[str, Paths | None] = dict.fromkeys(self._rated_items() if stored else ())
        self._waiting = list(self.unread)
        self.loaded = not stored

    def read(self) -> Iterator[News]:
        with self._redis() as client:
            if client.get(self._shard.timeline_since) != b"%d" % self._since:
                raise FeedGap
        if self._waiting and not self._scanned:
            tasks = [(item, self.unread[item] or [b""]) for item in self._waiting[: -ITEMS_A_CALL - 1 : -1]]
            self._scanned = _scan(self._redis, Layout.of(self._redis.settings), self._shard, self._since, tasks)
        yield from self._take_scan()
        contents = []
        for content in self.stream.read():
            contents.append(content)
            if self._scanned and self._scanned.head == self.stream.cursor:
                yield self._news(contents)
                yield from self._take_scan()
                contents = []
        if contents:
            yield self._news(contents)
        if self._scanned and not self.stream.behind:  # the stream never had the entry that the scan saw
            raise FeedGap
        self.loaded |= not (self.unread or self.stream.behind)

    def _rated_items(self) -> Iterator[str]:
        """With those that lose their last rating while the others are being listed."""
        for page in self._redis.scan_hash(self._shard.totals):
            yield from map(bytes.decode, page)
        while True:
            yield from timed_ratings(self.stream.read(), self._levels).items
            if not self.stream.behind:
                return

    def _news(self, contents: list[bytes]) -> News:
        changes = timed_ratings(contents, self._levels)
        is_wanted = changes.time >= self._since  # a worker's part comes whole if any of it is wanted
        if not is_wanted.all():
            changes = changes.where(is_wanted)
        if not self.unread:
            return News(changes, changes)
        read_up_to = np.array([self._read_up_to(item) for item in changes.items], np.int64)
        return News(changes, changes.where(changes.position < read_up_to[changes.item]))

    def _read_up_to(self, item: str) -> int:
        """The position at which the item's next unread page begins."""
        if item not in self.unread:
            return POSITIONS
        path = (self.unread[item] or [b""])[-1]
        return int(path or b"0", 4) * POSITIONS >> 2 * len(path)

    def _take_scan(self) -> Iterator[News]:
        scanned = self._scanned
        if not scanned or scanned.head != self.stream.cursor:
            return
        self._scanned = None
        del self._waiting[-len(scanned.left) :]
        for item, paths in scanned.left.items():
            if paths:
                self.unread[item] = paths
                self._waiting.append(item)
            else:
                del self.unread[item]
        if not self.unread:
            self.unread = {}  # a dictionary never shrinks
        yield News(timed_ratings([], self._levels), timed_ratings([scanned.content], self._levels))


def _scan(redis: Connection, layout: Layout, shard: ShardKeys, since: int, tasks: list[tuple[str, Paths]]) -> Scanned:
    arguments = shard.prefix, script_settings(layout), since, pack(tasks)
    head, content, left = redis.run("scan_ratings", [shard.offsets], *arguments)
    return Scanned(head, content, {item: paths for (item, _), paths in zip(tasks, left, strict=False)})
