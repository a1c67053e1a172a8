"""Recounts every histogram from the stored ratings, item by item, while ingest goes on."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest

import msgpack
import msgspec

from stream_app.changes import WHOLE
from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, rated_items, whole_hash, whole_set
from stream_app.store.counts import counts_key
from stream_app.store.keys import TOTALS, ShardKeys
from stream_app.store.layout import Layout
from stream_app.store.ratings.encoding import pack
from stream_app.store.ratings.shard_writer import script_settings

ITEMS_A_CALL = 400
TRIES = 3  # for an item that takes several calls and changes between them


class Difference(msgspec.Struct):
    board: str
    item: str
    stored: list[float] | str | None  # text if it is no histogram at all
    recounted: list[float] | None


class Audit(msgspec.Struct):
    ratings: int = 0
    histograms: int = 0
    differences: list[Difference] = []
    busy: list[str] = []  # items that could not be checked, as they are large and kept changing


@dataclass
class Recount:
    """One item's. Most take one call, which sees the pages and the histograms at one instant."""

    item: bytes
    boards: list[bytes]
    tries: int = 1
    paths: list[bytes] = field(default_factory=lambda: [b""])
    ratings: int = 0
    thousandths: dict[bytes, list[int]] = field(default_factory=dict)  # by the name of the hash
    stored: dict[bytes, bytes | None] = field(default_factory=dict)
    announced: set[bytes] = field(default_factory=set)
    changed: bool = False

    def add(self, ratings: int, paths: list[bytes], boards: list[tuple[bytes, list[int], bytes, bool]]) -> None:
        self.ratings += ratings
        self.paths = paths
        for board, sums, stored, is_announced in boards:
            pairs = zip_longest(self.thousandths.get(board, ()), sums, fillvalue=0)
            self.thousandths[board] = [earlier + more for earlier, more in pairs]
            self.changed |= self.stored.setdefault(board, stored or None) != (stored or None)
            if is_announced:
                self.announced.add(board)

    def differences(self, levels: int) -> Iterator[Difference]:
        for board, stored in self.stored.items():
            sums = self.thousandths[board] or [0] * levels
            counts = [share / WHOLE for share in sums] if any(sums) or board in self.announced else None
            found = _histogram(stored) if stored else None
            if found != counts:
                yield Difference(board.decode().partition(":")[2], self.item.decode(errors="replace"), found, counts)


def audit(redis: Connection, on_progress: Callable[[float], None]) -> Audit:
    result = Audit()
    for shard in redis.shards:
        waiting = [Recount(item, boards) for item, boards in _boards_by_item(redis, shard).items()]
        while waiting:
            for recount in _recount_some(redis, shard, waiting):
                differences = list(recount.differences(redis.settings.scale.levels))
                if not (differences and recount.changed):
                    result.ratings += recount.ratings
                    result.histograms += sum(map(bool, recount.stored.values()))
                    result.differences += differences
                elif recount.tries < TRIES:
                    waiting.append(Recount(recount.item, recount.boards, recount.tries + 1))
                else:
                    result.busy.append(recount.item.decode())
            on_progress(result.ratings)
    result.differences.sort(key=lambda difference: (difference.board, difference.item))
    return result


def _boards_by_item(redis: Connection, shard: ShardKeys) -> dict[bytes, list[bytes]]:
    boards = defaultdict(list, {item: list[bytes]() for item in rated_items(redis, shard)})
    for mirror in whole_hash(redis, shard.mirrors):
        for item in whole_hash(redis, shard.counts + mirror.decode()):
            boards.setdefault(item, [])
    for board in (TOTALS, *board_names(redis, shard)):
        counted = whole_hash(redis, counts_key(redis, shard, board))
        for item in counted.keys() | whole_set(redis, shard.announced + board):
            boards[item].append(board.encode())
    return boards


def _recount_some(redis: Connection, shard: ShardKeys, waiting: list[Recount]) -> list[Recount]:
    """Work on the last of the waiting items. Takes out those that are finished, and returns them."""
    step = waiting[: -ITEMS_A_CALL - 1 : -1]
    tasks = pack([[recount.item, recount.paths, recount.boards] for recount in step])
    reply = msgpack.unpackb(
        redis.run("recount", [shard.offsets], shard.prefix, script_settings(Layout.of(redis.settings)), tasks), raw=True
    )
    for recount, (_, *found) in zip(step, reply, strict=False):
        recount.add(*found)
    waiting[-len(step) :] = [recount for recount in reversed(step) if recount.paths]
    return [recount for recount in step if not recount.paths]


def _histogram(stored: bytes) -> list[float] | str:
    try:
        return msgspec.json.decode(stored, type=list[float])
    except msgspec.DecodeError:
        return stored.decode(errors="replace")
