"""Where one item stands: on a board, and on all of them."""

from contextlib import suppress

from msgspec.structs import replace

from stream_app.errors import Outage
from stream_app.store.connection import Connection
from stream_app.store.contents import titles_of
from stream_app.store.listing import Listing, read_listing
from stream_app.store.status import BoardStanding, ItemStandings, ItemStatus, WholeHeader
from stream_app.store.whole_format import bucket_of, checksums_of
from stream_app.store.whole_ranking import entries_of, matches

BOARDS_A_CALL = 200


def with_standing(status: ItemStatus, listing: Listing) -> ItemStatus:
    """Add the rank and the score. The counts are worth having without them, so this does not fail for their sake."""
    with suppress(Outage):
        if not status.hidden and (found := listing.lookup([status.item])[0]):
            return replace(status, rank=found.rank, score=found.score)
    return status


def standings(redis: Connection, boards: list[str], item: str) -> ItemStandings:
    """On each of these boards that has the item."""
    on_boards = []
    for first in range(0, len(boards), BOARDS_A_CALL):
        for board in _likely_boards(redis, boards[first : first + BOARDS_A_CALL], item):
            if (listing := read_listing(redis, board)) and (found := listing.lookup([item])[0]):
                ranked = listing.total if listing.whole else listing.snapshot.ranked
                on_boards.append(BoardStanding(board, found.rank, ranked, found.score))
    return ItemStandings(item, titles_of(redis, [item])[0], on_boards)


def _likely_boards(redis: Connection, boards: list[str], item: str) -> list[str]:
    """Those that have the item among their fresh rows, or its checksum in their index. It takes three round trips."""
    keys = redis.control
    checksum = checksums_of([item])
    with redis() as client:
        headers = map(WholeHeader.decode, client.mget([keys.whole + board for board in boards]))
        indexed = {board: header for board, header in zip(boards, headers, strict=True) if header and header.items}
        pipeline = client.pipeline(transaction=False)
        for board in boards:
            pipeline.zscore(keys.rank + board, item)
        likely = {board for board, rank in zip(boards, pipeline.execute(), strict=True) if rank}
        for header in indexed.values():
            pipeline.hget(header.key, f"index:{bucket_of(checksum, header.buckets)[0]}")
        for board, bucket in zip(indexed, pipeline.execute(), strict=True):
            just_replaced = bucket is None
            if just_replaced or len(matches(entries_of(bucket), checksum)[0]):
                likely.add(board)
    return [board for board in boards if board in likely]
