"""Walks what ingest has stored, in short steps."""

from collections.abc import Iterator, Mapping, Sequence

from stream_app.outcomes import CATALOG_RECORDS
from stream_app.store.connection import Connection
from stream_app.store.keys import ShardKeys

PAGES_A_STEP = 500
TITLES_A_STEP = 2000
SPLIT = b"*"  # in place of a page whose entries lie in up to four pages below it


def rated_items(redis: Connection, shard: ShardKeys) -> set[bytes]:
    """Those that have a page."""
    roots = shard.page(b"", b"")
    return {key[len(roots) :] for keys in redis.scan_keys(roots.decode()) for key in keys}


def pages(redis: Connection, shard: ShardKeys) -> Iterator[list[tuple[bytes, bytes]]]:
    """Items with their pages. Each is reached from the one above it, so a page that splits meanwhile is not missed."""
    unread = [(b"", item) for item in rated_items(redis, shard)]
    while step := unread[-PAGES_A_STEP:]:
        del unread[-PAGES_A_STEP:]
        with redis() as client:
            found = client.mget([shard.page(path, item) for path, item in step])
        full = []
        for (path, item), page in zip(step, found, strict=True):
            if page == SPLIT:
                unread += [(b"%s%d" % (path, digit), item) for digit in range(4)]
            elif page:
                full.append((item, page))
        yield full


def whole_hash(redis: Connection, key: str | bytes) -> dict[bytes, bytes]:
    return {field: value for page in redis.scan_hash(key) for field, value in page.items()}


def whole_set(redis: Connection, key: str) -> set[bytes]:
    return {member for page in redis.scan_set(key) for member in page}


def board_names(redis: Connection, shard: ShardKeys) -> list[str]:
    return sorted(name.decode() for name in whole_set(redis, shard.boards))


def titles_of(redis: Connection, items: Sequence[str]) -> list[str | None]:
    titles: list[bytes | None] = []
    with redis() as client:
        for first in range(0, len(items), TITLES_A_STEP):
            titles += client.hmget(redis.control.titles, items[first : first + TITLES_A_STEP])
    return [title.decode() if title else None for title in titles]


def holds_records(redis: Connection) -> bool:
    """Other than the catalogue's, which mean the same under any layout."""
    with redis() as client:
        records, of_catalog = client.hmget(redis.shards[0].tallies, "records", CATALOG_RECORDS)
    return int(records or 0) > int(of_catalog or 0)


def numbers(stored: Mapping[bytes, bytes]) -> dict[str, int]:
    return {name.decode(): int(number) for name, number in stored.items()}
