"""Recounts every histogram from the stored ratings."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import msgspec

from stream_app.inputs.changes import WHOLE
from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, rating_pages, whole_hash, whole_set
from stream_app.store.encoding import Vote, decode_anonymous, decode_rating
from stream_app.store.hold import ingest_held
from stream_app.store.keys import ShardKeys

Thousandths = dict[str, dict[bytes, list[int]]]  # by board and item


class Difference(msgspec.Struct):
    board: str
    item: str
    stored: list[float] | str | None  # text if it is no histogram at all
    recounted: list[float] | None


class Audit(msgspec.Struct):
    ratings: int = 0
    histograms: int = 0
    differences: list[Difference] = []


def audit(redis: Connection, on_progress: Callable[[float], None]) -> Audit:
    result = Audit()
    with ingest_held(redis) as (_, keep_hold):
        for shard in redis.shards:
            recount = Recount(redis)
            for votes in _votes(redis, shard):
                result.ratings += sum(recount.add(*vote) for vote in votes)
                keep_hold()
                on_progress(result.ratings)
            for board in sorted({*board_names(redis, shard), *recount.boards}):
                _compare(redis, shard, board, recount, result)
                keep_hold()
    return result


class Recount:
    def __init__(self, redis: Connection) -> None:
        self.levels, self._fixed = redis.settings.scale.levels, redis.settings.input.fixed_boards
        self.boards: Thousandths = defaultdict(lambda: defaultdict(lambda: [0] * self.levels))

    def add(self, item: bytes, vote: Vote | None, times: int) -> int:
        """Returns how many ratings that was."""
        if not vote:
            return 0
        for board in (*self._fixed, *vote.boards):
            counts = self.boards[board][item]
            for level, share in vote.shares():
                counts[level] += share * times
        return times


def _votes(redis: Connection, shard: ShardKeys) -> Iterator[list[tuple[bytes, Vote | None, int]]]:
    for page in rating_pages(redis, shard):
        yield [(*decode_rating(field, value), 1) for field, value in page.items()]
    yield [(*decode_anonymous(field), int(times)) for field, times in whole_hash(redis, shard.anonymous).items()]


def _compare(redis: Connection, shard: ShardKeys, board: str, recount: Recount, result: Audit) -> None:
    stored = whole_hash(redis, shard.counts + board)
    expected = dict.fromkeys(whole_set(redis, shard.announced + board), [0] * recount.levels) | recount.boards[board]
    for item in sorted(stored.keys() | expected.keys()):
        found = _histogram(stored[item]) if item in stored else None
        counts = [share / WHOLE for share in expected[item]] if item in expected else None
        result.histograms += 1
        if found != counts:
            result.differences.append(Difference(board, item.decode(errors="replace"), found, counts))


def _histogram(stored: bytes) -> list[float] | str:
    try:
        return msgspec.json.decode(stored, type=list[float])
    except msgspec.DecodeError:
        return stored.decode(errors="replace")
