"""Every item's id and title, read in short steps for a search. An item may come more than once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_app.store.keys import shard_of
from stream_app.store.reader import HIDDEN, Reader
from stream_app.store.status import WholeHeader
from stream_app.store.variants import all_variants
from stream_app.store.whole_ranking import CopiedRanking, WholeRanking

BOARDS_A_CALL = 200
ITEMS_A_STEP = 2048


class Names(NamedTuple):
    """Some items, with what one source knows of them."""

    items: list[bytes]
    titles: list[bytes] | None = None
    counts: list[bytes] | None = None  # as JSON
    parents: list[bytes] | None = None


def all_names(reader: Reader) -> Iterator[Names]:
    """Titles come first, as they are worth most to a reader who cannot hold everything."""
    for page in reader.redis.scan_hash(reader.keys.titles):
        yield Names(list(page), titles=list(page.values()))
    for shard in reader.shards():
        for page in reader.redis.scan_hash(shard.totals):
            yield Names(list(page), counts=list(page.values()))
    for parents in all_variants(reader.redis):
        yield Names(list(map(str.encode, parents)), parents=list(map(str.encode, parents.values())))
    yield from _unranked_products(reader)


def is_known(reader: Reader, item: str) -> bool:
    """Whether the item has ratings or a title at this moment."""
    shards = reader.shards()
    totals = shards[shard_of(item.encode(), len(shards))].totals
    with reader.redis() as client:
        return bool(client.hget(totals, item) or client.hget(reader.keys.titles, item))


def hidden_among(reader: Reader, items: list[str]) -> set[str]:
    shards = reader.shards()
    with reader.redis() as client:
        pipeline = client.pipeline(transaction=False)
        for item in items:
            pipeline.hget(shards[shard_of(item.encode(), len(shards))].visibility, item)
        states = pipeline.execute()
    return {item for item, state in zip(items, states, strict=True) if state and state.endswith(HIDDEN)}


def _unranked_products(reader: Reader) -> Iterator[Names]:
    """A product with no rating and no title is only in the rankings, so this reads the end of the largest."""
    largest = max(_headers(reader), key=lambda header: header.items, default=None)
    with reader.redis() as client:
        has_catalog = client.exists(reader.redis.shards[0].catalog)
    if not (has_catalog and largest and largest.items > largest.ranked):
        return
    whole = CopiedRanking(WholeRanking(reader.redis, largest))
    for first in range(largest.ranked, largest.items, ITEMS_A_STEP):
        places = np.arange(first, min(first + ITEMS_A_STEP, largest.items))
        yield Names([item.encode() for item in whole.columns(places).items])


def _headers(reader: Reader) -> Iterator[WholeHeader]:
    keys = [reader.keys.whole + board for board in reader.boards()]
    for first in range(0, len(keys), BOARDS_A_CALL):
        with reader.redis() as client:
            stored = client.mget(keys[first : first + BOARDS_A_CALL])
        yield from filter(None, map(WholeHeader.decode, stored))
