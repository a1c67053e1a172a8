"""The hashes of histograms that ingest keeps. lua/lib/counts.lua says which there are."""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Literal

from stream_app.store.connection import Connection
from stream_app.store.contents import board_names, whole_hash, whole_set
from stream_app.store.keys import TOTALS, ShardKeys
from stream_app.store.layout import Layout
from stream_app.store.overlap import scan_each
from stream_app.store.ratings.shard_writer import script_settings

Content = Literal["own", "mirror", "nothing"]  # of a board's public key


def counts_key(redis: Connection, shard: ShardKeys, board: str) -> str:
    """Of TOTALS, or of a board that ratings name."""
    if board == TOTALS:
        return shard.totals
    with redis() as client:
        is_private = board == "all" or client.hexists(shard.board_states, board)
    return (shard.private_counts if is_private else shard.counts) + board


def stored_counts(redis: Connection, boards: Iterable[str]) -> Iterator[tuple[str, dict[bytes, bytes]]]:
    """Pages of histograms, each with its board."""

    def scan(place: tuple[str, ShardKeys]) -> Iterator[dict[bytes, bytes]]:
        board, shard = place
        yield from redis.scan_hash(counts_key(redis, shard, board))

    return ((board, page) for (board, _), page in scan_each(scan, product(boards, redis.shards)))


def named_boards(redis: Connection) -> set[str]:
    """Every board that a rating has named, and that is not retired."""
    return {name for shard in redis.shards for name in board_names(redis, shard)}


def gone_items(redis: Connection, board: str) -> list[str]:
    """Items that left the board, or would have been on it in another order of events."""
    return [item.decode() for shard in redis.shards for item in whole_set(redis, shard.gone + board)]


def place_all_counts(redis: Connection) -> None:
    """Make the public keys follow the settings, after boards were added, changed or removed."""
    for shard in redis.shards:
        mirrors = {board.decode(): state for board, state in whole_hash(redis, shard.mirrors).items()}
        states = {board.decode(): state for board, state in whole_hash(redis, shard.board_states).items()}
        private = {board for board, state in states.items() if state == b"private"}
        for board in {*redis.settings.input.fixed_boards, *board_names(redis, shard), *mirrors, *private} - {"all"}:
            present = "mirror" if board in mirrors else "nothing" if board in states else "own"
            wanted = _public_content(redis, board)
            if wanted != present or mirrors.get(board) == b"copying":
                _place(redis, [shard], board, wanted)


def keep_private(redis: Connection, board: str) -> None:
    """For a board that ratings have just begun to name, if its public key is to hold nothing."""
    if board != "all" and _public_content(redis, board) == "nothing":
        _place(redis, redis.shards, board, "nothing")


def _public_content(redis: Connection, board: str) -> Content:
    if redis.settings.ranking_of(board).ageing:
        return "nothing"
    return "mirror" if board in redis.settings.input.fixed_boards else "own"


def _place(redis: Connection, shards: Iterable[ShardKeys], board: str, content: Content) -> None:
    settings = script_settings(Layout.of(redis.settings))
    for shard in shards:
        server = redis.server_of(shard.offsets)
        cursor = None
        while cursor != b"0":
            redis.require_same_server(shard.offsets, server)
            cursor = redis.run("place_counts", [shard.offsets], shard.prefix, settings, board, content, cursor or 0)
