"""What the ranker writes: readers' keys and the outbox, together and behind its lease."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

import msgspec

from stream_app.events import Snapshot
from stream_app.store.connection import Connection
from stream_app.store.ratings import encoding
from stream_app.store.status import RankerStatus, WholeHeader

FENCED = -1
RUN = 2000  # Lua's unpack() stops at 8,000 values
RECENT_CHANGES = 300
DRAFT_ROWS = 2000  # keeps a write to a few milliseconds of Redis
BYTES_A_ROW = 512  # of a large value, take Redis about as long as a row does
GRACE_MS = 3000  # for which readers can finish with a whole ranking that has been replaced

Destination = Literal["changes", "requests", "alerts"]
KeyedEvents = Sequence[tuple[bytes, bytes]]


class Fenced(Exception):
    """The lease is lost, or Redis has lost a write. What the ranker remembers no longer holds."""


class Asked(NamedTuple):
    """The last request sent for an item."""

    at: int
    missing: int
    required: int


class Draft:
    """Writes that will take effect together."""

    def __init__(self, redis: Connection) -> None:
        self.keys = redis.control
        self.commands: list[Sequence[object]] = []
        self.rows = 0  # a measure of how long it will hold Redis

    def snapshot(self, snapshot: Snapshot, reordered: bool) -> None:
        board = snapshot.board
        self.commands.append(["SET", self.keys.top + board, msgspec.json.encode(snapshot)])
        self.commands.append(["HSET", self.keys.versions, board, str(snapshot.version)])
        self.commands.append(["SADD", self.keys.boards, board])
        self.rows += 10 + len(snapshot.top) // 4
        if reordered:
            self._replace(self.keys.rank + board, {row.item: row.rank for row in snapshot.top})

    def withdrawn(self, board: str, items: list[str]) -> None:
        key = self.keys.withdrawn + board
        self.commands.append(["SET", key, msgspec.json.encode(items)] if items else ["DEL", key])
        self.rows += len(items) // 20

    def stage(self, fields: dict[str, bytes]) -> None:
        """Move fields of a whole ranking out of `fields` and into the staging key, until this draft is full."""
        arguments: list[object] = []
        while fields and self.rows < DRAFT_ROWS:
            name, value = fields.popitem()
            arguments += name, value
            self.rows += len(value) // BYTES_A_ROW + 1
        self._in_runs("HSET", self.keys.staging, arguments)

    def free(self, key: str) -> None:
        self.commands.append(["UNLINK", key])

    def whole_ranking(self, board: str, header: WholeHeader, replaced_key: str | None) -> None:
        """Put what has been staged in place."""
        if replaced_key:
            self.commands.append(["PEXPIRE", replaced_key, GRACE_MS])
        if header.items:
            self.commands.append(["RENAME", self.keys.staging, header.key])
        self.commands.append(["SET", self.keys.whole + board, msgspec.json.encode(header)])
        self.rows += 10

    def plan(self, board: str, worth: Mapping[str, float]) -> None:
        self._replace(self.keys.plan + board, worth)

    def announcement(self, board: str, items: list[str], event: bytes) -> None:
        self.commands.append(["HSET", self.keys.announced, board, msgspec.json.encode(items)])
        self.commands.append(["XADD", self.keys.recent, "MAXLEN", RECENT_CHANGES, "*", "event", event])
        self.events("changes", [(board.encode(), event)])

    def requests(self, board: str, missing: Mapping[str, int], asked: Mapping[str, Asked], closed: list[str]) -> None:
        self._score(self.keys.needs + board, missing)
        self._in_runs("HSET", self.keys.asked + board, [x for item, a in asked.items() for x in (item, "%d:%d:%d" % a)])  # noqa: UP031
        self._in_runs("ZREM", self.keys.needs + board, closed)
        self._in_runs("HDEL", self.keys.asked + board, closed)

    def events(self, destination: Destination, events: KeyedEvents) -> None:
        if events:
            self.commands.append(["XADD", self.keys.outbox, "*", destination, msgspec.msgpack.encode(events)])
            self.commands.append(["HINCRBY", self.keys.ledger, "outbox", len(events)])
            self.rows += len(events) // 4

    def titles(self, titles: Mapping[str, str | None]) -> None:
        self._in_runs("HSET", self.keys.titles, [part for pair in titles.items() if pair[1] for part in pair])
        self._in_runs("HDEL", self.keys.titles, [item for item, title in titles.items() if not title])

    def variants(self, by_parent: Mapping[str, list[str]]) -> None:
        lists = {parent: msgspec.json.encode(sorted(own)) for parent, own in by_parent.items() if own}
        self._in_runs("HSET", self.keys.variants, list(chain.from_iterable(lists.items())))
        self._in_runs("HDEL", self.keys.variants, list(by_parent.keys() - lists.keys()))

    def drop_board(self, board: str) -> None:
        """Free the keys of one that has been published as empty."""
        keys = self.keys
        present = keys.top, keys.rank, keys.withdrawn, keys.needs, keys.asked, keys.plan, keys.whole
        past = keys.history, keys.moves
        self.commands.append(["UNLINK", *(prefix + board for prefix in present + past)])
        self.commands.append(["SREM", keys.boards, board])
        self.commands += [["HDEL", key, board] for key in (keys.versions, keys.announced)]
        self.rows += 10

    def restated(self, demand: str) -> None:
        self.commands.append(["HSET", self.keys.ledger, "restated", demand])

    def _replace(self, key: str, scores: Mapping[str, float]) -> None:
        self.commands.append(["DEL", key])
        self._score(key, scores)

    def _score(self, key: str, scores: Mapping[str, float]) -> None:
        self._in_runs("ZADD", key, list(chain.from_iterable(zip(map(str, scores.values()), scores, strict=True))))

    def _in_runs(self, command: str, key: str, arguments: Sequence[object]) -> None:
        self.commands += [[command, key, *arguments[first : first + RUN]] for first in range(0, len(arguments), RUN)]
        self.rows += len(arguments) // 2


class Publisher:
    """One term of the lease."""

    def __init__(self, redis: Connection, token: str) -> None:
        self.redis, self.keys, self._token = redis, redis.control, token
        with redis() as client:
            write, version, demand, met = client.hmget(self.keys.ledger, "write", "version", "restate", "restated")
        self._write, self._demand = write or b"", demand or b""
        self.version = int(version or 0)
        self.restatement: str | None = demand.decode() if demand and demand != met else None
        self.outbox = 0

    def publish(self, draft: Draft, version: int) -> None:
        """An empty draft only checks the fence."""
        write = secrets.token_hex(8).encode()
        fence, commands = [self.keys.lease, self.keys.ledger], encoding.pack(draft.commands)
        self.outbox, demand = self.redis.run("publish", fence, self._token, self._write, write, version, commands)
        if self.outbox == FENCED or demand != self._demand:
            raise Fenced
        if draft.commands:
            self._write, self.version = write, version

    def announced(self) -> dict[str, list[str]]:
        pages = self.redis.scan_hash(self.keys.announced)
        return {board.decode(): msgspec.json.decode(items) for page in pages for board, items in page.items()}

    def open_requests(self, board: str) -> Iterator[dict[str, tuple[int, Asked]]]:
        """Pages of items, each with its ratings missing as readers see them, and its last request."""
        for page in filter(None, self.redis.scan_scores(self.keys.needs + board)):
            with self.redis() as client:
                asked = client.hmget(self.keys.asked + board, [item for item, _ in page])
            yield {
                item.decode(): (int(missing), Asked(*map(int, (last or b"0:0:0").split(b":"))))
                for (item, missing), last in zip(page, asked, strict=True)
            }


def hold_lease(redis: Connection, token: str, seconds: float, status: RankerStatus, *, take: bool) -> bool:
    """Extend the lease, or with `take` also take it if it is free. Zero seconds gives it up."""
    arguments = token, round(seconds * 1000), msgspec.json.encode(status), int(take)
    return bool(redis.run("lease", [redis.control.lease], *arguments))
